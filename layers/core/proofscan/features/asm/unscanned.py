"""What monitors have found that no scan has ever covered."""

from pydantic import BaseModel

from proofscan.features.asm.store import all_assets
from proofscan.features.scans.scanned_origins import scanned_origins
from proofscan.model.clock import Timestamp


class UnscannedAsset(BaseModel):
    origin: str
    host: str
    monitor_id: str
    first_seen: Timestamp
    reason: str


def unscanned_assets(org_id: int) -> list[UnscannedAsset]:
    """The longest exposed first."""
    scanned = scanned_origins(org_id)
    unscanned = {
        service.origin: UnscannedAsset(
            origin=service.origin,
            host=asset.host,
            monitor_id=asset.monitor_id,
            first_seen=service.first_seen,
            reason=f"Exposed since {service.first_seen.date()}; no scan of it has completed.",
        )
        for asset in all_assets(org_id, gone=False)
        for service in asset.services
        if not service.gone and service.origin not in scanned
    }
    return sorted(unscanned.values(), key=lambda each: (each.first_seen, each.origin))
