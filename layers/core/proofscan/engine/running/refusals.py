"""Tells a firewall's refusal of a probe from the application's own."""

import re
from collections.abc import Awaitable, Callable
from enum import Enum, auto

from proofscan.engine.answer import Answer
from proofscan.engine.endpoint import Endpoint
from proofscan.engine.markers import new_marker
from proofscan.engine.mutation import mutate
from proofscan.engine.parameters import Location, Parameter, text_parameter

_REFUSING = (403, 406, 418, 444, 451, 501, 999)
_BLOCK_PAGE = re.compile(
    rb"firewall|\bwaf\b|mod_?security|request (?:was |has been )?(?:blocked|rejected)"
    rb"|you have been blocked|url was rejected|attention required",
    re.I,
)
_BLOCK_PAGE_BYTES = 16_000


class Refuser(Enum):
    # It takes only values that it knows, as when an id belongs to someone else.
    APPLICATION = auto()
    # It refuses odd characters in this parameter, which may be validation or a firewall.
    FILTER = auto()
    FIREWALL = auto()


def looks_refused(answer: Answer) -> bool:
    first = answer.first
    return first.status in _REFUSING or _is_block_page(first)


async def who_refused(
    refusal: Answer,
    endpoint: Endpoint,
    parameter: Parameter,
    value: str,
    send: Callable[[Endpoint], Awaitable[Answer]],
) -> Refuser:
    if _is_block_page(refusal.first):
        return Refuser.FIREWALL
    if looks_refused(await send(mutate(endpoint, parameter, new_marker()))):
        return Refuser.FIREWALL if looks_refused(await send(endpoint)) else Refuser.APPLICATION
    # Only something in front of the application cares about a parameter that nothing reads.
    unread = text_parameter(Location.QUERY, new_marker(), "")
    refused = looks_refused(await send(mutate(endpoint, unread, value)))
    return Refuser.FIREWALL if refused else Refuser.FILTER


def _is_block_page(answer: Answer) -> bool:
    return len(answer.body) < _BLOCK_PAGE_BYTES and bool(_BLOCK_PAGE.search(answer.body))
