"""What a check is given: its subject, and the means to ask the target about it."""

import asyncio
import secrets
import time
from collections.abc import Awaitable, Callable, Hashable, Iterable, Mapping, Sequence
from contextlib import AbstractAsyncContextManager
from dataclasses import dataclass, field
from functools import partial
from typing import Any, TypeVar
from urllib.parse import urlsplit

from pydantic import JsonValue

from proofscan.engine.messages.answer import Answer
from proofscan.engine.messages.endpoint import Endpoint
from proofscan.engine.messages.errors import Skip, UnansweredError
from proofscan.engine.messages.markers import new_marker
from proofscan.engine.messages.mutation import Value, mutate
from proofscan.engine.messages.parameters import Parameter, parameters_of
from proofscan.engine.messages.users import Credentials, User
from proofscan.engine.runtime.controls import FILTERED, Controls
from proofscan.engine.runtime.refusals import looks_refused
from proofscan.engine.runtime.run import Run
from proofscan.engine.transport.agent import Options
from proofscan.engine.transport.cookies import looks_like_session
from proofscan.engine.transport.sharing import Memo
from proofscan.engine.transport.wire import UNAVAILABLE
from proofscan.model.ids import digest
from proofscan.model.urls import origin_text
from proofscan.net.tls import TlsOptions

T = TypeVar("T")
R = TypeVar("R")
Headers = Mapping[str, str | None]

_CALLBACK_POLL_SECONDS = 0.25


@dataclass(frozen=True)
class Callback:
    url: str
    token: str


@dataclass
class Trace:
    """What one run of one check did. The runner reads it; checks have no use for it."""

    # Methods and paths that it asked for and had a real answer to.
    asked: set[tuple[str, str]] = field(default_factory=set)
    examined: set[str] = field(default_factory=set)
    deferred: list[tuple[JsonValue, str | None]] = field(default_factory=list)
    blocked: str | None = None
    needed_discovery: bool = False


class SiteProbe:
    def __init__(self, run: Run, origin: str) -> None:
        self._run = run
        self.trace = Trace()
        self.request = run.request
        self.depth = run.request.depth
        self.policy = run.environment.policy
        self.tls = TlsOptions(run.request.verify_tls, run.request.ca_certificate)
        self.origin = origin
        self.base_url = run.scope.base_url(origin) if origin in run.scope.origins else f"{origin}/"

    @property
    def endpoints(self) -> Sequence[Endpoint]:
        self.trace.needed_discovery = True
        routes = self._run.state.routes.values()
        return [route.endpoint for route in routes if route.sendable and not route.is_error_page]

    @property
    def login_answers(self) -> Sequence[Answer]:
        """Empty once the slice that logged in is over; page checks have seen them by then."""
        return self._run.sender.sessions[User.FIRST].login_answers

    async def fetch(
        self,
        what: str | Endpoint,
        *,
        user: User | Credentials = User.FIRST,
        follow: bool = False,
        headers: Headers | None = None,
        tokens: bool = True,
        timeout: float | None = None,
    ) -> Answer:
        endpoint = Endpoint.at(what) if isinstance(what, str) else what
        # A request that a check has put together may hold a probe's value.
        is_probe = not isinstance(what, str)
        options = Options(follow, headers or {}, timeout, tokens, is_probe=is_probe)
        answer = await self._send(endpoint, user, options)
        if answer.first.status not in (429, *UNAVAILABLE):
            self.trace.asked.add((endpoint.method, urlsplit(endpoint.url).path))
        return answer

    async def each(
        self, items: Iterable[T], work: Callable[[T], Awaitable[R]], most: int | None = None
    ) -> list[R]:
        """For requests that do not depend on each other."""
        return await self._run.each(items, work, most)

    def in_scope(self, url: str) -> bool:
        return self._run.scope.refusal(url) is None

    def has_user(self, user: User) -> bool:
        session = self._run.sender.sessions.get(user)
        return session is not None and session.auth is not None

    def credentials(self, user: User = User.FIRST) -> Credentials:
        if user not in self._run.sender.sessions:
            return Credentials()
        state = self._run.sender.sessions[user].state
        cookies = state.jar.for_url(self._address())
        return Credentials(
            tuple(state.headers.items()),
            tuple(cookies.items()),
            tuple(state.query.items()),
            state.digest,
        )

    def session_cookies(self) -> set[str]:
        state = self._run.sender.sessions[User.FIRST].state
        held = state.jar.for_url(self._address())
        return state.login_cookies | set(filter(looks_like_session, held))

    def same_site_cookies(self, *, strict_only: bool = False) -> set[str]:
        """The names of those that browsers withhold from a cross-site POST, or even from a link."""
        return self._run.sender.sessions[User.FIRST].state.jar.same_site(strict_only=strict_only)

    async def as_if_logged_in(self, credentials: Credentials) -> Answer | None:
        """The page that shows the first user's login, if these credentials get it too."""
        session = self._run.sender.sessions[User.FIRST]
        if (witness := session.state.witness) is None:
            raise Skip("no page is known to need the login; give logged_in_url")
        answer = await self.fetch(witness.url, user=credentials)
        return answer if witness.shows_login(answer, session.login_url) else None

    def runs(self, check_id: str) -> bool:
        return any(each.info.id == check_id for each in self._run.chosen)

    def marker(self) -> str:
        return new_marker()

    async def shared(self, key: str, make: Callable[[], Awaitable[T]]) -> T:
        """Made once for the origin, and again after a checkpoint."""
        return await self._share(self._run.shared, (self.origin, key), make)

    def quietly(self) -> AbstractAsyncContextManager[None]:
        """Inside, no other request is in flight. It holds up the scan, so only confirm with it."""
        return self._run.sender.gate.alone()

    def callback(self) -> Callback:
        callbacks = self._run.environment.callbacks
        if callbacks is None:
            raise Skip("needs a callback URL, which only the service has")
        token = secrets.token_hex(10)
        return Callback(callbacks.url_for(token), token)

    async def was_called(self, token: str, wait: float = 0) -> bool:
        callbacks, deadline = self._run.environment.callbacks, time.monotonic() + wait
        while callbacks:
            if await callbacks.was_called(token):
                return True
            if time.monotonic() >= deadline:
                break
            await asyncio.sleep(_CALLBACK_POLL_SECONDS)
        return False

    def examined(self, parameter: str) -> None:
        """A flaw with this `parameter` would have been reported, so its absence is a result."""
        self.trace.examined.add(parameter)

    def note(self, text: str) -> None:
        self._run.state.note(text)

    def store(self, name: str) -> dict[str, Any]:
        """JSON values that survive checkpoints."""
        self.trace.needed_discovery = True
        return self._run.state.stores.setdefault(name, {})

    def forget(self) -> None:
        """Drops cached answers. The runner calls it when they may come from a lost session."""

    def _address(self) -> str:
        return self.base_url

    async def _share(self, memo: Memo, key: Hashable, make: Callable[[], Awaitable[T]]) -> T:
        """What other subjects will rely on is kept only once the session is known to have held."""
        return await self._remember(memo, key, lambda: self._run.while_logged_in(make, self.forget))

    async def _remember(self, memo: Memo, key: Hashable, make: Callable[[], Awaitable[T]]) -> T:
        """If a request behind the value was blocked, so is every check that uses it."""

        async def traced() -> tuple[T, str | None]:
            earlier, self.trace.blocked = self.trace.blocked, None
            try:
                return await make(), self.trace.blocked
            finally:
                self.trace.blocked = self.trace.blocked or earlier

        value, blocked = await memo.get(key, traced)
        self.trace.blocked = self.trace.blocked or blocked
        return value

    async def _send(self, endpoint: Endpoint, user: User | Credentials, options: Options) -> Answer:
        answer = await self._run.sender.send(endpoint, user, options)
        if answer.first.status in (429, *UNAVAILABLE):
            self.trace.blocked = f"answered {answer.first.status}"
        return answer


class PageProbe(SiteProbe):
    def __init__(self, run: Run, endpoint: Endpoint, answer: Answer) -> None:
        super().__init__(run, origin_text(endpoint.url))
        self.endpoint = endpoint
        self.answer = answer

    def _address(self) -> str:
        return self.endpoint.url


class EndpointProbe(SiteProbe):
    def __init__(self, run: Run, endpoint: Endpoint, baselines: Memo) -> None:
        """`baselines` is shared by all the subjects of the endpoint."""
        super().__init__(run, origin_text(endpoint.url))
        self.endpoint = endpoint
        # The ids of the checks that are confirmed on this subject.
        self.found: set[str] = set()
        # The keys of the parameters that another row, or a look-alike route, is probed for.
        self.covered: set[str] = set()
        self._baselines = baselines
        self._memo = Memo()

    @property
    def parameters(self) -> list[Parameter]:
        return parameters_of(self.endpoint)

    async def baseline(self, *, follow: bool = False, sample: int = 0) -> Answer:
        """The answer to the unchanged request. Each `sample` is a load of its own."""
        if self.endpoint.writes and not follow:
            # One request serves both ways, since each may make a record.
            return (await self.baseline(follow=True, sample=sample)).first
        is_read = follow and not self.endpoint.writes
        if is_read and not (direct := await self.baseline(sample=sample)).location:
            return direct
        return await self._share(
            self._baselines,
            (follow, sample),
            lambda: self._send(self.endpoint, User.FIRST, Options(follow)),
        )

    async def memo(self, key: str, make: Callable[[], Awaitable[T]]) -> T:
        """Made once for the subject, whichever check asks first."""
        return await self._remember(self._memo, key, make)

    def proved_on_route(self) -> set[str]:
        """The ids of the checks that are confirmed so far, on any of the endpoint's subjects."""
        self.trace.needed_discovery = True
        own = (self.endpoint.method, self.endpoint.route)
        findings = self._run.state.ledger.findings.values()
        return {f.check_id for f in findings if f.confirmed and (f.method, f.route) == own}

    def defer(self, note: JsonValue, *, watch: str | None = None) -> None:
        """Calls the check's follow-up with `note`; given `watch`, if a page shows that marker."""
        self.trace.deferred.append((note, watch))

    def forget(self) -> None:
        self._memo.forget()

    def _address(self) -> str:
        return self.endpoint.url


class ParameterProbe(EndpointProbe):
    def __init__(
        self,
        run: Run,
        endpoint: Endpoint,
        baselines: Memo,
        parameter: Parameter,
        controls: Controls | None = None,
    ) -> None:
        super().__init__(run, endpoint, baselines)
        self.parameter = parameter
        self._controls = controls

    async def send(
        self,
        value: Value,
        *,
        user: User | Credentials = User.FIRST,
        follow: bool = False,
        headers: Headers | None = None,
        timeout: float | None = None,
    ) -> Answer:
        """The endpoint with this parameter's value replaced."""
        options = Options(follow, headers or {}, timeout, is_probe=True)
        send = partial(self._send, mutate(self.endpoint, self.parameter, value), user, options)
        send = partial(self._unless_it_hung, send, value)
        if user is not User.FIRST or self._controls is None:
            return await send()
        text = value if isinstance(value, str) else repr(value)
        answer, obstacle = await self._controls.review(send, self.parameter, text)
        self.trace.blocked = obstacle or self.trace.blocked
        if not obstacle:
            await self._controls.listen(answer, self.baseline)
        if not text.isalnum():
            doubts = self._run.state.doubts
            doubts.odd_probes += 1
            doubts.refused_probes += obstacle == FILTERED or await self._minds_odd_values(answer)
        return answer

    async def ask(self, value: str, *, follow: bool = False) -> Answer:
        """Like `send`, but a value is sent once however many checks ask."""
        return await self.memo(f"ask {follow} {value}", lambda: self.send(value, follow=follow))

    async def _unless_it_hung(self, send: Callable[[], Awaitable[Answer]], value: Value) -> Answer:
        """The target may still be working on it, so it is not sent to that path again."""
        hung = self._run.state.stores.setdefault("probes that hung", {})
        place = self.endpoint.method, self.endpoint.path, self.parameter.name, self.endpoint.field
        if hung and digest(*place, str(value)) in hung:
            raise UnansweredError("the same probe got no answer in time before")
        try:
            return await send()
        except UnansweredError as error:
            if error.timed_out:
                hung[digest(*place, str(value))] = True
            raise

    async def _minds_odd_values(self, answer: Answer) -> bool:
        """It refuses odd characters and takes any letters, which may be a firewall's doing."""
        if not looks_refused(answer) or answer.first.dropped:
            return False
        plain = mutate(self.endpoint, self.parameter, self.parameter.value + new_marker())
        send = partial(self._send, plain, User.FIRST, Options(is_probe=True))
        return not looks_refused(await self._memo.get(looks_refused, send))
