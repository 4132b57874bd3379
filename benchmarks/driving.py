"""The engine with no service and no command around it."""

import asyncio

from proofscan.engine.scanner import Scanner
from proofscan.model.vocabulary import Phase


def run_through(scanner: Scanner, last: Phase = Phase.CORRELATE) -> None:
    async def drive() -> None:
        while scanner.phase and scanner.phase.rank <= last.rank:
            async for _ in scanner.advance(lambda: False):
                pass

    asyncio.run(drive())
