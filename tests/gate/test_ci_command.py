import json
import os
import signal
import subprocess
import sys

import aiohttp
import pytest
from aiohttp import web

from proofscan.local.shop import running_shop
from tests.support.changed_settings import changed_settings
from tests.support.scans import held_site, quota_used
from tests.support.servers import closed_port, serving

SMALL = ("--depth", "quick", "--check", "security_headers")


@pytest.fixture
def ci(service, tenant):
    key = tenant.key_client(["scans:run"]).headers["X-Service-Key"]

    def launch(*arguments, **variables):
        usual = {"PROOFSCAN_URL": service.url, "PROOFSCAN_API_KEY": key, "COLUMNS": "200"}
        return subprocess.Popen(
            [sys.executable, "-m", "proofscan", "ci", *arguments],
            env={"PATH": os.environ["PATH"]} | usual | variables,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            text=True,
        )

    return launch


def ended(process):
    out, err = process.communicate(timeout=180)
    return process.returncode, out, err


def only_scan(tenant):
    (scan,) = tenant.client.get("/security/scans").json()["items"]
    return scan


def test_findings_exit_1_with_progress_on_stderr_and_the_report_on_stdout(ci, tenant):
    with running_shop() as shop:
        labels = ("--label", "commit=a=b", "--label", "tag=")
        options = ("--depth", "quick", "--project", "shop", "--new-only", "--format", "json")
        code, out, err = ended(ci(shop.url, *options, *labels))
    assert (code, json.loads(out)["verdict"]) == (1, "fail")
    assert "Probe" in err
    assert "SQL injection" in err
    scan = only_scan(tenant)
    assert (scan["project"], scan["labels"]) == ("shop", {"commit": "a=b"})
    assert scan["gate"]["new_only"]


def test_it_waits_for_the_target_and_leaves_unset_options_to_the_playbook(ci, tenant, tmp_path):
    warming_up = [503, 503]

    async def site(_request):
        status = warming_up.pop() if warming_up else 200
        return web.Response(status=status, text="<h1>Up</h1>", content_type="text/html")

    settings = {"name": "Lax", "depth": "quick", "fail_on": "never", "checks": ["security_headers"]}
    playbook = tenant.client.post("/security/playbooks", json=settings).json()["id"]
    report = tmp_path / "out.sarif"
    with serving(site) as url:
        options = ("--playbook", playbook, "--wait-for-target", "60", "--output", str(report))
        assert ended(ci(url, *options))[0] == 0
    assert json.loads(report.read_text())["version"] == "2.1.0"
    scan = only_scan(tenant)
    assert (scan["status"], scan["gate"]["fail_on"]) == ("completed", "never")


def test_exit_codes_of_what_is_not_a_finding(ci):
    dead = f"http://127.0.0.1:{closed_port()}"
    cases = [
        (ci(dead), 3, "INCOMPLETE"),
        (ci(dead, PROOFSCAN_URL=dead), 3, "is not answering"),
        (ci(dead, PROOFSCAN_API_KEY="wrong"), 2, "PROOFSCAN_API_KEY"),
        (ci(dead, PROOFSCAN_URL=""), 2, "PROOFSCAN_URL: is not set"),
        (ci(dead, "--playbook", "absent"), 2, "No such playbook"),
        (ci(dead, "--label", "commit"), 2, "--label"),
    ]
    for process, expected, text in cases:
        code, out, err = ended(process)
        assert (code, text.lower() in (out + err).lower()) == (expected, True), out + err
    with changed_settings(quota_enterprise=1):
        code, _, err = ended(ci(dead))
    assert (code, "quota" in err) == (3, True)


def test_an_openapi_url_that_names_no_document_exits_2(ci):
    with held_site(released=True) as site:
        code, out, _ = ended(ci(site.url, *SMALL, "--openapi", f"{site.url}/absent.json"))
    assert (code, "OpenAPI document cannot be used" in out) == (2, True)


def test_dropped_connections_start_no_second_scan(ci, service, tenant):
    to_drop = {"scan", "events"}

    async def flaky_proxy(request):
        names = ("X-Service-Key", "Prefer", "Idempotency-Key", "Last-Event-ID", "Content-Type")
        headers = {name: request.headers[name] for name in names if name in request.headers}
        url, body = service.url + request.path_qs, await request.read()
        async with aiohttp.request(request.method, url, headers=headers, data=body) as answer:
            if (route := request.path.rpartition("/")[2]) in to_drop:
                to_drop.remove(route)
                partial = web.StreamResponse(status=answer.status)
                await partial.prepare(request)
                await partial.write(await answer.content.readany())
                request.transport.close()
                return partial
            return web.Response(status=answer.status, body=await answer.read())

    with held_site(released=True) as site, serving(flaky_proxy) as proxy:
        code, _, err = ended(ci(site.url, *SMALL, PROOFSCAN_URL=proxy))
    assert (code, to_drop, quota_used(tenant)) == (0, set(), 1)
    assert err.count("Scanning") == 1


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_an_interrupt_cancels_the_scan(ci, tenant, number):
    with held_site() as site:
        process = ci(site.url, *SMALL)
        site.wait_for_visit()
        process.send_signal(number)
        assert ended(process)[0] == 3
        assert tenant.wait_for_scan(only_scan(tenant)["scan_id"])["status"] == "cancelled"
