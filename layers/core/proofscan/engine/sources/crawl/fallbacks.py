"""Knows an address that the server answered with the index page of a folder above it."""

import re
from functools import partial
from typing import NamedTuple

from proofscan.engine.messages.answer import Answer
from proofscan.engine.messages.endpoint import Endpoint
from proofscan.engine.messages.gist import gist
from proofscan.engine.runtime.run import Run
from proofscan.engine.sources.crawl.wildcards import absent_name

# A small page says too little to be told from a neighbour that differs in a word.
_FEWEST_WORDS = 200
_SHARE_THAT_MAY_CHANGE = 0.05
_FIELD = re.compile(rb"""<(?:input|select|textarea)\b[^<>]{0,300}?\bname=["']?([a-zA-Z_-]+)""")


class _Look(NamedTuple):
    words: frozenset[bytes]
    fields: frozenset[bytes]
    repeats_its_name: bool


async def is_its_folders_page(run: Run, answer: Answer, *, linked: bool) -> bool:
    """Only where a made-up name gets that page too. One that repeats the name takes it as input."""
    *above, rest = answer.url.split("/", 4)
    is_below = len(above) == 4 and bool(rest) and "?" not in rest
    if not (is_below and answer.ok and answer.is_html) or len(gist(answer)[1]) < _FEWEST_WORDS:
        return False
    folder = "/".join([*above, ""])
    for kind, name in (("index", ""), ("made-up page", absent_name())):
        other = await run.shared.get(f"{kind} of {folder}", partial(_load, run, folder, name))
        if other is None or (linked and other.repeats_its_name) or not _is_nearly(answer, other):
            return False
    return True


async def _load(run: Run, folder: str, name: str) -> _Look | None:
    page = await run.try_load(Endpoint.at(folder + name))
    if not (page and page.ok):
        return None
    fields = frozenset(_FIELD.findall(page.body))
    return _Look(gist(page)[1], fields, bool(name) and name in page.text)


def _is_nearly(answer: Answer, other: _Look) -> bool:
    """A dashboard changes while it is scanned."""
    words = gist(answer)[1]
    is_alike = len(words ^ other.words) <= _SHARE_THAT_MAY_CHANGE * len(words)
    return is_alike and set(_FIELD.findall(answer.body)) == other.fields
