"""A short stream, by which `proofscan admin check` sees that nothing on the way buffers."""

import asyncio
from collections.abc import AsyncIterator

from fastapi import APIRouter
from fastapi.responses import StreamingResponse

_TICKS = 3
_PAUSE_SECONDS = 0.5

router = APIRouter(include_in_schema=False)


async def _ticks() -> AsyncIterator[str]:
    for number in range(_TICKS):
        await asyncio.sleep(_PAUSE_SECONDS if number else 0)
        yield f"id: {number}\nevent: tick\ndata: {{}}\n\n"


@router.get("/health/stream")
def health_stream() -> StreamingResponse:
    return StreamingResponse(_ticks(), media_type="text/event-stream")
