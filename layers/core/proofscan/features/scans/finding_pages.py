"""Pages of a scan's findings, which can grow in number or severity between two requests."""

from collections.abc import Sequence
from typing import TypeVar

from proofscan.model.errors import InvalidInputError
from proofscan.model.finding import FindingSummary, worst_first
from proofscan.model.paging import Page
from proofscan.model.vocabulary import Confidence, Severity

F = TypeVar("F", bound=FindingSummary)


def page_of_findings(findings: Sequence[F], limit: int, cursor: str | None) -> Page[F]:
    """`findings` come worst first. A cursor names the last one given, as it then stood."""
    if cursor:
        passed = worst_first(_last_given(findings, cursor))
        findings = [each for each in findings if worst_first(each) > passed]
    if len(findings) <= limit:
        return Page(items=list(findings))
    last = findings[limit - 1]
    following = f"{last.severity}.{last.confidence}.{last.fingerprint}"
    return Page(items=list(findings[:limit]), next_cursor=following)


def _last_given(findings: Sequence[F], cursor: str) -> F:
    try:
        severity, confidence, fingerprint = cursor.split(".")
        (last,) = (each for each in findings if each.fingerprint == fingerprint)
        then = {"severity": Severity(severity), "confidence": Confidence(confidence)}
    except ValueError:
        raise InvalidInputError("cursor", "is not a cursor of this list") from None
    return last.model_copy(update=then)
