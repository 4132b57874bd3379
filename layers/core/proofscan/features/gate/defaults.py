"""What an organization's gate does when a request and its playbook do not say."""

from pydantic import BaseModel

from proofscan.aws.items import Key, Record
from proofscan.aws.tables import main_table
from proofscan.aws.writes import commit
from proofscan.features.audit.log import audit_write
from proofscan.model.inputs import Input
from proofscan.model.vocabulary import Depth, FailOn, Verdict


class GateDefaults(BaseModel):
    depth: Depth = Depth.STANDARD
    fail_on: FailOn = FailOn.HIGH
    on_incomplete: Verdict = Verdict.FAIL
    new_only: bool = False


class NewGateDefaults(GateDefaults, Input):
    pass


class _Stored(GateDefaults, Record):
    pass


def _key(org_id: int) -> Key:
    return Key(f"ORG#{org_id}#GATE", "defaults")


def get_defaults(org_id: int) -> GateDefaults:
    return main_table().get(_key(org_id), GateDefaults) or GateDefaults()


def set_defaults(org_id: int, defaults: GateDefaults, actor: str) -> None:
    commit(
        main_table().put(_key(org_id), _Stored(**dict(defaults))),
        audit_write(org_id, actor, "gate.changed", "defaults", **defaults.model_dump(mode="json")),
    )
