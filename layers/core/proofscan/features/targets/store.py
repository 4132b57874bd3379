"""An organization's targets, with the proof last found for each."""

from datetime import timedelta

from proofscan.aws.items import Key, Record
from proofscan.aws.tables import Query, main_table
from proofscan.aws.writes import Write
from proofscan.features.targets.lookup import ProofMethod
from proofscan.model.clock import Timestamp, now
from proofscan.model.errors import NotFoundError
from proofscan.model.ids import derived_id
from proofscan.model.paging import Page

PROOF_LIFETIME = timedelta(hours=24)
# Preview hosts come and go, so a target that no admin added is forgotten once it is unused.
_UNUSED_LIFETIME = timedelta(days=30)


class Target(Record):
    id: str
    origin: str
    created_at: Timestamp
    # Nobody, for a target whose proof was found when a scan started.
    added_by: str | None = None
    method: ProofMethod | None = None
    covers: str | None = None
    checked_at: Timestamp | None = None
    # Why the last look found no proof.
    problem: str | None = None

    @property
    def proved_recently(self) -> bool:
        return bool(self.method and self.checked_at and now() - self.checked_at < PROOF_LIFETIME)


def target_of(org_id: int, origin: str) -> Target:
    """The stored target, or else a new one that is not stored yet."""
    target_id = derived_id("tgt", org_id, origin)
    stored = main_table().get(_key(org_id, target_id), Target)
    return stored or Target(id=target_id, origin=origin, created_at=now())


def get_target(org_id: int, target_id: str) -> Target:
    if target := main_table().get(_key(org_id, target_id), Target):
        return target
    raise NotFoundError("No such target")


def list_targets(org_id: int, limit: int = 50, cursor: str | None = None) -> Page[Target]:
    return main_table().page(Query(_partition(org_id)), Target, limit, cursor)


def target_write(org_id: int, target: Target) -> Write:
    expires_at = None if target.added_by else now() + _UNUSED_LIFETIME
    return main_table().put(_key(org_id, target.id), target, expires_at=expires_at)


def removal_write(org_id: int, target: Target) -> Write:
    return main_table().delete(_key(org_id, target.id))


def _partition(org_id: int) -> str:
    return f"ORG#{org_id}#TARGET"


def _key(org_id: int, target_id: str) -> Key:
    return Key(_partition(org_id), target_id)
