"""The difference between two stored scans."""

from proofscan.features.scans.models import Scan
from proofscan.features.scans.reports import load_clean, report_of
from proofscan.formats.diff import ReportDiff, compare


def diff_scans(scan: Scan, against: Scan) -> ReportDiff:
    report, other = report_of(scan), report_of(against)
    # A shallower scan, or another user, may come back clean from a flaw that is still there.
    as_thorough = scan.login == against.login and scan.depth.rank >= against.depth.rank
    return compare(report, other, load_clean(scan.org_id, scan.scan_id) if as_thorough else set())
