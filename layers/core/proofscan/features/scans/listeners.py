"""A cap on an organization's open streams, since each holds one of the account's Lambda slots."""

import asyncio
import secrets
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress
from datetime import datetime

from proofscan.aws.clients import AWS_FAILURES
from proofscan.aws.items import Key, Record
from proofscan.aws.tables import Query, events_table
from proofscan.aws.writes import Write
from proofscan.model.clock import now, stamp
from proofscan.model.errors import RateLimitedError

OPEN_STREAMS = 100


def _partition(org_id: int) -> str:
    return f"ORG#{org_id}#STREAMS"


def require_room_to_listen(org_id: int) -> None:
    """Streams that open at the same instant may pass the cap by a few."""
    unexpired = Query(_partition(org_id), between=(stamp(now()), "~"))
    if len(events_table().page(unexpired, Record, OPEN_STREAMS).items) >= OPEN_STREAMS:
        raise RateLimitedError(
            f"The organization has {OPEN_STREAMS} streams open; try again when a scan has ended",
            retry_after=30,
            code="too_many_streams",
        )


@asynccontextmanager
async def listening(org_id: int, until: datetime) -> AsyncIterator[None]:
    key = Key(_partition(org_id), f"{stamp(until)}#{secrets.token_hex(4)}")
    await asyncio.to_thread(_try, events_table().put(key, Record(), expires_at=until))
    try:
        yield
    finally:
        # Shielded, since a client that leaves cancels the response.
        await asyncio.shield(asyncio.to_thread(_try, events_table().delete(key)))


def _try(write: Write) -> None:
    # A miscount ends by itself at the stream's closing time; it is no reason to end the stream.
    with suppress(*AWS_FAILURES):
        write.run()
