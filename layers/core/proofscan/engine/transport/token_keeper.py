"""Keeps anti-CSRF tokens fresh, loading a form's page no more often than its tokens need."""

import asyncio
from collections.abc import Awaitable, Callable

from proofscan.engine.messages.answer import Answer
from proofscan.engine.messages.endpoint import Endpoint
from proofscan.engine.messages.gist import gist
from proofscan.engine.messages.mutation import mutate
from proofscan.engine.messages.parameters import Location, parameters_of
from proofscan.engine.parsing.charset import charset_of
from proofscan.engine.parsing.csrf_tokens import is_csrf_name, page_token
from proofscan.engine.parsing.forms import forms_in

_SHORTEST_TOKEN = 8
_MOST_KEPT = 2000
_REJECTIONS = (400, 403, 409, 412, 419, 422)

Send = Callable[[Endpoint], Awaitable[Answer | None]]
"""Gives `None` when the session was renewed meanwhile."""


class TokenKeeper:
    """Serves one session."""

    def __init__(self) -> None:
        # A single-use token is often the session's only one, so one form goes at a time.
        self._one_at_a_time = asyncio.Lock()
        self._lasting: dict[tuple[str, str], dict[str, str]] = {}
        self._last: dict[tuple[str, str], dict[str, str]] = {}
        # Token fields whose values have been shown to serve more than once.
        self._reusable: set[str] = set()
        # Tokens that were sent once, and those that a page still showed afterwards.
        self._sent: set[tuple[str, str]] = set()
        self._steady: set[tuple[str, str]] = set()
        self._losses = 0

    def follow(self, losses: int) -> None:
        """Tokens go with the session that they were issued to."""
        if losses != self._losses:
            self._losses = losses
            self.forget()

    def forget(self) -> None:
        self._lasting.clear()
        self._last.clear()
        self._reusable.clear()
        self._sent.clear()
        self._steady.clear()

    async def submit(
        self, endpoint: Endpoint, load: Send, send: Send, *, harmless: bool, masked: bool
    ) -> Answer | None:
        """`harmless` says that the request is unchanged, and may be sent twice to study tokens.

        `masked` says that its tokens change with each load, and that a load spends none.
        """
        key = (endpoint.page or "", endpoint.route)
        if (tokens := self._lasting.get(key)) is not None:
            return await send(with_tokens(endpoint, tokens))
        if self._holds_steady_tokens(endpoint):
            return await send(endpoint)
        async with self._one_at_a_time:
            page = await load(Endpoint.at(key[0]))
            if page is None:
                return None
            tokens, used = tokens_on(page, endpoint), self._last.get(key)
            self._last[key] = tokens
            answer = await send(with_tokens(endpoint, tokens))
            if answer is None or answer.first.status in _REJECTIONS:
                return answer
            self._steady |= self._sent & tokens.items()
            self._sent |= tokens.items() if len(self._sent) < _MOST_KEPT else set()
            is_known = tokens.keys() <= self._reusable or tokens.items() <= self._steady
            # A page that twice shows no token, because its scripts hold it, is not loaded again.
            lasts = tokens == used or (bool(tokens) and is_known)
            if (used or masked) and tokens and harmless and not lasts:
                lasts = await self._serves_again(endpoint, used or tokens, answer, send)
            if lasts:
                self._lasting[key] = tokens
            return answer

    def _holds_steady_tokens(self, endpoint: Endpoint) -> bool:
        held = {p.name: p.value for p in parameters_of(endpoint) if p.name in endpoint.token_fields}
        return len(held) == len(endpoint.token_fields) and held.items() <= self._steady

    async def _serves_again(
        self, endpoint: Endpoint, used: dict[str, str], accepted: Answer, send: Send
    ) -> bool:
        """Many frameworks mask a lasting token anew on every page."""
        replayed = await send(with_tokens(endpoint, used))
        if replayed is None or replayed.first.status in _REJECTIONS:
            return False
        if gist(replayed) == gist(accepted):
            return True
        # It may only have met the record that it made before.
        spoilt = await send(with_tokens(endpoint, dict.fromkeys(used, "0")))
        if is_checked := bool(spoilt and spoilt.first.status in _REJECTIONS):
            self._reusable |= used.keys()
        return is_checked


def tokens_on(page: Answer, endpoint: Endpoint) -> dict[str, str]:
    if not page.is_html:
        return {}
    forms = forms_in(page.text, page.url, charset_of(page.response))
    action = endpoint.url.partition("?")[0]
    # The endpoint's own form comes last, so that its values win.
    forms.sort(key=lambda form: form.action.partition("?")[0] == action)
    values = {field.name: field.value for form in forms for field in form.fields if field.value}
    meta = page_token(page.text)
    fallback = meta[1] if meta else next((v for k, v in values.items() if is_csrf_name(k)), "")
    # A page may have a token for each action, some of them only in its scripts.
    held = (p for p in parameters_of(endpoint) if len(p.value) >= _SHORTEST_TOKEN)
    values |= {each.name: each.value for each in held if each.value in page.text}
    found = {name: values.get(name, fallback) for name in endpoint.token_fields}
    return {name: value for name, value in found.items() if value}


def with_tokens(endpoint: Endpoint, tokens: dict[str, str]) -> Endpoint:
    for parameter in parameters_of(endpoint):
        if parameter.name in tokens and parameter.location is not Location.PATH:
            endpoint = mutate(endpoint, parameter, tokens[parameter.name])
    return endpoint
