"""What invokes functions unasked: queue pollers, schedules and EventBridge rules."""

import threading
import uuid
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from functools import partial
from typing import Any

from proofscan.aws.telemetry import log_failure
from proofscan.local.cloud.calls import Document
from proofscan.local.cloud.queues import Message, Queues
from proofscan.local.definition import Stack, Subscription
from proofscan.local.functions import Functions
from proofscan.local.template import ACCOUNT, REGION
from proofscan.model.clock import now

# How soon a message that becomes visible by the clock alone is noticed.
_POLL_SECONDS = 0.2


def bridge_event(source: str, detail_type: str, detail: Document) -> Document:
    return {
        "version": "0",
        "id": str(uuid.uuid4()),
        "source": source,
        "detail-type": detail_type,
        "account": ACCOUNT,
        "region": REGION,
        "time": f"{now():%Y-%m-%dT%H:%M:%SZ}",
        "resources": [],
        "detail": detail,
    }


def scheduled_event() -> Document:
    return bridge_event("aws.events", "Scheduled Event", {})


def _record(message: Message, queue_arn: str) -> Document:
    return {
        "messageId": message.id,
        "receiptHandle": message.receipt,
        "body": message.body,
        "md5OfBody": message.digest,
        "attributes": {
            "ApproximateReceiveCount": str(message.receives),
            "SentTimestamp": str(int(message.sent_at * 1000)),
        },
        "messageAttributes": {},
        "eventSource": "aws:sqs",
        "eventSourceARN": queue_arn,
        "awsRegion": REGION,
    }


def _matches(pattern: Any, value: Any) -> bool:
    if isinstance(pattern, dict):
        return all(_matches(each, value.get(name)) for name, each in pattern.items())
    return value in pattern


def _in_background(work: Callable[[], None]) -> None:
    threading.Thread(target=work, daemon=True).start()


class EventSources:
    def __init__(self, stack: Stack, queues: Queues, functions: Functions) -> None:
        self._stack = stack
        self._queues = queues
        self._functions = functions
        self._stopping = threading.Event()
        self._turn = threading.Condition()
        self._pauses: Counter[str] = Counter()
        self._busy: Counter[str] = Counter()

    def start(self) -> None:
        for subscription in self._stack.subscriptions():
            _in_background(partial(self._poll, subscription))
        for function, seconds in self._stack.schedules():
            self.repeat(seconds, partial(self._tick, function))

    def stop(self) -> None:
        self._stopping.set()

    def repeat(self, seconds: float, work: Callable[[], None]) -> None:
        """Now, and then at that interval."""

        def loop() -> None:
            while not self._stopping.is_set():
                try:
                    work()
                except Exception as error:
                    log_failure("Periodic work failed", error)
                self._stopping.wait(seconds)

        _in_background(loop)

    @contextmanager
    def paused(self, *functions: str) -> Iterator[None]:
        """Waits for those functions' invocations to end, and starts none meanwhile."""
        with self._turn:
            self._pauses.update(functions)
            self._turn.wait_for(lambda: not any(self._busy[name] for name in functions))
        try:
            yield
        finally:
            with self._turn:
                self._pauses.subtract(functions)

    def execution_ended(self, execution: Document) -> None:
        detail = execution | {"startDate": int(execution["startDate"] * 1000)}
        event = bridge_event("aws.states", "Step Functions Execution Status Change", detail)
        for function, pattern in self._stack.rules():
            if _matches(pattern, event):
                self._send(function, event)

    def _tick(self, function: str) -> None:
        self._send(function, scheduled_event())

    def _send(self, function: str, event: Document) -> None:
        with self._turn:
            if self._pauses[function]:
                return
            self._busy[function] += 1
        with self._occupied(function):
            self._functions.invoke(function, event)

    @contextmanager
    def _occupied(self, function: str) -> Iterator[None]:
        try:
            # `Functions` has logged the failure, and the work comes round again.
            with suppress(Exception):
                yield
        finally:
            with self._turn:
                self._busy[function] -= 1
                self._turn.notify_all()

    def _poll(self, source: Subscription) -> None:
        changed = self._queues.changed[source.queue]
        while not self._stopping.is_set():
            changed.clear()
            try:
                if self._start_batch(source):
                    continue
            except Exception as error:
                if not self._stopping.is_set():
                    log_failure("A queue could not be read", error)
            changed.wait(_POLL_SECONDS)

    def _start_batch(self, source: Subscription) -> bool:
        with self._turn:
            if self._pauses[source.function] or self._busy[source.function] >= source.concurrency:
                return False
            if messages := self._queues.receive(source.queue, source.batch_size):
                self._busy[source.function] += 1
                _in_background(partial(self._process, source, messages))
            return bool(messages)

    def _process(self, source: Subscription, messages: list[Message]) -> None:
        with self._occupied(source.function):
            records = [_record(message, source.queue_arn) for message in messages]
            answer = self._functions.invoke(source.function, {"Records": records})
            failures = (
                (answer or {}).get("batchItemFailures", []) if source.partial_failures else []
            )
            failed = {failure["itemIdentifier"] for failure in failures}
            for message in messages:
                if message.id not in failed:
                    self._queues.delete(message)
        self._queues.changed[source.queue].set()
