"""Pages that once said what was not so, or left out what a change would undo."""

import io

import pytest
from playwright.sync_api import expect
from pypdf import PdfReader
from selectolax.lexbor import LexborHTMLParser

from proofscan.features.webhooks.store import get_webhook
from tests.console.steps import enter, follow, press, submit
from tests.contract.furnishing import run_monitor
from tests.support.changed_settings import changed_settings
from tests.support.dns_server import service_dns
from tests.support.findings import observe
from tests.support.jobs import Job
from tests.support.people import add_member, new_email
from tests.support.renamed import GREET, ROUGH
from tests.support.reports import coverage, finding
from tests.support.servers import closed_port
from tests.support.service import eventually
from tests.support.stored_scans import running_scan, stored_scan
from tests.support.workbench import RULES, WEBHOOKS, created, register


@pytest.fixture
def read(service, admin_page):
    """A page as the browser holds it once its scripts have run."""

    def opened(path):
        assert admin_page.goto(path).ok
        return LexborHTMLParser(admin_page.content())

    with service.paused("schedule"):
        yield opened


def question(page, button):
    (found,) = (each for each in page.css("[data-confirm]") if each.text().strip() == button)
    return found.attributes["data-confirm"]


def test_a_webhooks_badge_and_banner_follow_its_deliveries(admin_page, tenant, receiver):
    page, receiver.answer = admin_page, 500
    page.goto(f"{WEBHOOKS}/{register(tenant, receiver.url)['id']}")
    submit(page, "Send a test")

    expect(page.locator(".heading .pill")).to_have_text("Failing")
    expect(page.locator("main > .notice")).to_contain_text("has been failing")
    receiver.answer = 200

    expect(page.locator(".heading .pill")).to_have_text("Active")
    expect(page.locator("main > .notice")).to_have_count(0)


def test_a_rule_says_when_its_webhook_is_disabled_or_gone(tenant, read):
    webhook = register(tenant, f"http://127.0.0.1:{closed_port()}", events=[])
    path, then = f"{WEBHOOKS}/{webhook['id']}", [{"type": "webhook", "webhook_id": webhook["id"]}]
    rule = created(tenant.client, RULES, {"name": "Tell", "when": "scan.finished", "then": then})
    stored = get_webhook(tenant.org_id, webhook["id"])
    stored.update({"enabled": False, "disabled_reason": "gone"}).run()
    stored_scan(tenant.org_id)

    history = eventually(
        lambda: read(f"{RULES}/{rule['id']}").css_first(f".under > [href='{path}']")
    )

    assert "failed (the webhook is disabled" in history.parent.text()
    assert "will fail: Tell" in question(read(path), "Delete")
    tenant.client.delete(path).raise_for_status()
    assert "Cannot run" in read(RULES).text()


def test_a_second_rotation_and_a_demotion_warn_of_what_they_end(tenant, read):
    path = f"{WEBHOOKS}/{register(tenant, f'http://127.0.0.1:{closed_port()}')['id']}"
    warnings = []
    for _ in range(2):
        warnings.append("stops signing now" in question(read(path), "Rotate secret"))
        tenant.client.post(f"{path}/rotate-secret").raise_for_status()
    org, admin, invited = f"/orgs/{tenant.org_id}", add_member(tenant, "admin"), new_email()
    tenant.client.post(f"{org}/invitations", json={"email": invited}, headers=admin.headers)

    assert warnings == [False, True]
    assert invited in read("/organization").css_first(f"#role-{admin.id}").text()
    tenant.client.patch(f"{org}/members/{admin.id}", json={"role": "viewer"}).raise_for_status()
    assert "no longer an admin" in read("/organization/audit").text()


def test_compliance_keeps_its_fullest_evidence_and_agrees_with_its_pdf(tenant, read):
    covered = coverage(sql_injection="ran")
    full = stored_scan(tenant.org_id, finding(), covered=covered, depth="deep", login="token")
    stored_scan(tenant.org_id, depth="quick")
    path = f"/security/findings/{tenant.client.get('/security/findings').json()['items'][0]['id']}"

    for state, marked in (("false_positive", True), ("open", False)):
        tenant.client.patch(path, json={"state": state}).raise_for_status()
        page = read("/compliance")
        pdf = tenant.client.get(page.css_first("[data-download]").attributes["href"][7:]).content
        printed = " ".join(
            " ".join(p.extract_text() for p in PdfReader(io.BytesIO(pdf)).pages).split()
        )
        for text in (page.text(), printed):
            assert ("1 finding marked as false positive" in text) is marked
            assert ("1 confirmed finding" in text) is not marked
        assert bool(page.css(f"details [href='/scans/{full.scan_id}']")) is marked


def test_the_gates_step_is_for_the_target_that_was_chosen(admin_page):
    page = admin_page
    page.goto("/triggers")
    expect(page.locator(".listing")).to_have_count(0)

    enter(page, {"Target to gate": "https://shop.example.com", "Project": "shop"})
    submit(page, "Show the step")

    wanted = '{"target": "https://shop.example.com", "project": "shop"}'
    expect(page.locator(".listing pre").first).to_contain_text(wanted)


def test_a_playbooks_history_has_its_scans_and_a_dry_run_says_why_nothing_fires(tenant, read):
    playbook = created(tenant.client, "/security/playbooks", {"name": "Nightly"})["id"]
    gone, kept = (stored_scan(tenant.org_id, finding(), playbook_id=playbook) for _ in "ab")
    tenant.client.delete(f"/security/scans/{gone.scan_id}").raise_for_status()
    then = [{"type": "playbook", "playbook_id": playbook}]
    rule = {"name": "Again", "when": "finding.confirmed", "then": then}

    links = read(f"/scans/playbooks/{playbook}").css("tbody a")
    dry_run = tenant.client.post(f"{RULES}/dry-run", json={"rule": rule, "scan_id": kept.scan_id})

    assert [link.attributes["href"] for link in links] == [f"/scans/{kept.scan_id}"]
    assert "with Nightly" in read(f"/scans/{kept.scan_id}").css_first(".heading").text()
    assert "confirmed nothing new" in dry_run.json()["reason"]


def test_a_monitor_of_an_origin_that_never_answers_is_not_called_active(tenant, read):
    monitor = {"target": f"http://127.0.0.1:{closed_port()}"}
    run_monitor(tenant.client, created(tenant.client, "/asm/monitors", monitor)["id"])

    assert read("/asm").css_first(".entry .pill").text() == "No answer"


def test_a_jobs_scan_names_its_key_and_its_finding_says_how_to_retest(admin_page, tenant):
    page, key = admin_page, tenant.key_client(["scans:submit"])
    (made,) = tenant.client.get(f"/orgs/{tenant.org_id}/api-keys").json()["items"]
    report = Job(key).finish(finding())
    page.goto(f"/scans/{report['scan_id']}")
    expect(page.locator(".heading")).to_contain_text(f"in the job, by the key “{made['name']}”")

    follow(page, "SQL injection")
    press(page, "Retest")

    command = f"proofscan ci --local --retest {report['findings'][0]['id']}"
    expect(page.get_by_role("dialog")).to_contain_text(command)


def test_a_finding_whose_route_was_renamed_shows_its_history(tenant, read):
    (old,) = observe(tenant.org_id, [ROUGH])
    observe(tenant.org_id, [GREET], clean=[ROUGH], scan_id="second")

    assert f"Former id: {old.id}" in read(f"/findings/{old.id}").css_first(".timeline").text()


def test_a_running_scan_has_not_failed_and_chains_follow_their_filter(tenant, read):
    running_scan(tenant.org_id, "under-way")
    chained = [finding(check_id=each) for each in ("reflected_xss", "session_cookie_httponly")]
    stored_scan(tenant.org_id, *chained)
    stored_scan(tenant.org_id, finding(origin="https://blog.example.com"), project="blog")

    failed = [each.text() for each in read("/scans?verdict=fail").css("tbody .name")]

    assert failed == ["blog", "shop"]
    for project, shown in (("shop", True), ("blog", False)):
        assert ("Account takeover" in read(f"/findings/chains?project={project}").text()) is shown


def test_a_dns_failure_is_said_and_not_taken_for_a_missing_record(admin_page, tenant, complaints):
    page = admin_page
    # The name has no address that the service may dial, so only this DNS server is asked.
    with service_dns() as dns, changed_settings(ownership="always"):
        dns.failing = True
        created(tenant.client, f"/orgs/{tenant.org_id}/targets", {"origin": "https://a.shop.test"})
        page.goto("/organization/targets")
        press(page, "Verify now")
        expect(page.get_by_role("alert").filter(visible=True)).to_contain_text("DNS did not answer")
    complaints.pop()


def test_a_monitor_reopens_a_fixed_flaw_and_offers_no_retest_of_its_own(tenant, read):
    (fixed,) = observe(tenant.org_id, [finding()])
    observe(tenant.org_id, clean=[finding()])
    seen = observe(tenant.org_id, [finding(), finding("/new")], source="monitor", scan_id="run_1")

    again, new = read(f"/findings/{fixed.id}"), read(f"/findings/{seen[1].id}")

    assert "Regressed" in again.css_first(".heading").text()
    assert not again.css("[href='/scans/run_1']")
    assert "Its monitor tests it again" in new.css_first(".heading").text()


def test_deleting_a_playbook_says_that_its_scans_keep_the_credentials(tenant, read):
    playbook = created(tenant.client, "/security/playbooks", {"name": "Nightly"})["id"]

    assert "keeps a copy" in question(read(f"/scans/playbooks/{playbook}"), "Delete playbook")


def test_a_scan_that_was_cut_short_is_not_listed_with_no_findings_and_no_risk(tenant, read):
    stored_scan(tenant.org_id, project="clean")
    stored_scan(tenant.org_id, project="cut", reason="The login failed.")
    stored_scan(tenant.org_id, finding(), project="flawed", reason="The time ran out.")

    risks = [cell.text() for cell in read("/scans").css("tbody td.right")]

    assert [bool(each) for each in risks] == [True, False, True]


def test_the_audit_log_says_what_changed_in_a_monitor(tenant, read):
    target = f"http://127.0.0.1:{closed_port()}"
    monitor = created(tenant.client, "/asm/monitors", {"target": target, "paused": True})
    path = f"/asm/monitors/{monitor['id']}"
    tenant.client.patch(path, json={"interval_minutes": 60}).raise_for_status()
    tenant.client.delete(path).raise_for_status()

    deleted, changed, _ = read("/organization/audit?action=monitor.").css("tbody tr")

    assert target in deleted.text()
    assert "interval_minutes: 60" in changed.text()
