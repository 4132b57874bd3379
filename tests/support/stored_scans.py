"""Scans stored as the scan function stores them, without the wait for an engine."""

from proofscan.aws.writes import commit
from proofscan.features.findings.ledger import record
from proofscan.features.findings.observation import Observation
from proofscan.features.findings.store import namespace_of
from proofscan.features.outbox.events import EventKind
from proofscan.features.scans.ending import end_scan
from proofscan.features.scans.models import Scan
from proofscan.features.scans.notices import notice_of
from proofscan.features.scans.store import creation_write, get_scan
from proofscan.model.clock import now
from proofscan.model.finding import finding_id
from proofscan.model.ids import new_id
from proofscan.model.report import build_report
from proofscan.model.request import ScanRequest
from proofscan.model.result import ScanResult
from proofscan.model.verdict import GatePolicy
from tests.support.reports import TARGET, coverage


def running_scan(org_id, project="shop", **fields):
    """Pause the schedule function, or it will take this for a lost scan."""
    scan_id = new_id("scan")
    values = {
        **dict.fromkeys(("target", "origin"), TARGET),
        **dict.fromkeys(("created_at", "started_at", "deadline"), now()),
        "depth": "standard",
        "source": "api",
        "actor": "user:admin@example.com",
        "status": "running",
        "login": "anonymous",
        "order_key": f"requests/{org_id}/{scan_id}/none",
    }
    scan = Scan(scan_id=scan_id, org_id=org_id, project=project, **values | fields)
    commit(creation_write(scan))
    return scan


def finish(scan, *findings, clean=(), reason=None, covered=None, kind="web"):
    namespace = namespace_of(scan.org_id, scan.project)
    seen = Observation(
        notice=notice_of(scan, EventKind.FINDING_CONFIRMED),
        source=kind,
        started_at=scan.started_at,
        findings=[
            each.model_copy(update={"id": finding_id(namespace, each.fingerprint)})
            for each in findings
        ],
        clean=set() if reason else {each.fingerprint for each in clean},
        depth=scan.depth,
        login=scan.login,
        new_only=scan.gate.new_only,
    )
    result = ScanResult(
        incomplete_reason=reason, findings=record(seen), coverage=covered or coverage()
    )
    request = ScanRequest(
        target=scan.target, project=scan.project, depth=scan.depth, new_only=scan.gate.new_only
    )
    end_scan(scan, build_report(scan.scan_id, request, result, scan.started_at), set(seen.clean))


def stored_scan(org_id, *findings, clean=(), reason=None, covered=None, kind="web", **fields):
    gate = GatePolicy(new_only=fields.pop("new_only", False))
    scan = running_scan(org_id, gate=gate, **fields)
    finish(scan, *findings, clean=clean, reason=reason, covered=covered, kind=kind)
    return get_scan(org_id, scan.scan_id)
