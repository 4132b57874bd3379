import time
from html import escape
from types import SimpleNamespace

import botocore.endpoint
import pytest
from argon2 import PasswordHasher
from botocore.retries.quota import RetryQuota
from moto.stepfunctions.parser.asl.component.common.retry import retrier_decl

from proofscan.aws import writes
from proofscan.features.auth import passwords
from proofscan.features.scans import following
from tests.support.scanning import page
from tests.support.servers import serving


@pytest.fixture(autouse=True)
def _hurried(monkeypatch):
    """Every retry happens, but without its pause; and tenants and streams cost little."""
    brief = SimpleNamespace(sleep=lambda seconds: time.sleep(seconds / 200))
    for module in (botocore.endpoint, writes, retrier_decl):
        monkeypatch.setattr(module, "time", brief)
    # On Lambda each invocation has a budget of retries to itself.
    monkeypatch.setattr(RetryQuota, "acquire", lambda *_: True)
    monkeypatch.setattr(following, "_BUSY_POLL_SECONDS", 0.5)
    monkeypatch.setattr(passwords, "_HASHER", PasswordHasher(1, 8, 1))


@pytest.fixture(scope="module")
def site():
    """The smallest target with a finding from `inspect` and a blocking one from `probe`."""

    async def search(request):
        if request.path != "/":
            return page(f"No {escape(request.path)} here", status=404)
        return page(f'<a href="/?q=tea">Tea</a><p>You asked for {request.query.get("q", "")}</p>')

    with serving(search) as url:
        yield url
