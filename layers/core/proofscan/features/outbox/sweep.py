"""Queues again the work whose message was never sent, or was lost."""

from datetime import timedelta

from proofscan.aws.queues import send_messages
from proofscan.aws.tables import Query, main_table
from proofscan.features.outbox.events import DUE_EVENTS, EventMessage
from proofscan.model.clock import now, stamp
from proofscan.model.settings import settings

GRACE = timedelta(seconds=60)


def sweep_events(*, queue_was_emptied: bool = False) -> int:
    """Gives the number of events queued again."""
    until = "9" if queue_was_emptied else stamp(now() - GRACE)
    query = Query(DUE_EVENTS, between=("0", until), index="gsi2")
    messages = list(main_table().all(query, EventMessage))
    send_messages(settings().outbox_queue_url, messages)
    return len(messages)
