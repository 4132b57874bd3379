"""Probes one route: an opening control, the checks of each subject, and a closing control."""

from dataclasses import dataclass, field
from typing import Any

from proofscan.engine.messages.answer import Answer
from proofscan.engine.messages.endpoint import Owner, Source
from proofscan.engine.messages.errors import NotSentError, UnansweredError
from proofscan.engine.messages.parameters import Parameter, parameters_of
from proofscan.engine.messages.users import User
from proofscan.engine.phases.further_inputs import further_inputs
from proofscan.engine.phases.screening import candidates, those_read
from proofscan.engine.phases.site_guards import guarded_site_wide
from proofscan.engine.results.ledger import Result, run_check
from proofscan.engine.runtime.check import Check, Kind
from proofscan.engine.runtime.controls import WALLED, Controls, open_to_probes
from proofscan.engine.runtime.probes import EndpointProbe, ParameterProbe
from proofscan.engine.runtime.run import Run
from proofscan.engine.runtime.state import WHOLE, Deferred, Outcome, Route, Subject
from proofscan.engine.sessions.signs import asks_for_login
from proofscan.engine.sources.crawl.reach import require_unchanged
from proofscan.engine.transport.acceptance import Refusal, marks_of, refusal_by_status, refusal_of
from proofscan.engine.transport.sharing import Memo
from proofscan.engine.transport.wire import UNAVAILABLE
from proofscan.model.coverage import CoverageStatus

_TROUBLED = (Outcome.BLOCKED, Outcome.ERRORED)
_AT_NOBODY = "it was sent only with an id that no object has, since it acts on what was there"


def probe_for(
    run: Run, route: Route, subject: Subject, baselines: Memo, controls: Controls | None = None
) -> EndpointProbe:
    endpoint, parameter = route.endpoint, subject.parameter
    probe = (
        ParameterProbe(run, endpoint, baselines, parameter, controls)
        if parameter
        else EndpointProbe(run, endpoint, baselines)
    )
    probe.found = {name for name, outcome in subject.outcomes.items() if outcome is Outcome.FOUND}
    probe.covered = route.covered - {parameter.key if parameter else ""}
    return probe


def route_inputs(route: Route) -> list[Parameter]:
    return [each for each in open_to_probes(route.endpoint) if each.key not in route.covered]


def enter_outcome(subject: Subject, check: Check[Any], result: Result) -> None:
    subject.outcomes[check.info.id] = result.outcome
    if result.outcome in _TROUBLED:
        subject.trouble = subject.trouble or result.reason


@dataclass
class RouteProbing:
    run: Run
    key: str
    route: Route
    _baselines: Memo = field(default_factory=Memo)

    async def probe(self) -> None:
        run, route = self.run, self.route
        if not route.subjects:
            async with run.places:
                probe = EndpointProbe(run, route.endpoint, self._baselines)
                parameters = await run.while_logged_in(lambda: self._open(probe), probe.forget)
            subjects = {each.key: Subject(parameter=each) for each in parameters}
            route.subjects = {WHOLE: Subject(), **subjects}
            run.progressed()
        while not route.finished:
            is_watched = route.status is None and len(route.subjects) > 1
            controls = Controls(run, route, route.face) if route.face and is_watched else None
            await self._probe_subjects(controls)
            if run.rested:
                return
            route.finished = controls is None or await self._close(controls)
        self._conclude()

    async def _open(self, probe: EndpointProbe) -> list[Parameter]:
        """Sees how the endpoint answers, and gives the parameters to probe."""
        route = self.route
        route.status, route.reason, route.finished = None, None, False
        if self.run.checks(Kind.PARAMETER):
            route.covered |= await guarded_site_wide(self.run, route.endpoint)
        known, possible = self._insertion_points()
        try:
            if known or possible or (route.face and self.run.retest):
                await self._judge_baseline(probe)
            elif route.answered:
                by_status = refusal_by_status(route.endpoint, route.answered)
                in_body = route.refusal if route.endpoint.graphql else None
                self._refuse(by_status or in_body, route.answered)
            if not route.finished:
                known += await those_read(self.run, probe, possible)
                known += [] if route.only else await further_inputs(self.run, probe, route, known)
        except (NotSentError, UnansweredError) as error:
            route.status, route.reason, route.finished = CoverageStatus.ERRORED, str(error), True
        return known

    def _insertion_points(self) -> tuple[list[Parameter], list[Parameter]]:
        """Those that the endpoint declares, and those that it may read without saying so."""
        run, route = self.run, self.route
        if not run.checks(Kind.PARAMETER):
            return [], []
        declared = parameters_of(route.endpoint)
        if only := route.only:
            return [next((each for each in declared if each.key == only.key), only)], []
        return route_inputs(route), candidates(run, route, declared) if route.screened else []

    async def _judge_baseline(self, probe: EndpointProbe) -> None:
        run, route = self.run, self.route
        follow = route.face.followed if route.face else route.endpoint.method != "GET"
        baseline = await probe.baseline(follow=follow)
        if baseline.cut == "not finished in time":
            route.status, route.reason = (
                CoverageStatus.ERRORED,
                "its answer does not finish in time",
            )
            route.finished = True
            return
        is_familiar = route.face is None or route.face.fits(baseline)
        if route.face and not is_familiar and route.face.status < 400 and not route.refusal:
            route.lost = not await Controls(run, route, route.face).reopen(baseline)
            self._baselines.forget()
            baseline = await probe.baseline(follow=follow)
        route.answered_2xx |= baseline.first.ok
        route.marks, route.is_html = marks_of(baseline), baseline.is_html
        route.proves_nothing = not (run.retest and route.face)
        if route.face is None or route.face.status >= 400:
            route.face = run.state.manners.face_of(baseline)
        self._refuse(self._refusal_in(baseline), baseline.first.status)
        if route.lost:
            await require_unchanged(run)

    def _refusal_in(self, baseline: Answer) -> Refusal | None:
        route, first = self.route, baseline.first
        login_url = self.run.sender.sessions[User.FIRST].login_url
        if first.location and not route.endpoint.signs_in and asks_for_login(first, login_url):
            return CoverageStatus.BLOCKED, "redirects to a login page"
        # A look-up that finds nothing says so in a page of its own.
        is_own_page = first.status == 404 and not self.run.state.manners.is_missing(route.marks)
        if is_own_page and route.endpoint.source is Source.FORM and not route.endpoint.writes:
            return (CoverageStatus.BLOCKED, WALLED) if route.lost else None
        silent = (CoverageStatus.BLOCKED, WALLED) if route.lost else route.refusal
        return refusal_of(route.endpoint, baseline) or silent

    def _refuse(self, refusal: Refusal | None, status: int) -> None:
        """Such an endpoint is still probed where it can be, but no clean result counts."""
        route = self.route
        if refusal and not (route.is_error_page and status == route.answered):
            route.status, route.reason = refusal
            route.finished = status in (429, *UNAVAILABLE)

    async def _probe_subjects(self, controls: Controls | None) -> None:
        async def work(name: str) -> None:
            async with self.run.places:
                await self._probe_subject(name, controls)

        # Probes of a request that stores something would overwrite each other's values.
        names = list(self.route.subjects)
        await self.run.in_parallel(names, work, 1 if self.route.endpoint.writes else len(names))

    async def _probe_subject(self, name: str, controls: Controls | None) -> None:
        run, route = self.run, self.route
        subject = route.subjects[name]
        probe = probe_for(run, route, subject, self._baselines, controls)
        for check in run.checks(Kind.ENDPOINT if name == WHOLE else Kind.PARAMETER):
            check_id = check.info.id
            if check_id in subject.outcomes or (check.site_wide and _is_proved(run, check_id)):
                continue
            if run.should_rest():
                return
            live = route.status is None or check.site_wide
            result = await run_check(run, check, probe, live=live, route=route)
            enter_outcome(subject, check, result)
            if result.outcome is Outcome.FOUND:
                probe.found.add(check_id)
            else:
                run.state.follow_up.deferred += [
                    Deferred(
                        check_id=check_id, route=self.key, subject=name, note=note, watch=watch
                    )
                    for note, watch in probe.trace.deferred
                ]
            run.progressed()

    async def _close(self, controls: Controls) -> bool:
        """False if the work is to be redone, because it may not have reached the application."""
        route = self.route
        try:
            if await self.run.while_logged_in(controls.closes):
                return True
            is_back = await controls.recover()
        except (NotSentError, UnansweredError):
            is_back = False
        if not is_back or route.redone:
            route.status, route.reason, route.lost = CoverageStatus.BLOCKED, WALLED, not is_back
            return True
        route.redone = True
        self._baselines.forget()
        for subject in route.subjects.values():
            subject.outcomes = {k: v for k, v in subject.outcomes.items() if v is Outcome.FOUND}
        return False

    def _made_it(self) -> bool:
        """Some applications make the object if there is none; then it was the scan's own."""
        return bool(self.run.state.changes.of(self.route.endpoint).created)

    def _conclude(self) -> None:
        route = self.route
        probed = [each for each in route.subjects.values() if each.parameter]
        stopped = [each for each in probed if Outcome.BLOCKED in each.outcomes.values()]
        if not route.status and probed and len(stopped) == len(probed):
            route.status, route.reason = CoverageStatus.BLOCKED, stopped[0].trouble
        if route.endpoint.owner is Owner.NOBODY and (route.status or not self._made_it()):
            route.status, route.reason, route.left_alone = CoverageStatus.SKIPPED, _AT_NOBODY, True
        is_deaf_page = route.is_html and route.answered_2xx and bool(probed) and not route.heard
        route.proves_nothing &= is_deaf_page and not route.endpoint.writes


def _is_proved(run: Run, check_id: str) -> bool:
    return any(f.check_id == check_id and f.confirmed for f in run.state.ledger.findings.values())
