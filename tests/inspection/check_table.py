"""Writes the catalog into docs/checks.md: `python -m tests.inspection.check_table`."""

import re
from pathlib import Path

from proofscan.engine.catalog import check_infos

PAGE = Path(__file__).parents[2] / "docs" / "checks.md"
_TABLE = re.compile(r"^\| Id \|.*\n(?:\|.*\n)*", re.MULTILINE)


def with_current_table(page):
    infos = sorted(check_infos(), key=lambda info: (-info.severity.rank, info.id))
    rows = [
        (f"`{info.id}`", info.title, info.severity, info.cwe, info.depth, info.description)
        for info in infos
    ]
    header = [("Id", "Finding", "Severity", "CWE", "From depth", "Meaning"), ("---",) * 6]
    cells = ([str(cell).replace("|", "\\|") for cell in row] for row in header + rows)
    table = "".join(f"| {' | '.join(row)} |\n" for row in cells)
    updated, count = _TABLE.subn(lambda _: table, page)
    assert count == 1
    return updated


if __name__ == "__main__":
    PAGE.write_text(with_current_table(PAGE.read_text()))
