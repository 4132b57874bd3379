"""Keeps a slow receiver from filling every worker: it gets a few places, and then must wait."""

import random
import time
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import timedelta

from boto3.dynamodb.conditions import Attr

from proofscan.aws.items import Key
from proofscan.aws.tables import main_table
from proofscan.aws.writes import ConditionFailedError, index_fields
from proofscan.features.triggers.webhooks import StoredWebhook
from proofscan.model.clock import now

PLACES = 10
# For as long as a receiver answers this quickly, it may have any number of places.
_QUICK = timedelta(seconds=1)
_LONGEST_WAIT_SECONDS = 900


@contextmanager
def place_for(webhook: StoredWebhook) -> Iterator[bool]:
    """Whether an attempt may be made now."""
    # Each minute has its own count, so a place that a crashed worker held is soon free again.
    key = Key(f"ORG#{webhook.org_id}#PLACES", f"{webhook.id}#{now():%Y-%m-%dT%H:%M}")
    room = Attr("taken").not_exists() | Attr("taken").lt(PLACES) | Attr("quick_until").gt(now())
    expiry = index_fields(expires_at=now() + timedelta(hours=1))
    try:
        main_table().update(key, assign=expiry, add={"taken": 1}, condition=room).run()
    except ConditionFailedError:
        admitted = False
    else:
        admitted = True
    started = time.monotonic()
    try:
        yield admitted
    finally:
        if admitted:
            quick = time.monotonic() - started < _QUICK.total_seconds()
            praise = {"quick_until": now() + _QUICK} if quick else {}
            main_table().update(key, assign=praise, add={"taken": -1}).run()


def wait_for_place(times_refused: int) -> timedelta:
    """It grows fast, since SQS counts each wait against the message's receives."""
    return timedelta(seconds=random.uniform(1, min(2 * times_refused**2, _LONGEST_WAIT_SECONDS)))
