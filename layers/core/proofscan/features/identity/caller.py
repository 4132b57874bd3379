"""The user or API key behind a request."""

from dataclasses import dataclass
from enum import StrEnum

from proofscan.features.identity.organizations import Organization
from proofscan.model.vocabulary import Role

OPERATOR = "operator"


class KeyScope(StrEnum):
    SCANS_RUN = "scans:run"
    SCANS_READ = "scans:read"
    REPORTS_READ = "reports:read"


def user_actor(email: str) -> str:
    return f"user:{email}"


@dataclass(frozen=True)
class Caller:
    """A user has `role`, `user_id` and `email`; a key has `key_id` and `scopes`."""

    org: Organization
    role: Role | None = None
    user_id: str | None = None
    email: str | None = None
    key_id: str | None = None
    scopes: frozenset[KeyScope] = frozenset()

    @property
    def org_id(self) -> int:
        return self.org.id

    @property
    def actor(self) -> str:
        return user_actor(self.email) if self.email else f"key:{self.key_id}"

    def has_role(self, role: Role) -> bool:
        return self.role is not None and self.role.rank >= role.rank
