"""Sessions and anti-CSRF tokens."""

import hashlib
import hmac
import secrets

_KEPT_LOGINS = 1000


class Visitors:
    """Any visitor has a session id; only those who logged in take up memory."""

    def __init__(self) -> None:
        self._key = secrets.token_bytes(32)
        self._usernames: dict[str, str] = {}

    def new_session(self, username: str | None = None) -> str:
        session = secrets.token_hex(16)
        if username:
            self._usernames[session] = username
            if len(self._usernames) > _KEPT_LOGINS:
                del self._usernames[next(iter(self._usernames))]
        return session

    def username(self, session: str) -> str | None:
        return self._usernames.get(session)

    def log_out(self, session: str) -> None:
        self._usernames.pop(session, None)

    def csrf_token(self, session: str) -> str:
        return hmac.new(self._key, session.encode(errors="replace"), hashlib.sha256).hexdigest()
