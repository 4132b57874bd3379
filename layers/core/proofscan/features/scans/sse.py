"""A scan as Server-Sent Events."""

from collections.abc import AsyncIterator

from fastapi.responses import StreamingResponse

from proofscan.features.scans.following import Follower, Numbered
from proofscan.features.scans.models import Scan


class EventStream(StreamingResponse):
    media_type = "text/event-stream"


def _frame(numbered: Numbered) -> str:
    event_id, event = numbered
    # ASCII, since some clients also break lines at U+2028 and U+0085.
    data = event.model_dump_json(ensure_ascii=True)
    return f"id: {event_id}\nevent: {event.event}\ndata: {data}\n\n"


def stream_of(scan: Scan, *, after: int = 0, must_complete: bool = False) -> EventStream:
    """Without `must_complete`, a stream that outlasts its response just closes, to be resumed."""

    async def frames() -> AsyncIterator[str]:
        follower = Follower(scan)
        if after:
            # A streamed Lambda response must never be empty.
            yield ": resumed\n\n"
        async for numbered in follower.events():
            if numbered is None:
                yield ": waiting\n\n"
            elif numbered[0] > after:
                yield _frame(numbered)
        if must_complete and follower.report is None:
            yield _frame(follower.abandoned())

    return EventStream(frames(), headers={"X-Accel-Buffering": "no"})
