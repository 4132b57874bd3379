from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime, timedelta

import pytest
import time_machine

from proofscan.features.orgs.admin import set_plan
from proofscan.features.playbooks.models import Schedule
from proofscan.model.clock import now, stamp
from proofscan.model.vocabulary import Plan
from tests.support.scans import SMALL, held_site, quota_used

PLAYBOOKS = "/security/playbooks"
DEAD = {"name": "Nightly", "target": "http://127.0.0.1:1"}


@pytest.mark.parametrize(
    ("day", "runs"),
    [
        ("2027-03-27", ["2027-03-27T01:30", "2027-03-28T01:00", "2027-03-29T00:30"]),
        ("2027-10-30", ["2027-10-30T00:30", "2027-10-31T00:30", "2027-11-01T01:30"]),
    ],
    ids=["02:30 is skipped", "02:30 comes twice"],
)
def test_a_nightly_run_comes_once_a_night_when_the_clocks_change(day, runs):
    schedule = Schedule(cron="30 2 * * *", timezone="Europe/Berlin")
    moment = datetime.fromisoformat(day).replace(tzinfo=UTC)
    assert [stamp(moment := schedule.next_after(moment))[:16] for _ in runs] == runs


def test_a_bad_schedule_is_refused(make_tenant):
    tenant = make_tenant()
    for schedule, field in [
        ({"cron": "61 * * * *"}, "schedule"),
        ({"cron": "0 0 30 2 *"}, "schedule"),
        ({"cron": "* * * * * *"}, "schedule"),
        ({"cron": "0 2 * * *", "timezone": "../etc/passwd"}, "schedule.timezone"),
        ({"cron": "0 2 * * *", "timezone": "Europe"}, "schedule.timezone"),
    ]:
        refusal = tenant.client.post(PLAYBOOKS, json=DEAD | {"schedule": schedule}).json()
        assert refusal["errors"][0]["field"] == field
    nightly = DEAD | {"schedule": {"cron": "0 2 * * *"}}
    assert tenant.client.post(PLAYBOOKS, json=nightly | {"target": None}).status_code == 422
    assert make_tenant("free").client.post(PLAYBOOKS, json=nightly).status_code == 403


def test_a_due_run_starts_once_and_a_skipped_one_says_why(service, tenant):
    def latest_run(minutes):
        clock.shift(timedelta(minutes=minutes))
        with ThreadPoolExecutor(3) as pool:
            list(pool.map(lambda _: service.run_schedule(), range(3)))
        return tenant.client.get(f"{playbook}/runs").json()["items"][0]

    with service.paused(), time_machine.travel(now()) as clock, held_site() as site:
        body = DEAD | SMALL | {"target": site.url, "schedule": {"cron": "*/5 * * * *"}}
        playbook = f"{PLAYBOOKS}/{tenant.client.post(PLAYBOOKS, json=body).json()['id']}"
        try:
            first = latest_run(30)
            assert quota_used(tenant) == 1
            assert "previous run" in latest_run(5)["skipped"]
            site.released.set()
            assert tenant.wait_for_scan(first["scan_id"])["source"] == "schedule"
            set_plan(tenant.org_id, Plan.FREE)
            assert "pro" in latest_run(5)["skipped"].lower()
            assert len(tenant.client.get(f"{playbook}/runs").json()["items"]) == 3
        finally:
            unscheduled = tenant.client.patch(playbook, json={"schedule": None}).json()
        assert unscheduled["next_run_at"] is None


def test_a_cron_that_never_comes_round_is_called_so():
    with pytest.raises(ValueError, match="never comes round"):
        Schedule(cron="0 0 */20 * 1L")


def test_after_a_downgrade_a_schedule_can_be_read_and_removed_but_not_changed(tenant):
    body = DEAD | {"schedule": {"cron": "0 2 1 1 *"}, "spec_url": "http://127.0.0.1:1/api.json"}
    made = tenant.client.post(PLAYBOOKS, json=body).json()
    playbook = f"{PLAYBOOKS}/{made['id']}"
    set_plan(tenant.org_id, Plan.FREE)

    assert tenant.client.get(PLAYBOOKS).json()["items"][0] == made
    for beyond_the_plan in ({"schedule": {"cron": "0 3 1 1 *"}}, {"spec": "openapi: 3.1.0"}):
        assert tenant.client.patch(playbook, json=beyond_the_plan).status_code == 403
    assert tenant.client.post(f"{playbook}/run").status_code == 403
    assert tenant.client.patch(playbook, json={"schedule": None}).json()["next_run_at"] is None
    assert tenant.client.delete(playbook).status_code == 204
