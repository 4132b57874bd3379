"""Deployment secrets and parameters, cached by Powertools."""

from typing import TYPE_CHECKING

from botocore.exceptions import ClientError

from proofscan.aws import clients
from proofscan.aws.telemetry import log_failure
from proofscan.model.errors import UnavailableError
from proofscan.model.settings import settings

if TYPE_CHECKING:
    from aws_lambda_powertools.utilities.parameters import SecretsProvider, SSMProvider

CACHE_SECONDS = 300

# By client, so that a cache never outlives the endpoint that filled it.
_secret_providers: dict[object, "SecretsProvider"] = {}
_parameter_providers: dict[object, "SSMProvider"] = {}
_last_public_urls: dict[object, str] = {}


def secret(secret_id: str, *, fresh: bool = False) -> str:
    from aws_lambda_powertools.utilities.parameters import GetParameterError, SecretsProvider

    client = clients.secrets_manager()
    if client not in _secret_providers:
        _secret_providers[client] = SecretsProvider(boto3_client=client)
    try:
        return str(_secret_providers[client].get(secret_id, CACHE_SECONDS, force_fetch=fresh))
    except GetParameterError as error:
        raise _unavailable(error) from None


def previous_secret(secret_id: str) -> str | None:
    """The value before the last rotation, if there has been one. Not cached."""
    try:
        answer = clients.secrets_manager().get_secret_value(
            SecretId=secret_id, VersionStage="AWSPREVIOUS"
        )
    except ClientError as error:
        if error.response["Error"]["Code"] == "ResourceNotFoundException":
            return None
        raise
    return answer["SecretString"]


def public_url() -> str:
    """The service's own address, without a closing slash. Never taken from a request."""
    if settings().public_url:
        return settings().public_url.rstrip("/")
    from aws_lambda_powertools.utilities.parameters import GetParameterError, SSMProvider

    # A function cannot be told the address of the API that is built on top of it.
    client = clients.client("ssm")
    if client not in _parameter_providers:
        _parameter_providers[client] = SSMProvider(boto3_client=client)
    try:
        value = _parameter_providers[client].get(settings().public_url_parameter, CACHE_SECONDS)
        _last_public_urls[client] = str(value).rstrip("/")
    except GetParameterError as error:
        # It hardly ever changes, and a verdict that took minutes must not be lost over a link.
        if client not in _last_public_urls:
            raise _unavailable(error) from None
    return _last_public_urls[client]


def _unavailable(error: Exception) -> UnavailableError:
    """Powertools wraps boto3's errors in one of its own, which no caller expects."""
    log_failure("A secret or parameter could not be read", error.__context__ or error)
    return UnavailableError("The service is temporarily unavailable; try again")
