import json

import pytest
from aiohttp import web

from tests.openapi.documents import document
from tests.openapi.notes_api import TWO_USERS, NotesApi
from tests.support.changed_settings import changed_settings
from tests.support.servers import closed_port, serving
from tests.support.service import api_client

PREVIEW, SCANS = "/api-scanner/preview", "/api-scanner/scans"


def scans_used(tenant):
    return len(tenant.client.get("/security/scans").json()["items"])


def test_an_api_scan_runs_to_a_failing_verdict(tenant):
    api = NotesApi(reads="users")
    with serving(api.app()) as origin:
        body = {"target": origin, "spec": api.spec(), "checks": ["other_users_object"], **TWO_USERS}
        started = tenant.key_client(["scans:run"]).post(SCANS, json=body)
        assert started.status_code == 202
        scan = tenant.wait_for_scan(started.json()["scan_id"])
    assert (scan["status"], scan["verdict"], scan["source"]) == ("completed", "fail", "api_scanner")
    report = tenant.client.get(f"/reports/{scan['scan_id']}").json()
    assert [(each["cwe"], each["parameter"]) for each in report["findings"]] == [(639, "noteId")]


def test_a_preview_fetches_the_document_and_nothing_else(tenant):
    spec, requests = NotesApi().spec(), []
    spec["paths"] |= {"/settings": {"put": {}}, "/broken": {"get": []}}

    async def handler(request):
        requests.append((request.path, request.headers.get("X-Wall")))
        return web.Response(body=json.dumps(spec).encode("utf-16"))

    with serving(handler) as origin, serving(handler) as elsewhere:
        body = {"target": origin, "headers": {"X-Wall": "open"}, "exclude": ["/api/me"]}
        preview = tenant.client.post(PREVIEW, json=body | {"spec_url": f"{origin}/a"}).json()
        assert (
            tenant.client.post(PREVIEW, json=body | {"spec_url": f"{elsewhere}/b"}).json()
            == preview
        )
    assert requests == [("/a", "open"), ("/b", None)]
    assert preview["operations"][0] == {
        "method": "GET",
        "path": "/notes/{noteId}",
        "url": f"{origin}/api/notes/{{noteId}}",
        "operation_id": None,
        "summary": None,
        "secured": True,
        "parameters": [{"name": "noteId", "location": "path", "required": True}],
        "body_types": [],
        "skipped": None,
    }
    assert [each["path"] for each in preview["operations"] if each["skipped"]] == [
        "/me",
        "/settings",
    ]
    assert preview["warnings"] == ["GET /broken is left out: it is not an object."]
    assert scans_used(tenant) == 0


def test_a_preview_needs_no_target(tenant):
    spec = "swagger: '2.0'\nhost: api.invalid\nbasePath: /v1\npaths: {/a: {get: {}}}"
    preview = tenant.client.post(PREVIEW, json={"spec": spec}).json()
    assert [each["url"] for each in preview["operations"]] == ["https://api.invalid/v1/a"]


@pytest.mark.parametrize("path", [PREVIEW, SCANS, "/security/scans", "/pentest/scan-stream"])
def test_a_bad_inline_document_is_refused_before_any_scan(tenant, path):
    body = {"target": f"http://127.0.0.1:{closed_port()}", "spec": "openapi: 3.0.0\npaths: ["}
    answer = tenant.client.post(path, json=body)
    assert (answer.status_code, answer.json()["code"]) == (422, "invalid_spec")
    assert answer.json()["errors"][0]["field"] == "spec"
    assert scans_used(tenant) == 0


@pytest.mark.parametrize("path", [PREVIEW, SCANS])
def test_who_may_call_and_with_what(service, make_tenant, path):
    body = {"target": f"http://127.0.0.1:{closed_port()}", "spec": document({"/a": {"get": {}}})}
    tenant = make_tenant("pro")
    with api_client(service.url) as anonymous:
        assert anonymous.post(path, json=body).status_code == 401
    assert make_tenant("free").client.post(path, json=body).json()["code"] == "plan_required"
    assert tenant.key_client(["scans:read"]).post(path, json=body).status_code == 403
    no_document = tenant.client.post(path, json={"target": body["target"]})
    assert (no_document.status_code, "spec or spec_url" in no_document.text) == (422, True)


def test_a_preview_keeps_to_the_address_policy(tenant):
    requests = []

    async def handler(request):
        requests.append(request.path)
        return web.json_response({})

    with serving(handler) as origin, changed_settings(allowed_networks="127.0.0.99/32"):
        answer = tenant.client.post(PREVIEW, json={"spec_url": origin})
    assert (answer.status_code, answer.json()["code"], requests) == (422, "address_refused", [])
