import json
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from datetime import timedelta
from functools import reduce
from urllib.parse import urlsplit

import pytest
import time_machine

from proofscan.features.identity.organizations import get_organization
from proofscan.features.scans.quota import usage
from proofscan.model.clock import now
from tests.support.scans import SMALL, held_site, quota_used, start

TARGET = "http://127.0.0.1:1"
SECRET = "hunter2-hunter2"
LOGIN = {"login_url": f"{TARGET}/login", "username": "tester", "password": SECRET}
JSON = {"Content-Type": "application/json"}

BAD_FIELDS = [
    ({"target": None}, "target"),
    ({"target": "ftp://127.0.0.1"}, "target"),
    ({"target": f"http://tester:{SECRET}@127.0.0.1"}, "target"),
    ({"target": "http://127.0.0.1/\ud800"}, "target"),
    ({"depth": "bottomless"}, "depth"),
    ({"fail_on": "low"}, "fail_on"),
    ({"failon": "high"}, "failon"),
    ({"auth": {}}, "auth"),
    ({"auth": SECRET}, "auth"),
    ({"auth": {"token": SECRET} | LOGIN}, "auth"),
    ({"auth": {"header_value": SECRET}}, "auth"),
    ({"auth": {"token": f"{SECRET}\r\nX: y"}}, "auth.token"),
    ({"auth": LOGIN | {"password": [SECRET]}}, "auth.password"),
    ({"headers": {"X-Wall": f"{SECRET}\nX: y"}}, "headers.X-Wall"),
    ({"extra_origins": [f"{TARGET}/path"]}, "extra_origins.0"),
    ({"ca_certificate": SECRET}, "ca_certificate"),
    ({"time_budget_seconds": 0}, "time_budget_seconds"),
    ({"checks": ["no_such_check"]}, "checks"),
]


@pytest.mark.parametrize("route", ["/pentest/scan-stream", "/security/scans", "/webhook/scan"])
def test_bad_input_names_its_field_echoes_no_secret_and_costs_no_quota(tenant, route):
    client = tenant.key_client() if route == "/webhook/scan" else tenant.client
    good = {"target": TARGET, "auth": LOGIN}
    cases = [(json.dumps(good | fields), 422, field) for fields, field in BAD_FIELDS] + [
        (json.dumps(good)[:-1], 422, "body"),
        (json.dumps([good]), 422, "body"),
        (b"\xff\xfe{", 422, "body"),
        ("[" * 100_000, 422, "body"),
        ("", 422, "body"),
        (json.dumps(good | {"project": "x" * 1_100_000}), 413, "body"),
        (json.dumps(good | {"spec": "x" * 4_300_000}), 413, "body"),
    ]
    for body, status, field in cases:
        answer = client.post(route, content=body, headers=JSON)
        assert (answer.status_code, answer.json()["detail"].split(":")[0]) == (status, field)
        assert SECRET not in answer.text
        if status == 422:
            assert answer.json()["errors"][0]["field"] == field
    assert quota_used(tenant) == 0


def test_the_embedded_aws_endpoint_is_refused_in_every_field(service, tenant):
    inside = f"http://localhost:{urlsplit(service.local.account.endpoint.url).port}"
    for field, fields in {
        "target": {"target": inside},
        "spec_url": {"spec_url": inside},
        "logged_in_url": {"logged_in_url": inside, "auth": LOGIN},
        "extra_origins.0": {"extra_origins": [inside]},
        "auth.login_url": {"auth": LOGIN | {"login_url": inside}},
    }.items():
        refusal = tenant.client.post("/security/scans", json={"target": TARGET} | fields).json()
        assert (refusal["code"], refusal["errors"][0]["field"]) == ("address_refused", field)
    assert quota_used(tenant) == 0


def test_fifty_racing_starts_against_a_quota_of_five(make_tenant):
    tenant = make_tenant("free")
    with held_site(released=True) as site, ThreadPoolExecutor(50) as pool:
        body = {"target": site.url} | SMALL
        answers = list(
            pool.map(lambda _: tenant.client.post("/security/scans", json=body), range(50))
        )
        assert Counter(answer.status_code for answer in answers) == {202: 5, 429: 45}
        scans = tenant.client.get("/security/scans").json()["items"]
        assert [tenant.wait_for_scan(each["scan_id"])["status"] for each in scans] == [
            "completed"
        ] * 5
    refusal = next(answer for answer in answers if answer.status_code == 429)
    assert 0 < int(refusal.headers["Retry-After"]) <= 86_401
    assert quota_used(tenant) == 5


def test_the_quota_is_whole_again_the_next_day(service, tenant):
    tenant.wait_for_scan(start(tenant.client, TARGET))
    with service.paused(), time_machine.travel(now() + timedelta(days=1)):
        assert usage(get_organization(tenant.org_id)).used == 0
    assert quota_used(tenant) == 1


def test_a_spec_needs_the_pro_plan_on_any_scan(make_tenant):
    body = {"target": TARGET, "spec_url": f"{TARGET}/openapi.json"}
    assert make_tenant("free").client.post("/security/scans", json=body).status_code == 403


def spec_of_depth(levels):
    nested = reduce(lambda inner, _: {"a": inner}, range(levels - 1), 1)
    return {"openapi": "3.1.0", "paths": {"/": {"get": {}}}, "x-nested": nested}


def test_the_deepest_spec_that_is_accepted_can_be_scanned(tenant):
    with held_site(released=True) as site:
        scan = tenant.wait_for_scan(start(tenant.client, site.url, spec=spec_of_depth(200)))
    assert scan["status"] != "failed"


@pytest.mark.parametrize("route", ["/security/scans", "/webhook/scan", "/security/playbooks"])
def test_a_spec_that_cannot_be_stored_is_refused_by_name(tenant, route):
    client = tenant.key_client() if route == "/webhook/scan" else tenant.client
    body = {"target": TARGET} | ({"name": "API"} if route.endswith("playbooks") else {})
    odd = [spec_of_depth(1) | {"info": info} for info in ({"title": "\ud800"}, {"\ud800": 1})]
    for spec in (*odd, spec_of_depth(300)):
        content = json.dumps(body | {"spec": spec})
        answer = client.post(route, content=content, headers=JSON | {"Idempotency-Key": "1"})
        assert (answer.status_code, answer.json()["detail"][:5]) == (422, "spec:")
