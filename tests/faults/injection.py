"""Faults aimed at the AWS calls of one organization, so that many cases can run side by side."""

import json
import re
import threading
from collections import Counter
from contextvars import ContextVar
from dataclasses import dataclass
from typing import NamedTuple

from botocore.exceptions import ConnectTimeoutError, ReadTimeoutError

from proofscan.local.cloud.calls import AwsError

BOTO_ATTEMPTS = 5
COMMIT_ATTEMPTS = 10

_ORG = re.compile(r'(?:ORG#|"Key": "[a-z]+/|org_id\\?": "?)(\d+)')
_PARTITION = re.compile(r'"ORG#\d+#([A-Z]+)')
_READS = ("Get", "Query", "BatchGet", "Decrypt", "Describe")


@dataclass
class Invocation:
    # The scan function's step, or else the function's name.
    step: str
    org_id: int | None
    killed: bool = False


_invocation = ContextVar("invocation")


class Kind(NamedTuple):
    """Calls that come from the same line of code, as nearly as can be told from outside."""

    service: str
    operation: str
    subject: str

    @property
    def writes(self):
        return not self.operation.startswith(_READS)

    @property
    def commits_scan(self):
        return self.operation == "TransactWriteItems" and "SCANS" in self.subject.split()


def _text_of(call):
    return json.dumps({name: each for name, each in call.parameters.items() if name != "Body"})


def _kind_of(call, text):
    if call.service == "s3":
        subject = call.parameters["Key"].partition("/")[0]
    elif call.service == "kms":
        subject = call.parameters["EncryptionContext"]["purpose"]
    else:
        subject = " ".join(sorted(set(_PARTITION.findall(text))))
    return Kind(call.service, call.operation, subject)


def throttled(kind, _proceed):
    code, status = ("SlowDown", 503) if kind.service == "s3" else ("ThrottlingException", 400)
    raise AwsError(code, "injected", status)


def timed_out(_kind, _proceed):
    raise ConnectTimeoutError(endpoint_url="injected")


def answer_lost(_kind, proceed):
    proceed()
    raise ReadTimeoutError(endpoint_url="injected")


def conflicted(kind, _proceed):
    if kind.operation != "TransactWriteItems":
        raise AwsError("TransactionConflictException", "injected")
    reasons = [{"Code": "TransactionConflict"}]
    raise AwsError("TransactionCanceledException", "injected", CancellationReasons=reasons)


def still_in_progress(_kind, proceed):
    """What the repeat of a slow transaction is told, though the first one goes on to succeed."""
    proceed()
    raise AwsError("TransactionInProgressException", "injected")


def can_strike(fault, kind):
    if fault is conflicted:
        return kind.service == "dynamodb" and kind.writes
    return fault is not still_in_progress or kind.operation == "TransactWriteItems"


class Weather:
    """What happens to one organization's calls. This one is fair, and notes what it sees."""

    # Such a scan waits for the scheduler, whose minute a test does not wait out.
    stops_executions = False

    def __init__(self):
        self.seen = set()
        self.struck = Counter()

    def meet(self, kind, invocation, proceed):
        self.seen.add((invocation.step, kind))
        return proceed()


class Flaky(Weather):
    """Of each kind of call, every other attempt fails."""

    def __init__(self, fault):
        super().__init__()
        self._fault = fault
        self._attempts = Counter()

    def __str__(self):
        return f"every other call {self._fault.__name__}"

    def meet(self, kind, invocation, proceed):
        caller = kind, threading.get_ident()
        self._attempts[caller] += 1
        if can_strike(self._fault, kind) and self._attempts[caller] % 2:
            self.struck[kind] += 1
            self._fault(kind, proceed)
        return proceed()


class Outages(Weather):
    """In each step, one kind of call fails through all of its retries, once."""

    def __init__(self, plan):
        super().__init__()
        self._plan = {step: (kind, fault) for step, kind, fault in plan}
        self.stops_executions = any(kind.service == "states" for _, kind, _ in plan)

    def __str__(self):
        return "; ".join(f"{s}: {k} {fault.__name__}" for s, (k, fault) in self._plan.items())

    def meet(self, kind, invocation, proceed):
        aimed_at, fault = self._plan.get(invocation.step, (None, None))
        attempts = COMMIT_ATTEMPTS if fault is conflicted else BOTO_ATTEMPTS
        if kind == aimed_at and self.struck[invocation.step, kind, fault] < attempts:
            self.struck[invocation.step, kind, fault] += 1
            fault(kind, proceed)
        return proceed()


class Kill(Weather):
    """The worker of each of `steps` dies just before or just after it commits the scan."""

    def __init__(self, *steps, committed=False, times=1):
        super().__init__()
        self._steps, self._committed, self._times = steps, committed, times

    def __str__(self):
        return f"killed {'after' if self._committed else 'before'} the commit of {self._steps}"

    def meet(self, kind, invocation, proceed):
        step = invocation.step
        if not kind.commits_scan or step not in self._steps or self.struck[step] >= self._times:
            return proceed()
        self.struck[step] += 1
        invocation.killed = True
        if self._committed:
            proceed()
        raise AwsError("Killed")


def interceptor(weather_by_org):
    def invoke(call, proceed):
        event = call.parameters["Payload"]
        step = event.get("step", call.parameters["FunctionName"])
        invocation = Invocation(step, event.get("org_id"))
        token = _invocation.set(invocation)
        try:
            return proceed()
        finally:
            _invocation.reset(token)
            if invocation.killed:
                raise AwsError("Lambda.Unknown")

    def intercept(call, proceed):
        if call.service == "lambda":
            return invoke(call, proceed)
        invocation, text = _invocation.get(Invocation("queue worker", None)), _text_of(call)
        if invocation.killed:
            # Nothing that a dead worker's `finally` or `except` does may reach a store.
            raise AwsError("Killed")
        named = _ORG.search(text)
        weather = weather_by_org.get(invocation.org_id or (named and int(named[1])))
        if weather is None or call.operation == "EnterState":
            return proceed()
        return weather.meet(_kind_of(call, text), invocation, proceed)

    return intercept
