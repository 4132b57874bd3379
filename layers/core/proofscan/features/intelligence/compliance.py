"""An organization's compliance posture: its unfixed findings, and what its last scans tested."""

from concurrent.futures import ThreadPoolExecutor
from datetime import timedelta

from pydantic import BaseModel, Field

from proofscan.features.intelligence.unfixed import finding_url, unfixed_findings
from proofscan.features.scans.models import Scan
from proofscan.features.scans.reports import report_of
from proofscan.features.scans.store import ScanFilter, list_scans
from proofscan.formats.compliance.mapping import DISCLAIMER, frameworks
from proofscan.formats.compliance.posture import Evidence, FrameworkPosture, assess
from proofscan.model.clock import Timestamp, now
from proofscan.model.coverage import Coverage
from proofscan.model.errors import NotFoundError
from proofscan.model.vocabulary import Depth, ScanStatus

_EVIDENCE_LASTS = timedelta(days=90)
_SCANS_SEARCHED = 1000
_MOST_PROJECTS = 100


class AssessedScan(BaseModel):
    project: str
    scan_id: str
    target: str
    depth: Depth
    authenticated: bool
    finished_at: Timestamp | None


class Posture(BaseModel):
    generated_at: Timestamp
    disclaimer: str
    scans: list[AssessedScan] = Field(description="Each project's last completed scan.")
    frameworks: list[FrameworkPosture]


def posture(org_id: int, framework: str | None = None, project: str | None = None) -> Posture:
    from proofscan.engine.catalog import check_infos

    chosen, scans = frameworks(framework), _last_scans(org_id, project)
    with ThreadPoolExecutor(4) as pool:
        read = zip(scans, pool.map(_coverage_of, scans), strict=True)
        covered = [(scan, coverage) for scan, coverage in read if coverage]
    evidence = Evidence(
        findings=unfixed_findings(org_id, project),
        completed_scans=[coverage.checks for _, coverage in covered],
        link_to=finding_url,
    )
    return Posture(
        generated_at=now(),
        disclaimer=DISCLAIMER,
        scans=[
            AssessedScan(**dict(scan), authenticated=coverage.authenticated)
            for scan, coverage in covered
        ],
        frameworks=assess(chosen, evidence, check_infos()),
    )


def _last_scans(org_id: int, project: str | None) -> list[Scan]:
    only = ScanFilter(status=ScanStatus.COMPLETED, project=project, since=now() - _EVIDENCE_LASTS)
    last: dict[str, Scan] = {}
    for scan in list_scans(org_id, only, _SCANS_SEARCHED).items:
        # A retest tries one parameter, which says nothing of the rest.
        if scan.retest is None:
            last.setdefault(scan.project, scan)
    return list(last.values())[:_MOST_PROJECTS]


def _coverage_of(scan: Scan) -> Coverage | None:
    """`None` if the scan has just been deleted."""
    try:
        return report_of(scan).coverage
    except NotFoundError:
        return None
