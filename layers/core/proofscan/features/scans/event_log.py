"""A running scan's events, stored as deltas. `start` and `complete` come from the scan record."""

from collections.abc import Iterator, Sequence
from datetime import timedelta

from proofscan.aws.items import Key, Record
from proofscan.aws.tables import Query, events_table
from proofscan.aws.writes import ABSENT, Write, commit
from proofscan.features.scans.models import Scan
from proofscan.model.clock import now
from proofscan.model.events import Findings, ToolStatus

START_EVENT_ID = 1
KEPT_FOR = timedelta(days=7)

Delta = ToolStatus | Findings


class _Batch(Record):
    first_id: int
    deltas: list[Delta]


def log_partition(scan: Scan) -> str:
    # With the creation time, since a derived scan id may be used again after a deletion.
    return f"ORG#{scan.org_id}#SCAN#{scan.scan_id}#{scan.created_at.timestamp()}"


def _position(event_id: int) -> str:
    return f"{event_id:09d}"


def last_event_id(scan: Scan) -> int:
    newest = events_table().page(Query(log_partition(scan), descending=True), _Batch, limit=1).items
    return newest[0].first_id + len(newest[0].deltas) - 1 if newest else START_EVENT_ID


def append_events(scan: Scan, after: int, deltas: Sequence[Delta], *also: Write) -> int:
    """Gives the last id written. `ConditionFailedError` means that another worker has the scan."""
    batch = _Batch(first_id=after + 1, deltas=list(deltas))
    key = Key(log_partition(scan), _position(batch.first_id))
    commit(events_table().put(key, batch, condition=ABSENT, expires_at=now() + KEPT_FOR), *also)
    return after + len(deltas)


def events_after(scan: Scan, after: int) -> Iterator[tuple[int, Delta]]:
    """`after` is the start's id or the last id of a batch."""
    query = Query(log_partition(scan), between=(_position(after + 1), "~"))
    for batch in events_table().all(query, _Batch):
        yield from enumerate(batch.deltas, batch.first_id)
