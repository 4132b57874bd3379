from concurrent.futures import ThreadPoolExecutor

from proofscan.local.shop import running_shop
from tests.support.scans import SMALL, held_site, quota_used

GATE = "/webhook/scan"
ASYNC = {"Prefer": "wait=1, respond-async"}
DEAD = {"target": "http://127.0.0.1:1"}


def test_the_two_field_request_fails_the_flawed_shop_and_passes_its_mended_twin(tenant):
    pipeline = tenant.key_client(["scans:run"])
    with running_shop() as flawed, running_shop(set()) as mended, ThreadPoolExecutor() as pool:
        failed, passed = pool.map(
            lambda shop: pipeline.post(GATE, json={"target": shop.url, "fail_on": "high"}).json(),
            (flawed, mended),
        )
    assert (failed["verdict"], failed["status"]) == ("fail", "completed")
    assert {79, 89} <= {each["cwe"] for each in failed["blocking_findings"]}
    assert failed["risk_score"] >= 50
    assert (passed["verdict"], passed["status"], passed["reason"]) == ("pass", "completed", None)
    assert pipeline.get(passed["report_url"]).json()["scan_id"] == passed["scan_id"]


def test_it_needs_a_key_and_the_pro_plan(make_tenant):
    free, pro = make_tenant("free"), make_tenant("pro")
    assert free.key_client().post(GATE, json=DEAD).status_code == 403
    assert pro.client.post(GATE, json=DEAD).status_code == 401
    assert (quota_used(free), quota_used(pro)) == (0, 0)


def test_the_request_wins_over_the_playbook_and_the_playbook_over_the_defaults(tenant):
    pipeline = tenant.key_client()
    defaults = {"depth": "deep", "fail_on": "medium", "on_incomplete": "pass", "new_only": False}
    tenant.client.put("/triggers/ci-gate", json=defaults).raise_for_status()

    def settings(**fields):
        scan_id = pipeline.post(GATE, json=DEAD | fields).json()["scan_id"]
        scan = tenant.wait_for_scan(scan_id)
        return scan["depth"], scan["gate"]["fail_on"], scan["gate"]["new_only"], scan["verdict"]

    assert settings() == ("deep", "medium", False, "pass")
    assert settings(playbook_id="pull-request") == ("quick", "medium", True, "pass")
    assert settings(playbook_id="pull-request", new_only=False, on_incomplete="fail") == (
        ("quick", "medium", False, "fail")
    )
    overview = tenant.client.get("/triggers/ci-gate").json()
    assert overview.items() >= defaults.items()
    assert [scan["verdict"] for scan in overview["recent"]] == ["fail", "pass", "pass"]


def test_an_idempotency_key_starts_one_scan_however_the_calls_race(tenant):
    pipeline, key = tenant.key_client(), {"Idempotency-Key": "build-1"}
    with held_site() as site, ThreadPoolExecutor(6) as pool:
        body = {"target": site.url} | SMALL
        answers = list(
            pool.map(lambda _: pipeline.post(GATE, json=body, headers=key | ASYNC), range(6))
        )
        assert {(each.status_code, each.json()["verdict"]) for each in answers} == {(202, "fail")}
        (scan_id,) = {each.json()["scan_id"] for each in answers}
        assert pipeline.post(GATE, json=body | {"depth": "deep"}, headers=key).status_code == 409
        site.released.set()
        waited = pipeline.post(GATE, json=dict(reversed(body.items())), headers=key).json()
    assert (waited["scan_id"], waited["verdict"]) == (scan_id, "pass")
    assert quota_used(tenant) == 1
