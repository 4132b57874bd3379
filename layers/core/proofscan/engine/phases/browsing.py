"""Runs the browser's checks: on values that calls store, and then on each view."""

from contextlib import suppress
from functools import partial
from typing import Any

from proofscan.engine.messages.endpoint import Effect, Endpoint, Owner, Source
from proofscan.engine.messages.errors import NotSentError, UnansweredError
from proofscan.engine.messages.markers import markers_in, new_marker
from proofscan.engine.messages.mutation import mutate
from proofscan.engine.messages.parameters import Location, Parameter
from proofscan.engine.parsing.field_values import PLAIN_TEXT
from proofscan.engine.results.ledger import run_check
from proofscan.engine.runtime.browsing import View
from proofscan.engine.runtime.check import Check, Kind
from proofscan.engine.runtime.controls import open_to_probes
from proofscan.engine.runtime.run import Run
from proofscan.engine.runtime.seed import Seed
from proofscan.engine.runtime.state import Outcome, Route
from proofscan.engine.techniques.client.probe import StoringProbe, ViewProbe
from proofscan.engine.transport.scope import rebased
from proofscan.model.coverage import CoverageStatus

_STANDING = {
    Outcome.SKIPPED: CoverageStatus.BLOCKED,
    Outcome.BLOCKED: CoverageStatus.BLOCKED,
    Outcome.ERRORED: CoverageStatus.ERRORED,
}
_IN_A_BODY = (Location.JSON, Location.FORM, Location.MULTIPART)
_VIEWS_PER_VALUE = 3
_FIELDS_PER_ROUTE = 8
_ROUTES_PER_LOOK = 5


async def check_stored_values(run: Run) -> None:
    """Before other probes fill the lists that would show them."""
    checks = [each for each in run.checks(Kind.VIEW) if each.later]
    if not checks or not _fed_views(run):
        return
    for batch in _storing_together(run):
        routes = [run.state.routes[key] for key in batch]
        await run.step(f"stored {batch[0]}", partial(_check_stored, run, checks, routes))


async def check_views(run: Run) -> None:
    views = [each for each in run.state.browsing.views.values() if not each.only_shows]
    for done, view in enumerate(sorted(views, key=lambda each: len(each.steps))):
        probe = ViewProbe(run, view)
        for check in run.checks(Kind.VIEW):
            if view.status or check.info.id in view.checked:
                continue
            if run.should_rest():
                return
            result = await run_check(run, check, probe)
            view.checked.add(check.info.id)
            if len(view.checked) == 1 or result.outcome is Outcome.ERRORED:
                view.status, view.reason = _STANDING.get(result.outcome), result.reason
            if run.retest and not run.retest.parameter and result.outcome is Outcome.CLEAN:
                # A page that was mended may no longer ask for the input at all.
                run.state.ledger.clean.add(run.retest.fingerprint)
            run.progressed("browser", done, len(views))
    await run.browser.close()
    if views:
        run.report("browser", "done", len(views), len(views))


def narrow_to_views(run: Run, seed: Seed) -> None:
    """Those of the finding take the place of any that discovery has met."""
    browsing, found = run.state.browsing, run.state.browsing.views.values()
    if reason := run.why_no_browser():
        run.state.incomplete(f"This finding needs a browser, and {reason}.")
        return
    views = list(filter(None, map(View.at, seed.pages or [*filter(None, [seed.endpoint])])))
    for view in views:
        view.url = rebased(view.url, seed.target_origin, run.scope.origin)
        view.only_shows = bool(seed.pages)
        # A view of the scan's own object has another id by now.
        again = [each for each in found if each.route == view.route and each.reads]
        view.reads = [read for each in again for read in each.reads]
        view.url = again[-1].url if again else view.url
    browsing.views = {f"retest {index}": each for index, each in enumerate(views)}
    browsing.ran |= {each.route for each in views}


def _storing_together(run: Run) -> list[list[str]]:
    """One look at the views serves a few routes. Edits go apart, or one might undo another."""
    storing = {key: r.endpoint for key, r in run.state.routes.items() if _texts_stored_by(run, r)}
    adding = [key for key, each in storing.items() if each.effect is Effect.CREATE]
    batches = [adding[at : at + _ROUTES_PER_LOOK] for at in range(0, len(adding), _ROUTES_PER_LOOK)]
    return batches + [[key] for key in storing if key not in adding]


def _texts_stored_by(run: Run, route: Route) -> list[Parameter]:
    endpoint = route.endpoint
    if run.retest:
        return [route.only] if route.only and route.sendable else []
    is_taken = route.sendable and not route.refusal and (route.answered or 500) < 400
    if not (is_taken and endpoint.writes) or endpoint.owner is Owner.NOBODY or endpoint.signs_in:
        return []
    texts = [
        each
        for each in open_to_probes(endpoint)
        if each.location in _IN_A_BODY and isinstance(each.typed, str)
        if each.key not in endpoint.anchors and "@" not in each.value
    ]
    made_up = (PLAIN_TEXT, ".invalid", *endpoint.unique)
    is_typed = [each for each in texts if any(text in each.value for text in made_up)]
    return (is_typed or (texts if endpoint.source is not Source.SPEC else []))[:_FIELDS_PER_ROUTE]


async def _check_stored(run: Run, checks: list[Check[Any]], routes: list[Route]) -> None:
    markers: dict[str, tuple[Endpoint, Parameter]] = {}
    for route in routes:
        endpoint = route.endpoint
        for each in _texts_stored_by(run, route):
            markers[marker := new_marker()] = route.endpoint, each
            endpoint = mutate(endpoint, each, each.value + marker)
        with suppress(NotSentError, UnansweredError):
            await run.load(endpoint, is_probe=True)
    showing = await _views_showing(run, set(markers))
    for marker, views in showing.items():
        probe = StoringProbe(run, *markers[marker], views[:_VIEWS_PER_VALUE])
        pages = [each.endpoint for each in probe.views]
        for check in checks:
            follow_up = check.later and partial(check.later, probe, None, pages)
            await run_check(run, check, probe, follow_up=follow_up, pages=pages)


def _fed_views(run: Run) -> list[View]:
    views = (each for each in run.state.browsing.views.values() if each.reads)
    return sorted(views, key=lambda each: len(each.steps))


async def _views_showing(run: Run, markers: set[str]) -> dict[str, list[View]]:
    """Asked over HTTP, which spares opening each of them."""
    views = _fed_views(run)
    reads = {(each.url, each.body): each for view in views for each in view.reads}
    shown: dict[tuple[str, str | None], set[str]] = {}

    async def read(endpoint: Endpoint) -> None:
        answer = await run.try_load(endpoint)
        shown[endpoint.url, endpoint.body] = markers & markers_in(answer.text if answer else "")

    await run.in_parallel(reads.values(), read)
    showing: dict[str, list[View]] = {}
    for view in views:
        for marker in {m for each in view.reads for m in shown.get((each.url, each.body), ())}:
            showing.setdefault(marker, []).append(view)
    return showing
