"""Signing and reading access and refresh tokens.

PyJWT is slow to import and a pipeline's key never needs it, so it is imported on first use.
"""

import hashlib
from enum import StrEnum
from functools import lru_cache

from pydantic import BaseModel, ValidationError

from proofscan.aws import parameters
from proofscan.features.identity import refusals
from proofscan.model.settings import settings
from proofscan.model.vocabulary import Role

_ALGORITHM = "HS256"


class TokenKind(StrEnum):
    ACCESS = "access"
    REFRESH = "refresh"


class Claims(BaseModel):
    sub: str
    # For clients to read. The service takes the role from the user's record.
    role: Role
    org_id: int
    # The session's id, a dot and a random part.
    jti: str
    iat: int
    exp: int
    typ: TokenKind

    @property
    def session_id(self) -> str:
        return self.jti.partition(".")[0]


def sign(claims: Claims) -> str:
    import jwt

    secret = parameters.secret(settings().signing_secret_id)
    payload = claims.model_dump(mode="json")
    return jwt.encode(payload, secret, _ALGORITHM, headers={"kid": _key_id(secret)})


def read(token: str, kind: TokenKind) -> Claims:
    """The claims of a token of this kind that we signed. The caller checks `exp`."""
    import jwt

    try:
        secret = _secret_named(jwt.get_unverified_header(token).get("kid"))
        payload = jwt.decode(
            token, secret, [_ALGORITHM], options={"verify_exp": False, "verify_iat": False}
        )
        claims = Claims.model_validate(payload)
    except (jwt.InvalidTokenError, ValidationError, UnicodeError, RecursionError):
        raise refusals.invalid_token() from None
    if claims.typ is not kind:
        raise refusals.invalid_token()
    return claims


def _key_id(secret: str) -> str:
    return hashlib.sha256(f"kid:{secret}".encode()).hexdigest()[:12]


def _secret_named(key_id: object) -> str:
    secret_id = settings().signing_secret_id
    # After a rotation, another instance may sign with the new secret before our cache has it.
    for fresh in (False, True):
        current = parameters.secret(secret_id, fresh=fresh)
        if key_id == _key_id(current):
            return current
        previous = _secret_before(secret_id, current)
        if previous and key_id == _key_id(previous):
            return previous
    raise refusals.invalid_token()


@lru_cache(maxsize=1)
def _secret_before(secret_id: str, _current: str) -> str | None:
    """Cached for as long as the current secret stays the same."""
    return parameters.previous_secret(secret_id)
