"""Deleting a scan with its report and credentials. Its findings stay; its events expire."""

from proofscan.aws.writes import ConditionFailedError, commit
from proofscan.features.audit.log import audit_write
from proofscan.features.scans.orders import delete_order
from proofscan.features.scans.reports import delete_report
from proofscan.features.scans.store import deletion_write, get_scan
from proofscan.features.scans.tallies import tally_write
from proofscan.model.errors import ConflictError, NotFoundError


def delete_scan(org_id: int, scan_id: str, actor: str) -> None:
    scan = get_scan(org_id, scan_id)
    if not scan.status.final:
        raise ConflictError(
            f"The scan is still {scan.status}; cancel it first", code="scan_not_finished"
        )
    # The record goes last, so that a deletion that fails halfway can be repeated.
    delete_order(scan)
    delete_report(scan)
    try:
        commit(
            deletion_write(scan),
            tally_write(scan, -1),
            audit_write(org_id, actor, "scan.deleted", scan_id, target=scan.target),
        )
    except ConditionFailedError:
        raise NotFoundError("No such scan") from None
