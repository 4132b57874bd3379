"""The scheduler's part: due monitors start, and runs that lost their execution end."""

from contextlib import suppress

from proofscan.aws.executions import execution_status
from proofscan.aws.writes import ConditionFailedError
from proofscan.features.asm import store
from proofscan.features.asm.runs import FAILED, begin_run, end_run, run_execution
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
        # A stale copy, or another scheduler's start, fails the condition.
        with suppress(ConditionFailedError):
            if not monitor.running:
                begin_run(monitor)
