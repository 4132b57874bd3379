"""Adding and removing targets by hand."""

from proofscan.aws.writes import commit
from proofscan.features.audit.log import audit_write
from proofscan.features.identity.caller import Caller
from proofscan.features.targets import store
from proofscan.features.targets.domains import is_public_suffix
from proofscan.features.targets.store import Target
from proofscan.model.errors import InvalidInputError
from proofscan.model.urls import origin_of


def add_target(admin: Caller, origin: str) -> Target:
    """Adding an origin again gives the same target."""
    if is_public_suffix(host := origin_of(origin).host):
        raise InvalidInputError(
            "origin",
            f"{host} is a public suffix; name a domain of your own under it",
            code="public_suffix",
        )
    target = store.target_of(admin.org_id, origin)
    if target.added_by is None:
        target.added_by = admin.actor
        commit(
            store.target_write(admin.org_id, target),
            audit_write(admin.org_id, admin.actor, "target.added", origin),
        )
    return target


def remove_target(admin: Caller, target_id: str) -> None:
    target = store.get_target(admin.org_id, target_id)
    commit(
        store.removal_write(admin.org_id, target),
        audit_write(admin.org_id, admin.actor, "target.removed", target.origin),
    )
