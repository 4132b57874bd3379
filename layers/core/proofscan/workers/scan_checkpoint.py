"""The engine's state between slices, sealed because it holds the target's sessions."""

import asyncio
import secrets

from proofscan.aws.objects import get_object, put_object
from proofscan.aws.sealing import seal, unseal
from proofscan.engine.environment import Environment
from proofscan.engine.scanner import Scanner
from proofscan.engine.state import ScanState
from proofscan.features.findings.store import namespace_of
from proofscan.features.identity.organizations import address_policy, get_organization
from proofscan.features.scans.callbacks import ScanCallbacks
from proofscan.features.scans.models import Scan
from proofscan.features.scans.orders import Order
from proofscan.features.scans.vetting import require_owned
from proofscan.model.errors import ProofscanError

_PURPOSE = "checkpoint"


def restore_scanner(scan: Scan, order: Order) -> Scanner:
    org = get_organization(scan.org_id)

    async def may_adopt(origin: str) -> bool:
        if order.fixed_scope:
            return False
        try:
            await asyncio.to_thread(require_owned, org, origin, order.request)
        except ProofscanError:
            return False
        return True

    environment = Environment(
        policy=address_policy(org),
        namespace=namespace_of(scan.org_id, scan.project),
        callbacks=ScanCallbacks(order.callback_key),
        may_adopt=may_adopt,
        retest=order.retest_seed,
    )
    return Scanner(order.request, environment, _load_state(scan))


def _load_state(scan: Scan) -> ScanState | None:
    # A checkpoint that has expired while the service was down means starting over.
    sealed = get_object(scan.checkpoint_key) if scan.checkpoint_key else None
    return ScanState.model_validate_json(unseal(sealed, scan.org_id, _PURPOSE)) if sealed else None


def save_checkpoint(scan: Scan, state: ScanState) -> str:
    """Under a new key, so that it counts only once the scan record points to it."""
    key = f"checkpoints/{scan.org_id}/{scan.scan_id}/{secrets.token_hex(8)}"
    put_object(key, seal(state.model_dump_json().encode(), scan.org_id, _PURPOSE))
    return key
