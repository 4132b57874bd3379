"""Runs an Amazon States Language definition on moto's interpreter. Importing it takes seconds."""

import io
import json
import threading
from collections.abc import Callable
from datetime import UTC, datetime
from functools import cache
from typing import Any

from moto.stepfunctions.parser.api import StateMachineType
from moto.stepfunctions.parser.asl.component.state.exec.state_task import lambda_eval_utils
from moto.stepfunctions.parser.asl.eval.environment import Environment
from moto.stepfunctions.parser.asl.eval.evaluation_details import AWSExecutionDetails
from moto.stepfunctions.parser.asl.eval.event.event_manager import EventHistoryContext
from moto.stepfunctions.parser.asl.eval.program_state import (
    ProgramEnded,
    ProgramStopped,
    ProgramTimedOut,
)
from moto.stepfunctions.parser.asl.parse.asl_parser import AmazonStateLanguageParser
from moto.stepfunctions.parser.asl.parse.preprocessor import Preprocessor
from moto.stepfunctions.parser.asl.utils import json_path
from moto.stepfunctions.parser.utils import TMP_THREADS

from proofscan.local.cloud.calls import AwsError, Document
from proofscan.local.template import ACCOUNT, REGION

_STATUSES = {ProgramEnded: "SUCCEEDED", ProgramStopped: "ABORTED", ProgramTimedOut: "TIMED_OUT"}
_ROLE = f"arn:aws:iam::{ACCOUNT}:role/local"

# ANTLR's caches are shared between parsers and are not safe for threads.
_parsing = threading.Lock()

# moto would build a new parser each time it meets a path.
json_path.parse = cache(json_path.parse)  # type: ignore[attr-defined]


class _LambdaClient:
    def __init__(self, invoke: Callable[[str, Any], Any]) -> None:
        self._invoke = invoke

    def invoke(self, **request: Any) -> Document:
        answer: Document = {"StatusCode": 200}
        try:
            payload = self._invoke(request["FunctionName"], json.loads(request["Payload"]))
        except Exception as error:
            name = error.code if isinstance(error, AwsError) else type(error).__name__
            payload = {"errorType": name, "errorMessage": str(error)}
            answer["FunctionError"] = "Unhandled"
        return answer | {"Payload": io.BytesIO(json.dumps(payload).encode())}


def send_tasks_to(invoke: Callable[[str, Any], Any]) -> None:
    """moto would call its own Lambda service, which needs Docker."""
    client = _LambdaClient(invoke)
    lambda_eval_utils.boto_client_for = lambda **_: client  # type: ignore[attr-defined,assignment]


@cache
def _syntax_tree(definition: str) -> Any:
    return AmazonStateLanguageParser.parse(definition)[1]


def program_of(definition: str) -> Any:
    """A fresh one each time, since a program keeps state while it runs."""
    with _parsing:
        return Preprocessor().visit(_syntax_tree(definition))


class Run:
    def __init__(self, definition: str, machine: str, arn: str, given: Any, started: str) -> None:
        self._program = program_of(definition)
        execution = {"Id": arn, "Name": arn.rpartition(":")[2], "RoleArn": _ROLE}
        context: Any = {
            "Execution": {**execution, "Input": given, "StartTime": started},
            "StateMachine": {"Id": machine, "Name": machine.rpartition(":")[2]},
        }
        self._environment = Environment(
            aws_execution_details=AWSExecutionDetails(ACCOUNT, REGION, _ROLE),
            execution_type=StateMachineType.STANDARD,
            context=context,
            event_history_context=EventHistoryContext.of_program_start(),
            cloud_watch_logging_session=None,
            activity_store={},
        )

    def skip_to(self, state: str, state_input: Any) -> None:
        self._program.start_at.start_at_name = state
        self._environment.states.reset(input_value=state_input)

    def to_end(self, entering: Callable[[str, Any], None]) -> str:
        """Calls `entering` with each state's name and input, and gives the final status."""
        find_state = self._program._get_state

        def enter(name: str) -> Any:
            entering(name, self._environment.states.get_input())
            return find_state(name)

        self._program._get_state = enter
        self._program.eval(self._environment)
        # moto lists every thread that it starts, for ever.
        TMP_THREADS.clear()
        return _STATUSES.get(type(self._environment.program_state()), "FAILED")

    def stop(self) -> None:
        self._environment.set_stop(datetime.now(UTC), None, None)
