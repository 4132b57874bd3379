"""The cookies that an answer sets, with their attributes."""

import re
import time
from dataclasses import dataclass, field
from email.utils import parsedate_to_datetime
from urllib.parse import urlsplit

from proofscan.engine.answer import Answer
from proofscan.engine.discovery.tokens import is_csrf_name, looks_random
from proofscan.engine.probes import SiteProbe
from proofscan.engine.sessions.cookies import looks_like_session

_SHORTEST_SECRET = 8
_FLASH_NAME = re.compile("flash|messages?$|notice", re.IGNORECASE)


@dataclass(frozen=True)
class SetCookie:
    name: str
    value: str = field(repr=False)
    # By lower-case name.
    attributes: dict[str, str]
    answer: Answer

    @property
    def is_removal(self) -> bool:
        try:
            if "max-age" in self.attributes:
                return int(self.attributes["max-age"]) <= 0
            expiry = parsedate_to_datetime(self.attributes.get("expires", ""))
            return expiry.timestamp() < time.time()
        except (ValueError, OverflowError):
            return False

    @property
    def is_private_to_its_page(self) -> bool:
        path = urlsplit(self.answer.url).path
        return self.attributes.get("path") == path and not path.endswith("/")


def cookies_set_by(answer: Answer) -> list[SetCookie]:
    """Those of the redirects on the way too, and none that is being removed."""
    cookies = []
    for hop in (*answer.hops, answer):
        for header in hop.header_values("set-cookie"):
            pair, *rest = header.split(";")
            name, has_value, value = pair.partition("=")
            parts = (attribute.partition("=") for attribute in rest)
            attributes = {key.strip().lower(): text.strip() for key, _, text in parts}
            if has_value and name.strip():
                cookies.append(SetCookie(name.strip(), value.strip(), attributes, hop))
    return [cookie for cookie in cookies if not cookie.is_removal]


def holds_session(cookie: SetCookie, probe: SiteProbe) -> bool:
    """An anti-CSRF token, a message or a preference is no session, even when the login sets it."""
    if is_csrf_name(cookie.name) or _FLASH_NAME.search(cookie.name):
        return False
    if looks_like_session(cookie.name):
        return True
    # Some applications name their session cookie after themselves, and set it before any login.
    passing = cookie.attributes.keys().isdisjoint(("expires", "max-age"))
    if passing and "httponly" in cookie.attributes and looks_random(cookie.value):
        return True
    opaque = len(cookie.value) >= _SHORTEST_SECRET and re.search(r"\d", cookie.value) is not None
    return opaque and cookie.name in probe.session_cookies()
