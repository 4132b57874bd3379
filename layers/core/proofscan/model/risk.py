"""The risk score: 0 to 100, in the band of the worst confirmed severity."""

import math
from collections.abc import Iterable, Mapping

from proofscan.model.finding import AttackChain, FindingSummary
from proofscan.model.vocabulary import FindingState, Severity

_BANDS = {
    Severity.LOW: (1, 19),
    Severity.MEDIUM: (20, 49),
    Severity.HIGH: (50, 79),
    Severity.CRITICAL: (80, 100),
}
# Each step down in severity weighs a quarter; six findings of the worst fill 63% of its band.
_STEP = 4
_SATURATION = 6


def score_of_counts(counts: Mapping[Severity, int], chains: int = 0) -> int:
    """A chain weighs as much as one more finding of the worst severity; it never moves the band."""
    present = [severity for severity in _BANDS if counts.get(severity, 0) > 0]
    if not present:
        return 0
    worst = present[-1]
    weight = chains + sum(counts[each] / _STEP ** (worst.rank - each.rank) for each in present)
    floor, ceiling = _BANDS[worst]
    return floor + round((ceiling - floor) * (1 - math.exp(-weight / _SATURATION)))


def risk_band(score: int) -> Severity:
    reached = (severity for severity, (floor, _) in reversed(_BANDS.items()) if score >= floor)
    return next(reached, Severity.INFO)


def risk_score(findings: Iterable[FindingSummary], chains: Iterable[AttackChain]) -> int:
    real = {
        finding.id: finding.severity
        for finding in findings
        if finding.confirmed and finding.state is not FindingState.FALSE_POSITIVE
    }
    severities = list(real.values())
    standing = sum(all(step in real for step in chain.finding_ids) for chain in chains)
    return score_of_counts({each: severities.count(each) for each in _BANDS}, standing)
