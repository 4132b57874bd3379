import math
from concurrent.futures import ThreadPoolExecutor

import pytest

from proofscan.aws.objects import delete_object, put_object
from proofscan.aws.sealing import seal
from proofscan.aws.writes import ConditionFailedError
from proofscan.features.scans import start as starting
from proofscan.features.scans.reports import load_report
from proofscan.features.scans.store import get_scan
from proofscan.local.shop import running_shop
from proofscan.workers.scan_finish import finish_scan
from proofscan.workers.steps import StepFailedError
from tests.faults.injection import Kill, interceptor
from tests.faults.promises import (
    LENIENT,
    STEPS,
    assert_ended_once,
    assert_entered_once,
    assert_unharmed,
    scan_in_each,
)
from tests.support.scans import events_in, start


class ByHand:
    """A scan with no execution, whose steps the test runs."""

    def __init__(self, service, tenant, target):
        self._service, self._tenant = service, tenant
        self.id = start(tenant.client, target, **LENIENT)

    def run(self, *steps):
        for step in steps:
            task = {"step": step, "org_id": self._tenant.org_id, "scan_id": self.id}
            self._service.invoke("scan", task)

    def die_while_probing(self):
        self.run(*STEPS[: STEPS.index("probe")])
        dying = interceptor({self._tenant.org_id: Kill("probe")})
        with self._service.intercepting(dying), pytest.raises(Exception, match=r"Lambda\.Unknown"):
            self.run("probe")

    @property
    def record(self):
        return get_scan(self._tenant.org_id, self.id)

    @property
    def events(self):
        answer = self._tenant.client.get(f"/security/scans/{self.id}/events")
        return list(events_in(answer.iter_lines()))


@pytest.fixture
def by_hand(service, tenant, monkeypatch):
    monkeypatch.setattr(starting, "run_execution", lambda _scan: None)
    with service.paused("schedule"):
        yield lambda target: ByHand(service, tenant, target)


def assert_blocked(report, status):
    assert (report.status, report.verdict) == (status, "fail")
    assert [each.check_id for each in report.blocking_findings] == ["reflected_xss"]
    assert report.blocking_findings[0].proof.probe


def test_a_worker_may_die_in_any_step_before_or_after_its_commit(service, make_tenant, site):
    # Every other step, since one that is repeated after its commit does the next one's work.
    after = [Kill(*STEPS[first::2], committed=True) for first in (0, 1)]
    before = Kill(*STEPS, times=2)
    scan_in_each(service, make_tenant, site, [before, *after], assert_unharmed)
    assert set(before.struck) == set(after[0].struck + after[1].struck) == set(STEPS)


def test_a_step_that_always_dies_fails_the_scan_and_what_it_streamed_still_blocks(
    service, make_tenant, site
):
    def check(tenant, events):
        report = assert_ended_once(tenant, events)
        assert_blocked(report, "failed")
        assert_entered_once(tenant, report)

    scan_in_each(service, make_tenant, site, [Kill("probe", times=math.inf)], check)


def test_a_scan_that_no_worker_can_end_is_ended_by_the_scheduler(service, make_tenant, site):
    def check(tenant, events):
        assert_blocked(assert_ended_once(tenant, events), "failed")

    scan_in_each(service, make_tenant, site, [Kill("finish", "fail", times=math.inf)], check)


def test_the_gate_fails_a_crashed_scan_for_the_finding_that_it_had_proved(service, tenant, site):
    pipeline = tenant.key_client()
    with service.intercepting(interceptor({tenant.org_id: Kill("probe", times=math.inf)})):
        answer = pipeline.post("/webhook/scan", json={"target": site} | LENIENT).json()
    assert (answer["status"], answer["verdict"]) == ("failed", "fail")
    assert [each["cwe"] for each in answer["blocking_findings"]] == [79]


def test_a_cancel_after_a_crash_keeps_what_the_lost_slice_proved(by_hand, tenant, site):
    scan = by_hand(site)
    scan.die_while_probing()
    tenant.client.post(f"/security/scans/{scan.id}/cancel").raise_for_status()
    scan.run("probe", "finish")
    assert_blocked(assert_ended_once(tenant, scan.events), "cancelled")


def test_a_flaw_proved_by_a_lost_slice_counts_though_its_repeat_sees_none(by_hand, tenant):
    with running_shop() as shop:
        scan = by_hand(shop.url)
        scan.die_while_probing()
        shop.flaws.clear()
        scan.run("probe", "correlate", "finish")
    assert_blocked(assert_ended_once(tenant, scan.events), "completed")


def test_two_workers_on_every_step_give_one_result(by_hand, tenant, site):
    scan = by_hand(site)

    def attempt(step):
        try:
            scan.run(step)
        except StepFailedError:
            scan.run(step)

    with ThreadPoolExecutor(2) as threads:
        while not (record := scan.record).status.final:
            step = "admit" if record.status == "queued" else record.phase or "finish"
            list(threads.map(attempt, [step, step]))
    assert_unharmed(tenant, scan.events)


def test_a_replaced_checkpoint_is_not_mistaken_for_an_empty_scan(by_hand, site):
    scan = by_hand(site)
    scan.run("admit", "authenticate")
    stale = scan.record
    scan.run("discover")
    with pytest.raises(ConditionFailedError):
        finish_scan(stale)
    scan.run(*STEPS[3:])
    assert_blocked(load_report(stale.org_id, scan.id), "completed")


def expire(scan):
    delete_object(scan.checkpoint_key)


def rewrite_in_another_format(scan):
    put_object(scan.checkpoint_key, seal(b'{"phase": "renamed"}', scan.org_id, "checkpoint"))


@pytest.mark.parametrize("lose", [expire, rewrite_in_another_format])
def test_a_scan_whose_checkpoint_is_lost_starts_over(by_hand, tenant, site, lose):
    scan = by_hand(site)
    scan.run(*STEPS[:4])
    lose(scan.record)
    scan.run(*STEPS[1:])
    assert_unharmed(tenant, scan.events)
