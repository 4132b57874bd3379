"""The difference between two stored scans."""

from proofscan.features.scans.models import Scan
from proofscan.features.scans.reports import load_clean, report_of
from proofscan.formats.diff import ReportDiff, compare


def diff_scans(scan: Scan, against: Scan) -> ReportDiff:
    report, other = report_of(scan), report_of(against)
    # A shallower scan, or another user, may come back clean from a flaw that is still there.
    as_thorough = scan.login == against.login and scan.depth.rank >= against.depth.rank
    # What an earlier scan found clean and a later one did not has appeared, not gone.
    retested = as_thorough and scan.created_at >= against.created_at
    return compare(report, other, load_clean(scan.org_id, scan.scan_id) if retested else set())
