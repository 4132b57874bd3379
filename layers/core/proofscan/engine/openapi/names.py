"""Names compared by their words, so that `bookId`, `book_id` and `Book-ID` are one name."""

import re
from functools import lru_cache

_WORD = re.compile(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+|[0-9]+")


@lru_cache(maxsize=4096)
def words(name: str) -> tuple[str, ...]:
    return tuple(word.lower() for word in _WORD.findall(name))


def folded(name: str) -> str:
    return "".join(words(name)) or name


def singular(word: str) -> str:
    if word.endswith("ies"):
        return f"{word[:-3]}y"
    if word.endswith(("sses", "xes", "ches", "shes", "tuses")):
        return word[:-2]
    return word if word.endswith(("ss", "us")) else word.removesuffix("s")
