"""The order in which to fix open findings."""

from collections.abc import Iterator, Sequence

from pydantic import BaseModel, Field

from proofscan.features.findings.models import FindingView, TrackedFinding
from proofscan.features.intelligence.chains import flaws_by_origin
from proofscan.formats.wording import counted
from proofscan.model.finding import AttackChain
from proofscan.model.vocabulary import FindingState, Severity


class Priority(BaseModel):
    rank: int
    finding: FindingView
    chains_broken: int = Field(description="Chains that cannot be built once it is fixed.")
    reason: str


def fix_first(unfixed: Sequence[TrackedFinding]) -> list[Priority]:
    """Open, confirmed findings: by severity, then by the chains that each fix breaks, then age."""
    broken = {
        (flaw.origin, flaw.fingerprint): chains
        for flaws in flaws_by_origin(unfixed).values()
        for flaw, chains in _chains_needing_each(flaws)
    }
    entries = [
        (finding, broken.get((finding.origin, finding.fingerprint), []))
        for finding in unfixed
        if finding.confirmed and finding.state is FindingState.OPEN
    ]
    entries.sort(key=lambda entry: (-entry[0].severity.rank, -len(entry[1]), entry[0].opened_at))
    return [
        Priority(
            rank=rank,
            finding=FindingView(**dict(finding)),
            chains_broken=len(chains),
            reason=_reason(finding, chains),
        )
        for rank, (finding, chains) in enumerate(entries, 1)
        if finding.severity is not Severity.INFO or chains
    ]


def _chains_needing_each(
    flaws: Sequence[TrackedFinding],
) -> Iterator[tuple[TrackedFinding, list[AttackChain]]]:
    """Being a step is not enough: another flaw may be there to take its place."""
    from proofscan.engine.chains import build_chains

    chains = build_chains(flaws)
    for flaw in flaws:
        if through_it := [chain for chain in chains if flaw.id in chain.finding_ids]:
            left = {
                chain.title for chain in build_chains(each for each in flaws if each is not flaw)
            }
            yield flaw, [chain for chain in through_it if chain.title not in left]


def _reason(finding: TrackedFinding, broken: Sequence[AttackChain]) -> str:
    since = "back again" if finding.regressed else "open"
    reason = (
        f"Confirmed, of {finding.severity} severity, {since} since {finding.opened_at:%Y-%m-%d}."
    )
    if not broken:
        return reason
    titles = "; ".join(chain.title for chain in broken)
    return f"{reason} Fixing it breaks {counted(len(broken), 'attack chain')}: {titles}."
