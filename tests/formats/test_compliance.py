import io
import re

import pytest
from pypdf import PdfReader

from proofscan.engine.catalog import check_infos
from proofscan.formats.compliance.mapping import TESTING, frameworks, mapping
from proofscan.formats.compliance.posture import Evidence, assess
from proofscan.formats.pdf import compliance_report
from proofscan.model.errors import InvalidInputError
from proofscan.model.finding import CheckInfo
from tests.formats.reading import pdf_pages
from tests.support.reports import coverage, finding, report

CATALOG = [
    CheckInfo(
        id=name, cwe=cwe, title=name, severity="high", depth="quick", description="", remediation=""
    )
    for name, cwe in {"sql": 89, "xss": 79, "tls": 326, "old_library": 1395}.items()
]


def controls(*findings, reason=None, **checks):
    scan = report(*findings, reason=reason, covered=coverage(**checks))
    postures = assess(frameworks(), Evidence.of(scan, lambda each: f"/to/{each.id}"), CATALOG)
    return {control.id: control for posture in postures for control in posture.controls}


def test_every_check_bears_on_a_control_of_each_general_framework():
    assert check_infos()
    unmapped = [
        f"{check.id} (CWE-{check.cwe}) in {framework.id}"
        for framework in frameworks()
        if framework.id != "owasp-api-2023"
        for check in check_infos()
        if not any(control.concerns(check.id, check.cwe) for control in framework.controls)
    ]
    assert not unmapped, "give each CWE a line in engine/compliance.toml"


def test_the_mapping_names_only_what_exists():
    every = [control for framework in frameworks() for control in framework.controls]
    tags = set().union(*mapping().weaknesses.values(), *mapping().checks.values())
    kinds = set().union(*(control.kinds for control in every))
    assert tags - {control.id for control in every} == kinds - {TESTING}
    for control in every:
        assert bool(control.unseen) != bool(control.kinds or control.id in tags), control.id
    assert set(mapping().checks) <= {check.id for check in check_infos()}


def test_checks_that_share_a_broad_cwe_may_bear_on_different_controls():
    assert controls(finding(check_id="secret_fields", cwe=200))["API3:2023"].state == "issues_found"
    assert controls(finding(check_id="debug_console", cwe=200))["API3:2023"].state == "not_assessed"


def test_a_finding_marks_its_controls_and_is_linked():
    flaw = finding()
    found = {name: each for name, each in controls(flaw).items() if each.state == "issues_found"}
    assert set(found) == {
        *("A05:2025", "A03:2021", "6.2.4", "A.8.26", "A.8.28", "CC6.6", "CC7.1", "SI-10"),
        *("164.312(a)", "164.312(c)", "Art. 32(1)(b)"),
    }
    assert all(each.findings[0].link == f"/to/{flaw.id}" for each in found.values())


@pytest.mark.parametrize(
    ("findings", "scan", "state"),
    [
        ([], {"sql": "ran", "xss": "ran"}, "no_issues_observed"),
        ([], {"sql": "ran", "xss": "skipped"}, "no_issues_observed"),
        ([], {"sql": "ran", "xss": "partial"}, "not_assessed"),
        ([], {"sql": "skipped", "tls": "ran"}, "not_assessed"),
        ([], {"sql": "ran", "xss": "ran", "reason": "Login lost"}, "not_assessed"),
        ([finding()], {"reason": "Login lost"}, "issues_found"),
        ([finding(state="accepted")], {"sql": "ran"}, "issues_found"),
        ([finding(state="false_positive")], {"sql": "ran"}, "no_issues_observed"),
        ([finding(confidence="suspected")], {"sql": "ran"}, "not_assessed"),
    ],
)
def test_a_controls_state_follows_what_really_ran(findings, scan, state):
    assert controls(*findings, **scan)["A05:2025"].state == state


def test_a_clear_control_says_which_checks_did_not_run():
    control = controls(sql="ran")["A05:2025"]
    assert (control.checks_run, control.checks_not_run) == (["sql"], ["xss"])
    assert control.reason == "1 of 2 checks ran and found nothing."


def test_what_a_scan_cannot_see_is_never_clear():
    every = controls(sql="ran", xss="ran", tls="ran", old_library="ran")
    for name in ("A09:2025", "A03:2025", "11.3.2", "11.4.3", "CA-8", "164.312(b)", "Art. 25"):
        assert every[name].state == "not_assessed"
    assert every["RA-5"].state == "no_issues_observed"
    assert controls(reason="Down")["RA-5"].state == "not_assessed"


@pytest.mark.parametrize(
    ("chosen", "count"), [(None, 9), ("pci-dss", 1), ("PCI_DSS", 1), ("ISO 27001", 1), ("owasp", 3)]
)
def test_frameworks_are_chosen_by_any_spelling_of_their_id(chosen, count):
    assert len(frameworks(chosen)) == count


@pytest.mark.parametrize("chosen", ["sox", "-"])
def test_an_unknown_framework_is_refused_with_the_choices(chosen):
    with pytest.raises(InvalidInputError, match="pci-dss"):
        frameworks(chosen)


def test_the_pdf_gives_evidence_and_never_a_certificate():
    scan = report(finding(parameter="<b>имя"), covered=coverage(sql="ran", tls="ran"))
    content = compliance_report.write(scan, frameworks(), CATALOG)
    text = " ".join(" ".join(pdf_pages(content)).split())
    assert not re.search(r"(?i)compliant|passed", text)
    for expected in (
        *(framework.name for framework in frameworks()),
        "A05:2025 Injection ISSUES FOUND 1 confirmed finding, of high severity. See finding 1",
        "A04:2025 Cryptographic Failures NO ISSUES OBSERVED",
        *("own judgement", "Logged in no", "Depth standard", "<b>имя", "bound parameters"),
    ):
        assert expected in text
    reader = PdfReader(io.BytesIO(content))
    targets = [each.get_object()["/Dest"][0] for each in reader.pages[1]["/Annots"]]
    assert (
        "How to fix it"
        in reader.pages[reader.get_page_number(targets[-1].get_object())].extract_text()
    )


def test_the_pdf_of_an_incomplete_scan_clears_nothing():
    scan = report(reason="Login failed", covered=coverage(sql="ran"))
    pages = pdf_pages(compliance_report.write(scan, frameworks("gdpr"), CATALOG))
    assert "Login failed" in pages[0]
    assert re.search(r"No issues observed\s+0\b", pages[0])
    assert "HIPAA" not in "".join(pages)
