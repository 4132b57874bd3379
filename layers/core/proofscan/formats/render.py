"""A report as a file. The service and the command line both come through here."""

from collections.abc import Callable
from importlib import import_module

from proofscan.formats.kinds import ReportFormat
from proofscan.model.report import Report

# Imported on first use, so that only the request that wants a PDF pays for the PDF library.
_WRITERS = {
    ReportFormat.JSON: "json_report",
    ReportFormat.SARIF: "sarif",
    ReportFormat.JUNIT: "junit",
    ReportFormat.GITLAB: "gitlab",
    ReportFormat.CSV: "csv_table",
    ReportFormat.MARKDOWN: "markdown",
    ReportFormat.HTML: "html_page",
    ReportFormat.PDF: "pdf.scan_report",
}


def render(report: Report, format: ReportFormat) -> bytes:  # noqa: A002
    write: Callable[[Report], bytes] = import_module(f"{__package__}.{_WRITERS[format]}").write
    return write(report)
