import io
import re
import subprocess
from concurrent.futures import ThreadPoolExecutor

from pypdf import PdfReader

from proofscan.formats.kinds import ReportFormat
from proofscan.formats.render import render
from tests.formats.reading import pdf_pages
from tests.support.programs import require_program
from tests.support.reports import chain, coverage, finding, report


def pdf(scan):
    return render(scan, ReportFormat.PDF)


def test_contents_bookmarks_and_page_numbers_agree():
    flaws = [finding(f"/{number}") for number in range(30)]
    content = pdf(report(*flaws, chains=[chain(*flaws[:3])]))
    pages, reader = pdf_pages(content), PdfReader(io.BytesIO(content))
    for number, page in enumerate(pages, 1):
        assert f"Page {number} of {len(pages)}" in page
    bookmarks = [each for each in reader.outline if not isinstance(each, list)]
    assert len(bookmarks) == 4
    for bookmark in bookmarks:
        index = reader.get_destination_page_number(bookmark)
        assert bookmark.title in pages[index]
        assert re.search(rf"{bookmark.title}\s+{index + 1}\b", pages[0])


def test_every_page_of_an_incomplete_scan_says_so():
    pages = pdf_pages(pdf(report(finding(), finding("/b"), reason="Time ran out")))
    assert all("Incomplete scan" in page for page in pages)


def test_long_text_wraps_inside_the_margins_and_loses_nothing():
    pdftotext = require_program("pdftotext", "install poppler-utils")
    flaw = finding("/" + "W" * 1900, "日" * 900, title="M" * 3000, remediation="Fix it. " * 480)
    flaw.proof.probe.response = "\n".join(f"line-{number}-" + "x" * 150 for number in range(200))
    flaw.proof.curl = "curl " + "Ж" * 5000
    steps = [flaw.model_copy(update={"description": "Then. " * 500})] * 8
    scan = report(flaw, reason="R" * 9000, chains=[chain(*steps)], target=flaw.url)
    words = subprocess.check_output([pdftotext, "-bbox", "-", "-"], input=pdf(scan)).decode()
    assert max(map(float, re.findall(r'xMax="([\d.]+)"', words))) < 549
    assert words.count("Ж") == 5000
    assert len(set(re.findall(r"line-\d+-", words))) == 200


def test_a_long_list_of_gaps_is_cut_and_says_by_how_much():
    covered = coverage()
    covered.routes = [covered.routes[1]] * 520
    assert "And 20 more" in "".join(pdf_pages(pdf(report(covered=covered))))


def test_documents_built_at_once_keep_their_own_text():
    titles = ["Привет", "Γειά", "Zażółć", "Größe"]
    with ThreadPoolExecutor(4) as pool:
        files = pool.map(lambda title: pdf(report(finding(title=title))), titles)
    for title, content in zip(titles, files, strict=True):
        assert title in pdf_pages(content)[0]


def test_findings_past_the_limits_lose_their_proof_and_then_their_row(monkeypatch):
    monkeypatch.setattr("proofscan.formats.pdf.sections._FINDINGS_LISTED", 3)
    monkeypatch.setattr("proofscan.formats.pdf.sections._FINDINGS_DETAILED", 2)
    flaws = [finding(f"/route-{number}") for number in range(4)]
    text = "".join(pdf_pages(pdf(report(*flaws, chains=[chain(*flaws)]))))
    assert "The worst 2 of 4" in text
    assert text.count("How to fix it") == 2
    assert re.findall(r"[34]\. SQL injection", text) == ["3. SQL injection"]
    assert "And 1 more" in text
