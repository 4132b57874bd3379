"""The formats in which a report can be written."""

from enum import StrEnum


class ReportFormat(StrEnum):
    JSON = "json"
    SARIF = "sarif"
    JUNIT = "junit"
    GITLAB = "gitlab"
    CSV = "csv"
    MARKDOWN = "markdown"
    HTML = "html"
    PDF = "pdf"

    @property
    def media_type(self) -> str:
        return _FILES[self][0]

    @property
    def extension(self) -> str:
        """Without the leading dot."""
        return _FILES[self][1]


_FILES = {
    ReportFormat.JSON: ("application/json", "json"),
    ReportFormat.SARIF: ("application/sarif+json", "sarif"),
    ReportFormat.JUNIT: ("application/xml", "xml"),
    ReportFormat.GITLAB: ("application/json", "gitlab.json"),
    ReportFormat.CSV: ("text/csv; charset=utf-8", "csv"),
    ReportFormat.MARKDOWN: ("text/markdown; charset=utf-8", "md"),
    ReportFormat.HTML: ("text/html; charset=utf-8", "html"),
    ReportFormat.PDF: ("application/pdf", "pdf"),
}
