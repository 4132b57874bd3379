"""How many scans ended each day, counted in the transaction that ends or deletes one."""

from datetime import date

from proofscan.aws.items import Key, Record
from proofscan.aws.tables import Query, main_table
from proofscan.aws.writes import Write
from proofscan.features.scans.models import Scan, Source


class ScanDay(Record):
    day: date
    completed: int = 0
    incomplete: int = 0
    failed: int = 0
    cancelled: int = 0
    gate_pass: int = 0
    gate_fail: int = 0


def _partition(org_id: int) -> str:
    return f"ORG#{org_id}#SCANDAYS"


def tally_write(finished: Scan, amount: int) -> Write:
    day = (finished.finished_at or finished.created_at).date().isoformat()
    amounts = {finished.status.value: amount}
    if finished.source is Source.GATE:
        amounts[f"gate_{finished.verdict}"] = amount
    return main_table().count(Key(_partition(finished.org_id), day), amounts, day=day)


def scan_days(org_id: int, since: date) -> list[ScanDay]:
    query = Query(_partition(org_id), between=(since.isoformat(), "9999"))
    return list(main_table().all(query, ScanDay))
