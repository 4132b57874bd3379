"""Points this process's settings and boto3 at a local endpoint, and at nothing else."""

import os
from collections.abc import Iterator, Mapping
from contextlib import contextmanager

from proofscan.aws.clients import forget_clients
from proofscan.local.definition import stack
from proofscan.local.folder import Endpoint
from proofscan.local.template import REGION
from proofscan.model.settings import LOCAL_STAGE, LOOPBACK_NETWORKS, settings


def _settings(endpoint: Endpoint) -> dict[str, str]:
    declared = stack().environment()
    # The user may set what a deployment takes as a parameter, but not the names of resources.
    defaults = {name: declared[name] for name in declared if name.startswith("PROOFSCAN_QUOTA_")}
    defaults |= {
        "PROOFSCAN_ALLOWED_NETWORKS": LOOPBACK_NETWORKS,
        "PROOFSCAN_OWNERSHIP": "public",
        "PROOFSCAN_PUBLIC_URL": endpoint.service_url,
    }
    chosen = {name: os.environ.get(name, default) for name, default in defaults.items()}
    return declared | chosen | {"PROOFSCAN_STAGE": LOCAL_STAGE}


def _aws_variables(endpoint: Endpoint) -> dict[str, str | None]:
    unproxied = os.environ.get("no_proxy") or os.environ.get("NO_PROXY")
    return dict.fromkeys(name for name in os.environ if name.startswith("AWS_")) | {
        "AWS_ENDPOINT_URL": endpoint.url,
        "AWS_ACCESS_KEY_ID": "local",
        "AWS_SECRET_ACCESS_KEY": endpoint.secret,
        "AWS_DEFAULT_REGION": REGION,
        "AWS_CONFIG_FILE": os.devnull,
        "AWS_SHARED_CREDENTIALS_FILE": os.devnull,
        "AWS_EC2_METADATA_DISABLED": "true",
        "no_proxy": ",".join(filter(None, ["127.0.0.1", unproxied])),
    }


def _apply(variables: Mapping[str, str | None]) -> None:
    for name, value in variables.items():
        if value is None:
            os.environ.pop(name, None)
        else:
            os.environ[name] = value
    settings.cache_clear()
    forget_clients()


@contextmanager
def local_environment(endpoint: Endpoint, *, lasting: bool = False) -> Iterator[None]:
    """With `lasting`, boto3 is never given the user's credentials back.

    A thread cannot be stopped, so an invocation may outlive its service and go on calling AWS.
    """
    aws, ours = _aws_variables(endpoint), _settings(endpoint)
    before = {name: os.environ.get(name) for name in (ours if lasting else aws | ours)}
    _apply(aws | ours)
    try:
        # A bad setting is reported now rather than at the first request.
        settings()
        yield
    finally:
        _apply(before)
