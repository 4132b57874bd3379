"""What a check is: an entry in the catalog and a function from a subject to proved flaws."""

from collections.abc import Awaitable, Callable, Sequence
from dataclasses import dataclass, field
from enum import StrEnum
from typing import TYPE_CHECKING, Generic, TypeVar

from pydantic import JsonValue

from proofscan.engine.answer import Answer
from proofscan.engine.endpoint import Endpoint
from proofscan.engine.errors import Skip
from proofscan.model.finding import CheckInfo
from proofscan.model.vocabulary import Severity

if TYPE_CHECKING:
    from proofscan.engine.probes import EndpointProbe, PageProbe, ParameterProbe, SiteProbe

__all__ = [
    "Check",
    "Flaw",
    "Flaws",
    "Kind",
    "Skip",
    "endpoint_check",
    "page_check",
    "parameter_check",
    "site_check",
]

P = TypeVar("P", bound="SiteProbe")
_DEFAULT_ORDER = 50


@dataclass(frozen=True)
class Flaw:
    summary: str
    probe: Answer | None
    control: Answer | None = None
    # The text in the answer that proves it.
    evidence: str | None = None
    confirmed: bool = True
    # The cookie, header or field at fault, where the subject is not itself a parameter.
    parameter: str | None = None
    title: str | None = None
    severity: Severity | None = None
    remediation: str | None = None
    secrets: tuple[str, ...] = field(default=(), repr=False)
    curl: str | None = None
    # The page on which the probe's effect was read, if not its own answer.
    shown_by: Answer | None = None


Flaws = Flaw | Sequence[Flaw] | None


class Kind(StrEnum):
    PAGE = "page"
    SITE = "site"
    ENDPOINT = "endpoint"
    PARAMETER = "parameter"


@dataclass
class Check(Generic[P]):
    info: CheckInfo
    kind: Kind
    run: Callable[[P], Awaitable[Flaws]]
    when: Callable[[P], bool] | None
    order: int
    site_wide: bool
    later: Callable[[P, JsonValue, list[Endpoint]], Awaitable[Flaws]] | None = None

    def follow_up(
        self, function: Callable[[P, JsonValue, list[Endpoint]], Awaitable[Flaws]]
    ) -> Callable[[P, JsonValue, list[Endpoint]], Awaitable[Flaws]]:
        """Runs after all probing, once for each note that the check deferred."""
        self.later = function
        return function


class _Declaration(Generic[P]):
    """The decorator that makes a check of a function on one kind of subject."""

    def __init__(self, kind: Kind) -> None:
        self._kind = kind

    def __call__(
        self,
        info: CheckInfo,
        *,
        when: Callable[[P], bool] | None = None,
        order: int = _DEFAULT_ORDER,
        site_wide: bool = False,
    ) -> Callable[[Callable[[P], Awaitable[Flaws]]], Check[P]]:
        return lambda run: Check(info, self._kind, run, when, order, site_wide)


page_check: "_Declaration[PageProbe]" = _Declaration(Kind.PAGE)
site_check: "_Declaration[SiteProbe]" = _Declaration(Kind.SITE)
endpoint_check: "_Declaration[EndpointProbe]" = _Declaration(Kind.ENDPOINT)
parameter_check: "_Declaration[ParameterProbe]" = _Declaration(Kind.PARAMETER)
