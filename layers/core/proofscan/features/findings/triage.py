"""What people decide about a finding, and the end of an acceptance."""

from typing import Literal

from pydantic import Field

from proofscan.aws.writes import ConditionFailedError
from proofscan.features.audit.log import audit_write
from proofscan.features.findings.lifecycle import acceptance_ended, revise
from proofscan.features.findings.models import Change, HistoryEntry, TrackedFinding
from proofscan.features.findings.store import acceptances_ended_by, commit_revisions, get_finding
from proofscan.model.clock import Timestamp, now
from proofscan.model.errors import ConflictError, InvalidInputError
from proofscan.model.inputs import Input
from proofscan.model.vocabulary import FindingState

_CHANGES = {
    "open": Change.REOPENED,
    "accepted": Change.ACCEPTED,
    "false_positive": Change.FALSE_POSITIVE,
}


class Triage(Input):
    state: Literal["open", "accepted", "false_positive"] = Field(
        description="Only a scan or a retest can make a finding `fixed`."
    )
    note: str | None = Field(None, max_length=2000)
    expires_at: Timestamp | None = Field(None, description="Required for `accepted`.")


def triage(org_id: int, finding_id: str, decision: Triage, actor: str) -> TrackedFinding:
    while True:
        before = reopen_if_expired(get_finding(org_id, finding_id))
        _vet(decision, before)
        entry = HistoryEntry(
            change=_CHANGES[decision.state], at=now(), actor=actor, note=decision.note
        )
        revision = revise(
            before,
            entry,
            state=FindingState(decision.state),
            note=decision.note,
            expires_at=decision.expires_at,
            fixed_at=None,
        )
        audit = audit_write(org_id, actor, "finding.triaged", finding_id, state=decision.state)
        try:
            commit_revisions([revision], audit)
        except ConditionFailedError:
            continue
        return revision.after


def _vet(decision: Triage, finding: TrackedFinding) -> None:
    if decision.state != "accepted" and decision.expires_at:
        raise InvalidInputError("expires_at", "goes with the state accepted only")
    if decision.state == "accepted" and (decision.expires_at or now()) <= now():
        raise InvalidInputError("expires_at", "must give a future time when the acceptance ends")
    if not finding.can_be_triaged:
        raise ConflictError(
            "This finding is fixed; it reopens by itself if the flaw returns", code="finding_fixed"
        )


def reopen_if_expired(finding: TrackedFinding) -> TrackedFinding:
    while revision := acceptance_ended(finding, now()):
        try:
            commit_revisions([revision])
        except ConditionFailedError:
            finding = get_finding(finding.org_id, finding.id)
        else:
            return revision.after
    return finding


def reopen_expired(org_id: int | None = None) -> None:
    """In one organization, or for the scheduler in all."""
    for finding in acceptances_ended_by(now(), org_id):
        reopen_if_expired(finding)
