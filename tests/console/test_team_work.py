"""Projects, owners and triage in a browser, and pages that must not say what is not so."""

import pytest
from playwright.sync_api import expect

from proofscan.model.coverage import Coverage, CoverageStatus
from tests.console.faults import PHONE
from tests.console.steps import choose, enter, expect_heading, follow, press, submit, take_refusal
from tests.support.reports import TARGET, coverage, finding
from tests.support.service import eventually
from tests.support.stored_scans import finish, running_scan, stored_scan
from tests.support.trackers import EMAIL, TOKEN, JiraCloud, tracking
from tests.support.workbench import created


@pytest.fixture(autouse=True)
def _no_scheduler(service):
    with service.paused("schedule"):
        yield


def test_findings_are_triaged_in_bulk_by_keyboard(admin_page, tenant):
    page, levels = admin_page, ("critical", "high", "medium", "low")
    stored_scan(tenant.org_id, *(finding(f"/{level}", severity=level) for level in levels))
    page.goto("/findings")

    page.keyboard.type("jxjxt")
    page.get_by_role("radio", name="False positive").check()
    submit(page, "Save")
    expect(page.locator("#toast")).to_have_text("2 findings updated.")
    with page.expect_navigation():
        page.keyboard.type("jm")
    follow(page, "Mine")

    expect(page.locator("tbody code")).to_have_text(["GET /low, query parameter q"])
    expect(page.get_by_label("State").first).to_contain_text("Open 1")
    page.goto("/findings?state=all")
    page.get_by_text("Severity: Any").click()
    for level in ("Critical", "Low"):
        page.get_by_role("checkbox", name=level, exact=True).check()
    submit(page, "Filter")
    expect(page.locator("tbody tr")).to_have_count(2)
    page.set_viewport_size(PHONE)
    expect(page.locator("tbody .narrow-only").last).to_contain_text("false positive")


def test_a_finding_gets_an_owner_a_date_and_comments(admin_page, tenant):
    page = admin_page
    stored_scan(tenant.org_id, finding(remediation="Call `bind` first."))
    page.goto("/findings/due-days")
    enter(page, {"High": "3"})
    submit(page, "Save")
    page.goto("/findings")
    follow(page, "SQL injection")
    expect(page.locator(".facts").first).to_contain_text("in 3 days")
    expect(page.locator(".remedy code")).to_have_text("bind")

    press(page, "Edit")
    choose(page, "Assignee", tenant.email)
    enter(page, {"Due on": "2020-01-01", "Ticket": "https://tracker.example.com/1"})
    submit(page, "Save")
    enter(page, {"Comment": "First line\nsecond line"})
    submit(page, "Add the comment")

    assert page.locator(".timeline .lines").inner_text() == "First line\nsecond line"
    expect(page.get_by_role("button", name="Retest")).to_be_visible()
    page.goto("/findings")
    follow(page, "Overdue")
    expect(page.locator("tbody tr")).to_have_count(1)


def test_the_overview_follows_a_scan_and_does_not_call_a_failed_one_clean(admin_page, tenant):
    page = admin_page
    failing, working = running_scan(tenant.org_id), running_scan(tenant.org_id)
    page.goto("/")
    expect(page.locator(".stat").first).to_contain_text("Not tested")

    finish(failing, reason="The login failed.")
    expect(page.locator("main > .notice")).to_contain_text("did not complete")
    expect_heading(page, "Not tested")
    finish(working, finding())

    expect(page.get_by_role("link", name="SQL injection")).to_be_visible()
    expect(page.locator("main > .notice")).to_have_count(0)


def test_a_projects_page_shows_what_was_lost_and_what_to_give(admin_page, tenant):
    page, walled = admin_page, coverage()
    walled.share, walled.routes[0].status = 40, CoverageStatus.BLOCKED
    walled.routes[0].reason = "It answered 403; give second_auth."
    for covered in (coverage(), walled):
        stored_scan(tenant.org_id, project=TARGET, covered=covered)
    page.goto("/projects")
    expect(page.locator("tbody")).to_contain_text("40%")

    follow(page, TARGET)
    follow(page, "7 days")

    expect(page.locator(".tree")).to_contain_text("give “Second user”")
    expect(page.locator("section", has_text="Lost since")).to_contain_text("GET /search")


def test_no_link_leads_to_a_dead_end(admin_page, tenant, complaints):
    page = admin_page
    stored_scan(tenant.org_id, covered=Coverage())
    for _ in range(11):
        stored_scan(tenant.org_id, source="retest", retest={"finding_id": "fnd_1"})
    scan = stored_scan(tenant.org_id, finding())
    page.goto(f"/scans/{scan.scan_id}")
    expect(page.get_by_role("link", name="Compare with previous")).to_be_visible()

    tenant.client.delete(f"/security/scans/{scan.scan_id}").raise_for_status()
    page.get_by_text("Export", exact=True).click()
    page.get_by_role("link", name="SARIF").click()
    expect(page.locator("#toast")).to_have_text("No such scan")
    take_refusal(complaints, 404)

    page.goto("/findings")
    follow(page, "SQL injection")
    expect(page.get_by_role("button", name="Retest")).to_have_count(0)


def test_a_proof_says_whose_each_request_is_and_what_to_put_into_it(admin_page, tenant):
    page, shown = admin_page, finding()
    shown.proof.control.user, shown.proof.probe.user = "first", "second"
    shown.proof.curl_needs = "Take a new csrf from /form, loaded in the same session."
    stored_scan(tenant.org_id, shown)
    page.goto("/findings")
    follow(page, "SQL injection")

    captions = ["Control, as the first user", "Probe, as the second user"]
    expect(page.locator(".columns figcaption b")).to_have_text(captions)
    expect(page.get_by_text(shown.proof.curl_needs)).to_be_visible()


def test_a_note_on_an_open_finding_is_not_logged_as_reopening_it(admin_page, tenant):
    page = admin_page
    stored_scan(tenant.org_id, finding())
    page.goto("/findings")
    follow(page, "SQL injection")
    press(page, "Triage")
    page.locator("#triage [name=note]").fill("Seen\ntwice")
    submit(page, "Save", page.locator("#triage"))

    assert page.locator(".timeline .lines").inner_text() == "Seen\ntwice"
    expect(page.locator(".timeline")).not_to_contain_text("Reopened")


def test_a_phone_shows_a_keys_scopes_and_a_schedule_with_its_time_zone(admin_page, tenant):
    page, schedule = admin_page, {"cron": "0 3 1 1 *", "timezone": "Europe/Lisbon"}
    tenant.key_client(["scans:submit"])
    playbook = {"name": "Yearly", "target": "http://127.0.0.1:1", "schedule": schedule}
    tenant.client.post("/security/playbooks", json=playbook).raise_for_status()
    page.set_viewport_size(PHONE)

    for path, text in (("/organization/keys", "scans:submit"), ("/scans/playbooks", "Lisbon")):
        page.goto(path)
        expect(page.locator("tbody").get_by_text(text).filter(visible=True)).to_have_count(1)


def test_the_dry_runs_scans_can_be_told_apart_and_its_result_does_not_linger(admin_page, tenant):
    page, then = admin_page, [{"type": "playbook", "playbook_id": "release"}]
    stored_scan(tenant.org_id, finding(), depth="deep")
    stored_scan(tenant.org_id, depth="quick")
    rule = {"name": "Again", "when": "scan.finished", "then": then, "enabled": False}
    page.goto(f"/triggers/rules/{created(tenant.client, '/triggers/rules', rule)['id']}")
    expect(page.get_by_label("On this scan").locator("option")).to_contain_text(["quick", "deep"])

    press(page, "Dry run")
    expect(page.locator("#dry-run-result")).to_be_visible()
    enter(page, {"Name": "Changed"})

    expect(page.locator("#dry-run-result")).to_be_hidden()


def test_a_tracker_is_added_and_its_rule_links_an_issue(admin_page, tenant):
    page = admin_page
    with tracking(JiraCloud) as jira:
        page.goto("/triggers/webhooks")
        press(page, "Add a tracker")
        page.get_by_role("radio", name="Jira").check()
        enter(page, {"Jira site": jira.url, "Project key": "SEC", "Token": TOKEN})
        enter(page, {"Account's e-mail address": EMAIL, "Description": "Jira"})
        submit(page, "Add the tracker")
        follow(page, "Add a rule")
        enter(page, {"Name": "Issues"})
        choose(page, "Action", "Open an issue in Jira")
        submit(page, "Save the rule")
        stored_scan(tenant.org_id, finding())
        eventually(lambda: tenant.client.get("/security/findings").json()["items"][0]["ticket_url"])

    page.goto("/findings")
    follow(page, "SQL injection")
    expect(page.get_by_role("link", name=f"{jira.url}/browse/SEC-1")).to_be_visible()
