"""Where a command's report goes, and the exit code that goes with it."""

import os
import sys
from dataclasses import dataclass
from pathlib import Path

from rich.console import Console

from proofscan.formats.kinds import ReportFormat
from proofscan.model.errors import InvalidInputError, UnavailableError
from proofscan.model.report import UNUSABLE_DOCUMENT, Report
from proofscan.model.vocabulary import Verdict

EXIT_FINDINGS = 1
EXIT_BAD_INPUT = 2
EXIT_INCOMPLETE = 3


@dataclass(frozen=True)
class Destination:
    # `None` is the summary for people.
    format: ReportFormat | None
    # `None` is standard output.
    path: Path | None

    @classmethod
    def of(cls, chosen: ReportFormat | None, path: Path | None) -> "Destination":
        """Call it before the scan, so that no scan is lost to a mistyped path."""
        if path is None or str(path) == "-":
            if chosen is ReportFormat.PDF and sys.stdout.isatty():
                raise InvalidInputError("--format", "pdf needs --output or a redirection")
            return cls(chosen, None)
        try:
            if path.is_dir():
                raise InvalidInputError("--output", f"{path} is a folder")
            path.parent.mkdir(parents=True, exist_ok=True)
            writable = os.access(path if path.exists() else path.parent, os.W_OK)
        except OSError as error:
            raise InvalidInputError("--output", f"cannot write {path}: {error.strerror}") from None
        if not writable:
            raise InvalidInputError("--output", f"cannot write {path}: Permission denied")
        return cls(chosen or _format_named_by(path), path)

    def write(self, report: Report) -> None:
        # The formats bring in template and PDF libraries, which `--help` should not wait for.
        from proofscan.formats.render import render
        from proofscan.formats.terminal import print_summary

        if self.format is None or self.path:
            print_summary(report, Console(stderr=self.path is not None, highlight=False))
        if self.format is None:
            return
        content = render(report, self.format)
        if self.path is None:
            sys.stdout.buffer.write(content)
            sys.stdout.buffer.flush()
            return
        try:
            self.path.write_bytes(content)
        except OSError as error:
            raise UnavailableError(f"cannot write {self.path}: {error.strerror}") from None


def exit_code(report: Report) -> int:
    """Proved findings decide even when the scan is incomplete: a rerun would not clear them."""
    if report.verdict is Verdict.PASS:
        return 0
    if report.blocking_findings:
        return EXIT_FINDINGS
    bad_input = (report.reason or "").startswith(UNUSABLE_DOCUMENT)
    return EXIT_BAD_INPUT if bad_input else EXIT_INCOMPLETE


def _format_named_by(path: Path) -> ReportFormat:
    name = f".{path.name.lower()}".replace(".sarif.json", ".sarif")
    fitting = [each for each in ReportFormat if name.endswith(f".{each.extension}")]
    return max(fitting, key=lambda each: len(each.extension), default=ReportFormat.JSON)
