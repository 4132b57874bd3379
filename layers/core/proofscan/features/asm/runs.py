"""Starting and ending a monitor's runs. A monitor has one run at a time, and none takes quota."""

from datetime import timedelta
from typing import Any

from boto3.dynamodb.conditions import Attr

from proofscan.aws.clients import AWS_FAILURES
from proofscan.aws.executions import start_execution
from proofscan.aws.items import Key
from proofscan.aws.tables import main_table
from proofscan.aws.telemetry import log_failure
from proofscan.aws.writes import ABSENT, ConditionFailedError, Write, commit, index_fields
from proofscan.features.asm import store
from proofscan.features.asm.memory import discard_memory, discard_progress
from proofscan.features.asm.models import Monitor, Run, RunView
from proofscan.model.clock import now
from proofscan.model.errors import RateLimitedError
from proofscan.model.ids import new_id
from proofscan.model.settings import settings

ON_DEMAND_RUNS_AN_HOUR = 30
FAILED = "The service could not finish the run, so it changed nothing that it had not seen."


def run_now(org_id: int, monitor_id: str) -> RunView:
    """The new run, or the one that is already under way."""
    while True:
        monitor = store.get_monitor(org_id, monitor_id)
        if monitor.last_run and monitor.running:
            return monitor.last_run
        allowance = _allowance_write(monitor)
        try:
            return begin_run(monitor, allowance)
        except ConditionFailedError as failure:
            if allowance in failure.failed:
                raise RateLimitedError(
                    f"A monitor can be run on demand {ON_DEMAND_RUNS_AN_HOUR} times an hour",
                    retry_after=(60 - now().minute) * 60,
                ) from None


def _allowance_write(monitor: Monitor) -> Write:
    key = Key(f"ORG#{monitor.org_id}#MONITORDEMAND", f"{monitor.id}#{now():%Y-%m-%dT%H}")
    return main_table().count(
        key,
        {"runs": 1},
        condition=ABSENT | Attr("runs").lt(ON_DEMAND_RUNS_AN_HOUR),
        **index_fields(expires_at=now() + timedelta(hours=2)),
    )


def begin_run(monitor: Monitor, *also: Write) -> Run:
    """`ConditionFailedError` if the monitor has changed since it was read."""
    run = Run(
        id=new_id("run"),
        org_id=monitor.org_id,
        monitor_id=monitor.id,
        baseline=not monitor.baselined,
        started_at=now(),
    )
    due_at = run.started_at + monitor.interval
    following = {"last_run": run, "next_run_at": None if monitor.paused else due_at}
    commit(
        store.monitor_write(monitor, monitor.model_copy(update=following)),
        store.run_write(run),
        *also,
    )
    try:
        run_execution(run)
    except AWS_FAILURES as error:
        # The scheduler starts it within a minute.
        log_failure("The execution did not start", error)
    return run


def run_execution(run: Run) -> None:
    ids: dict[str, str | int] = {
        "org_id": run.org_id,
        "monitor_id": run.monitor_id,
        "run_id": run.id,
    }
    start_execution(settings().monitor_machine_arn, run.id, ids)


def end_run(run: Run, **outcome: Any) -> None:
    ended = run.model_copy(update=outcome | {"finished_at": now()})
    while True:
        writes = [store.run_write(ended)]
        monitor = store.find_monitor(run.org_id, run.monitor_id)
        if monitor and monitor.last_run and monitor.last_run.id == run.id:
            if not monitor.running:
                break
            baselined = monitor.baselined or ended.status == "completed"
            after = monitor.model_copy(update={"last_run": ended, "baselined": baselined})
            writes.append(store.monitor_write(monitor, after))
        try:
            commit(*writes)
        except ConditionFailedError:
            continue
        break
    discard_progress(run)
    if monitor is None:
        # The run may have saved it again since the monitor was deleted.
        discard_memory(run.org_id, run.monitor_id)
