"""Whether an answer is the application's own answer to a request, told by comparing answers."""

import re
import zlib
from collections import Counter
from collections.abc import Iterable
from itertools import islice
from urllib.parse import unquote_plus, urlsplit

from pydantic import BaseModel

from proofscan.engine.messages.answer import Answer
from proofscan.engine.messages.endpoint import Endpoint
from proofscan.engine.messages.gist import gist
from proofscan.engine.messages.graphql_answers import root_type_in
from proofscan.engine.messages.markers import markers_in
from proofscan.engine.objects.records import accepted
from proofscan.engine.parsing.route_templates import MADE_UP_NAME, route_of
from proofscan.engine.transport.scope import is_twin
from proofscan.model.coverage import CoverageStatus
from proofscan.model.ids import digest

Refusal = tuple[CoverageStatus, str]

GIVE_VALUES = "give field_values that it accepts"
_SENT_WORD = re.compile(r"[^\s<>\"'=&,;:/?]+")
# What is left of the punctuation that a page repeats.
_ESCAPED_SIGNS = ("quot", "apos", "lt", "gt", "amp")
_SAMPLED_WORDS = 24
_FRAME_PAGES = 12
_SHORTEST_TELLING_WORD = 3


class Face(BaseModel, frozen=True):
    """What the answer to a route's genuine request is known by."""

    status: int
    leads_to: str | None = None
    # Whether the words are those of the page that a redirect led to.
    followed: bool = False
    words: tuple[str, ...] = ()
    # Set if it has no words but the whole site's: how many those are.
    most_words: int | None = None
    # It is GraphQL's answer with no error, whose status a refusal has too.
    faultless: bool = False

    def fits(self, answer: Answer) -> bool:
        first = answer.first
        if first.status != self.status or self.leads_to not in (None, _leads_to(first)):
            return False
        if self.faultless and not accepted(first):
            return False
        if first.location and not (self.followed and answer.hops):
            return True
        present = sum(word.encode("latin-1") in answer.body for word in self.words)
        if self.most_words is None:
            return present * 2 > len(self.words) or not self.words
        return present == len(self.words) and len(_said(answer)) <= self.most_words * 1.05


class Manners(BaseModel):
    """What has been learned of how the site answers. A mark stands for one kind of answer."""

    # On how many of the first pages each word stood. Those on most are the site's frame.
    word_counts: Counter[str] = Counter()
    pages_counted: int = 0
    # The answer for a path that does not exist, and where that path leads.
    missing: list[str] = []
    missing_leads_to: str | None = None
    missing_is_wall: bool = False
    # Answers that came and went while the request stayed the same, as a rate limit's do.
    walls: set[str] = set()
    # Answers to odd characters in a parameter that nothing reads.
    filters: set[str] = set()
    # How often an answer was given twice to a probe while the genuine request still worked.
    vouched: Counter[str] = Counter()
    lost_in_a_row: int = 0

    def is_missing(self, marks: Iterable[str]) -> bool:
        return any(mark in self.missing for mark in marks)

    def count_words(self, answer: Answer) -> None:
        if answer.is_html and answer.ok and self.pages_counted < _FRAME_PAGES:
            self.pages_counted += 1
            self.word_counts.update(_said(answer))

    def face_of(self, answer: Answer) -> Face:
        first, said = answer.first, _said(answer)
        usual = max(2, self.pages_counted * 0.6)
        rare = (word for word in said if self.word_counts[word] < usual)
        ranked = sorted(rare, key=lambda word: zlib.crc32(word.encode()))
        own = list(islice((word for word in ranked if _tells(word, answer)), _SAMPLED_WORDS))
        leads_to = _leads_to(first)
        # A redirect to where the request says may lead anywhere.
        is_told = leads_to and len(leads_to) > 1 and leads_to in _sent_text(first).partition("?")[2]
        return Face(
            status=first.status,
            leads_to=None if is_told else leads_to,
            followed=bool(answer.hops),
            words=tuple(own or sorted(said)[:_SAMPLED_WORDS]),
            most_words=None if own else len(said),
            faultless=bool(root_type_in(first)) and accepted(first),
        )


def mark_of(answer: Answer) -> str:
    """The same for answers that differ only in what they repeat and what changes by itself."""
    return digest(answer.first.status, _leads_to(answer.first), *sorted(_said(answer)))[:16]


def marks_of(answer: Answer) -> list[str]:
    """To compare it with the answers of other routes, whose addresses hold other words."""
    words = () if answer.location else sorted(word.decode("latin-1") for word in gist(answer)[1])
    return [mark_of(answer), digest(answer.first.status, _leads_to(answer.first), *words)[:16]]


def differs(one: Answer, other: Answer) -> bool:
    """In more than what they repeat of their requests."""
    if (one.first.status, _leads_to(one.first)) != (other.first.status, _leads_to(other.first)):
        return True
    if one.body == other.body or one.location or other.location:
        return False
    sent = {word for each in (one, other) for word in _SENT_WORD.findall(_sent_text(each.first))}
    return bool((_said(one) ^ _said(other)) - sent)


def echoes(answer: Answer) -> bool:
    """Whether it repeats a probe's marker, other than as part of the address that was asked for."""
    headers = " ".join(v for hop in (*answer.hops, answer) for _, v in hop.response.headers)
    shown = f"{headers} {answer.text}".lower()
    if "qz" not in shown:
        return False
    request = answer.first.request
    name = re.escape(urlsplit(request.url).path.lower().rpartition("/")[2])
    whole = name + r'(?:\?|%3f)[^\s"<>]+'
    sent = markers_in(_sent_text(answer.first) + str(request.headers))
    return bool(sent & markers_in(re.sub(whole, "", shown)))


def refusal_of(endpoint: Endpoint, answer: Answer) -> Refusal | None:
    """What shows in an answer by itself, with no other to compare it to."""
    first = answer.first
    if first.location and is_twin(first.url, first.location):
        return (
            CoverageStatus.BLOCKED,
            f"redirects to {first.location.partition('?')[0]}, out of scope",
        )
    if first.dropped:
        return CoverageStatus.ERRORED, first.cut or ""
    if first.ok and not (first.is_html or _takes_password(endpoint) or accepted(first)):
        return CoverageStatus.BLOCKED, f"answered with an error; check auth, or {GIVE_VALUES}"
    return refusal_by_status(endpoint, first.status)


def refusal_by_status(endpoint: Endpoint, status: int) -> Refusal | None:
    reason = f"answered {status}"
    if status < 400 or (status in (401, 403) and _takes_password(endpoint)):
        return None
    if status >= 500 or status in (404, 405, 410):
        return CoverageStatus.ERRORED, reason
    if status in (401, 403, 429):
        return CoverageStatus.BLOCKED, reason
    return CoverageStatus.BLOCKED, f"{reason}; {GIVE_VALUES}"


def _tells(word: str, answer: Answer) -> bool:
    """The name of a tag or an attribute is on any page, and a short word is inside others."""
    text = word.encode("latin-1")
    is_markup = answer.is_html and (b"<" + text in answer.body or text + b"=" in answer.body)
    return len(word) >= _SHORTEST_TELLING_WORD and not is_markup


def _takes_password(endpoint: Endpoint) -> bool:
    """A made-up password is wrong, and saying so is the application's own answer."""
    if endpoint.graphql:
        return endpoint.signs_in and not endpoint.writes
    return endpoint.signs_in or "passw" in (endpoint.body or "").lower()


def _leads_to(answer: Answer) -> str | None:
    if not answer.location:
        return None
    return route_of(answer.location) + " elsewhere" * is_twin(answer.url, answer.location)


def _sent_text(answer: Answer) -> str:
    request = answer.request
    return unquote_plus(f"{request.url}?{(request.body or b'')[:20_000].decode('latin-1')}")


def _said(answer: Answer) -> set[str]:
    """Its words, one character a byte, less those that the request itself holds."""
    words = {word.decode("latin-1") for word in gist(answer)[1]} if not answer.location else set()
    words -= {*_SENT_WORD.findall(_sent_text(answer.first)), *_ESCAPED_SIGNS}
    return (
        {word for word in words if not MADE_UP_NAME.search(word)}
        if b"proofscan" in answer.body
        else words
    )
