"""Structured logs and metrics. Log ids and counts, never what a user or a target sent."""

from aws_lambda_powertools import Logger
from aws_lambda_powertools.metrics import MetricUnit, single_metric

from proofscan.model.settings import settings

SERVICE = "proofscan"
NAMESPACE = "Proofscan"

logger = Logger(service=SERVICE)


def record_metric(name: str, value: float = 1, unit: MetricUnit = MetricUnit.Count) -> None:
    """Written at once, since a shared buffer would mix the threads of the local service."""
    if settings().deployed:
        dimensions = {"service": SERVICE, "stage": settings().stage}
        with single_metric(name, unit, value, namespace=NAMESPACE, default_dimensions=dimensions):
            pass
