"""One trip to the provider and back, bound to the browser that began it.

The browser keeps a random secret in a cookie. The state, the nonce and the PKCE verifier are all
derived from it, so the store holds none of them.
"""

import base64
import hashlib
import hmac
import secrets
from dataclasses import dataclass, field
from datetime import timedelta

from proofscan.aws.items import Key, Record
from proofscan.aws.tables import auth_table
from proofscan.aws.writes import PRESENT, ConditionFailedError, commit
from proofscan.model.clock import Timestamp, now
from proofscan.model.errors import NotAuthenticatedError

ATTEMPT_LIFETIME = timedelta(minutes=10)


class Intent(Record):
    """What to do when the browser comes back."""

    next: str
    invitation_id: str | None = None
    invitation_hash: str | None = None
    # The logged-in user who is adding this identity to their account.
    linking_user_id: str | None = None
    linking_epoch: int | None = None


class _Pending(Record):
    intent: Intent
    issuer: str
    expires_at: Timestamp


@dataclass(frozen=True)
class Attempt:
    org_id: int
    secret: str = field(default_factory=lambda: secrets.token_urlsafe(32), repr=False)

    @property
    def state(self) -> str:
        return self._derived("state")

    @property
    def nonce(self) -> str:
        return self._derived("nonce")

    @property
    def verifier(self) -> str:
        return self._derived("verifier")

    @property
    def challenge(self) -> str:
        return _base64url(hashlib.sha256(self.verifier.encode()).digest())

    def remember(self, issuer: str, intent: Intent) -> None:
        pending = _Pending(intent=intent, issuer=issuer, expires_at=now() + ATTEMPT_LIFETIME)
        auth_table().put(self._key(), pending, expires_at=pending.expires_at).run()

    def spend(self, state: str, issuer: str) -> Intent:
        """Works once, for the state of this browser's own attempt."""
        ours = hmac.compare_digest(state.encode(), self.state.encode())
        pending = auth_table().get(self._key(), _Pending) if ours else None
        if pending is None or pending.expires_at <= now() or pending.issuer != issuer:
            raise _stale()
        try:
            commit(auth_table().delete(self._key(), condition=PRESENT))
        except ConditionFailedError:
            raise _stale() from None
        return pending.intent

    def _derived(self, purpose: str) -> str:
        return _base64url(hmac.digest(self.secret.encode(), purpose.encode(), "sha256"))

    def _key(self) -> Key:
        return Key(f"ORG#{self.org_id}#SSO_ATTEMPT", self._derived("record"))


def _base64url(data: bytes) -> str:
    return base64.urlsafe_b64encode(data).decode().rstrip("=")


def _stale() -> NotAuthenticatedError:
    return NotAuthenticatedError(
        "This login has expired, was already used or began in another browser; start again",
        code="sso_state_invalid",
    )
