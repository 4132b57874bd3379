"""The scheduler's part: due monitors start, and runs that lost their execution end."""

from contextlib import suppress

from proofscan.aws.executions import execution_status
from proofscan.aws.telemetry import log_context, log_failure
from proofscan.aws.writes import ConditionFailedError, commit
from proofscan.features.asm import store
from proofscan.features.asm.models import Monitor
from proofscan.features.asm.monitors import monitors_within_plan
from proofscan.features.asm.runs import FAILED, begin_run, end_run, run_execution
from proofscan.features.identity.organizations import get_organization
from proofscan.model.clock import now
from proofscan.model.settings import settings


def recover_runs() -> None:
    for listed in store.unfinished_runs():
        status = execution_status(settings().monitor_machine_arn, listed.id)
        run = store.find_run(listed.org_id, listed.monitor_id, listed.id)
        if status == "RUNNING" or run is None or run.status != "running":
            continue
        if status is None:
            run_execution(run)
        else:
            end_run(run, status="failed", reason=FAILED)


def start_due_monitors() -> None:
    for monitor in store.due_monitors(now()):
        if monitor.running:
            continue
        with log_context(org_id=monitor.org_id, monitor_id=monitor.id):
            try:
                # A stale copy, or another scheduler's start, fails the condition.
                with suppress(ConditionFailedError):
                    _start_or_postpone(monitor)
            except Exception as error:
                # It stays due, so the next minute tries again.
                log_failure("A due monitor did not start", error)


def _start_or_postpone(monitor: Monitor) -> None:
    """It stays on the schedule, so that it goes on by itself once it may run again."""
    org = get_organization(monitor.org_id)
    if not org.suspended and monitor.id in monitors_within_plan(org):
        begin_run(monitor)
    else:
        later = {"next_run_at": now() + monitor.interval}
        commit(store.monitor_write(monitor, monitor.model_copy(update=later)))
