"""Work that tasks share: one does what many need, or many do a list between them."""

import asyncio
from collections import defaultdict
from collections.abc import Awaitable, Callable, Hashable, Iterable
from typing import Any, TypeVar, cast

from proofscan.engine.transport.quiet import is_alone

T = TypeVar("T")
R = TypeVar("R")


async def side_by_side(items: Iterable[T], work: Callable[[T], Awaitable[R]], most: int) -> list[R]:
    """Results in the items' order. The first failure cancels the rest and is raised as it is."""
    pending = enumerate(items)
    results: dict[int, R] = {}

    async def worker() -> None:
        for index, item in pending:
            results[index] = await work(item)

    workers = [asyncio.create_task(worker()) for _ in range(most)]
    try:
        await asyncio.gather(*workers)
    finally:
        for task in workers:
            task.cancel()
        await asyncio.gather(*workers, return_exceptions=True)
    return [results[index] for index in sorted(results)]


class Memo:
    """Makes each value once. A failure is not kept. Past `most` values, the oldest goes."""

    def __init__(self, most: int | None = None) -> None:
        self._most = most
        self._values: dict[Hashable, Any] = {}
        self._locks: defaultdict[Hashable, asyncio.Lock] = defaultdict(asyncio.Lock)

    async def get(self, key: Hashable, make: Callable[[], Awaitable[T]]) -> T:
        values = self._values
        if key not in values and is_alone():
            values[key] = await make()
        elif key not in values:
            async with self._locks[key]:
                if key not in values:
                    values[key] = await make()
        value = values[key]
        if self._most and len(values) > self._most:
            del values[next(iter(values))]
        return cast(T, value)

    def forget(self) -> None:
        self._values = {}


class Recheck:
    """A test whose result counts for a caller only if it began after the call.

    Callers who arrive while one run is under way share the next.
    """

    def __init__(self, test: Callable[[], Awaitable[None]]) -> None:
        self._test = test
        self._lock = asyncio.Lock()
        self._begun = 0
        self._ended = 0

    async def __call__(self) -> None:
        needed = self._begun + 1
        async with self._lock:
            if self._ended < needed:
                self._begun += 1
                await self._test()
                self._ended = self._begun
