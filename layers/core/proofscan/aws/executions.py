"""Step Functions executions. Their input stays in AWS's history, so it holds ids only."""

import json
from collections.abc import Mapping

from botocore.exceptions import ClientError

from proofscan.aws import clients


def start_execution(machine_arn: str, name: str, ids: Mapping[str, str | int]) -> None:
    """Starting the same name twice starts one execution."""
    try:
        clients.step_functions().start_execution(
            stateMachineArn=machine_arn, name=name, input=json.dumps(ids)
        )
    except ClientError as error:
        if error.response["Error"]["Code"] != "ExecutionAlreadyExists":
            raise


def execution_status(machine_arn: str, name: str) -> str | None:
    """`RUNNING`, `SUCCEEDED`, `FAILED` and so on; `None` if it was never started."""
    arn = f"{machine_arn.replace(':stateMachine:', ':execution:')}:{name}"
    try:
        return clients.step_functions().describe_execution(executionArn=arn)["status"]
    except ClientError as error:
        if error.response["Error"]["Code"] == "ExecutionDoesNotExist":
            return None
        raise
