"""Scores alarms against an expected-results file in the OWASP Benchmark's CSV format."""

import csv
import re
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from urllib.parse import urlsplit

_CASE = re.compile(r"[\w-]+,[^,]+,(true|false),[0-9]+", re.IGNORECASE)


@dataclass(frozen=True)
class Case:
    """`name` is a segment of the case's path, less any extension."""

    name: str
    category: str
    flawed: bool
    cwe: int


@dataclass(frozen=True)
class Alarm:
    url: str
    cwe: int


@dataclass(frozen=True)
class Score:
    found: list[Case]
    missed: list[Case]
    false_alarms: list[Case]
    # Alarms of one scored kind on a case of another. The file does not say whether they are true.
    of_another_kind: list[tuple[Case, int]]


def read_cases(path: Path) -> list[Case]:
    cases = []
    with path.open(newline="", encoding="utf-8-sig") as file:
        for number, row in enumerate(csv.reader(file), 1):
            cells = [cell.strip() for cell in row]
            if not any(cells) or cells[0].startswith("#"):
                continue
            if not _CASE.fullmatch(",".join(cells[:4])):
                raise ValueError(f"{path}, line {number}: expected name,category,true|false,cwe")
            cases.append(Case(cells[0], cells[1], cells[2].lower() == "true", int(cells[3])))
    if not cases:
        raise ValueError(f"{path} lists no case")
    return cases


def score(cases: list[Case], alarms: Iterable[Alarm]) -> Score:
    """A case counts as flagged by an alarm on its path with its own CWE."""
    raised = {
        (name, alarm.cwe)
        for alarm in alarms
        for name in re.split(r"[/.]", urlsplit(alarm.url).path)
    }
    kinds = sorted({case.cwe for case in cases})
    flagged = {case for case in cases if (case.name, case.cwe) in raised}
    return Score(
        found=[case for case in cases if case.flawed and case in flagged],
        missed=[case for case in cases if case.flawed and case not in flagged],
        false_alarms=[case for case in cases if not case.flawed and case in flagged],
        of_another_kind=[
            (case, cwe)
            for case in cases
            for cwe in kinds
            if cwe != case.cwe and (case.name, cwe) in raised
        ],
    )
