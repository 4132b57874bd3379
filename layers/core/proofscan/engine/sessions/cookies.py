"""A cookie jar that can be checkpointed, and stays quick with a cookie for every path."""

import re
import time
from collections.abc import Callable, Iterator
from email.utils import parsedate_to_datetime
from urllib.parse import urlsplit

from pydantic import BaseModel

from proofscan.engine.answer import Answer

_SESSION_NAME = re.compile(
    r"sess|(?:^|[^a-z])sid$|^[a-z]sid$|auth|token|jwt|login|remember|identity|^user$",
    re.IGNORECASE,
)
_CONTROL = re.compile(r"[\x00-\x1f\x7f]")
_LONGEST_COOKIE = 8192
_MOST_PER_PATH = 100


def looks_like_session(name: str) -> bool:
    return bool(_SESSION_NAME.search(name))


class CookieJar(BaseModel):
    # Domain (with a leading dot if it covers subdomains), then path, then name.
    cookies: dict[str, dict[str, dict[str, str]]] = {}
    # The names of those last set with SameSite=Lax or Strict.
    same_site: set[str] = set()

    def for_url(self, url: str) -> dict[str, str]:
        """Of two cookies with one name, the one with the longer path."""
        if not self.cookies:
            return {}
        parts = urlsplit(url)
        found: dict[str, str] = {}
        for domain, by_path in self.cookies.items():
            if _covers(domain, parts.hostname or ""):
                for path in _paths_above(parts.path or "/"):
                    found |= by_path.get(path, {})
        return found

    def scoped_to(self, url: str) -> dict[str, str]:
        """Cookies that were set for this very path, which is as good as naming a parameter."""
        parts = urlsplit(url)
        if parts.path in ("", "/"):
            return {}
        return {
            name: value
            for domain, by_path in self.cookies.items()
            if _covers(domain, parts.hostname or "")
            for name, value in by_path.get(parts.path, {}).items()
        }

    def pairs(self) -> Iterator[tuple[str, str]]:
        for by_path in self.cookies.values():
            for named in by_path.values():
                yield from named.items()

    def update(self, newer: "CookieJar") -> None:
        for domain, by_path in newer.cookies.items():
            for path, named in by_path.items():
                self.cookies.setdefault(domain, {}).setdefault(path, {}).update(named)
        self.same_site = (self.same_site - set(dict(newer.pairs()))) | newer.same_site

    def learn(self, answer: Answer, wanted: Callable[[str], bool] | None = None) -> None:
        for header in answer.header_values("set-cookie"):
            pair, *rest = header.split(";")
            name, has_value, value = (text.strip() for text in pair.partition("="))
            malformed = not (name and has_value) or _CONTROL.search(pair)
            if malformed or len(pair) > _LONGEST_COOKIE or (wanted and not wanted(name)):
                continue
            attributes = {
                key.strip().lower(): text.strip()
                for key, _, text in (attribute.partition("=") for attribute in rest)
            }
            self._store(answer.url, name, value, attributes)

    def _store(self, url: str, name: str, value: str, attributes: dict[str, str]) -> None:
        parts = urlsplit(url)
        host = parts.hostname or ""
        declared = attributes.get("domain", "").lower().lstrip(".")
        domain = f".{declared}" if declared else host
        if not _covers(domain, host):
            return
        path = attributes.get("path", "")
        if not path.startswith("/"):
            path = parts.path.rpartition("/")[0] or "/"
        named = self.cookies.setdefault(domain, {}).setdefault(path, {})
        if _has_expired(attributes):
            named.pop(name, None)
        elif name in named or len(named) < _MOST_PER_PATH:
            named[name] = value
            restricted = attributes.get("samesite", "").lower() in ("lax", "strict")
            (self.same_site.add if restricted else self.same_site.discard)(name)


def _covers(domain: str, host: str) -> bool:
    return f".{host}".endswith(domain) if domain.startswith(".") else host == domain


def _paths_above(path: str) -> Iterator[str]:
    for slash in re.finditer("/", path):
        yield path[: slash.start()]
        yield path[: slash.end()]
    yield path


def _has_expired(attributes: dict[str, str]) -> bool:
    try:
        if "max-age" in attributes:
            return int(attributes["max-age"]) <= 0
        return parsedate_to_datetime(attributes.get("expires", "")).timestamp() < time.time()
    except (ValueError, OverflowError):
        return False
