"""Which origins a completed scan has ever covered."""

from proofscan.aws.items import Key, Record
from proofscan.aws.tables import Query, main_table
from proofscan.aws.writes import Write
from proofscan.features.scans.models import Scan
from proofscan.model.report import Report
from proofscan.model.urls import origin_of
from proofscan.model.vocabulary import ScanStatus


class _Scanned(Record):
    origin: str


def _partition(org_id: int) -> str:
    return f"ORG#{org_id}#SCANNED"


def scanned_writes(scan: Scan, report: Report) -> list[Write]:
    if report.status is not ScanStatus.COMPLETED or scan.retest:
        return []
    origins = {scan.origin, *(str(origin_of(url)) for url in report.coverage.scope)}
    return [
        main_table().put(Key(_partition(scan.org_id), origin), _Scanned(origin=origin))
        for origin in origins
    ]


def scanned_origins(org_id: int) -> set[str]:
    return {each.origin for each in main_table().all(Query(_partition(org_id)), _Scanned)}
