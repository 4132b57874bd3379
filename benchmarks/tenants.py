"""A local service on a scratch folder, and organizations to use it as."""

import secrets
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import httpx

from proofscan.features.orgs.admin import create_organization
from proofscan.local.service import LocalService, running_service
from proofscan.model.vocabulary import Plan


@contextmanager
def local_service() -> Iterator[LocalService]:
    with (
        tempfile.TemporaryDirectory() as folder,
        running_service(Path(folder), log_to_file=True) as service,
    ):
        service.warm_up()
        yield service


@contextmanager
def new_tenant(service: LocalService) -> Iterator[httpx.Client]:
    email, password = f"admin@{secrets.token_hex(4)}.example.com", secrets.token_urlsafe(18)
    create_organization("Benchmark", Plan.ENTERPRISE, email, password)
    with httpx.Client(base_url=f"{service.url}/api/v1", timeout=900, trust_env=False) as client:
        login = client.post("/auth/login", json={"email": email, "password": password})
        client.headers["Authorization"] = f"Bearer {login.json()['token']}"
        yield client


def org_id_of(client: httpx.Client) -> int:
    return int(client.get("/auth/me").json()["org_id"])
