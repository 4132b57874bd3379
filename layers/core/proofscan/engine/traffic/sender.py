"""The one way out for a scan's requests: what may be sent, as whom, and with which tokens."""

from proofscan.engine.answer import Answer
from proofscan.engine.discovery.hazards import hazard_of
from proofscan.engine.endpoint import SAFE_METHODS, Endpoint
from proofscan.engine.environment import Environment
from proofscan.engine.errors import NotSentError
from proofscan.engine.parameters import segment_pattern
from proofscan.engine.sessions.session import Session
from proofscan.engine.sessions.state import SessionState
from proofscan.engine.state import ScanState
from proofscan.engine.traffic.browser import Browser, Options
from proofscan.engine.traffic.pacing import Pacer
from proofscan.engine.traffic.quiet import QuietGate
from proofscan.engine.traffic.scope import Scope, origin_text
from proofscan.engine.traffic.tokens import TokenKeeper, rejects_token
from proofscan.engine.traffic.uniqueness import renewed, restored
from proofscan.engine.traffic.wire import Wire
from proofscan.engine.users import Credentials, User
from proofscan.model.request import ScanRequest
from proofscan.net.client import HttpClient
from proofscan.net.messages import Request

READ_ONLY = "read_only allows safe methods only"


class Sender:
    def __init__(
        self, request: ScanRequest, environment: Environment, state: ScanState, client: HttpClient
    ) -> None:
        self._request = request
        self._state = state
        self.wire = Wire(client, Pacer(state.pace, request.rate_limit), environment, self._pulse)
        self.gate = QuietGate()
        self._keepers = {user: TokenKeeper() for user in User}
        self._forbidden: dict[str, list[Endpoint]] = {}
        for route in state.routes.values():
            self.forbid(route.endpoint)
        self.aim_at(state.start_url or request.target)

    def aim_at(self, start_url: str) -> None:
        request = self._request
        self.scope = Scope(start_url, request.extra_origins, request.exclude)
        self.browser = Browser(self.wire, self.scope, request.headers, self.refusal)
        logins = {
            User.FIRST: (request.auth, "auth"),
            User.SECOND: (request.second_auth, "second_auth"),
            User.VISITOR: (None, ""),
        }
        self.sessions = {
            user: Session(
                self._state.sessions.setdefault(user, SessionState()),
                *login,
                request,
                self.scope,
                self.browser,
            )
            for user, login in logins.items()
        }

    def forbid(self, endpoint: Endpoint) -> None:
        """An operation that the API import left alone is not reached by a link either."""
        if endpoint.skip and endpoint.source == "spec":
            self._forbidden.setdefault(endpoint.method, []).append(endpoint)

    def refusal(self, method: str, url: str) -> str | None:
        if reason := self.scope.refusal(url):
            return reason
        return READ_ONLY if self._request.read_only and method not in SAFE_METHODS else None

    def objection(self, endpoint: Endpoint) -> str | None:
        """Why this endpoint must not be sent, if it must not."""
        if reason := self.refusal(endpoint.method, endpoint.url) or endpoint.skip:
            return reason
        if endpoint.source == "spec":
            return None
        for operation in self._forbidden.get(endpoint.method, ()):
            if is_on_route(endpoint.url, operation):
                return operation.skip
        hazard = hazard_of(endpoint.method, endpoint.url)
        return f"looks like {hazard}" if hazard else None

    async def send(self, endpoint: Endpoint, user: User | Credentials, options: Options) -> Answer:
        # A probe's own text may hold any word; its endpoint was judged before it was changed.
        refusal = self.refusal(endpoint.method, endpoint.url) or endpoint.skip
        if reason := refusal if options.is_probe else self.objection(endpoint):
            raise NotSentError(reason)
        if user is User.SECOND and not self._request.second_auth:
            raise NotSentError("needs a second user: give second_auth")
        if user is User.FIRST and endpoint.signs_in:
            user = User.VISITOR
        endpoint, swaps = renewed(endpoint)
        async with self.gate.among_others():
            answer = await self._send_as(endpoint, user, options)
        renewable = endpoint.token_fields and endpoint.page and options.tokens
        if renewable and user in self.sessions and rejects_token(answer):
            # Another request may have loaded a page, and so replaced the session's token.
            async with self.gate.alone():
                answer = await self._send_as(endpoint, user, options)
        return restored(answer, swaps)

    async def _send_as(
        self, endpoint: Endpoint, user: User | Credentials, options: Options
    ) -> Answer:
        if isinstance(user, Credentials):
            return await self.browser.open(endpoint, user, options)
        if user is User.ANONYMOUS:
            return await self.browser.open(endpoint, Credentials(), options)
        session, keeper = self.sessions[user], self._keepers[user]
        page = endpoint.page if endpoint.token_fields and options.tokens else None
        for _ in session.attempts():
            if page and not self.refusal("GET", page):
                answer = await keeper.submit(
                    endpoint,
                    lambda each: session.open(each, Options(follow=True)),
                    lambda each: session.open(each, options),
                    harmless=not options.is_probe and not options.headers,
                )
            else:
                answer = await session.open(endpoint, options)
            if answer:
                return answer
            keeper.forget()
        raise session.lost_for_good(f"it ends whenever {endpoint.route} is requested")

    def _pulse(self, origin: str) -> Request | None:
        if origin not in self.scope.origins:
            return None
        url = self.scope.start_url if origin == self.scope.origin else f"{origin}/"
        return Request("GET", url, tuple(self._request.headers.items()))


def is_on_route(url: str, endpoint: Endpoint) -> bool:
    origin = origin_text(url)
    segments = url.removeprefix(origin).partition("?")[0].rstrip("/").split("/")
    templates = endpoint.route.rstrip("/").split("/")
    return (
        len(segments) == len(templates)
        and origin == origin_text(endpoint.url)
        and all(
            segment_pattern(template).fullmatch(segment) if "{" in template else template == segment
            for template, segment in zip(templates, segments, strict=True)
        )
    )
