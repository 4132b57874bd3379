"""Whether two answers are the same but for what changes by itself."""

import re
from functools import lru_cache

from proofscan.engine.messages.answer import Answer

_SPACED = bytes.maketrans(b"<>\"'=&,;:/{}", b" " * 12)
_STEADY_WORD = re.compile(rb" ([^ \d]{1,19})(?![^ ])")

Gist = tuple[int, frozenset[bytes]]


def gist(answer: Answer) -> Gist:
    """The status and the words, less those that could be times, counters or tokens."""
    text = answer.body + b" " + (answer.location or "").encode(errors="replace")
    return answer.status, _steady_words(text)


@lru_cache(maxsize=16)
def _steady_words(text: bytes) -> frozenset[bytes]:
    words = set(text.translate(_SPACED).split())
    return frozenset(_STEADY_WORD.findall(b" " + b" ".join(words)))
