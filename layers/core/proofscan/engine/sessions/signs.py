"""How an answer shows whether its reader is logged in."""

import re
from collections.abc import Sequence
from urllib.parse import urlsplit

from pydantic import BaseModel

from proofscan.engine.messages.answer import Answer

_LOGIN_WORD = r"(?:log[-_]?[io]n|sign[-_]?[io]n|sso|o?auth(?:2|n|orize|enticate)?)"
_LOGIN_PATH = re.compile(rf"(?:[/_-]{_LOGIN_WORD}(?:\.\w+)?|/sessions?/new)/?(?:;.*)?$", re.I)
_LOGIN_QUERY = re.compile(r"=(?:log[io]n|sign[-_]?in)(?:&|$)|\bSAMLRequest=|\bresponse_type=", re.I)
_PASSWORD_INPUT = re.compile(rb"<input\b[^<>]{0,500}?\btype\s*=\s*[\"']?password")
# Apart, since a search for one literal beginning is many times quicker.
_SIGN_OUT = [re.compile(word + rb"[-_ ]?o(?:ut|ff)") for word in (b"log", b"sign")]
_WORD = re.compile(r"\w{2,40}")
_REFUSALS = (401, 403, 419, 423, 440)
_MOST_WORDS = 20


def has_password_input(answer: Answer) -> bool:
    return answer.is_html and bool(_PASSWORD_INPUT.search(answer.body.lower()))


def _offers_sign_out(answer: Answer) -> bool:
    lowered = answer.body.lower()
    return any(each.search(lowered) for each in _SIGN_OUT)


def asks_for_login(answer: Answer, login_url: str | None = None) -> bool:
    """A 401, a redirect to a login page, or a login form shown to someone not logged in."""
    if answer.status == 401:
        return True
    if location := answer.location:
        # A site whose start page is its login also sends people there when all is well.
        target, login = urlsplit(location), urlsplit(login_url or "")
        is_login_url = (
            bool(login.path.strip("/") or login.query)
            and target.path == login.path
            and login.query in target.query
        )
        named = _LOGIN_PATH.search(target.path) or _LOGIN_QUERY.search(target.query)
        return is_login_url or bool(named)
    return has_password_input(answer) and not _offers_sign_out(answer)


def may_be_logged_out(answer: Answer, login_url: str | None) -> bool:
    return answer.status in _REFUSALS or asks_for_login(answer, login_url)


class Look(BaseModel, frozen=True):
    """What stays the same from one load of a page to the next."""

    status: int
    redirect: str | None
    password_input: bool
    sign_out: bool

    @classmethod
    def of(cls, answer: Answer) -> "Look":
        return cls(
            status=answer.status,
            redirect=answer.location.partition("?")[0] if answer.location else None,
            password_input=has_password_input(answer),
            sign_out=_offers_sign_out(answer),
        )


class Witness(BaseModel):
    """A page that answers differently with and without the credentials."""

    url: str
    inside: Look
    outside: Look
    # Where the two look alike: words that only one of them has.
    inside_words: list[str] = []
    outside_words: list[str] = []
    # Whether only those who are logged in are offered to sign out.
    sign_out_tells: bool = False

    @classmethod
    def by_look(cls, inside: Answer, outside: Answer, login_url: str | None) -> "Witness | None":
        looks = Look.of(inside), Look.of(outside)
        refused = inside.status >= 400 or asks_for_login(inside, login_url)
        if refused or looks[0] == looks[1] or outside.status in (429, 502, 503, 504):
            return None
        return cls(url=inside.url, inside=looks[0], outside=looks[1])

    @classmethod
    def by_words(cls, inside: Sequence[Answer], outside: Sequence[Answer]) -> "Witness | None":
        """Takes several loads of each, in turn, so that what changes by itself does not count."""
        ours = [set(_WORD.findall(answer.text)) for answer in inside]
        theirs = [set(_WORD.findall(answer.text)) for answer in outside]
        only_ours = _steady(set.intersection(*ours) - set.union(*theirs))
        only_theirs = _steady(set.intersection(*theirs) - set.union(*ours))
        if not all(answer.ok for answer in inside) or not (only_ours or only_theirs):
            return None
        return cls(
            url=inside[0].url,
            inside=Look.of(inside[0]),
            outside=Look.of(outside[0]),
            inside_words=only_ours,
            outside_words=only_theirs,
        )

    def compare_with_login_pages(self, answers: Sequence[Answer]) -> None:
        """Some sites show strangers the sign-out link too; it takes a stranger's page to know."""
        strangers = [Look.of(answer) for answer in answers if has_password_input(answer)]
        strangers += [self.outside] if self.outside.status == 200 else []
        hidden = bool(strangers) and not any(look.sign_out for look in strangers)
        self.sign_out_tells = self.inside.sign_out and hidden

    def is_echoed_by(self, answer: Answer) -> bool:
        """Whether another page shows the login as this one does: by offering to sign out."""
        return self.sign_out_tells and answer.is_html and _offers_sign_out(answer)

    def shows_login(self, answer: Answer, login_url: str | None) -> bool:
        look = Look.of(answer)
        if look != self.inside:
            return look != self.outside and not may_be_logged_out(answer, login_url)
        if self.inside != self.outside:
            return True
        words = set(_WORD.findall(answer.text))
        as_for_strangers = bool(self.outside_words) and words.issuperset(self.outside_words)
        nothing_left = bool(self.inside_words) and words.isdisjoint(self.inside_words)
        return not (as_for_strangers or nothing_left)


def _steady(words: set[str]) -> list[str]:
    """Leaves out what may be a per-session token: it differs between any two sessions."""
    return sorted(word for word in words if len(word) < 16 and not word.isdigit())[:_MOST_WORDS]
