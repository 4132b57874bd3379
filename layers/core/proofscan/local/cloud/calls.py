"""One call to an AWS service, and the chain of interceptors that it passes through."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass, field
from functools import partial
from typing import Any

Document = dict[str, Any]
Operations = dict[str, Callable[[Document], Any]]

current_function: ContextVar[str | None] = ContextVar("current_function", default=None)


class AwsError(Exception):
    def __init__(self, code: str, message: str = "", status: int = 400, **fields: Any) -> None:
        super().__init__(f"{code}: {message}")
        self.code = code
        self.message = message
        self.status = status
        self.fields = fields


@dataclass(frozen=True)
class AwsCall:
    service: str
    operation: str
    parameters: Document
    # None for a call from outside any function, such as an operator's.
    function: str | None = field(default_factory=current_function.get)


Interceptor = Callable[[AwsCall, Callable[[], Any]], Any]
"""Gets a call and a function that carries it out, and returns the answer or raises."""


class Interceptors:
    def __init__(self) -> None:
        self._chain: list[Interceptor] = []

    @contextmanager
    def adding(self, interceptor: Interceptor) -> Iterator[None]:
        self._chain.append(interceptor)
        try:
            yield
        finally:
            self._chain.remove(interceptor)

    def run(self, call: AwsCall, proceed: Callable[[], Any]) -> Any:
        for interceptor in self._chain[::-1]:
            proceed = partial(interceptor, call, proceed)
        return proceed()
