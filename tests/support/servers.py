"""Loopback servers for tests to scan and to receive calls."""

import asyncio
import socket
import threading
from contextlib import contextmanager

from aiohttp import web


@contextmanager
def serving(app, ssl_context=None, host="127.0.0.1", port=0):
    """Run an aiohttp application, or one handler for every path, in a thread. Gives its origin."""
    if not isinstance(app, web.Application):
        handler, app = app, web.Application()
        app.router.add_route("*", "/{path:.*}", handler)
    loop = asyncio.new_event_loop()
    thread = threading.Thread(target=loop.run_forever, daemon=True)
    thread.start()
    runner = web.AppRunner(app, access_log=None, shutdown_timeout=0.05, handler_cancellation=True)

    async def start():
        await runner.setup()
        await web.TCPSite(runner, host, port, ssl_context=ssl_context).start()

    try:
        asyncio.run_coroutine_threadsafe(start(), loop).result()
        yield f"{'https' if ssl_context else 'http'}://{host}:{runner.addresses[0][1]}"
    finally:
        asyncio.run_coroutine_threadsafe(runner.cleanup(), loop).result()
        loop.call_soon_threadsafe(loop.stop)
        thread.join()
        loop.close()


def closed_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]
