"""A cap on an organization's open streams, since each holds one of the account's Lambda slots."""

import asyncio
import secrets
from collections.abc import AsyncIterator
from contextlib import suppress
from datetime import timedelta
from typing import Any

from fastapi.responses import StreamingResponse
from starlette.types import Receive, Scope, Send

from proofscan.aws.clients import AWS_FAILURES
from proofscan.aws.items import Key, Record
from proofscan.aws.tables import Query, events_table
from proofscan.aws.writes import Write
from proofscan.model.clock import now, stamp
from proofscan.model.errors import RateLimitedError
from proofscan.model.request import LONGEST_WAIT_SECONDS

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


class CountedStream(StreamingResponse):
    """A streamed response that holds one of its organization's places while it is sent."""

    def __init__(self, org_id: int, content: AsyncIterator[str], **options: Any) -> None:
        super().__init__(content, **options)
        self._org_id = org_id

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        until = now() + timedelta(seconds=LONGEST_WAIT_SECONDS)
        key = Key(_partition(self._org_id), f"{stamp(until)}#{secrets.token_hex(4)}")
        await asyncio.to_thread(_try, events_table().put(key, Record(), expires_at=until))
        try:
            await super().__call__(scope, receive, send)
        finally:
            # Not in the content's generator, which nobody closes when the client leaves.
            _try(events_table().delete(key))


def _try(write: Write) -> None:
    # A miscount ends by itself at the stream's closing time; it is no reason to end the stream.
    with suppress(*AWS_FAILURES):
        write.run()
