import asyncio
from datetime import timedelta
from functools import partial

import pytest
import time_machine
from aiohttp import web

from proofscan.aws.objects import get_object
from proofscan.engine.surface import looking
from proofscan.features.asm import monitors, runs, store
from proofscan.features.orgs import admin
from proofscan.model.clock import now
from proofscan.model.finding import finding_id
from proofscan.model.result import ScanResult
from proofscan.model.settings import settings
from proofscan.model.urls import origin_of
from proofscan.model.vocabulary import Plan
from proofscan.net.dns import DnsClient
from proofscan.net.errors import UnresolvedError
from proofscan.net.policy import AddressPolicy
from tests.asm.estate import AUTHORITY, DOMAIN
from tests.support.changed_settings import changed_settings
from tests.support.findings import finding
from tests.support.scans import SMALL, quota_used
from tests.support.servers import serving
from tests.support.service import eventually


def test_hosts_come_from_records_certificates_and_links_but_not_from_a_wildcard(estate):
    www = estate.serve("www")
    www.certify(f"www.{DOMAIN}", f"certified.{DOMAIN}", f"*.{DOMAIN}", "other.test")
    www.headers["X-Powered-By"] = "Express"
    www.pages |= {
        "/": f'<a href="http://linked.{DOMAIN}/">a</a><a href="http://user-7.{DOMAIN}/">b</a>',
        "/openapi.json": '{"openapi": "3.1.0", "paths": {}}',
        "/metrics": "requests 1",
    }
    for label in ("linked", "mx"):
        estate.dns.set(f"{label}.{DOMAIN}", "A", estate.address_of(label))
    estate.dns.set(DOMAIN, "MX", f"10 mx.{DOMAIN}")
    estate.dns.set(f"*.{DOMAIN}", "A", estate.address_of("wildcard"))
    estate.watch()
    assert estate.changes() == []

    assets = estate.assets()
    assert set(assets) == {"www", "certified", "linked", "mx"}
    assert assets["www"]["addresses"] == [estate.address_of("www")]
    (service,) = assets["www"]["services"]
    assert service["technologies"] == ["Express", "Shop/1"]
    assert service["security_headers"] == ["x-frame-options"]
    assert f"certified.{DOMAIN}" in service["certificate"]["names"]
    kinds = {route["route"]: route["kind"] for route in service["routes"]}
    assert kinds == {"/": "page", "/openapi.json": "api_document", "/metrics": "debug"}
    assert estate.changes() == []
    assert quota_used(estate.tenant) == 0


def test_a_certificate_log_that_is_down_is_noted_and_its_return_is_no_change(estate):
    logged = None

    async def search(request):
        assert request.query["q"] == f"%.{DOMAIN}"
        return web.json_response([{"name_value": logged}]) if logged else web.Response(status=502)

    for label in ("obscure", "later"):
        estate.dns.set(f"{label}.{DOMAIN}", "A", estate.address_of(label))
    with serving(search) as url, changed_settings(certificate_search_url=url):
        estate.watch(certificate_transparency=True)
        run = estate.run()
        assert (run["status"], "certificate transparency" in run["notes"][0]) == ("completed", True)
        logged = f"obscure.{DOMAIN}\n{DOMAIN}.other.test"
        assert (estate.changes(), set(estate.assets())) == ([], {"obscure"})
        logged += f"\nlater.{DOMAIN}"
        assert estate.changes() == [("host_appeared", "later")]


def test_a_monitor_on_an_origin_contacts_only_it_and_its_weaknesses_are_findings(estate):
    www, other_port, api = estate.serve("www"), estate.serve("www", port=1), estate.serve("api")
    www.pages["/"] = f'<a href="{other_port.origin}/">a</a><a href="{api.origin}/">b</a>'
    www.pages["/.git/HEAD"] = "ref: refs/heads/main\n"
    estate.watch(www.origin)
    estate.run()
    assert (set(estate.assets()), other_port.hosts_asked, api.hosts_asked) == ({"www"}, [], [])

    def repository():
        path = "/security/findings?check_id=exposed_repository"
        (found,) = estate.client.get(path).json()["items"]
        return found["state"], found["sources"], found["new"]

    assert repository() == ("open", ["monitor"], True)
    del www.pages["/.git/HEAD"]
    estate.run()
    assert repository()[0] == "fixed"


def test_a_new_host_can_start_a_playbook_and_is_then_no_longer_unscanned(estate):
    def unscanned():
        listed = estate.client.get("/intelligence/unscanned-assets").json()["items"]
        return [asset["origin"] for asset in listed]

    www, client = estate.serve("www"), estate.client
    settings = {"name": "New hosts", "ca_certificate": AUTHORITY.cert_pem.bytes().decode()} | SMALL
    playbook = client.post("/security/playbooks", json=settings).json()["id"]
    rule = {
        "name": "Scan new hosts",
        "when": "surface.changed",
        "if": {"change": "host_appeared"},
        "then": [{"type": "playbook", "playbook_id": playbook}],
    }
    made = client.post("/triggers/rules", json=rule)
    assert made.status_code == 201, made.text
    estate.watch()
    estate.run()
    api = estate.serve("api")
    estate.run()
    (scan,) = eventually(lambda: client.get("/security/scans").json()["items"])
    assert (scan["target"], scan["source"]) == (api.origin, "rule")
    assert estate.tenant.wait_for_scan(scan["scan_id"])["status"] == "completed"
    assert unscanned() == [www.origin]


def test_ownership_is_asked_at_creation_and_before_each_run(estate, make_tenant):
    refused = make_tenant().client.post("/asm/monitors", json={"target": DOMAIN})
    assert (refused.status_code, refused.json()["code"]) == (403, "target_not_verified")
    www = estate.serve("www")
    estate.watch()
    estate.dns.remove(f"_proofscan.{DOMAIN}")
    run = estate.run()
    assert (run["status"], "not verified" in run["reason"], www.hosts_asked) == ("failed", True, [])


def test_a_host_at_a_forbidden_address_is_listed_but_not_contacted(estate):
    www, api = estate.serve("www"), estate.serve("api")
    with changed_settings(allowed_networks=f"{estate.address_of('www')}/32"):
        estate.watch()
        estate.run()
    assert "may not be contacted" in estate.assets()["api"]["not_probed"]
    assert (bool(www.hosts_asked), api.hosts_asked) == (True, [])


def test_a_due_monitor_runs_once_per_interval(service, estate):
    def runs_after(minutes):
        clock.shift(timedelta(minutes=minutes))
        service.run_schedule()
        service.run_schedule()
        estate.ended_run()
        return len(estate.client.get(f"{estate.monitor}/runs").json()["items"])

    with service.paused(), time_machine.travel(now()) as clock:
        estate.watch(paused=False, interval_minutes=15)
        try:
            assert [runs_after(0), runs_after(10), runs_after(6)] == [1, 1, 2]
        finally:
            assert estate.client.delete(estate.monitor).status_code == 204


@pytest.mark.parametrize(
    ("bar", "lift"),
    [
        (admin.suspend, admin.resume),
        (partial(admin.set_plan, plan=Plan.FREE), partial(admin.set_plan, plan=Plan.PRO)),
    ],
    ids=["suspended", "downgraded"],
)
def test_a_monitor_waits_while_its_organization_may_not_monitor(service, estate, bar, lift):
    org_id = estate.tenant.org_id
    with service.paused(), time_machine.travel(now()) as clock:
        estate.watch(paused=False, interval_minutes=15)
        bar(org_id)
        service.run_schedule()
        (waiting,) = store.list_monitors(org_id).items
        lift(org_id)
        try:
            assert (waiting.last_run, waiting.next_run_at > now()) == (None, True)
            clock.shift(timedelta(minutes=16))
            service.run_schedule()
            assert estate.ended_run()["status"] == "completed"
        finally:
            estate.client.delete(estate.monitor).raise_for_status()


def test_after_a_downgrade_only_the_oldest_monitors_run(service, estate, monkeypatch):
    monkeypatch.setitem(monitors.MONITORS_BY_PLAN, Plan.PRO, 1)
    estate.watch(f"eu.{DOMAIN}")
    oldest, client = estate.monitor, estate.client
    with service.paused(), time_machine.travel(now() + timedelta(seconds=1)) as clock:
        estate.watch(paused=False, interval_minutes=15)
        try:
            admin.set_plan(estate.tenant.org_id, Plan.PRO)
            service.run_schedule()
            assert client.get(estate.monitor).json()["last_run"] is None
            assert client.post(f"{estate.monitor}/run").json()["code"] == "monitor_limit"
            assert client.get(f"{service.url}/asm").text.count("Beyond the plan") == 1
            client.delete(oldest).raise_for_status()
            clock.shift(timedelta(minutes=16))
            service.run_schedule()
            assert estate.ended_run()["status"] == "completed"
        finally:
            client.delete(estate.monitor).raise_for_status()


def test_a_free_organization_can_list_and_delete_its_old_monitors(estate):
    estate.watch()
    admin.set_plan(estate.tenant.org_id, Plan.FREE)
    assert len(estate.client.get("/asm/monitors").json()["items"]) == 1
    assert estate.client.post(f"{estate.monitor}/run").json()["code"] == "plan_required"
    assert estate.client.delete(estate.monitor).status_code == 204


def test_a_monitor_that_is_deleted_as_its_run_ends_leaves_no_object(service, estate):
    written = []

    def delete_before_saving(call, proceed):
        key = call.parameters.get("Key")
        if "Body" in call.parameters and estate.monitor.rpartition("/")[2] in key:
            written.append(key)
            if "memory" in key:
                estate.client.delete(estate.monitor).raise_for_status()
        return proceed()

    estate.watch()
    with service.intercepting(delete_before_saving):
        estate.client.post(f"{estate.monitor}/run").raise_for_status()
        eventually(lambda: len(written) > 1 and "memory" in written[-1])
    eventually(lambda: not any(map(get_object, written)))
    assert [key.startswith("surface/runs/") for key in (written[0], written[-1])] == [True, False]


def test_a_failed_look_up_of_an_origin_is_no_missed_answer(estate):
    async def failing(host):
        raise UnresolvedError(host)

    origin = origin_of(estate.serve("www").origin)
    dns = DnsClient(settings().dns_servers)
    lookout = looking.Lookout(AddressPolicy(resolver=failing), dns, None, (), None, str, {})
    assert asyncio.run(lookout.look_at_origin(origin)).presence == "unknown"
    estate.dns.remove(origin.host)
    assert asyncio.run(lookout.look_at_origin(origin)).presence == "absent"


def test_limits(estate, monkeypatch):
    monkeypatch.setitem(monitors.MONITORS_BY_PLAN, Plan.ENTERPRISE, 1)
    monkeypatch.setattr(runs, "ON_DEMAND_RUNS_AN_HOUR", 1)
    estate.watch()
    another = {"target": f"eu.{DOMAIN}", "paused": True}
    assert estate.client.post("/asm/monitors", json=another).json()["code"] == "monitor_limit"
    with time_machine.travel(now().replace(minute=0)):
        runs.run_now(estate.tenant.org_id, monitor_id := estate.monitor.rpartition("/")[2])
    estate.ended_run()
    with time_machine.travel(now().replace(minute=1)), pytest.raises(runs.RateLimitedError):
        runs.run_now(estate.tenant.org_id, monitor_id)
    estate.client.delete(estate.monitor).raise_for_status()
    assert estate.client.post("/asm/monitors", json=another).status_code == 201


def test_bad_monitors_name_their_field(tenant):
    for field, value in [
        ("target", "co.uk"),
        ("target", "127.0.0.1"),
        ("target", "shop.test/path"),
        ("target", "http://127.0.0.1:1/path"),
        ("interval_minutes", 14),
    ]:
        refusal = tenant.client.post("/asm/monitors", json={"target": DOMAIN, field: value})
        assert (refusal.status_code, refusal.json()["errors"][0]["field"]) == (422, field)


def test_a_finding_with_text_that_no_store_takes_does_not_fail_the_run(estate, monkeypatch):
    async def passive_scan(_origin, _tls, environment):
        odd = finding(title="a\ud800" + "b" * 500_000)
        odd.id = finding_id(environment.namespace, odd.fingerprint)
        return ScanResult(findings=[odd])

    monkeypatch.setattr(looking, "passive_scan", passive_scan)
    estate.watch(estate.serve("www").origin)
    estate.run()
    (found,) = estate.client.get("/security/findings").json()["items"]
    assert (found["title"][:3], found["title"][-6:]) == ("a?b", " [cut]")
