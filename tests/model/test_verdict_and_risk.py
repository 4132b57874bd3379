import pytest
from hypothesis import given
from hypothesis import strategies as st

from proofscan.model.finding import AttackChain
from proofscan.model.risk import risk_score
from proofscan.model.verdict import GatePolicy
from proofscan.model.vocabulary import ScanStatus, Severity
from tests.support.findings import finding

BANDS = {
    "info": (0, 0),
    "low": (1, 19),
    "medium": (20, 49),
    "high": (50, 79),
    "critical": (80, 100),
}


@pytest.mark.parametrize(
    ("policy", "status", "found", "verdict"),
    [
        ({}, "completed", None, "pass"),
        ({}, "completed", {"severity": "medium"}, "pass"),
        ({}, "completed", {"severity": "high"}, "fail"),
        ({}, "completed", {"severity": "critical"}, "fail"),
        ({"fail_on": "medium"}, "completed", {"severity": "medium"}, "fail"),
        ({"fail_on": "critical"}, "completed", {"severity": "high"}, "pass"),
        ({}, "completed", {"confidence": "suspected"}, "pass"),
        ({}, "completed", {"state": "accepted"}, "pass"),
        ({}, "completed", {"state": "false_positive"}, "pass"),
        ({}, "completed", {"new": False}, "fail"),
        ({"new_only": True}, "completed", {"new": False}, "pass"),
        ({"new_only": True}, "completed", {"new": True}, "fail"),
        ({}, "incomplete", None, "fail"),
        ({}, "failed", None, "fail"),
        ({}, "cancelled", None, "fail"),
        ({"on_incomplete": "pass"}, "incomplete", None, "pass"),
        ({"on_incomplete": "pass"}, "incomplete", {}, "fail"),
        ({"fail_on": "never"}, "incomplete", {"severity": "critical"}, "pass"),
        ({"fail_on": "never"}, "running", None, "fail"),
    ],
)
def test_verdict(policy, status, found, verdict):
    findings = [] if found is None else [finding(**found)]
    assert GatePolicy(**policy).verdict(ScanStatus(status), findings) == verdict


def test_a_retest_fails_on_its_own_flaw_alone_however_slight_or_triaged():
    flaw = finding(id="fnd_1", severity="low", confidence="suspected", state="accepted")
    other = finding(id="fnd_2", severity="critical")
    retest = GatePolicy(retest_of=flaw.id)
    verdicts = [retest.verdict(ScanStatus.COMPLETED, [each]) for each in (flaw, other)]
    assert verdicts == ["fail", "pass"]


def findings_of(severities):
    return [finding(parameter=str(n), severity=each) for n, each in enumerate(severities)]


@given(st.lists(st.sampled_from(Severity), min_size=1, max_size=40))
def test_the_worst_severity_sets_the_band_and_a_finding_never_lowers_the_score(severities):
    findings = findings_of(severities)
    floor, ceiling = BANDS[max(severities, key=lambda each: each.rank)]
    assert floor <= risk_score(findings, []) <= ceiling
    assert risk_score(findings[:-1], []) <= risk_score(findings, [])


def test_only_confirmed_findings_that_are_real_count():
    assert risk_score([finding(confidence="suspected"), finding(state="false_positive")], []) == 0


def test_a_chain_raises_the_score_within_its_band():
    findings = findings_of(["high", "low"])
    ids = [each.id for each in findings]
    chain = AttackChain(id="c", title="", severity="critical", impact="", steps=[], finding_ids=ids)
    assert risk_score(findings, []) < risk_score(findings, [chain]) <= 79
