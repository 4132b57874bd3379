"""What the dashboard asks of DynamoDB. Exits 1 if that grows with the number of scans."""

import sys
from collections.abc import Callable
from typing import Any

from benchmarks.samples import TARGET, sample_finding
from benchmarks.tenants import local_service, new_tenant, org_id_of
from proofscan.aws.writes import commit
from proofscan.features.findings import ledger, observation, store
from proofscan.features.outbox.events import EventKind
from proofscan.features.scans import ending, models, notices
from proofscan.features.scans.store import creation_write
from proofscan.model.clock import now
from proofscan.model.ids import new_id
from proofscan.model.report import build_report
from proofscan.model.request import ScanRequest
from proofscan.model.result import ScanResult
from proofscan.model.vocabulary import ScanStatus


def store_scan(org_id: int, number: int) -> None:
    """Five new findings, through the same ledger and ending as a real scan."""

    request, started = ScanRequest(target=TARGET, project=f"project-{number % 20}"), now()
    scan = models.Scan(
        scan_id=new_id("scan"),
        org_id=org_id,
        target=TARGET,
        origin=TARGET,
        project=request.project_name,
        depth=request.depth,
        source=models.Source.GATE,
        actor="benchmark",
        status=ScanStatus.RUNNING,
        created_at=started,
        deadline=started,
        login="anonymous",
        order_key="none",
    )
    commit(creation_write(scan))
    namespace = store.namespace_of(org_id, scan.project)
    found = [sample_finding(number * 5 + each, namespace) for each in range(5)]
    notice = notices.notice_of(scan, EventKind.FINDING_CONFIRMED)
    findings = ledger.record(observation.Observation(notice, "web", started, found))
    ending.end_scan(
        scan, build_report(scan.scan_id, request, ScanResult(findings=findings), started)
    )


def measure_dashboard() -> bool:

    calls: list[str] = []

    def count(call: Any, proceed: Callable[[], Any]) -> Any:
        if (call.function, call.service) == ("api", "dynamodb"):
            calls.append(call.operation)
        return proceed()

    with (
        local_service() as service,
        new_tenant(service) as client,
        service.event_sources.paused("dispatch", "deliver", "schedule"),
        service.account.interceptors.adding(count),
    ):
        org_id = org_id_of(client)
        made = []
        for first, scans in ((0, 20), (20, 200)):
            for number in range(first, scans):
                store_scan(org_id, number)
            calls.clear()
            shown = client.get("/dashboard/summary").raise_for_status().json()
            for_summary = len(calls)
            client.get("/dashboard/trends").raise_for_status()
            made.append(list(calls))
            print(
                f"Dashboard at {shown['scans']['total']} scans, {shown['total_open']} findings. "
                f"DynamoDB calls: summary {for_summary}, trends {len(calls) - for_summary}"
            )
    return made[0] == made[1]


if __name__ == "__main__":
    sys.exit(0 if measure_dashboard() else 1)
