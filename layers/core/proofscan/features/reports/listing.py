"""The scans that have a report."""

from proofscan.features.scans.models import ScanView
from proofscan.features.scans.reports import report_url
from proofscan.features.scans.store import ScanFilter, list_scans
from proofscan.model.paging import Page


class ReportEntry(ScanView):
    report_url: str


def list_reports(
    org_id: int, only: ScanFilter | None = None, limit: int = 50, cursor: str | None = None
) -> Page[ReportEntry]:
    """Newest first. Scans that have not ended leave no hole in the page."""
    entries: list[ReportEntry] = []
    while True:
        page = list_scans(org_id, only, limit - len(entries), cursor)
        entries += [
            ReportEntry(**dict(scan), report_url=report_url(scan.scan_id))
            for scan in page.items
            if scan.status.final
        ]
        cursor = page.next_cursor
        if cursor is None or len(entries) == limit:
            return Page(items=entries, next_cursor=cursor)
