"""A scan as Server-Sent Events."""

from collections.abc import AsyncIterator
from typing import Any, get_args

from fastapi.responses import StreamingResponse

from proofscan.features.scans.following import Follower, Numbered
from proofscan.features.scans.listeners import CountedStream
from proofscan.features.scans.models import Scan
from proofscan.model.events import StreamEvent


class EventStream(StreamingResponse):
    media_type = "text/event-stream"


def _schema_of(event: type[StreamEvent]) -> dict[str, Any]:
    shape = {"$ref": f"#/components/schemas/{event.__name__}"}
    data = {"type": "string", "contentMediaType": "application/json", "contentSchema": shape}
    return {
        "properties": {"id": {"type": "string"}, "event": {"const": event.event}, "data": data},
        "required": ["id", "event", "data"],
    }


_EACH_EVENT = {"type": "object", "oneOf": [_schema_of(event) for event in get_args(StreamEvent)]}
STREAM_ROUTE: dict[str, Any] = {
    "response_class": EventStream,
    "status_code": 200,
    "responses": {
        200: {
            "description": "Events, each as the schema says.",
            "content": {EventStream.media_type: {"schema": _EACH_EVENT}},
        }
    },
}


def _frame(numbered: Numbered) -> str:
    event_id, event = numbered
    # ASCII, since some clients also break lines at U+2028 and U+0085.
    data = event.model_dump_json(ensure_ascii=True)
    return f"id: {event_id}\nevent: {event.event}\ndata: {data}\n\n"


def stream_of(scan: Scan, *, after: int = 0, must_complete: bool = False) -> CountedStream:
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

    headers = {"X-Accel-Buffering": "no"}
    return CountedStream(scan.org_id, frames(), media_type=EventStream.media_type, headers=headers)
