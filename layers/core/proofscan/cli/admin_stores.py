"""Points an operator's command at a local data folder or a deployed stack."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Annotated

import typer

from proofscan.cli.extras import require_extra
from proofscan.model.errors import InvalidInputError, NotFoundError, UnavailableError
from proofscan.model.settings import settings

DataDir = Annotated[Path | None, typer.Option(help="The data folder of `proofscan serve`.")]
Stack = Annotated[
    str | None,
    typer.Option(help="A deployed stack, reached with your usual AWS credentials and region."),
]

_FUNCTION_OUTPUT = "ApiFunctionName"


@contextmanager
def stores(data_dir: Path | None, stack: str | None, *, create: bool = False) -> Iterator[None]:
    """Inside, store functions act on the chosen service. Only `create` may make a new folder."""
    if data_dir is not None and stack is None:
        require_extra("local", "--data-dir")
        from proofscan.local.folder import DataFolder
        from proofscan.local.stores import local_stores

        if not (create or DataFolder(data_dir).database.exists()):
            raise InvalidInputError("--data-dir", f"{data_dir} holds no Proofscan data")
        with _explaining_aws_errors(), local_stores(data_dir):
            yield
    elif stack and data_dir is None:
        require_extra("service", "--stack")
        with _explaining_aws_errors():
            os.environ.update(_settings_of_stack(stack))
            settings.cache_clear()
            yield
    else:
        raise InvalidInputError("--data-dir", "give either this or --stack")


def _settings_of_stack(stack: str) -> dict[str, str]:
    """Those of its API function, so that the command and the service cannot disagree."""
    from botocore.exceptions import ClientError

    from proofscan.aws.clients import client

    cloudformation = client("cloudformation")
    try:
        (described,) = cloudformation.describe_stacks(StackName=stack)["Stacks"]
    except ClientError as error:
        if error.response["Error"]["Code"] != "ValidationError":
            raise
        raise NotFoundError(
            f"There is no stack {stack} in {cloudformation.meta.region_name}"
        ) from None
    outputs = {each["OutputKey"]: each["OutputValue"] for each in described.get("Outputs", [])}
    if _FUNCTION_OUTPUT not in outputs:
        raise InvalidInputError("--stack", f"{stack} is not a finished Proofscan deployment")
    function = client("lambda").get_function_configuration(FunctionName=outputs[_FUNCTION_OUTPUT])
    variables: dict[str, str] = function["Environment"]["Variables"]
    return {name: value for name, value in variables.items() if name.startswith("PROOFSCAN_")}


@contextmanager
def _explaining_aws_errors() -> Iterator[None]:
    from botocore import exceptions

    try:
        yield
    except exceptions.NoRegionError:
        raise InvalidInputError("--stack", "needs a region: set AWS_DEFAULT_REGION") from None
    except (exceptions.NoCredentialsError, exceptions.ProfileNotFound) as error:
        raise InvalidInputError("--stack", f"needs AWS credentials: {error}") from None
    except exceptions.ClientError as error:
        code = error.response["Error"]["Code"]
        if code.startswith(("AccessDenied", "ExpiredToken", "InvalidClient", "UnrecognizedClient")):
            raise InvalidInputError("--stack", f"AWS refused your credentials: {error}") from None
        raise UnavailableError(str(error)) from None
    except exceptions.BotoCoreError as error:
        raise UnavailableError(str(error)) from None
