"""A Lambda runtime that streams responses, which the managed Python runtime cannot."""

import base64
import importlib
import json
import os
import sys
import time
from contextlib import closing, suppress
from email.message import Message
from http import HTTPStatus
from http.client import HTTPConnection, HTTPException
from typing import TYPE_CHECKING, Any

from proofscan.aws.telemetry import log_failure

if TYPE_CHECKING:
    from proofscan.api.streaming import StreamingMangum

_BASE = "/2018-06-01/runtime"
_ERROR_TYPE = "Lambda-Runtime-Function-Error-Type"
_ERROR_BODY = "Lambda-Runtime-Function-Error-Body"
_INVOCATION_ID = "Lambda-Runtime-Invocation-Id"
_STREAM_HEADERS = {
    "Lambda-Runtime-Function-Response-Mode": "streaming",
    "Content-Type": "application/vnd.awslambda.http-integration-response",
    "Transfer-Encoding": "chunked",
    "Trailer": f"{_ERROR_TYPE}, {_ERROR_BODY}",
}


class Context:
    identity: Any = None
    client_context: Any = None

    def __init__(self, headers: Message) -> None:
        self.aws_request_id = headers["Lambda-Runtime-Aws-Request-Id"]
        self.invoked_function_arn = headers.get("Lambda-Runtime-Invoked-Function-Arn", "")
        self.function_name = os.environ.get("AWS_LAMBDA_FUNCTION_NAME", "")
        self.function_version = os.environ.get("AWS_LAMBDA_FUNCTION_VERSION", "")
        self.memory_limit_in_mb = int(os.environ.get("AWS_LAMBDA_FUNCTION_MEMORY_SIZE", 0))
        self.log_group_name = os.environ.get("AWS_LAMBDA_LOG_GROUP_NAME", "")
        self.log_stream_name = os.environ.get("AWS_LAMBDA_LOG_STREAM_NAME", "")
        self._deadline_ms = int(headers["Lambda-Runtime-Deadline-Ms"])

    def get_remaining_time_in_millis(self) -> int:
        return max(0, self._deadline_ms - int(time.time() * 1000))


def _connect() -> closing[HTTPConnection]:
    return closing(HTTPConnection(os.environ["AWS_LAMBDA_RUNTIME_API"]))


def _describe(error: Exception) -> tuple[str, bytes]:
    """Without the exception's text, which may quote a secret."""
    name = type(error).__name__
    body = {"errorType": name, "errorMessage": "The function's log has the details"}
    return f"Runtime.{name}", json.dumps(body).encode()


def _report(path: str, error: Exception, headers: dict[str, str]) -> None:
    kind, body = _describe(error)
    with _connect() as connection:
        connection.request("POST", f"{_BASE}/{path}", body, headers | {_ERROR_TYPE: kind})
        connection.getresponse().read()


class _Response:
    """A chunked request to the Runtime API, opened by the first write."""

    def __init__(self, connection: HTTPConnection, path: str, headers: dict[str, str]) -> None:
        self._connection = connection
        self._path = path
        self._headers = headers
        self._opened = False

    def write(self, piece: bytes) -> None:
        if not self._opened:
            self._opened = True
            self._connection.putrequest("POST", f"{_BASE}/{self._path}/response")
            for name, value in (_STREAM_HEADERS | self._headers).items():
                self._connection.putheader(name, value)
            self._connection.endheaders()
        self._connection.send(b"%x\r\n%b\r\n" % (len(piece), piece))

    def end(self, trailers: str = "") -> None:
        self._connection.send(f"0\r\n{trailers}\r\n".encode())
        self._connection.getresponse().read()

    def fail(self, error: Exception) -> None:
        if not self._opened:
            _report(f"{self._path}/error", error, self._headers)
            return
        kind, body = _describe(error)
        self.end(f"{_ERROR_TYPE}: {kind}\r\n{_ERROR_BODY}: {base64.b64encode(body).decode()}\r\n")


def _next_invocation() -> tuple[Any, Message]:
    with _connect() as connection:
        connection.request("GET", f"{_BASE}/invocation/next")
        answer = connection.getresponse()
        if answer.status != HTTPStatus.OK:
            sys.exit(f"The Runtime API answered {answer.status}")
        return json.load(answer), answer.headers


def _serve(handler: "StreamingMangum", event: Any, headers: Message) -> None:
    context = Context(headers)
    # boto3 passes it on, for tracing and for Lambda's detection of loops.
    os.environ["_X_AMZN_TRACE_ID"] = headers.get("Lambda-Runtime-Trace-Id", "")
    echoed = {_INVOCATION_ID: headers[_INVOCATION_ID]} if _INVOCATION_ID in headers else {}
    # If Lambda has closed this response, the environment is still good for the next invocation.
    with _connect() as connection, suppress(OSError, HTTPException):
        response = _Response(connection, f"invocation/{context.aws_request_id}", echoed)
        try:
            handler.stream(event, context, response.write)
        except Exception as error:
            log_failure("An invocation failed", error)
            response.fail(error)
        else:
            response.end()


def main() -> None:
    module, _, name = os.environ["_HANDLER"].rpartition(".")
    try:
        handler = getattr(importlib.import_module(module), name)
    except Exception as error:
        _report("init/error", error, {})
        raise
    while True:
        _serve(handler, *_next_invocation())


if __name__ == "__main__":
    main()
