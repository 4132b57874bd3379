"""Mangum, made to hand over a response as it is produced.

API Gateway reads a streamed response as a JSON prelude (status and headers), eight null bytes
and the body.
"""

import asyncio
import json
from collections.abc import Callable, Iterable
from typing import Any

from mangum import Mangum
from mangum.handlers.utils import handle_multi_value_headers
from mangum.types import LambdaContext, LambdaEvent, Message

from proofscan.aws.telemetry import log_failure
from proofscan.model.errors import ProofscanError, UnavailableError

PRELUDE_END = bytes(8)

# Left for closing the response before Lambda ends the invocation.
_CLOSING_SECONDS = 1.0


class _Response:
    def __init__(self, write: Callable[[bytes], None]) -> None:
        self._sink = write
        self._has_body = False
        self.started = False
        self.finished = asyncio.Event()

    async def send(self, message: Message) -> None:
        if message["type"] == "http.response.start":
            self._start(message["status"], message.get("headers", []))
        else:
            self._continue(message.get("body", b""), last=not message.get("more_body"))

    def refuse(self, error: ProofscanError) -> None:
        self._start(error.status, [(b"content-type", b"application/json")])
        self._continue(error.body().model_dump_json(exclude_none=True).encode(), last=True)

    def _write(self, piece: bytes) -> None:
        try:
            self._sink(piece)
        except OSError:
            # The reader has gone, which is no fault: the application is told of a disconnect.
            self.finished.set()

    def _start(self, status: int, headers: Iterable[tuple[bytes, bytes]]) -> None:
        single, repeated = handle_multi_value_headers(
            [[name, value] for name, value in headers if name.lower() != b"content-length"]
        )
        prelude: dict[str, Any] = {"statusCode": status, "headers": single}
        if repeated:
            prelude["multiValueHeaders"] = repeated
        self.started = True
        self._write(json.dumps(prelude).encode() + PRELUDE_END)

    def _continue(self, body: bytes, *, last: bool) -> None:
        if body:
            self._has_body = True
            self._write(body)
        if last:
            if not self._has_body:
                # API Gateway has been seen to hang on a stream without a body.
                self._write(b"\n")
            self.finished.set()


class StreamingMangum(Mangum):
    def stream(
        self, event: LambdaEvent, context: LambdaContext, write: Callable[[bytes], None]
    ) -> None:
        """Calls `write` with each piece, never an empty one. Raises if the response is cut off."""
        asyncio.get_event_loop().run_until_complete(self._respond(event, context, write))

    async def _respond(
        self, event: LambdaEvent, context: LambdaContext, write: Callable[[bytes], None]
    ) -> None:
        request = self.infer(event, context)
        response = _Response(write)
        unread: list[Message] = [{"type": "http.request", "body": request.body}]

        async def receive() -> Message:
            if unread:
                return unread.pop()
            # Starlette ends a stream as soon as this returns.
            await response.finished.wait()
            return {"type": "http.disconnect"}

        seconds = context.get_remaining_time_in_millis() / 1000 - _CLOSING_SECONDS
        try:
            async with asyncio.timeout(seconds):
                await self.app(request.scope, receive, response.send)
            if not response.finished.is_set():
                raise RuntimeError("the application left its response unfinished")
        except Exception as error:
            if response.started and not response.finished.is_set():
                raise
            log_failure("A streamed request failed", error)
            if not response.started:
                response.refuse(
                    UnavailableError("The service ran out of time; try again")
                    if isinstance(error, TimeoutError)
                    else ProofscanError("Internal error")
                )
