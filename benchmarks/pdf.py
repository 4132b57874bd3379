"""How long a PDF takes and how much memory it needs. Exits 1 past a limit."""

import io
import resource
import sys
import time
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context

from benchmarks.samples import TARGET, sample_finding
from proofscan.formats.kinds import ReportFormat
from proofscan.formats.render import render
from proofscan.model.clock import now
from proofscan.model.report import build_report
from proofscan.model.request import ScanRequest
from proofscan.model.result import ScanResult

# Findings: (seconds, megabytes).
PDF_LIMITS = {100: (2, 512), 1000: (15, 512)}


def export_pdf(count: int) -> tuple[float, float, float, int, int]:
    """In a fresh process, so the time includes loading the PDF library and the fonts."""
    result = ScanResult(findings=[sample_finding(number) for number in range(count)])
    report = build_report("scan_benchmark", ScanRequest(target=TARGET), result, now())
    started, started_cpu = time.perf_counter(), time.process_time()
    content = render(report, ReportFormat.PDF)
    seconds, cpu_seconds = time.perf_counter() - started, time.process_time() - started_cpu
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    megabytes = peak / (2**20 if sys.platform == "darwin" else 2**10)

    from pypdf import PdfReader

    return seconds, cpu_seconds, megabytes, len(PdfReader(io.BytesIO(content)).pages), len(content)


def measure_pdf() -> bool:
    within = True
    for count, (most_seconds, most_megabytes) in PDF_LIMITS.items():
        with ProcessPoolExecutor(1, get_context("spawn")) as pool:
            seconds, cpu_seconds, megabytes, pages, size = pool.submit(export_pdf, count).result()
        within &= seconds < most_seconds and megabytes < most_megabytes
        print(
            f"PDF of {count} findings: {seconds:.2f} s ({cpu_seconds:.2f} s of CPU), "
            f"peak {megabytes:.0f} MB, {pages} pages, {size / 1e6:.1f} MB"
        )
    return within


if __name__ == "__main__":
    sys.exit(0 if measure_pdf() else 1)
