"""The authentication errors. Clients match on their texts, so those never change."""

from collections.abc import Iterator
from contextlib import contextmanager

from proofscan.aws.clients import AWS_FAILURES
from proofscan.aws.telemetry import log_failure
from proofscan.model.errors import NotAuthenticatedError, UnavailableError


def not_authenticated() -> NotAuthenticatedError:
    return NotAuthenticatedError("Not authenticated")


def invalid_token() -> NotAuthenticatedError:
    return NotAuthenticatedError("Invalid auth token", code="invalid_token")


def refresh_revoked() -> NotAuthenticatedError:
    return NotAuthenticatedError("Refresh token revoked", code="refresh_token_revoked")


def refresh_expired() -> NotAuthenticatedError:
    return NotAuthenticatedError("Refresh token expired", code="refresh_token_expired")


@contextmanager
def failing_closed() -> Iterator[None]:
    """A credential that cannot be checked is neither accepted nor called invalid."""
    try:
        yield
    except AWS_FAILURES as error:
        log_failure("The auth store did not answer", error)
        raise UnavailableError(
            "Auth service temporarily unavailable", code="auth_unavailable"
        ) from error
