"""A data folder that a release wrote must open, and each thing in it must still work."""

import json
import shutil
import time

import pyotp
import pytest

from tests.contract.confined import confined_service, logged_in
from tests.contract.furnishing import MEMBER, SCAN, SITE_TOKEN, run_monitor, running_site
from tests.contract.published import RELEASES, SITE_PORT
from tests.contract.team_furnishing import COMMENT, GUARDED, HEADERS, OWNERSHIP, TRACKER_TOKEN
from tests.support.service import api_client, eventually, wait_for_scan

# The service runs in the future, so whatever would expire some day has expired today.
TEN_YEARS = 3650


@pytest.fixture(scope="module", params=sorted(RELEASES.iterdir()), ids=lambda path: path.name)
def release(request):
    return request.param


@pytest.fixture(scope="module")
def stored(release):
    return json.loads((release / "contents.json").read_bytes())


@pytest.fixture(scope="module")
def site():
    with running_site(SITE_PORT) as running:
        yield running


@pytest.fixture(scope="module")
def url(release, site, tmp_path_factory):
    folder = shutil.copytree(release / "data", tmp_path_factory.mktemp("released") / "data")
    with confined_service(folder, site.url, TEN_YEARS) as served:
        yield served


@pytest.fixture(scope="module")
def admin(url):
    with logged_in(url) as client:
        yield client


@pytest.fixture
def team(stored):
    if "owned_finding_id" not in stored:
        pytest.skip("this release kept no owners, trackers or one-time codes")
    return stored


def test_the_people_log_in_to_their_organization(url, admin, stored):
    with logged_in(url, MEMBER) as member:
        me = member.get("/auth/me").json()
    assert (me["org_id"], me["role"]) == (stored["org_id"], "member")
    assert admin.get(f"/orgs/{stored['org_id']}").json()["name"] == "Example team"
    audit = admin.get(f"/orgs/{stored['org_id']}/audit?action=finding.").json()["items"]
    subjects = [entry["subject"] for entry in audit]
    assert [each for each in subjects if each != stored.get("owned_finding_id")] == [
        stored["finding_id"]
    ]


def test_the_key_exports_the_report(url, stored):
    with api_client(url, headers={"X-Service-Key": stored["key"]}) as pipeline:
        sarif = pipeline.get(f"/reports/{stored['scan_id']}/export?format=sarif").json()
    assert "reflected_xss.high" in {result["ruleId"] for result in sarif["runs"][0]["results"]}


def test_the_scan_is_listed_followed_and_run_again(admin, stored):
    scan = f"/security/scans/{stored['scan_id']}"
    listed = admin.get("/security/scans").json()["items"][-1]
    assert (listed["scan_id"], listed["verdict"]) == (stored["scan_id"], "fail")
    assert "event: complete" in admin.get(f"{scan}/events").text
    again = wait_for_scan(admin, admin.post(f"{scan}/rerun").json()["scan_id"])
    assert (again["status"], again["totals"]) == ("completed", listed["totals"])
    # What failed it then has been accepted since.
    assert again["verdict"] == "pass"


def test_the_finding_keeps_its_triage_and_can_be_retested(admin, stored):
    path = f"/security/findings/{stored['finding_id']}"
    finding = admin.get(path).json()
    assert (finding["state"], finding["note"]) == ("accepted", "Known.")
    assert [entry["change"] for entry in finding["history"]] == ["found", "accepted"]
    retest = wait_for_scan(admin, admin.post(f"{path}/retest").json()["scan_id"])
    assert retest["retest"]["outcome"] == "still_present"


def test_the_playbook_runs_with_its_sealed_credentials(admin, site, stored):
    started = admin.post(f"/security/playbooks/{stored['playbook_id']}/run").json()
    assert wait_for_scan(admin, started["scan_id"])["status"] == "completed"
    assert f"Bearer {SITE_TOKEN}" in site.authorizations


def test_the_rule_fires_and_the_webhook_signs_with_its_old_secret(admin, site, stored):
    scan_id = admin.post("/security/scans", json={"target": site.url} | SCAN).json()["scan_id"]

    def told():
        calls = [call for call in site.receiver.calls if call.json["scan_id"] == scan_id]
        assert {call.json["event"] for call in calls} == {"scan.completed", "rule.triggered"}
        return calls

    for call in eventually(told):
        call.at += TEN_YEARS * 86400
        assert call.signed_by(stored["webhook_secret"])


def test_the_monitor_remembers_its_surface(admin, stored):
    (asset,) = admin.get("/asm/assets").json()["items"]
    run_monitor(admin, stored["monitor_id"])
    (again,) = admin.get("/asm/assets").json()["items"]
    assert again["first_seen"] == asset["first_seen"] < again["last_seen"]
    assert admin.get("/asm/changes").json()["items"] == []


def test_a_finding_keeps_its_owner_and_the_organization_its_rules(admin, team):
    answer = admin.get(f"/security/findings/{team['owned_finding_id']}")
    assert OWNERSHIP.items() <= answer.json().items()
    assert COMMENT in answer.text
    assert admin.get(f"/orgs/{team['org_id']}/due-days").json() == team["due_days"]
    assert admin.get(f"/orgs/{team['org_id']}/policy").json() == team["policy"]


def test_a_login_still_needs_its_one_time_code(url, team):
    code = pyotp.TOTP(team["code_secret"]).at(int(time.time()) + TEN_YEARS * 86400)
    with api_client(url) as client:
        statuses = [
            client.post("/auth/login", json=GUARDED | given).status_code
            for given in ({}, {"code": code}, {"code": team["recovery_code"]})
        ]
    assert statuses == [403, 200, 200]


def test_a_key_stays_within_its_project(url, team):
    with api_client(url, headers={"X-Service-Key": team["project_key"]}) as pipeline:
        assert pipeline.get(f"/reports/{team['scan_id']}").status_code == 404


def test_a_trackers_token_and_a_webhooks_headers_are_still_sent(admin, site, team):
    for name in ("tracker_id", "headed_webhook_id"):
        admin.post(f"/triggers/webhooks/{team[name]}/test").raise_for_status()

    def sent():
        assert f"Bearer {TRACKER_TOKEN}" in site.authorizations
        return any(HEADERS.items() <= call.headers.items() for call in site.receiver.calls)

    eventually(sent)
