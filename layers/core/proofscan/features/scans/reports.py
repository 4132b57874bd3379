"""A finished scan's report, kept in S3 because it can outgrow any item."""

import gzip
import json

from proofscan.aws.objects import delete_object, get_object, put_object
from proofscan.aws.parameters import public_url
from proofscan.features.scans.models import Scan
from proofscan.features.scans.store import get_scan
from proofscan.model.errors import ConflictError, NotFoundError
from proofscan.model.report import Report


def report_url(scan_id: str) -> str:
    return f"{public_url()}/api/v1/reports/{scan_id}"


def console_url(scan_id: str) -> str:
    return f"{public_url()}/scans/{scan_id}"


def _key(scan: Scan, part: str) -> str:
    # Each writer has its own name: a cancel that loses a race must not replace the real report.
    return f"reports/{scan.org_id}/{scan.scan_id}/{scan.report_name}.{part}.json.gz"


def save_report(scan: Scan, report: Report, clean: set[str]) -> None:
    put_object(_key(scan, "report"), gzip.compress(report.model_dump_json().encode(), 5))
    if clean:
        put_object(_key(scan, "clean"), gzip.compress(json.dumps(sorted(clean)).encode(), 1))


def delete_report(scan: Scan) -> None:
    for part in ("report", "clean"):
        delete_object(_key(scan, part))


def report_of(scan: Scan) -> Report:
    if not scan.status.final:
        raise ConflictError(
            f"The scan is still {scan.status}; its report comes when it ends",
            code="scan_not_finished",
        )
    packed = get_object(_key(scan, "report"))
    if packed is None:
        raise NotFoundError("No such scan")
    return Report.model_validate_json(gzip.decompress(packed))


def load_report(org_id: int, scan_id: str) -> Report:
    return report_of(get_scan(org_id, scan_id))


def load_clean(org_id: int, scan_id: str) -> set[str]:
    """Fingerprints that the scan retested and found gone. Empty unless it completed."""
    packed = get_object(_key(get_scan(org_id, scan_id), "clean"))
    return set(json.loads(gzip.decompress(packed))) if packed else set()
