"""The order in which routes are probed: a glance at each, then the most promising first."""

import asyncio
import heapq
import re
from collections.abc import Callable
from contextlib import suppress

from proofscan.engine.messages.endpoint import Effect
from proofscan.engine.messages.errors import NotSentError, UnansweredError
from proofscan.engine.messages.mutation import mutate
from proofscan.engine.messages.parameters import Location, Parameter
from proofscan.engine.messages.route_keys import selectors_among
from proofscan.engine.phases.probing import RouteProbing, route_inputs
from proofscan.engine.runtime.check import Kind
from proofscan.engine.runtime.controls import open_to_probes, with_odd_values
from proofscan.engine.runtime.run import ROUTES, Run
from proofscan.engine.runtime.state import Route
from proofscan.engine.techniques.injection.complaints import SQL_ERRORS, SQL_FAILURES
from proofscan.engine.techniques.injection.sql_joints import same_text
from proofscan.engine.transport.acceptance import echoes, mark_of

_POLL_SECONDS = 0.05
_RAW_ECHO = re.compile(r"qz\w{8}[^\s<]{0,16}<>")
# What a glance showed. A request that writes gets none, since it would make a record.
_NOTHING, _A_CHANGE, _UNKNOWN, _A_BREAK, _A_GIVEAWAY = range(5)
# Roughly what a finding costs for each input, and what a glance costs on that scale.
_PRICES = {_NOTHING: 24, _A_CHANGE: 6, _UNKNOWN: 4, _A_BREAK: 2, _A_GIVEAWAY: 0}
_PRICE_OF_A_GLANCE = 3
# Each of this many bytes costs the target and the scan as much as another request.
_LARGE_PAGE = 100_000

_Place = tuple[tuple[int, ...], str]


class Queue:
    def __init__(self, run: Run) -> None:
        self._run = run
        self._routes = run.state.routes
        self._waiting: list[_Place] = []
        self._queued: set[str] = set()
        self._filled_at = -1
        self._with_inputs = 0
        self._done = sum(route.finished for route in self._routes.values())

    async def work(self, workers: int, is_crawling: Callable[[], bool] | None = None) -> None:
        """Until nothing is left; or, beside a crawl, until that has ended."""

        async def worker(_: int) -> None:
            while not self._run.should_rest() and (is_crawling is None or is_crawling()):
                self._fill(with_writes=is_crawling is None)
                if self._waiting:
                    await self._do(heapq.heappop(self._waiting)[1])
                elif is_crawling is None:
                    return
                else:
                    await asyncio.sleep(_POLL_SECONDS)

        await self._run.in_parallel(range(workers), worker, workers)

    def _fill(self, *, with_writes: bool) -> None:
        """What a probe writes would be crawled, so those routes wait for the crawl's end."""
        if self._filled_at == (visited := self._run.state.frontier.visited):
            return
        self._filled_at = visited
        self._with_inputs = sum(bool(r.face) and not r.finished for r in self._routes.values())
        for key, route in self._routes.items():
            is_due = with_writes or (route.settled and not route.endpoint.writes)
            if is_due and not route.finished and key not in self._queued:
                self._queued.add(key)
                heapq.heappush(self._waiting, (self._urgency(route), key))

    async def _do(self, key: str) -> None:
        run, route = self._run, self._routes[key]
        # With a worker for every route that takes input, there is no order to work out.
        if self._wants_glance(route) and self._with_inputs > run.width:
            route.promise = await self._glance(route)
            heapq.heappush(self._waiting, (self._urgency(route), key))
        else:
            await RouteProbing(run, key, route).probe()
            self._done += route.finished
            self._with_inputs -= route.finished and bool(route.face)
        run.progressed(ROUTES, self._done, len(self._routes))

    def _wants_glance(self, route: Route) -> bool:
        is_new = route.promise is None and not route.subjects and not self._run.retest
        reads_input = not route.endpoint.writes and bool(route_inputs(route))
        return is_new and reads_input and bool(self._run.checks(Kind.PARAMETER))

    def _urgency(self, route: Route) -> tuple[int, ...]:
        """Lowest first: the most promise for the fewest requests; deletions last."""
        endpoint = route.endpoint
        inputs = route_inputs(route)
        promise = _UNKNOWN if route.promise is None else route.promise
        is_closed = not inputs or bool(route.refusal) or (route.answered or 0) in (401, 403)
        price = _PRICES[promise] * len(inputs)
        if not is_closed and self._wants_glance(route):
            price = _PRICE_OF_A_GLANCE
        elif promise < _A_BREAK and all(each.location is Location.PATH for each in inputs):
            price *= 2
        if route.promise is not None:
            price *= 1 + route.size // _LARGE_PAGE
        return endpoint.effect is Effect.DESTROY, is_closed, price, len(inputs)

    async def _glance(self, route: Route) -> int:
        """One request, with odd characters in every value that does not select the page."""
        endpoint = route.endpoint
        inputs = open_to_probes(endpoint)
        choosing = selectors_among(inputs)
        choosing += [p for p in inputs if f"{p.name}=" in endpoint.route]
        free = [p for p in inputs if p.location is not Location.PATH and p not in choosing]
        with suppress(NotSentError, UnansweredError):
            answer = await self._run.load(with_odd_values(endpoint, free or inputs), is_probe=True)
            route.size = len(answer.body)
            complains = SQL_ERRORS.find(answer) or SQL_FAILURES.find(answer)
            if complains or (answer.is_html and _RAW_ECHO.search(answer.text)):
                return _A_GIVEAWAY
            # Some applications answer 500 to whatever they refuse.
            if answer.status >= 500 > (route.answered or 0):
                return _A_BREAK
            is_other_page = answer.status == route.answered and mark_of(answer) not in route.marks
            if is_other_page and len(free) == 1 and await self._takes_sql(route, free[0]):
                return _A_GIVEAWAY
            if echoes(answer) or not (route.face and route.face.fits(answer)):
                return _A_CHANGE
        return _NOTHING

    async def _takes_sql(self, route: Route, parameter: Parameter) -> bool:
        """Whether the page comes back for the same value written as SQL."""
        for spelling in same_text(parameter.value):
            probe = mutate(route.endpoint, parameter, spelling)
            if mark_of(await self._run.load(probe, is_probe=True)) in route.marks:
                return True
        return False
