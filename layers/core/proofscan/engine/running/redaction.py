"""Masks secrets in whatever a person will read."""

import html
import json
import re
from collections.abc import Iterable
from urllib.parse import quote, quote_plus

from proofscan.engine.inspection.secret_formats import secrets_in
from proofscan.engine.sessions.cookies import looks_like_session
from proofscan.engine.state import ScanState
from proofscan.engine.users import User
from proofscan.model.request import ScanRequest

MASK = "[redacted]"

_JWT = re.compile(r"\beyJ[\w-]{5,}\.[\w-]{5,}\.[\w-]*")
_CREDENTIAL_HEADERS = {"authorization", "proxy-authorization", "x-auth-token"}
_SCHEME = re.compile(r"(?:bearer|token|basic|jwt) +", re.I)
# A shorter secret is masked only as a whole word, or it would take other words apart.
_DISTINCTIVE = 8


class Redactor:
    def __init__(
        self,
        request: ScanRequest,
        state: ScanState,
        more: Iterable[str] = (),
        *,
        keep_session: bool = False,
    ) -> None:
        logins = [auth for auth in (request.auth, request.second_auth) if auth]
        self._headers = _CREDENTIAL_HEADERS | {name.lower() for name in request.headers}
        self._headers |= {auth.header_name.lower() for auth in logins if auth.header_name}
        self._keep_session = keep_session
        self._cookies: set[str] = set()
        secrets = {*request.secrets(), *more}
        for user in (User.FIRST, User.SECOND):
            session = state.sessions.get(user)
            if session is None:
                continue
            self._cookies |= session.login_cookies
            held = [value for name, value in session.jar.pairs() if self._is_secret_cookie(name)]
            secrets |= {*session.secrets, *(value for value in held if len(value) >= _DISTINCTIVE)}
        secrets |= {part for secret in secrets for part in _parts(secret)}
        spellings = {spelling for secret in secrets if secret for spelling in _spellings(secret)}
        self._long = sorted((s for s in spellings if len(s) >= _DISTINCTIVE), key=len, reverse=True)
        short = "|".join(re.escape(s) for s in spellings if len(s) < _DISTINCTIVE)
        self._short = re.compile(rf"(?<![A-Za-z0-9])(?:{short})(?![A-Za-z0-9])") if short else None

    def address(self, url: str) -> str:
        """Spares short secrets in the path: the password `admin` is no reason to hide `/admin`."""
        path, mark, query = url.partition("?")
        return self._without_long(path) + mark + (query and self.text(query))

    def text(self, text: str) -> str:
        text = self._without_long(text)
        for _, secret in list(secrets_in(text)):
            text = text.replace(secret, MASK)
        return self._short.sub(MASK, text) if self._short else text

    def header(self, name: str, value: str) -> str:
        lowered = name.lower()
        if lowered == "set-cookie":
            cookie, _, rest = value.partition("=")
            if cookie.strip() in self._cookies or looks_like_session(cookie.strip()):
                _, mark, attributes = rest.partition(";")
                value = f"{cookie}={MASK}{mark}{attributes}"
        elif lowered in self._headers and lowered != "cookie":
            scheme = _SCHEME.match(value)
            return (scheme[0] if scheme else "") + MASK
        elif lowered == "cookie":
            pairs = (pair.partition("=") for pair in value.split("; "))
            value = "; ".join(
                f"{k}={MASK if self._is_secret_cookie(k) else v}" for k, _, v in pairs
            )
        return self.text(value)

    def _is_secret_cookie(self, name: str) -> bool:
        return not self._keep_session and (name in self._cookies or looks_like_session(name))

    def _without_long(self, text: str) -> str:
        for secret in self._long:
            text = text.replace(secret, MASK)
        return _JWT.sub(MASK, text).encode(errors="replace").decode()


def _parts(secret: str) -> list[str]:
    """The token of `Bearer token`, and each value of a cookie header."""
    values = [pair.partition("=")[2].strip() for pair in secret.split(";")]
    return [_SCHEME.sub("", secret), *(value for value in values if len(value) >= _DISTINCTIVE)]


def _spellings(secret: str) -> set[str]:
    secret = secret.encode(errors="replace").decode()
    escaped = {quote(secret, safe=""), quote_plus(secret), html.escape(secret)}
    return {secret, json.dumps(secret)[1:-1], *escaped}
