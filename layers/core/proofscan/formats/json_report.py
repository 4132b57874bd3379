"""The report itself, as JSON."""

import json
from typing import Any

from proofscan.model.report import Report


def write(report: Report) -> bytes:
    return json_file(report.model_dump(mode="json"))


def json_file(document: dict[str, Any]) -> bytes:
    """ASCII only, so that printing the file cannot send a target's control codes to a terminal."""
    return json.dumps(document, indent=2).encode() + b"\n"
