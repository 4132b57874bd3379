"""What every answer gets: protective headers, a request id, a log line, and a last resort."""

import time
import uuid

from starlette.datastructures import MutableHeaders
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from proofscan.api.errors import error_response
from proofscan.aws.telemetry import log_context, log_failure, logger
from proofscan.model.errors import ProofscanError
from proofscan.model.settings import settings

# A route may set its own value of any of these.
_DEFAULT_HEADERS = {
    "Cache-Control": "no-store",
    "Content-Security-Policy": "default-src 'none'; frame-ancestors 'none'",
    "Referrer-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
    "X-Frame-Options": "DENY",
}


class Envelope:
    def __init__(self, app: ASGIApp) -> None:
        self._app = app

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            await self._app(scope, receive, send)
            return
        gateway = scope.get("aws.event", {}).get("requestContext", {})
        request_id = gateway.get("requestId") or str(uuid.uuid4())
        state = scope.setdefault("state", {})
        started, status = time.monotonic(), 0

        async def send_with_headers(message: Message) -> None:
            nonlocal status
            if message["type"] == "http.response.start":
                status = message["status"]
                _add_headers(MutableHeaders(scope=message), request_id)
            await send(message)

        with log_context(request_id=request_id):
            try:
                await self._app(scope, receive, send_with_headers)
            except Exception as error:
                log_failure("A request failed", error)
                if status:
                    raise
                failure = ProofscanError(f"Something went wrong; the request id is {request_id}")
                await error_response(failure)(scope, receive, send_with_headers)
            finally:
                # The route's template, since a path or query may carry a token.
                logger.info(
                    "Answered",
                    method=scope["method"],
                    route=getattr(scope.get("route"), "path", None),
                    status=status,
                    duration_ms=round((time.monotonic() - started) * 1000),
                    org_id=state.get("org_id"),
                    scan_id=scope.get("path_params", {}).get("scan_id"),
                )


def _add_headers(headers: MutableHeaders, request_id: str) -> None:
    for name, value in _DEFAULT_HEADERS.items():
        headers.setdefault(name, value)
    headers["X-Request-Id"] = request_id
    if settings().deployed:
        headers["Strict-Transport-Security"] = "max-age=31536000"
