"""Splits names and labels into words, however they are joined."""

import re
import unicodedata
from functools import lru_cache

_HUMP = re.compile(r"(?<=[a-z])(?=[A-Z])|(?<=[A-Z])(?=[A-Z][a-z])")
_WORD = re.compile(r"[^\W\d_]+")
_ACCENT = re.compile("[\u0300-\u036f]")


def words_of(text: str) -> str:
    """`user[newPassword2]` gives `user new password`: lower case, no digits, no accents."""
    return _split(text[:300])


@lru_cache(maxsize=4096)
def _split(text: str) -> str:
    plain = _ACCENT.sub("", unicodedata.normalize("NFKD", _HUMP.sub(" ", text)))
    return " ".join(_WORD.findall(unicodedata.normalize("NFC", plain).lower()))
