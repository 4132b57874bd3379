"""Following a scan to its end by reading what its worker stores. It never runs the scan."""

import asyncio
import time
from collections.abc import AsyncIterator, Iterator
from datetime import timedelta

from proofscan.aws.clients import AWS_FAILURES
from proofscan.aws.telemetry import log_failure
from proofscan.features.scans.event_log import START_EVENT_ID, events_after
from proofscan.features.scans.models import Scan
from proofscan.features.scans.reports import report_of
from proofscan.features.scans.store import get_scan
from proofscan.model.clock import now
from proofscan.model.errors import NotFoundError
from proofscan.model.events import Complete, Findings, Start, StreamEvent
from proofscan.model.finding import FindingSummary, Totals, worst_first
from proofscan.model.report import Report
from proofscan.model.request import LONGEST_WAIT_SECONDS
from proofscan.model.risk import risk_score
from proofscan.model.vocabulary import Phase, ScanStatus

HEARTBEAT_SECONDS = 5
_BUSY_POLL_SECONDS = 0.15
_IDLE_POLL_SECONDS = 1.0
_TOO_LONG = "The scan did not end within 13 minutes. Start it asynchronously instead."
_DELETED = "The scan was deleted before its result could be sent."

Numbered = tuple[int, StreamEvent]


class Follower:
    def __init__(self, scan: Scan) -> None:
        self.scan = scan
        self.report: Report | None = None
        self._last_id = START_EVENT_ID
        self._why_abandoned = _TOO_LONG
        self._findings: dict[str, FindingSummary] = {}

    @property
    def findings(self) -> list[FindingSummary]:
        return sorted(self._findings.values(), key=worst_first)

    async def events(self) -> AsyncIterator[Numbered | None]:
        """Every event from the first, and `None` as a heartbeat, for the longest wait at most."""
        scan = self.scan
        start = Start(scan_id=scan.scan_id, target=scan.target, depth=scan.depth, phases=[*Phase])
        yield START_EVENT_ID, start
        closes_at = now() + timedelta(seconds=LONGEST_WAIT_SECONDS)
        pause, beat_at = 0.0, time.monotonic() + HEARTBEAT_SECONDS
        while self.report is None and now() < closes_at:
            polling = asyncio.ensure_future(self._poll(pause))
            try:
                # The heartbeat goes on while a store is slow to answer.
                while not polling.done():
                    await asyncio.wait([polling], timeout=max(0, beat_at - time.monotonic()))
                    if time.monotonic() >= beat_at:
                        beat_at = time.monotonic() + HEARTBEAT_SECONDS
                        yield None
                fresh = polling.result()
            except NotFoundError:
                self._why_abandoned = _DELETED
                return
            finally:
                polling.cancel()
            for numbered in fresh:
                yield numbered
            pause = min(_IDLE_POLL_SECONDS, _BUSY_POLL_SECONDS + (0 if fresh else pause / 1.25))

    def catch_up(self) -> list[Numbered]:
        fresh: list[Numbered] = []
        # The record first: once it is final, no event can come after those read below.
        self.scan = get_scan(self.scan.org_id, self.scan.scan_id)
        deltas = list(events_after(self.scan, self._last_id))
        report = report_of(self.scan) if self.scan.status.final else None
        for self._last_id, delta in deltas:
            if isinstance(delta, Findings):
                self._findings |= {finding.fingerprint: finding for finding in delta.findings}
                fresh.append((self._last_id, Findings(findings=self.findings)))
            else:
                fresh.append((self._last_id, delta))
        if report:
            fresh += self._closing_events(report)
        return fresh

    def abandoned(self) -> tuple[int, Complete]:
        """A last event for a caller whose response must end without a report."""
        return self._last_id, Complete(
            scan_id=self.scan.scan_id,
            status=ScanStatus.INCOMPLETE,
            reason=self._why_abandoned,
            verdict=self.scan.unread_verdict,
            total_findings=len(self._findings),
            severity_counts=Totals.of(self.findings),
            risk_score=risk_score(self.findings, []),
            phases_completed=[timing.phase for timing in self.scan.phases if timing.finished],
            attack_chains=[],
        )

    async def _poll(self, pause: float) -> list[Numbered]:
        await asyncio.sleep(pause)
        try:
            return await asyncio.to_thread(self.catch_up)
        except AWS_FAILURES as error:
            log_failure("A scan's events could not be read", error)
            return []

    def _closing_events(self, report: Report) -> Iterator[Numbered]:
        self.report = report
        self._findings = {finding.fingerprint: finding.summary() for finding in report.findings}
        last_id = max(self._last_id, self.scan.last_event)
        yield last_id + 1, Findings(findings=self.findings)
        yield last_id + 2, Complete.of(report)
