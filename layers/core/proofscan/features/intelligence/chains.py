"""Chains over everything known of one origin, whichever scan or monitor found each part."""

from collections import defaultdict
from collections.abc import Sequence

from pydantic import Field

from proofscan.features.findings.models import FindingSource, TrackedFinding
from proofscan.model.finding import AttackChain


class JoinedChain(AttackChain):
    origin: str
    projects: list[str]
    sources: list[FindingSource]
    across_scans: bool = Field(description="Its findings were last seen by different scans.")


def flaws_by_origin(unfixed: Sequence[TrackedFinding]) -> dict[str, list[TrackedFinding]]:
    """Confirmed ones. A flaw that two projects track on one origin counts once."""
    origins: dict[str, dict[str, TrackedFinding]] = defaultdict(dict)
    for finding in unfixed:
        if finding.confirmed:
            origins[finding.origin].setdefault(finding.fingerprint, finding)
    return {origin: list(flaws.values()) for origin, flaws in origins.items()}


def joined_chains(unfixed: Sequence[TrackedFinding]) -> list[JoinedChain]:
    """The worst first."""
    from proofscan.engine.chains import build_chains

    joined = []
    for origin, flaws in flaws_by_origin(unfixed).items():
        by_id = {flaw.id: flaw for flaw in flaws}
        for chain in build_chains(flaws):
            parts = [by_id[finding_id] for finding_id in chain.finding_ids]
            joined.append(
                JoinedChain(
                    **dict(chain),
                    origin=origin,
                    projects=sorted({part.project for part in parts}),
                    sources=sorted({source for part in parts for source in part.sources}),
                    across_scans=len({part.last_scan_id for part in parts}) > 1,
                )
            )
    return sorted(joined, key=lambda chain: (-chain.severity.rank, chain.origin, chain.title))
