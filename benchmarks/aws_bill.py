"""Prices the AWS calls that pass through the local service, at us-east-1 list prices."""

import json
import math
import threading
import time
from collections import defaultdict
from collections.abc import Callable
from typing import Any

from proofscan.local.cloud.calls import AwsCall, Document
from proofscan.local.definition import stack

_DOLLARS_EACH = {
    "Lambda GB-seconds": 0.0000166667,
    "Lambda requests": 0.20e-6,
    "State transitions": 25e-6,
    "DynamoDB write units": 0.625e-6,
    "DynamoDB read units": 0.125e-6,
    "S3 writes": 5e-6,
    "S3 reads": 0.4e-6,
    "KMS calls": 3e-6,
    "SQS calls": 0.40e-6,
    "API Gateway requests": 3.50e-6,
}
_FLAT = {
    "EnterState": ("State transitions", 1),
    "PutObject": ("S3 writes", 1),
    "GetObject": ("S3 reads", 1),
    "GenerateDataKey": ("KMS calls", 1),
    "Decrypt": ("KMS calls", 1),
    # The poller also receives and deletes what is sent.
    "SendMessageBatch": ("SQS calls", 3),
}
_SINGLE_WRITES = ("PutItem", "UpdateItem", "DeleteItem")


def _units(value: Any, unit_bytes: int) -> int:
    """By the size of the JSON on the wire, which is somewhat more than DynamoDB counts."""
    return math.ceil(len(json.dumps(value, separators=(",", ":"))) / unit_bytes)


class Bill:
    def __init__(self) -> None:
        self._amounts: defaultdict[str, float] = defaultdict(float)
        self._items: dict[tuple[str, str], Document] = {}
        self._functions = stack().functions()
        self._last_call = time.monotonic()
        self._lock = threading.Lock()

    def count(self, call: AwsCall, proceed: Callable[[], Any]) -> Any:
        started = time.monotonic()
        answer = proceed()
        with self._lock:
            self._last_call = time.monotonic()
            self._enter(call, answer, self._last_call - started)
        return answer

    def wait_until_quiet(self) -> None:
        while time.monotonic() - self._last_call < 2:
            time.sleep(0.2)

    def __str__(self) -> str:
        dollars = {name: self._amounts[name] * each for name, each in _DOLLARS_EACH.items()}
        lines = [f"  {name:22}{self._amounts[name]:7.0f}  ${dollars[name]:.6f}" for name in dollars]
        return "\n".join([*lines, f"  {'Total':31}${sum(dollars.values()):.6f}"])

    def _enter(self, call: AwsCall, answer: Any, seconds: float) -> None:
        amounts, request = self._amounts, call.parameters
        if call.service == "lambda":
            function = self._functions[request["FunctionName"]]
            amounts["Lambda GB-seconds"] += seconds * function.memory / 1024
            amounts["Lambda requests"] += 1
            amounts["API Gateway requests"] += function.name in ("api", "stream")
        elif call.operation == "TransactWriteItems":
            writes = [write for each in request["TransactItems"] for write in each.values()]
            amounts["DynamoDB write units"] += sum(self._write_units(each, 2) for each in writes)
        elif call.operation in _SINGLE_WRITES:
            amounts["DynamoDB write units"] += self._write_units(request, 1)
        elif call.service == "dynamodb":
            amounts["DynamoDB read units"] += _units(answer, 4096)
        elif call.operation in _FLAT:
            name, amount = _FLAT[call.operation]
            amounts[name] += amount

    def _write_units(self, write: Document, in_table: int) -> int:
        """A change costs as much as the whole item, and as much again in each index."""
        address = write.get("Item") or write["Key"]
        key = address["pk"]["S"], address["sk"]["S"]
        before = self._items.get(key, {})
        item = self._items[key] = write.get("Item") or before
        indexes = sum(name in item or name in before for name in ("gsi1pk", "gsi2pk"))
        return _units([item, write.get("ExpressionAttributeValues")], 1024) * (in_table + indexes)
