"""Where an organization stood at the end of each day."""

from datetime import date, timedelta

from proofscan.features.dashboard.figures import (
    FindingFigures,
    GateFigures,
    ScanFigures,
    added,
    first_of_last,
)
from proofscan.features.findings.tallies import daily_changes
from proofscan.features.findings.triage import reopen_expired
from proofscan.features.scans.tallies import scan_days


class TrendDay(FindingFigures):
    day: date
    scans: ScanFigures
    gate: GateFigures


def trends(org_id: int, days: int = 30) -> list[TrendDay]:
    """One entry for every day, the oldest first."""
    reopen_expired(org_id)
    first = first_of_last(days)
    # Summing from the very first day takes one query. Walking back from today's totals would take
    # two, and a scan that ended between them would shift every earlier day.
    changes = {change.day: change for change in daily_changes(org_id, date.min)}
    scans = {each.day: [each] for each in scan_days(org_id, first)}
    standing = added(change for day, change in changes.items() if day < first)
    entries = []
    for day in (first + timedelta(days=offset) for offset in range(days)):
        if day in changes:
            standing = added([standing, changes[day]])
        ended = scans.get(day, [])
        entries.append(
            TrendDay.of(standing, day=day, scans=ScanFigures.of(ended), gate=GateFigures.of(ended))
        )
    return entries
