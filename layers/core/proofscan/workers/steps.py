"""What the steps of both state machines have in common."""

from collections.abc import Iterator
from contextlib import contextmanager

from proofscan.aws.telemetry import error_name, log_context, log_failure


class StepFailedError(Exception):
    """Stands in for the real error, whose text would reach the execution's history."""


@contextmanager
def running_step(**ids: object) -> Iterator[None]:
    with log_context(**ids):
        try:
            yield
        except Exception as error:
            log_failure("A step failed", error)
            raise StepFailedError(error_name(error)) from None
