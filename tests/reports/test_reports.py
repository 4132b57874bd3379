import json

import httpx
import pytest

from proofscan.features.scans.ending import end_without_result
from proofscan.features.scans.reports import load_report
from proofscan.formats.kinds import ReportFormat
from proofscan.formats.render import render
from proofscan.model.vocabulary import ScanStatus
from tests.formats.reading import pdf_pages
from tests.support.reports import coverage, finding
from tests.support.service import api_client
from tests.support.stored_scans import running_scan, stored_scan

LAMBDA_RESPONSE_BYTES = 6 * 1024 * 1024


def paths_of(scan):
    base = f"/reports/{scan.scan_id}"
    return [base, f"{base}/export", f"{base}/compliance.pdf", f"{base}/diff?against={scan.scan_id}"]


def listed(client, **query):
    page = client.get("/reports", params=query).raise_for_status().json()
    return [each["scan_id"] for each in page["items"]], page["next_cursor"]


def test_the_service_exports_what_the_command_line_would_write(tenant):
    scan = stored_scan(tenant.org_id, finding(parameter="имя"))
    stored = load_report(tenant.org_id, scan.scan_id)
    assert tenant.client.get(f"/reports/{scan.scan_id}").json() == stored.model_dump(mode="json")
    for kind in ReportFormat:
        answer = tenant.client.get(f"/reports/{scan.scan_id}/export", params={"format": kind})
        assert answer.headers["content-type"] == kind.media_type
        assert answer.headers["content-disposition"] == (
            f'attachment; filename="proofscan-report-{scan.scan_id}.{kind.extension}"'
        )
        if kind is ReportFormat.PDF:
            assert pdf_pages(answer.content) == pdf_pages(render(stored, kind))
        else:
            assert answer.content == render(stored, kind)


def test_the_list_has_full_pages_of_ended_scans_only(tenant):
    ended, running = [], []
    for project in "aabab":
        ended.insert(0, stored_scan(tenant.org_id, project=project).scan_id)
        running.append(running_scan(tenant.org_id))
    first, cursor = listed(tenant.client, limit=3)
    assert (first, listed(tenant.client, limit=3, cursor=cursor)) == (ended[:3], (ended[3:], None))
    assert listed(tenant.client, project="b")[0] == [ended[0], ended[2]]
    for path in paths_of(running[0]):
        assert tenant.client.get(path).json()["code"] == "scan_not_finished"
    for scan in running:
        end_without_result(scan, ScanStatus.CANCELLED, "Cancelled")


def test_who_may_read_a_report(service, tenant, make_tenant):
    scan = stored_scan(tenant.org_id, finding())
    with api_client(service.url) as anonymous:
        for client, status in (
            (tenant.client, 200),
            (tenant.key_client(["reports:read"]), 200),
            (tenant.key_client(["scans:read"]), 403),
            (tenant.key_client(["scans:run"]), 404),
            (make_tenant().client, 404),
            (anonymous, 401),
        ):
            assert [client.get(path).status_code for path in paths_of(scan)] == [status] * 4


def test_a_key_that_runs_scans_reads_only_its_own(service, tenant):
    body = {"name": "pipeline", "scopes": ["scans:run"]}
    key = tenant.client.post(f"/orgs/{tenant.org_id}/api-keys", json=body).json()
    own, other = (
        stored_scan(tenant.org_id, key_id=key["id"]),
        stored_scan(tenant.org_id, key_id="k"),
    )
    with api_client(service.url, headers={"X-Service-Key": key["key"]}) as pipeline:
        assert [pipeline.get(path).status_code for path in paths_of(own)] == [200] * 4
        assert listed(pipeline)[0] == [own.scan_id]
        assert listed(pipeline, key_id="k")[0] == []
        assert (
            pipeline.get(f"/reports/{own.scan_id}/diff?against={other.scan_id}").status_code == 404
        )


def test_compliance_needs_the_pro_plan_and_reports_do_not(make_tenant):
    free = make_tenant("free")
    statuses = [free.client.get(path).status_code for path in paths_of(stored_scan(free.org_id))]
    assert statuses == [200, 200, 403, 200]


def test_a_retest_is_no_compliance_evidence(tenant):
    retest = stored_scan(tenant.org_id, retest={"finding_id": "fnd_1"})
    statuses = [tenant.client.get(path).status_code for path in paths_of(retest)]
    assert statuses == [200, 200, 409, 200]


def test_bad_input_is_refused_by_name(tenant):
    base = f"/reports/{stored_scan(tenant.org_id).scan_id}"
    for path, field in (
        (f"{base}/export?format=docx", "format"),
        (f"{base}/compliance.pdf?framework=sox", "framework"),
        (f"{base}/diff", "against"),
        (f"{base}/diff?against=", "against"),
        ("/reports?cursor=x", "cursor"),
    ):
        answer = tenant.client.get(path)
        assert answer.status_code == 422
        assert answer.json()["errors"][0]["field"].endswith(field)
    assert tenant.client.get(f"{base}/diff?against={'x' * 3000}").status_code == 404


@pytest.mark.parametrize(
    ("later", "fixed"),
    [
        ({}, ["/mended"]),
        ({"depth": "quick"}, []),
        ({"login": "token"}, []),
        ({"reason": "Down"}, []),
    ],
)
def test_the_diff_calls_fixed_only_what_was_retested_alike(tenant, later, fixed):
    kept, mended, unseen = finding("/kept"), finding("/mended"), finding("/unseen")
    before = stored_scan(tenant.org_id, kept, mended, unseen)
    after = stored_scan(tenant.org_id, kept, finding("/new"), clean=[mended], **later)
    diff = tenant.client.get(f"/reports/{after.scan_id}/diff?against={before.scan_id}").json()
    routes = {
        name: [each["route"] for each in diff[name]] for name in ("new", "fixed", "unchanged")
    }
    assert routes == {"new": ["/new"], "fixed": fixed, "unchanged": ["/kept"]}
    assert len(diff["not_retested"]) == 2 - len(fixed)


def test_a_flaw_that_came_later_is_not_fixed_when_the_scans_are_swapped(tenant):
    before = stored_scan(tenant.org_id, clean=[finding()])
    after = stored_scan(tenant.org_id, finding())
    diff = tenant.client.get(f"/reports/{before.scan_id}/diff?against={after.scan_id}").json()
    assert (diff["fixed"], len(diff["not_retested"])) == ([], 1)


@pytest.mark.parametrize(
    ("note", "path"),
    [("x" * 7_000_000, "/export?format=html"), ("ж" * 1_100_000, "")],
    ids=["too long", "too long once escaped"],
)
def test_what_would_overflow_a_lambda_response_downloads_from_s3(tenant, note, path):
    covered = coverage()
    covered.notes.append(note)
    assert len(json.dumps(note)) > LAMBDA_RESPONSE_BYTES
    scan = stored_scan(tenant.org_id, covered=covered)
    answer = tenant.client.get(f"/reports/{scan.scan_id}{path}")
    assert answer.status_code == 303
    file = httpx.get(answer.headers["location"], verify=False, timeout=120).raise_for_status()
    assert note in file.content.decode()
    assert file.headers["content-disposition"].startswith("attachment; filename=")
