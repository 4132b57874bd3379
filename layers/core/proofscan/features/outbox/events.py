"""The event record. Its writers need not know who listens."""

from collections.abc import Iterable
from datetime import timedelta
from enum import StrEnum

from botocore.exceptions import BotoCoreError, ClientError
from pydantic import BaseModel, Field

from proofscan.aws.items import Key, Record
from proofscan.aws.queues import send_messages
from proofscan.aws.tables import main_table
from proofscan.aws.telemetry import logger
from proofscan.aws.writes import PRESENT, Write
from proofscan.model.clock import Timestamp, now, stamp
from proofscan.model.errors import UnavailableError
from proofscan.model.finding import FindingSummary, Totals
from proofscan.model.settings import settings
from proofscan.model.vocabulary import ScanStatus, Verdict

DUE_EVENTS = "DUE#event"
RETENTION = timedelta(days=14)


class EventKind(StrEnum):
    SCAN_STARTED = "scan.started"
    SCAN_COMPLETED = "scan.completed"
    FINDING_CONFIRMED = "finding.confirmed"
    SURFACE_CHANGED = "surface.changed"


class ChangeKind(StrEnum):
    HOST_APPEARED = "host_appeared"
    HOST_GONE = "host_gone"
    PORT_APPEARED = "port_appeared"
    PORT_GONE = "port_gone"
    ROUTE_APPEARED = "route_appeared"
    ROUTE_GONE = "route_gone"
    CERTIFICATE_CHANGED = "certificate_changed"
    CERTIFICATE_EXPIRING = "certificate_expiring"
    HEADER_LOST = "header_lost"
    CNAME_DANGLING = "cname_dangling"


class SurfaceChange(BaseModel):
    kind: ChangeKind
    host: str
    origin: str | None = Field(None, description="Where the host answers, if it may be scanned.")
    description: str


class OutboxEvent(Record):
    """Derive `id` from what happened, so that a repeat is the same event."""

    id: str
    org_id: int
    kind: EventKind
    created_at: Timestamp = Field(default_factory=now)
    # For a monitor's event, the id of its run.
    scan_id: str
    monitor_id: str | None = None
    target: str
    project: str
    labels: dict[str, str] = {}
    status: ScanStatus
    verdict: Verdict = Verdict.FAIL
    totals: Totals = Totals()
    risk_score: int = 0
    finding: FindingSummary | None = None
    change: SurfaceChange | None = None
    # The rules that led to this scan, first cause first.
    rule_chain: list[str] = []


class EventMessage(BaseModel):
    org_id: int
    id: str


class _StoredEvent(OutboxEvent):
    dispatched: bool = False


def _key(org_id: int, event_id: str) -> Key:
    return Key(f"ORG#{org_id}#EVENT", event_id)


def event_write(event: OutboxEvent) -> Write:
    """Has no condition, so it never fails its transaction: a second dispatch changes nothing."""
    return main_table().put(
        _key(event.org_id, event.id),
        event,
        gsi2=Key(DUE_EVENTS, stamp(now())),
        expires_at=now() + RETENTION,
    )


def announce(events: Iterable[OutboxEvent]) -> None:
    """Call it after the commit. If the queue is down, the sweep announces the events later."""
    messages = [EventMessage(org_id=event.org_id, id=event.id) for event in events]
    try:
        send_messages(settings().outbox_queue_url, messages)
    except (BotoCoreError, ClientError, UnavailableError):
        logger.warning("events are left for the sweep", extra={"events": len(messages)})


def waiting_event(org_id: int, event_id: str) -> OutboxEvent | None:
    """The event, unless it has been dispatched."""
    event = main_table().get(_key(org_id, event_id), _StoredEvent)
    return None if event is None or event.dispatched else event


def mark_dispatched(event: OutboxEvent) -> None:
    main_table().update(
        _key(event.org_id, event.id),
        assign={"dispatched": True},
        remove=("gsi2pk", "gsi2sk"),
        condition=PRESENT,
    ).run()
