"""Queues again the work whose message was never sent, or was lost."""

from contextlib import suppress
from datetime import timedelta
from itertools import islice

from boto3.dynamodb.conditions import Attr
from pydantic import BaseModel

from proofscan.aws.items import Key
from proofscan.aws.queues import Message, send_messages
from proofscan.aws.tables import Query, main_table
from proofscan.aws.writes import ConditionFailedError
from proofscan.features.outbox.events import DUE_EVENTS, EventMessage
from proofscan.model.clock import now, stamp
from proofscan.model.settings import settings

GRACE = timedelta(seconds=60)
_LONGEST_PAUSE = timedelta(hours=4)
_MOST_PER_SWEEP = 500


class DueItem(BaseModel, extra="allow"):
    """A waiting record, as the index of due work holds it."""

    pk: str
    sk: str
    gsi2sk: str
    times_swept: int = 0

    @property
    def key(self) -> Key:
        return Key(self.pk, self.sk)


def all_waiting(partition: str) -> list[DueItem]:
    return list(main_table().all(Query(partition, index="gsi2"), DueItem))


def queue_again(items: list[DueItem], queue_url: str, message: type[Message]) -> int:
    send_messages(queue_url, [message.model_validate(item.model_dump()) for item in items])
    return len(items)


def sweep_overdue(partition: str, queue_url: str, message: type[Message]) -> int:
    query = Query(partition, between=("0", stamp(now() - GRACE)), index="gsi2")
    items = list(islice(main_table().all(query, DueItem), _MOST_PER_SWEEP))
    queue_again(items, queue_url, message)
    for item in items:
        # Work may be late only because the queue is long; a copy a minute would lengthen it.
        pause = min(GRACE * 2 ** min(item.times_swept, 10), _LONGEST_PAUSE)
        with suppress(ConditionFailedError):
            main_table().update(
                item.key,
                assign={"gsi2sk": now() + pause, "times_swept": item.times_swept + 1},
                condition=Attr("gsi2sk").eq(item.gsi2sk),
            ).run()
    return len(items)


def sweep_events(*, after_restart: bool = False) -> int:
    """Gives the number of events queued again."""
    if after_restart:
        return queue_again(all_waiting(DUE_EVENTS), settings().outbox_queue_url, EventMessage)
    return sweep_overdue(DUE_EVENTS, settings().outbox_queue_url, EventMessage)
