"""Running one finding's check again, with the settings and login of the scan that saw it."""

from proofscan.aws.writes import ConditionFailedError
from proofscan.features.findings.lifecycle import revise
from proofscan.features.findings.models import Change, HistoryEntry, LastRetest, TrackedFinding
from proofscan.features.findings.store import commit_revisions, get_finding
from proofscan.features.identity.caller import Caller
from proofscan.features.scans.models import Launch, Retest, RetestOutcome, Scan, Source
from proofscan.features.scans.orders import load_order, load_seed
from proofscan.features.scans.start import start_scan
from proofscan.features.scans.store import find_scan
from proofscan.model.clock import now
from proofscan.model.errors import ConflictError
from proofscan.model.result import ScanResult


def start_retest(caller: Caller, finding_id: str) -> Scan:
    finding = get_finding(caller.org_id, finding_id)
    scan = find_scan(caller.org_id, finding.sighting.scan_id)
    seed = load_seed(scan, finding.fingerprint) if scan else None
    if scan is None or seed is None:
        raise ConflictError(
            "The scan that saw this finding was deleted, or a monitor saw it. "
            "A new scan or monitor run tests it again.",
            code="cannot_retest",
        )
    order = load_order(scan)
    request = order.request.model_copy(update={"new_only": False, "project": scan.project})
    launch = Launch.by(
        caller, Source.RETEST, fixed_scope=order.fixed_scope, retest_of=finding.id, retest_seed=seed
    )
    return start_scan(caller.org, request, launch)


def conclude_retest(scan: Scan, result: ScanResult) -> Retest | None:
    """Note a retest's answer on its finding, after the ledger has had the result."""
    while scan.retest:
        before = get_finding(scan.org_id, scan.retest.finding_id)
        if any(found.id == before.id for found in result.findings):
            outcome = RetestOutcome.STILL_PRESENT
        elif before.fingerprint in result.clean and not _seen_since_start(before, scan):
            outcome = RetestOutcome.FIXED
        else:
            outcome = RetestOutcome.COULD_NOT_TELL
        last = LastRetest(scan_id=scan.scan_id, outcome=outcome, at=now())
        entry = HistoryEntry(
            change=Change.RETESTED, at=last.at, scan_id=scan.scan_id, actor=scan.actor, note=outcome
        )
        try:
            if not before.last_retest or before.last_retest.scan_id != scan.scan_id:
                commit_revisions([revise(before, entry, last_retest=last)])
        except ConditionFailedError:
            continue
        return Retest(finding_id=before.id, outcome=outcome)
    return None


def _seen_since_start(finding: TrackedFinding, retest: Scan) -> bool:
    """Then the ledger has kept it open, and the retest's answer must not say otherwise."""
    return finding.sighting.at > (retest.started_at or retest.created_at)
