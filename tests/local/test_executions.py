"""The local Step Functions, running the real scan definition."""

import secrets
import threading

import pytest

from proofscan.aws import clients
from proofscan.aws.executions import execution_status, start_execution
from proofscan.model.settings import settings
from tests.support.service import eventually


class Execution:
    """Of a scan that does not exist, whose every step answers `finish`."""

    def __init__(self):
        self.name = f"scan_{secrets.token_hex(12)}"
        self.machine = settings().scan_machine_arn
        self.arn = f"{self.machine.replace(':stateMachine:', ':execution:')}:{self.name}"

    def start(self):
        start_execution(self.machine, self.name, {"org_id": 1, "scan_id": self.name})

    def wait_for(self, status):
        eventually(lambda: execution_status(self.machine, self.name) == status, timeout=180)

    def step_of(self, call):
        payload = call.parameters.get("Payload", {})
        return payload.get("step") if payload.get("scan_id") == self.name else None

    def steps(self, calls):
        return [step for call in calls if (step := self.step_of(call))]

    def statuses_announced(self, calls):
        events = [call.parameters.get("Payload", {}).get("detail", {}) for call in calls]
        return [event["status"] for event in events if event.get("executionArn") == self.arn]


@pytest.fixture
def execution(service):
    return Execution()


def test_a_name_runs_once_and_success_is_announced_to_nobody(service, execution):
    with service.recording() as calls:
        execution.start()
        execution.start()
        execution.wait_for("SUCCEEDED")
        execution.start()

    assert execution.steps(calls) == ["admit", "finish"]
    assert execution.statuses_announced(calls) == []


def test_a_failing_task_is_retried_then_caught_and_the_schedule_hears_of_it(service, execution):
    def failing(call):
        return execution.step_of(call) == "admit"

    with service.recording() as calls, service.failing(failing, "Sandbox.Timedout"):
        execution.start()
        execution.wait_for("FAILED")
        eventually(lambda: execution.statuses_announced(calls) == ["FAILED"])

    assert execution.steps(calls) == ["admit", "admit", "admit", "fail"]


def test_an_aborted_execution_takes_no_further_step(service, execution):
    held, released = threading.Event(), threading.Event()

    def hold(call, proceed):
        if execution.step_of(call):
            held.set()
            released.wait()
        return proceed()

    with service.recording() as calls, service.intercepting(hold):
        execution.start()
        assert held.wait(180)
        clients.step_functions().stop_execution(executionArn=execution.arn)
        released.set()
        eventually(lambda: execution.statuses_announced(calls) == ["ABORTED"])

    assert execution.steps(calls) == ["admit"]
