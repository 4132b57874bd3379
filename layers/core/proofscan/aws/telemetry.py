"""Structured logs and metrics. Log ids and counts, never what a user or a target sent."""

import logging
import traceback
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from contextvars import ContextVar

from aws_lambda_powertools import Logger
from aws_lambda_powertools.metrics import MetricUnit, single_metric
from botocore.exceptions import ClientError

from proofscan.model.settings import settings

SERVICE = "proofscan"
NAMESPACE = "Proofscan"

_context: ContextVar[Mapping[str, object] | None] = ContextVar("log_context", default=None)


def _add_context(record: logging.LogRecord) -> bool:
    for name, value in (_context.get() or {}).items():
        record.__dict__.setdefault(name, value)
    return True


logger = Logger(service=SERVICE)
logger.addFilter(_add_context)


@contextmanager
def log_context(**ids: object) -> Iterator[None]:
    """Add ids to every line that this thread or task logs meanwhile."""
    token = _context.set({**(_context.get() or {}), **ids})
    try:
        yield
    finally:
        _context.reset(token)


def error_name(error: BaseException) -> str:
    if isinstance(error, ClientError):
        return f"{error.operation_name}: {error.response.get('Error', {}).get('Code')}"
    if isinstance(error, BaseExceptionGroup):
        return error_name(error.exceptions[0])
    return type(error).__name__


def log_failure(message: str, error: BaseException) -> None:
    """Logs where it failed but not the exception's text, which may quote a secret."""
    cause = error
    while isinstance(cause, BaseExceptionGroup):
        cause = cause.exceptions[0]
    logger.error(message, error=error_name(cause), stack=traceback.format_tb(cause.__traceback__))


def record_metric(name: str, value: float = 1, unit: MetricUnit = MetricUnit.Count) -> None:
    """Written at once, since a shared buffer would mix the threads of the local service."""
    if settings().deployed:
        dimensions = {"service": SERVICE, "stage": settings().stage}
        with single_metric(name, unit, value, namespace=NAMESPACE, default_dimensions=dimensions):
            pass
