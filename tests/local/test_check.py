"""`proofscan admin check` passes a sound service and names each way of breaking one."""

import asyncio
from contextlib import contextmanager

import httpx
import pytest
from aiohttp import web

from proofscan.cli.check import check
from proofscan.model.errors import InvalidInputError, UnavailableError
from tests.support.servers import closed_port, serving


@pytest.fixture
def outcomes(capsys):
    def read():
        rows = [line.split(maxsplit=2) for line in capsys.readouterr().out.splitlines()]
        return {row[1]: f"{row[0]} {row[2]}" for row in rows if not row[0].startswith("{")}

    return read


@contextmanager
def buffering_proxy(service, prefix=""):
    async def forward(request):
        url = service.url + request.path.removeprefix(prefix)
        headers = {name: request.headers[name] for name in ("Origin",) if name in request.headers}
        answer = await asyncio.to_thread(
            httpx.request,
            request.method,
            url,
            content=await request.read(),
            headers=headers | {"Content-Type": "application/json"},
            timeout=60,
        )
        return web.Response(status=answer.status_code, body=answer.content)

    with serving(forward) as url:
        yield url + prefix


def test_a_sound_service_passes(service, tenant, outcomes, monkeypatch):
    monkeypatch.setenv("PROOFSCAN_PASSWORD", tenant.password)

    check(email=tenant.email, data_dir=service.data_dir)

    assert {name: text.split()[0] for name, text in outcomes().items()} == {
        "health": "ok",
        "cookies": "ok",
        "streaming": "ok",
        "concurrency": "skipped",
    }


def test_a_stage_prefix_and_a_buffering_proxy_are_named(service, outcomes):
    with buffering_proxy(service, "/dev") as url, pytest.raises(UnavailableError) as failure:
        check(url=url)

    assert failure.value.detail.endswith("cookies, streaming")
    seen = outcomes()
    assert "under /dev/ browsers never send the refresh cookie" in seen["cookies"]
    assert "buffers" in seen["streaming"]


def test_an_address_other_than_the_public_one_is_named(service, tenant, outcomes, monkeypatch):
    monkeypatch.setenv("PROOFSCAN_PASSWORD", tenant.password)

    with buffering_proxy(service) as url, pytest.raises(UnavailableError):
        check(url=url, email=tenant.email)

    assert f"must come from {service.url}" in outcomes()["cookies"]


def test_another_server_and_no_server_both_fail(outcomes):
    async def anything(_request):
        return web.Response(text="<h1>Welcome</h1>")

    with serving(anything) as url, pytest.raises(UnavailableError, match="health, streaming"):
        check(url=url)
    assert "something other than Proofscan" in outcomes()["health"]

    with pytest.raises(UnavailableError, match="health, streaming"):
        check(url=f"http://127.0.0.1:{closed_port()}")


@pytest.mark.parametrize("url", [None, "example.com", "ftp://example.com"])
def test_it_needs_an_address(url):
    with pytest.raises(InvalidInputError, match="--url"):
        check(url=url)
