"""Serves an ASGI application on loopback from a thread."""

import socket
import threading
from collections.abc import Iterator
from contextlib import contextmanager

import uvicorn
from starlette.types import ASGIApp

from proofscan.model.errors import ConflictError

_HOST = "127.0.0.1"


def listen(port: int) -> socket.socket:
    try:
        listener = socket.create_server((_HOST, port), backlog=1024)
    except OSError as error:
        reason = (error.strerror or "").partition(" (")[0]
        raise ConflictError(
            f"Cannot listen on port {port}: {reason}. Choose another with --port"
        ) from None
    # Accepted sockets inherit it. Without it a small write can wait 40 ms for an acknowledgement.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener


def url_of(listener: socket.socket) -> str:
    return f"http://{_HOST}:{listener.getsockname()[1]}"


@contextmanager
def serving(app: ASGIApp, listener: socket.socket) -> Iterator[None]:
    config = uvicorn.Config(
        app,
        interface="asgi3",
        lifespan="off",
        ws="none",
        log_config=None,
        log_level="critical",
        access_log=False,
        proxy_headers=False,
        server_header=False,
        # Longer than clients keep an idle connection, so that none is closed as it is reused.
        timeout_keep_alive=120,
        timeout_graceful_shutdown=1,
    )
    server = uvicorn.Server(config)
    thread = threading.Thread(target=server.run, args=([listener],), daemon=True)
    thread.start()
    try:
        yield
    finally:
        server.should_exit = True
        thread.join()
