"""Whether two answers are the same page, once echoes and ever-changing parts are set aside."""

import html
import re
import zlib
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import lru_cache
from itertools import chain, compress, pairwise
from operator import ne
from urllib.parse import unquote

from proofscan.engine.messages.answer import Answer

Traits = Counter[str]

_SHORT = 500
_ESCAPE_LAYERS = 4
_STEP = 512
_ESCAPE = re.compile(r"\\(?:u00|x)([0-9a-fA-F]{2})|\\[nrt]")
_TIME = re.compile(r"\d\d?:\d\d(?::\d\d)?(?:[.,]\d+)?|\d\.\d{3,}|\b[\d.]+ ?[mµn]s\b|\b1\d{9,12}\b")
_LONG_RUN = re.compile(r"[A-Za-z0-9+_-]{16,}")
_TOKEN_SIGN = re.compile(r"\d[A-Za-z]|[A-Z]{2}[a-z]|\d{10}")
_WORD = re.compile(r"\w+")


def unescaped(text: str) -> str:
    """The text with percent, HTML and script escapes undone, also where they are nested."""
    for _ in range(_ESCAPE_LAYERS):
        if "&" not in text and "%" not in text and "\\" not in text:
            break
        before, text = text, _ESCAPE.sub(_character, html.unescape(unquote(text)))
        if text == before:
            break
    return text


def _character(escape: re.Match[str]) -> str:
    return chr(int(escape[1], 16)) if escape[1] else " "


def words_in(text: str) -> Traits:
    """The words of a text, less its times and random tokens."""
    # A site's pages share most of their markup, so each piece is read once.
    pieces = ((_known_words if len(it) < _SHORT else _long_words)(it) for it in text.split("<"))
    return Counter(chain.from_iterable(pieces))


def _words(text: str) -> list[str]:
    timeless = _TIME.sub(" ", unescaped(text))
    steady = _LONG_RUN.sub(lambda run: " " if _TOKEN_SIGN.search(run[0]) else run[0], timeless)
    return _WORD.findall(steady.lower())


# Callers must not change what these return.
_long_words = lru_cache(maxsize=32)(_words)
_known_words = lru_cache(maxsize=32_768)(_words)
_page_words = lru_cache(maxsize=16)(words_in)


def traits_of(answer: Answer) -> Traits:
    """What an answer says: its words, where it redirected to, and its statuses."""
    traits = _page_words(_text_of(answer)).copy()
    traits.update(_course_of(answer))
    return traits


def _text_of(answer: Answer) -> str:
    """A binary file is one word: among its countless chance words, some would fit any proof."""
    text = answer.text
    may_be_a_file = not answer.media_type.startswith("text/") or (
        b"\0" in answer.body[:_STEP] and not answer.is_html
    )
    return f"file{zlib.crc32(answer.body)}" if may_be_a_file and "\0" in text[:_STEP] else text


def statuses_of(answer: Answer) -> list[int]:
    return [hop.status for hop in (*answer.hops, answer)]


def differences(one: Answer, other: Answer) -> set[str]:
    """The traits of which they have unequal numbers. Only the pieces that differ are read."""
    texts = _text_of(one), _text_of(other)
    balance = _course_of(one)
    balance.subtract(_course_of(other))
    if texts[0] != texts[1]:
        lines = _unshared(*(text.split("\n") for text in _without_shared_ends(*texts)))
        # A script's data has no tags, so it is cut between its texts.
        pieces = _unshared(*("<".join(each).replace(',"', "<").split("<") for each in lines))
        balance.update(words_in("<".join(pieces[0])))
        balance.subtract(words_in("<".join(pieces[1])))
    return {trait for trait, count in balance.items() if count}


def _course_of(answer: Answer) -> Traits:
    traits: Traits = Counter()
    for hop in (*answer.hops, answer):
        traits[f"status {hop.status}"] += 1
        if location := hop.header("location"):
            traits.update(words_in(location))
    return traits


def _without_shared_ends(one: str, other: str) -> tuple[str, str]:
    """Cuts only at a `<`, where every word and escape ends."""
    most, start, end = min(len(one), len(other)), 0, 0
    while start + _STEP <= most and one.startswith(other[start : start + _STEP], start):
        start += _STEP
    start = max(0, one.rfind("<", 0, start))
    while start + end + _STEP <= most and one.endswith(
        other[len(other) - end - _STEP : len(other) - end], 0, len(one) - end
    ):
        end += _STEP
    cut = one.find("<", len(one) - end)
    end = len(one) - cut if cut >= 0 else 0
    return one[start : len(one) - end], other[start : len(other) - end]


def _unshared(one: list[str], other: list[str]) -> tuple[list[str], list[str]]:
    if len(one) == len(other):
        unequal = list(map(ne, one, other))
        return list(compress(one, unequal)), list(compress(other, unequal))
    counts = Counter(one), Counter(other)
    changed = {each for each, _ in counts[0].items() ^ counts[1].items()}
    surplus = [(each, counts[0][each] - counts[1][each]) for each in changed]
    return (
        [each for each, count in surplus for _ in range(count)],
        [each for each, count in surplus for _ in range(-count)],
    )


def words_sent(values: Iterable[str]) -> set[str]:
    return set(chain.from_iterable(map(_words_of_value, values)))


@lru_cache(maxsize=256)
def _words_of_value(value: str) -> list[str]:
    return [*words_in(value), *_WORD.findall(value.lower())]


@dataclass(frozen=True)
class Noise:
    """How far loads of one request are apart, and what all of them have in common."""

    words: int = 0
    numbers: int = 0
    steady: frozenset[str] = frozenset()
    # Each load adds to the page, as a form does that leads to the list of what was sent.
    grows: bool = False

    @classmethod
    def of(cls, loads: Sequence[Answer]) -> "Noise":
        changes = [differences(one, other) for one, other in pairwise(loads)]
        words, numbers = map(max, zip(*map(_words_and_numbers, changes), strict=True))
        steady = (
            frozenset(traits_of(loads[0])).difference(*changes) if any(changes) else frozenset()
        )
        grows = all(changes) and all(
            traits_of(one) < traits_of(other) for one, other in pairwise(loads)
        )
        return cls(words, numbers, steady, grows)

    def explains(self, changed: set[str]) -> bool:
        words, numbers = _words_and_numbers(changed)
        # A random text falls into words and numbers by chance.
        within = (
            words + numbers <= 2 * (self.words + self.numbers)
            if self.words and self.numbers
            else words <= 2 * self.words and numbers <= 2 * self.numbers
        )
        # And what changes by itself can take any single character for its value.
        telling = {it for it in changed if len(it) > 1 or not (self.words or it.isdigit())}
        return within and self.steady.isdisjoint(telling)


def _words_and_numbers(traits: set[str]) -> tuple[int, int]:
    numbers = sum(any(map(str.isdigit, trait)) for trait in traits)
    return len(traits) - numbers, numbers
