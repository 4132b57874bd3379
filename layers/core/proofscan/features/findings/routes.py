from typing import Annotated

from fastapi import APIRouter, Query

from proofscan.features.findings.models import (
    FindingDetail,
    FindingWithHistory,
    TrackedFinding,
)
from proofscan.features.findings.retest import start_retest
from proofscan.features.findings.store import (
    FindingFilter,
    get_finding,
    history,
    list_findings,
    with_proofs,
)
from proofscan.features.findings.triage import Triage, reopen_expired, reopen_if_expired, triage
from proofscan.features.identity.access import Member
from proofscan.features.scans.access import ScanReader
from proofscan.features.scans.models import StartedScan
from proofscan.model.paging import Page, Paging, page_that_fits

router = APIRouter(prefix="/security/findings", tags=["findings"])


class FindingListing(FindingFilter, Paging):
    pass


def _in_full(finding: TrackedFinding) -> FindingWithHistory:
    (detail,) = with_proofs(finding.org_id, [finding])
    return FindingWithHistory(**dict(detail), history=history(finding.org_id, finding.id))


@router.get("", name="list_findings")
def findings(
    caller: ScanReader, listing: Annotated[FindingListing, Query()]
) -> Page[FindingDetail]:
    """One finding per flaw and project: open ones first, and within a state the worst first."""
    reopen_expired(caller.org_id)
    only = FindingFilter(**listing.model_dump(exclude=set(Paging.model_fields)))

    def read_page(limit: int) -> Page[FindingDetail]:
        page = list_findings(caller.org_id, only, limit, listing.cursor)
        return Page(items=with_proofs(caller.org_id, page.items), next_cursor=page.next_cursor)

    return page_that_fits(read_page, listing.limit)


@router.get("/{finding_id}", name="get_finding")
def finding_detail(caller: ScanReader, finding_id: str) -> FindingWithHistory:
    return _in_full(reopen_if_expired(get_finding(caller.org_id, finding_id)))


@router.patch("/{finding_id}")
def triage_finding(caller: Member, finding_id: str, decision: Triage) -> FindingWithHistory:
    """Accept the finding until a date, call it a false positive, or reopen it."""
    return _in_full(triage(caller.org_id, finding_id, decision, caller.actor))


@router.post("/{finding_id}/retest", name="retest_finding", status_code=202)
def retest(caller: Member, finding_id: str) -> StartedScan:
    """Run only this finding's check. It counts as a scan, whose `retest.outcome` is the answer."""
    return StartedScan.of(start_retest(caller, finding_id))
