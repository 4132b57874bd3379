"""Runs the shop on loopback, in a thread."""

import asyncio
import threading
from collections.abc import Iterable, Iterator
from contextlib import closing, contextmanager
from dataclasses import dataclass

from aiohttp import web

from proofscan.local.shop.flaws import ALL_FLAWS, Flaw
from proofscan.local.shop.pages import Pages
from proofscan.local.shop.stock import ACCOUNTS, Stock


@dataclass(frozen=True)
class Shop:
    url: str
    # Read at every request, so changing this set mends or breaks the running shop.
    flaws: set[Flaw]

    def auth(self, account: int = 0) -> dict[str, str]:
        """A scan request's `auth` object for one of the practice accounts."""
        return {"login_url": f"{self.url}/login", **ACCOUNTS[account]._asdict()}


@contextmanager
def running_shop(flaws: Iterable[Flaw] = ALL_FLAWS, port: int = 0) -> Iterator[Shop]:
    chosen = {Flaw(flaw) for flaw in flaws}
    with closing(Stock()) as stock, closing(asyncio.new_event_loop()) as loop:
        app = Pages(stock, chosen).application()
        runner = web.AppRunner(app, access_log=None, shutdown_timeout=0.1)
        thread = threading.Thread(target=loop.run_forever, name="shop", daemon=True)
        thread.start()
        try:
            asyncio.run_coroutine_threadsafe(_listen(runner, port), loop).result()
            yield Shop(f"http://127.0.0.1:{runner.addresses[0][1]}", chosen)
        finally:
            asyncio.run_coroutine_threadsafe(runner.cleanup(), loop).result()
            loop.call_soon_threadsafe(loop.stop)
            thread.join()


async def _listen(runner: web.AppRunner, port: int) -> None:
    await runner.setup()
    await web.TCPSite(runner, "127.0.0.1", port).start()
