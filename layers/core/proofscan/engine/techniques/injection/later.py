"""Flaws that fire in a later request: one request keeps a value, and another page uses it."""

import re
from collections.abc import Awaitable, Callable
from contextlib import suppress
from dataclasses import replace

from proofscan.engine.messages.answer import Answer
from proofscan.engine.messages.endpoint import Endpoint
from proofscan.engine.messages.errors import Skip, UnansweredError
from proofscan.engine.messages.parameters import Location, Parameter
from proofscan.engine.messages.users import Credentials, User
from proofscan.engine.runtime.check import Flaw
from proofscan.engine.runtime.probes import ParameterProbe
from proofscan.engine.techniques.injection.complaints import SQL_ERRORS, SQL_FAILURES
from proofscan.engine.techniques.injection.echoes import sounding
from proofscan.engine.techniques.injection.hints import Shape, shape_of, visible_text
from proofscan.engine.techniques.injection.siblings import (
    SHOWN_ON,
    endpoint_key,
    send_together,
    siblings_of,
)
from proofscan.engine.techniques.injection.survey import PUNCTUATION, glance_at, marker_of
from proofscan.engine.transport.agent import Options
from proofscan.engine.transport.sharing import Memo

# Watched for in place of a marker: the pages that failed when the site was read again.
FAILING = "failing pages"
# Of the pages that show one marker.
MOST_PAGES = 3
_WRITTEN = (Location.FORM, Location.MULTIPART, Location.JSON, Location.XML)
_ARITHMETIC = "{{7*7}}${7*7}"
_TROUBLE = re.compile(r"went wrong|rror (?:has )?occurred|(?:atabase|uery) (?:error|failed)")
_PAGES_KEPT = 16


def written_by(probe: ParameterProbe) -> list[Parameter]:
    return [each for each in siblings_of(probe) if each.location in _WRITTEN]


async def leave_marks(probe: ParameterProbe) -> None:
    """A record that each probe overwrites, such as a profile, is left with every text marked.

    A field that takes punctuation is left with some, so that one look at a page settles it.
    """
    written, marks = written_by(probe), []
    if probe.parameter in written[:-1]:
        return
    lenient = await _taking_all(probe)
    for each in written:
        marker, shape = marker_of(probe, each), shape_of(each.value)
        if each in lenient and shape is not Shape.EMAIL:
            marks.append((each, each.value + sounding(marker) + _ARITHMETIC))
        elif shape in (Shape.TEXT, Shape.URL):
            marks.append((each, each.value + marker))
    if marks:
        await send_together(probe, marks, follow=False)


async def watch(probe: ParameterProbe, sign: str) -> None:
    """Has the check's follow-up called with the pages that show `sign` once probing is over."""
    if probe.endpoint.writes and probe.parameter in written_by(probe):
        # The check for stored script comes last, and leaves the marks for all.
        if not probe.runs("stored_xss"):
            await leave_marks(probe)
        probe.defer(None, watch=sign)


async def page_as_it_was(probe: ParameterProbe, page: Endpoint) -> Answer:
    """One load serves all the values that a page shows."""

    async def none_yet() -> Memo:
        return Memo(_PAGES_KEPT)

    pages = await probe.shared("pages with markers", none_yet)
    return await pages.get(page.url, lambda: probe.fetch(page))


def was_rendered(page: Answer, marker: str) -> bool:
    """Whether the arithmetic behind a mark that was left has been done."""
    return bool(re.search(rf"{marker}z(?:\{{\{{7\*7\}}\}})?49", page.text))


def seems_to_fail(page: Answer) -> bool:
    if page.status >= 500 or SQL_ERRORS.find(page) or SQL_FAILURES.find(page):
        return True
    # Every page may hold such words for its scripts to show.
    is_written = bool(_TROUBLE.search(page.text))
    return is_written and (not page.is_html or bool(_TROUBLE.search(visible_text(page.text))))


async def breaks_and_mends(later: "LaterProbe") -> bool:
    """Whether the page fails after punctuation in this endpoint's values, and only then."""

    async def ask() -> bool:
        if seems_to_fail(await later.baseline()):
            return False
        odd = [(each, each.value + PUNCTUATION) for each in await _taking_all(later.first)]
        try:
            return bool(odd) and seems_to_fail(await send_together(later, odd))
        finally:
            await later.first.fetch(later.endpoint)

    return await later.shared(f"breaks later {endpoint_key(later)}", ask)


async def _taking_all(probe: ParameterProbe) -> list[Parameter]:
    lenient = []
    for each in written_by(probe):
        with suppress(Skip, UnansweredError):
            lenient += [each] if (await glance_at(probe, each)).quiet else []
    return lenient


class LaterProbe(ParameterProbe):
    """Answers each request to the endpoint with what another page says after it."""

    def __init__(self, first: ParameterProbe, page: Endpoint) -> None:
        endpoint = first.endpoint.changed(extra={**first.endpoint.extra, SHOWN_ON: page.url})
        super().__init__(first._run, endpoint, Memo(), first.parameter)
        self.first, self.trace, self._page = first, first.trace, page
        self.covered = first.covered

    async def prove(self, check: Callable[[ParameterProbe], Awaitable[Flaw | None]]) -> Flaw | None:
        """Leaves the genuine value in place, so that the page works again."""
        flaw = await check(self)
        await self.first.fetch(self.endpoint)
        told = f" The answers are those of {self._page.url}, loaded after each request."
        return flaw and replace(flaw, summary=flaw.summary + told)

    async def _send(self, endpoint: Endpoint, user: User | Credentials, options: Options) -> Answer:
        sent = await super()._send(endpoint, user, replace(options, follow=False))
        shown = await super()._send(self._page, user, Options(follow=True))
        return Answer(sent.request, shown.response)
