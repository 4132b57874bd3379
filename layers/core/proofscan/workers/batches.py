"""SQS batches whose messages are handled side by side, so that a slow one holds up no other."""

import threading
from collections.abc import Callable, Hashable
from concurrent.futures import ThreadPoolExecutor
from typing import Any, TypeVar

from aws_lambda_powertools.utilities.batch import (
    BatchProcessor,
    EventType,
    process_partial_response,
)
from aws_lambda_powertools.utilities.batch.types import PartialItemFailureResponse
from aws_lambda_powertools.utilities.data_classes.sqs_event import SQSRecord

from proofscan.aws.telemetry import log_context, log_failure

K = TypeVar("K", bound=Hashable)
V = TypeVar("V")


class KeepMessageError(Exception):
    """Leaves the message in its queue. Nothing went wrong on our side."""


class _ThreadedProcessor(BatchProcessor):
    def process(self) -> list[tuple[Any, ...]]:
        with ThreadPoolExecutor(len(self.records) or 1) as threads:
            return list(threads.map(self._process_record, self.records))


def handle_batch(
    event: dict[str, Any], handle_record: Callable[[SQSRecord], None]
) -> PartialItemFailureResponse:
    def logged(record: SQSRecord) -> None:
        try:
            handle_record(record)
        except KeepMessageError:
            raise
        except Exception as error:
            with log_context(message_id=record.message_id):
                log_failure("A message failed", error)
            raise

    processor = _ThreadedProcessor(EventType.SQS, raise_on_entire_batch_failure=False)
    return process_partial_response(event, logged, processor)


def once_each(load: Callable[[K], V]) -> Callable[[K], V]:
    """Unlike `functools.cache`, threads that ask at the same moment share one call."""
    loaded: dict[K, V] = {}
    lock = threading.Lock()

    def shared(key: K) -> V:
        with lock:
            if key not in loaded:
                loaded[key] = load(key)
            return loaded[key]

    return shared
