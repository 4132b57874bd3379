"""One slice of a scan: what its steps share, and how they stop and take turns."""

import asyncio
import time
from collections.abc import Awaitable, Callable, Iterable
from contextlib import suppress
from dataclasses import dataclass
from itertools import takewhile
from typing import Any, Literal, TypeVar

from proofscan.engine.chromium.tabs import Browser
from proofscan.engine.messages.answer import Answer
from proofscan.engine.messages.endpoint import Endpoint
from proofscan.engine.messages.errors import NotSentError, ScanHaltedError, UnansweredError
from proofscan.engine.messages.users import User
from proofscan.engine.parsing.javascript.library import Library
from proofscan.engine.runtime.check import Check, Kind
from proofscan.engine.runtime.environment import Environment
from proofscan.engine.runtime.events import ScanEvent
from proofscan.engine.runtime.seed import Seed
from proofscan.engine.runtime.sender import Sender
from proofscan.engine.runtime.state import ScanState
from proofscan.engine.sessions.watch import watching_sessions
from proofscan.engine.transport.agent import Options
from proofscan.engine.transport.scope import Scope
from proofscan.engine.transport.sharing import Memo, side_by_side
from proofscan.model.events import ToolStatus
from proofscan.model.request import ScanRequest
from proofscan.model.vocabulary import BrowserUse, Phase

T = TypeVar("T")
R = TypeVar("R")

# The tool whose progress is the routes tested, out of those found.
ROUTES = "probes"
_REPORT_SECONDS = 0.5
_POLL_SECONDS = 0.02
_REDOS = 12
_SCRIPTS_LOADING = 20
_FORM_PAGES_KEPT = 24


@dataclass(eq=False, repr=False)
class Run:
    request: ScanRequest
    environment: Environment
    state: ScanState
    phase: Phase
    chosen: list[Check[Any]]
    sender: Sender
    _should_stop: Callable[[], bool]

    def __post_init__(self) -> None:
        request, environment = self.request, self.environment
        self.retest = Seed.read(environment.retest) if environment.retest else None
        self.events: asyncio.Queue[ScanEvent] = asyncio.Queue()
        self.browser = Browser(environment.chromium)
        if request.browser is BrowserUse.OFF:
            self.state.browsing.absence = "browser is off"
        self.state.browsing.absence = self.state.browsing.absence or self.browser.absence()
        self.shared = Memo()
        self.scripts = Memo(_SCRIPTS_LOADING)
        self.form_pages = Memo(_FORM_PAGES_KEPT)
        self.library = Library()
        # At a low rate, many checks at once would each take longer than a slice.
        self.width = environment.concurrency
        if request.rate_limit:
            self.width = min(self.width, request.rate_limit // 2 + 1)
        self.places = asyncio.Semaphore(self.width)
        self.made_progress = False
        # Set when work was left for the next slice.
        self.rested = False
        self._checks = {kind: [each for each in self.chosen if each.kind is kind] for kind in Kind}
        self._stopping = False
        self._began = time.monotonic()
        self._polled_at = self._reported_at = 0.0

    @property
    def scope(self) -> Scope:
        return self.sender.scope

    def why_no_browser(self) -> str | None:
        return self.state.browsing.absence

    def checks(self, kind: Kind) -> list[Check[Any]]:
        return self._checks[kind]

    def asked_to_stop(self) -> bool:
        if not self._stopping and time.monotonic() - self._polled_at >= _POLL_SECONDS:
            self._polled_at = time.monotonic()
            self._stopping = self._should_stop()
        return self._stopping

    def should_rest(self) -> bool:
        """Ask before each piece of work. The first piece of a slice always starts."""
        self.rested |= self.made_progress and self.asked_to_stop()
        return self.rested

    def progressed(self, tool: str | None = None, done: int = 0, total: int = 0) -> None:
        """Say that a piece of work is finished and in the state."""
        self.made_progress = True
        if tool and time.monotonic() - self._reported_at >= _REPORT_SECONDS:
            self._reported_at = time.monotonic()
            self.report(tool, "running", done, total)

    def report(
        self,
        tool: str,
        status: Literal["running", "done", "skipped", "failed"],
        done: int = 0,
        total: int = 0,
    ) -> None:
        event = ToolStatus(phase=self.phase, tool=tool, status=status, done=done, total=total)
        if tool == ROUTES and status == "running":
            event.seconds_left = self._seconds_left(done, total)
        self.events.put_nowait(event)

    def _seconds_left(self, done: int, total: int) -> int | None:
        """At the pace so far, and never more than the budget leaves."""
        used = self.state.progress.seconds_used + time.monotonic() - self._began
        budget = self.request.time_budget_seconds
        guesses = [used * (total - done) / done] if done and self.phase is Phase.PROBE else []
        guesses += [max(0, budget - used)] if budget else []
        return round(min(guesses)) if guesses else None

    async def step(self, name: str, work: Callable[[], Awaitable[None]]) -> None:
        """Does `work` unless an earlier slice finished it."""
        if name in self.state.progress.steps_done or self.should_rest():
            return
        await work()
        if not self.rested:
            self.state.progress.steps_done.add(name)
            self.progressed()

    async def in_parallel(
        self, items: Iterable[T], work: Callable[[T], Awaitable[None]], most: int | None = None
    ) -> None:
        """Starts nothing more once the slice should end."""
        due = takewhile(lambda _: not self.should_rest(), items)
        await self.each(due, work, most)

    async def each(
        self, items: Iterable[T], work: Callable[[T], Awaitable[R]], most: int | None = None
    ) -> list[R]:
        """Does them all, no more at once than the scan allows."""
        return await side_by_side(items, work, min(self.width, most or self.width))

    async def load(
        self,
        endpoint: Endpoint,
        user: User = User.FIRST,
        *,
        is_probe: bool = False,
        follow: bool = False,
    ) -> Answer:
        """One request outside any check, redone if the session turns out to have ended."""
        options = Options(follow, is_probe=is_probe)
        return await self.while_logged_in(lambda: self.sender.send(endpoint, user, options))

    async def try_load(self, endpoint: Endpoint, user: User = User.FIRST) -> Answer | None:
        with suppress(NotSentError, UnansweredError):
            return await self.load(endpoint, user)
        return None

    async def while_logged_in(
        self, work: Callable[[], Awaitable[T]], before_redo: Callable[[], None] = lambda: None
    ) -> T:
        """Redoes `work` if a session that it used ended meanwhile, even without a sign of it."""
        for _ in range(_REDOS):
            with watching_sessions() as watch:
                result = await work()
            if await watch.all_held():
                return result
            before_redo()
        raise ScanHaltedError(
            "The login was lost for good: it keeps ending before a check can finish. "
            "Lengthen the target's sessions, or exclude whatever ends them."
        )
