"""Knows an address that the server answered with the index page of a folder above it."""

import re
from functools import partial

from proofscan.engine.messages.answer import Answer
from proofscan.engine.messages.endpoint import Endpoint
from proofscan.engine.messages.gist import gist
from proofscan.engine.runtime.run import Run
from proofscan.engine.sources.crawl.wildcards import absent_name

# A small page says too little to be told from a neighbour that differs in a word.
_FEWEST_WORDS = 200
_SHARE_THAT_MAY_CHANGE = 0.05
_FIELD = re.compile(rb"""<(?:input|select|textarea)\b[^<>]{0,300}?\bname=["']?([a-zA-Z_-]+)""")

# A page's words, and the names of its fields.
_Look = tuple[frozenset[bytes], frozenset[bytes]]


async def is_its_folders_page(run: Run, answer: Answer) -> bool:
    """Only where a made-up name gets that page too."""
    *above, rest = answer.url.split("/", 4)
    is_below = len(above) == 4 and bool(rest) and "?" not in rest
    if not (is_below and answer.ok and answer.is_html) or len(gist(answer)[1]) < _FEWEST_WORDS:
        return False
    folder = "/".join([*above, ""])
    for kind, name in (("index", ""), ("made-up page", absent_name())):
        other = await run.shared.get(f"{kind} of {folder}", partial(_load, run, folder + name))
        if other is None or not _is_nearly(answer, other):
            return False
    return True


async def _load(run: Run, url: str) -> _Look | None:
    page = await run.try_load(Endpoint.at(url))
    return (gist(page)[1], frozenset(_FIELD.findall(page.body))) if page and page.ok else None


def _is_nearly(answer: Answer, other: _Look) -> bool:
    """A dashboard changes while it is scanned."""
    words = gist(answer)[1]
    is_alike = len(words ^ other[0]) <= _SHARE_THAT_MAY_CHANGE * len(words)
    return is_alike and set(_FIELD.findall(answer.body)) == other[1]
