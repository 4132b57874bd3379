"""Starting the playbooks that are due, each due time once."""

from contextlib import suppress
from datetime import datetime

from proofscan.aws.telemetry import log_context, log_failure
from proofscan.aws.writes import ConditionFailedError, commit
from proofscan.features.identity.organizations import get_organization
from proofscan.features.identity.plans import Feature, require_feature
from proofscan.features.playbooks.models import Playbook, PlaybookRun
from proofscan.features.playbooks.running import run_playbook
from proofscan.features.playbooks.store import (
    due_playbooks,
    get_playbook,
    playbook_write,
    run_write,
)
from proofscan.features.scans.models import Launch, Source
from proofscan.features.scans.store import find_scan
from proofscan.model.clock import now, stamp
from proofscan.model.errors import ProofscanError, UnavailableError
from proofscan.model.ids import derived_id


def start_due_playbooks() -> None:
    for listed in due_playbooks(now()):
        with log_context(org_id=listed.org_id, playbook_id=listed.id):
            try:
                _start_if_due(get_playbook(listed.org_id, listed.id))
            except Exception as error:
                # It stays due, so the next minute tries again.
                log_failure("A due playbook did not start", error)


def _start_if_due(playbook: Playbook) -> None:
    if not playbook.schedule or not playbook.next_run_at or playbook.next_run_at > now():
        return
    run = _run(playbook, playbook.next_run_at)
    # From now, so that times missed during an outage give one run rather than a burst.
    next_run_at = playbook.schedule.next_after(now())
    following: dict[str, object] = {"next_run_at": next_run_at, "last_run": run}
    if run.scan_id:
        following["last_scheduled_scan_id"] = run.scan_id
    with suppress(ConditionFailedError):
        commit(
            playbook_write(playbook.model_copy(update=following), playbook),
            run_write(playbook, run),
        )


def _run(playbook: Playbook, due_at: datetime) -> PlaybookRun:
    org = get_organization(playbook.org_id)
    scan_id = derived_id("scan", org.id, playbook.id, stamp(due_at))
    previous_id = playbook.last_scheduled_scan_id
    previous = find_scan(org.id, previous_id) if previous_id else None
    if previous and not previous.status.final:
        return PlaybookRun(due_at=due_at, skipped=f"The previous run is still {previous.status}")
    try:
        require_feature(org, Feature.SCHEDULES)
        launch = Launch(f"schedule:{playbook.id}", Source.SCHEDULE, scan_id=scan_id)
        run_playbook(org, playbook.id, launch)
    except UnavailableError:
        raise
    except ProofscanError as refusal:
        return PlaybookRun(due_at=due_at, skipped=refusal.detail)
    return PlaybookRun(due_at=due_at, scan_id=scan_id)
