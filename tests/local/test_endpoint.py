"""The embedded AWS endpoint serves holders of this run's key, and nobody else."""

import secrets
import stat
from datetime import timedelta

import httpx
import pytest
import time_machine
from botocore.auth import SigV4Auth
from botocore.awsrequest import AWSRequest
from botocore.credentials import Credentials
from botocore.exceptions import ClientError

from proofscan.aws.objects import delete_object, download_url, get_object, put_object
from proofscan.aws.sealing import seal, unseal
from proofscan.model.clock import now
from proofscan.model.settings import settings


def secret_request(service, key):
    headers = {"X-Amz-Target": "secretsmanager.GetSecretValue"}
    body = f'{{"SecretId": "{settings().signing_secret_id}"}}'
    request = AWSRequest("POST", f"{service.local.account.endpoint.url}/", headers, body.encode())
    if key:
        SigV4Auth(Credentials("local", key), "secretsmanager", "us-east-1").add_auth(request)
    return {"url": request.url, "headers": dict(request.headers), "content": request.data}


def test_a_request_needs_a_signature_by_this_runs_key(service):
    signed = secret_request(service, service.local.account.endpoint.secret)

    assert len(httpx.post(**signed).json()["SecretString"]) == 64
    assert httpx.post(**secret_request(service, None)).status_code == 403
    assert httpx.post(**secret_request(service, "testing")).status_code == 403
    assert httpx.post(**signed | {"content": b'{"SecretId": "another"}'}).status_code == 403


def test_a_web_page_gets_no_leave_to_call_it(service):
    preflight = {"Origin": "https://example.com", "Access-Control-Request-Method": "POST"}

    answer = httpx.options(service.local.account.endpoint.url, headers=preflight)

    assert answer.status_code == 403
    assert "access-control-allow-origin" not in answer.headers


def test_it_cannot_be_scanned(service, tenant):
    answer = tenant.client.post(
        "/security/scans", json={"target": service.local.account.endpoint.url}
    )

    assert answer.status_code == 422


@pytest.mark.usefixtures("service")
def test_a_download_link_opens_one_object_for_a_while():
    key = f"exports/{secrets.token_hex(4)}/ü report+1.pdf"
    put_object(key, b"%PDF\xff", "application/pdf")
    link = download_url(key, "report.pdf", seconds=600)
    with time_machine.travel(now() - timedelta(seconds=5)):
        stale = download_url(key, "report.pdf", seconds=1)

    answer = httpx.get(link)

    assert (answer.content, answer.headers["content-type"]) == (b"%PDF\xff", "application/pdf")
    assert answer.headers["content-disposition"] == 'attachment; filename="report.pdf"'
    assert httpx.get(link.replace("exports", "reports")).status_code == 403
    assert httpx.delete(link).status_code == 403
    assert httpx.get(stale).status_code == 403
    delete_object(key)
    assert get_object(key) is None


@pytest.mark.usefixtures("service")
def test_a_sealed_value_opens_only_for_its_organization_and_purpose():
    sealed = seal(b"password", 1, "request")

    assert unseal(sealed, 1, "request") == b"password"
    for org_id, purpose in [(2, "request"), (1, "webhook")]:
        with pytest.raises(ClientError, match="InvalidCiphertextException"):
            unseal(sealed, org_id, purpose)


def test_the_data_folders_files_are_private(service):
    modes = {path.name: stat.S_IMODE(path.stat().st_mode) for path in service.data_dir.iterdir()}

    assert {"data.sqlite", "keys.json", "endpoint.json"} <= set(modes)
    assert set(modes.values()) == {0o600}
