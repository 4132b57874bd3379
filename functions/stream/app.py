"""Serves the streamed routes. `wrapper.sh` starts the runtime that calls `handler.stream`."""

from proofscan.api.app import create_app
from proofscan.api.streaming import StreamingMangum

handler = StreamingMangum(create_app(), lifespan="off")
