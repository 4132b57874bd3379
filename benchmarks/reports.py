"""How long a PDF takes and how much memory it needs, and what the dashboard asks of DynamoDB.

Run: python benchmarks/reports.py [pdf | dashboard]
"""

import io
import resource
import secrets
import sys
import tempfile
import time
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from pathlib import Path
from typing import Any

from proofscan.formats.kinds import ReportFormat
from proofscan.formats.render import render
from proofscan.model.clock import now
from proofscan.model.finding import Exchange, Finding, Proof, finding_id, fingerprint_of
from proofscan.model.ids import new_id
from proofscan.model.report import build_report
from proofscan.model.request import ScanRequest
from proofscan.model.result import ScanResult
from proofscan.model.vocabulary import Confidence, Plan, ScanStatus, Severity

TARGET = "https://staging.example.com"
PROSE = "The value reaches the database as part of the query, so a caller can rewrite it. " * 4
# Findings: (seconds, megabytes).
PDF_LIMITS = {100: (2, 512), 1000: (15, 512)}


def sample_finding(number: int, namespace: str = "") -> Finding:
    """About 5 KB, with two exchanges of some 30 lines each."""
    route = f"/catalogue/section-{number}/items"
    headers = "".join(f"X-Header-{line}: {secrets.token_hex(14)}\r\n" for line in range(7))
    body = "".join(f"<li data-id='{secrets.token_hex(20)}'>Лампа {n}</li>\n" for n in range(15))
    exchange = Exchange(
        request=f"GET {route}?q=lamp%27 HTTP/1.1\r\n{headers}",
        response=f"HTTP/1.1 200 OK\r\n{headers}\r\n{body}",
        status=200,
        elapsed_ms=20,
    )
    fingerprint = fingerprint_of("sql_injection", "GET", route, "q")
    curl = f"curl '{TARGET}{route}?q=lamp%27'"
    return Finding(
        id=finding_id(namespace, fingerprint),
        fingerprint=fingerprint,
        check_id="sql_injection",
        title="SQL injection",
        severity=list(Severity)[number % len(Severity)],
        confidence=Confidence.CONFIRMED,
        cwe=89,
        url=TARGET + route,
        method="GET",
        route=route,
        parameter="q",
        description=PROSE,
        remediation=PROSE,
        proof=Proof(summary=PROSE, control=exchange, probe=exchange, evidence="Лампа 7", curl=curl),
    )


def export_pdf(count: int) -> tuple[float, float, float, int, int]:
    """In a fresh process, so the time includes loading the PDF library and the fonts."""
    result = ScanResult(findings=[sample_finding(number) for number in range(count)])
    report = build_report("scan_benchmark", ScanRequest(target=TARGET), result, now())
    started, started_cpu = time.perf_counter(), time.process_time()
    content = render(report, ReportFormat.PDF)
    seconds, cpu_seconds = time.perf_counter() - started, time.process_time() - started_cpu
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    megabytes = peak / (2**20 if sys.platform == "darwin" else 2**10)

    from pypdf import PdfReader

    return seconds, cpu_seconds, megabytes, len(PdfReader(io.BytesIO(content)).pages), len(content)


def measure_pdf() -> bool:
    within = True
    for count, (most_seconds, most_megabytes) in PDF_LIMITS.items():
        with ProcessPoolExecutor(1, get_context("spawn")) as pool:
            seconds, cpu_seconds, megabytes, pages, size = pool.submit(export_pdf, count).result()
        within &= seconds < most_seconds and megabytes < most_megabytes
        print(
            f"PDF of {count} findings: {seconds:.2f} s ({cpu_seconds:.2f} s of CPU), "
            f"peak {megabytes:.0f} MB, {pages} pages, {size / 1e6:.1f} MB"
        )
    return within


def store_scan(org_id: int, number: int) -> None:
    """Five new findings, through the same ledger and ending as a real scan."""
    from proofscan.aws.writes import commit
    from proofscan.features.findings import ledger, observation, store
    from proofscan.features.outbox.events import EventKind
    from proofscan.features.scans import ending, models, notices
    from proofscan.features.scans.store import creation_write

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
    import httpx

    from proofscan.features.orgs.admin import create_organization
    from proofscan.local.service import running_service

    calls: list[str] = []

    def count(call: Any, proceed: Callable[[], Any]) -> Any:
        if (call.function, call.service) == ("api", "dynamodb"):
            calls.append(call.operation)
        return proceed()

    login = {"email": "admin@example.com", "password": secrets.token_urlsafe(18)}
    with (
        tempfile.TemporaryDirectory() as folder,
        running_service(Path(folder)) as service,
        service.event_sources.paused("dispatch", "deliver", "schedule"),
        service.account.interceptors.adding(count),
        httpx.Client(base_url=f"{service.url}/api/v1", timeout=60) as client,
    ):
        org = create_organization("Benchmark", Plan.PRO, login["email"], login["password"])
        token = client.post("/auth/login", json=login).json()["token"]
        client.headers["Authorization"] = f"Bearer {token}"
        made = []
        for first, scans in ((0, 20), (20, 200)):
            for number in range(first, scans):
                store_scan(org.id, number)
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
    parts = {"pdf": measure_pdf, "dashboard": measure_dashboard}
    outcomes = [parts[name]() for name in sys.argv[1:] or parts]
    sys.exit(0 if all(outcomes) else 1)
