"""Which of the visited endpoints are probed, and which stand for their look-alikes."""

from collections import Counter, defaultdict

from proofscan.engine.messages.endpoint import Endpoint, Owner, Source
from proofscan.engine.messages.parameters import Location, Parameter, parameters_of
from proofscan.engine.messages.route_keys import (
    facets_of,
    family_of,
    in_any_row,
    route_key,
    selectors_among,
)
from proofscan.engine.objects.resources import is_identifier
from proofscan.engine.parsing.route_templates import route_of, sibling_group
from proofscan.engine.parsing.shapes import Purpose
from proofscan.engine.parsing.words import words
from proofscan.engine.runtime.crawl_limits import MOST_MEMBERS, CrawlLimits
from proofscan.engine.runtime.frontier import Visit
from proofscan.engine.runtime.sender import is_on_route
from proofscan.engine.runtime.state import Route, ScanState
from proofscan.engine.sources.crawl.reading import Reading
from proofscan.model.coverage import CoverageStatus
from proofscan.model.ids import digest

# This many alike pages are content. Pages that take input may be handlers, and need more.
_MANY_PAGES = 25
_MOST_SKIPPED = 5000
PAST_THE_LIMIT = "not reached before the crawl's limit of pages; raise the depth, or exclude some"


def list_skipped(state: ScanState, endpoint: Endpoint, reason: str) -> None:
    if len(state.routes) < _MOST_SKIPPED:
        state.routes.setdefault(f"{route_key(endpoint)} #skipped", Route.skipped(endpoint, reason))


def list_unread(state: ScanState, visits: list[Visit]) -> None:
    """One for each family or route of which nothing was read. What was read stands for the rest."""
    frontier = state.frontier
    read = {(each.endpoint.method, each.endpoint.path) for each in state.routes.values()}
    for visit in (each for each in visits if each.purpose is Purpose.PAGE and not each.guessed):
        has_stand_in = frontier.barren.get(visit.family) or (
            visit.family in frontier.seen and not visit.named
        )
        if not has_stand_in and (visit.endpoint.method, visit.endpoint.path) not in read:
            route = Route.skipped(visit.endpoint, PAST_THE_LIMIT)
            route.left_alone = False
            state.routes.setdefault(f"{visit.key if visit.named else visit.family} #unread", route)


def keep(state: ScanState, visit: Visit, readings: list[Reading], limits: CrawlLimits) -> None:
    is_input = readings[0].is_page or "?" in visit.endpoint.url
    if visit.purpose is not Purpose.PAGE and not is_input:
        return
    if visit.purpose is Purpose.SOURCE and _is_versioned_asset(visit.endpoint):
        return
    for way, reading in enumerate(readings):
        # Where a script's call goes is only worked out, and may have been worked out wrongly.
        is_misread = bool(visit.call) and state.manners.is_missing(reading.marks)
        route = _route_of(reading, guessed=visit.guessed or is_misread)
        route.endpoint = route.endpoint.changed(
            route=state.frontier.containers.route_of(reading.endpoint.url)
        )
        _enter(state, route, _key_of(state, route, visit) + " or" * way, limits)


def rename_routes(state: ScanState, limits: CrawlLimits) -> None:
    """After a folder has turned out to be named by data. What may be under way keeps its name."""
    for key, route in list(state.routes.items()):
        name = state.frontier.containers.route_of(route.endpoint.url)
        is_free = not (
            route.settled or route.is_error_page or route.endpoint.source.declares_routes
        )
        if is_free and name != route.endpoint.route:
            del state.routes[key]
            route.endpoint = route.endpoint.changed(route=name)
            if route.left_alone:
                list_skipped(state, route.endpoint, route.reason or "")
            else:
                _enter(state, route, _key_of(state, route, None), limits)


def settle_ready(state: ScanState, limits: CrawlLimits) -> None:
    """Lets the routes be probed that take input and that no waiting address could rename."""
    frontier = state.frontier

    def is_ready(route: Route) -> bool:
        endpoint = route.endpoint
        if endpoint.writes or not route.face or frontier.containers.holds(endpoint.path):
            return False
        return frontier.family_of(endpoint)[0] not in frontier.queues

    _settle(
        state, [key for key, r in state.routes.items() if not r.settled and is_ready(r)], limits
    )


def settle_routes(state: ScanState, limits: CrawlLimits) -> None:
    """After the crawl."""
    for route in (each for each in state.routes.values() if each.is_shell):
        route.was_run = route_of(route.endpoint.url) in state.browsing.ran
    _settle(state, [key for key, route in state.routes.items() if not route.settled], limits)
    passed_over: Counter[str] = Counter()
    for key, count in state.frontier.passed_over.items():
        passed_over[" ".join(key.split(" ")[:2])] += count
    for place, count in passed_over.items():
        state.note(
            f"Crawl trap or look-alikes: {place} kept showing nothing new, so "
            f"{count:,} more of its addresses were not visited."
        )


def selecting(endpoint: Endpoint, parameters: list[Parameter]) -> Endpoint:
    """The endpoint under a route that names the page which these parameters choose."""
    query = "&".join(sorted(f"{each.name}={each.value}" for each in parameters))
    return endpoint.changed(route=f"{endpoint.path}?{query}") if query else endpoint


def differing(one: Endpoint, other: Endpoint) -> list[Parameter]:
    """The one query parameter by which `one` is another page of the same path, if there is one."""
    theirs = {each.key: each.value for each in parameters_of(other)}
    changed = [each for each in parameters_of(one) if theirs.get(each.key) != each.value]
    is_choice = len(changed) == 1 and changed[0].location is Location.QUERY
    return changed if is_choice and one.source is Source.LINK and len(theirs) > 1 else []


def _route_of(reading: Reading, *, guessed: bool) -> Route:
    route = Route(
        endpoint=reading.endpoint,
        answered=reading.status,
        signature=reading.found.signature,
        checksum=reading.checksum,
        answered_2xx=200 <= (reading.status or 0) < 300,
        face=reading.face,
        marks=list(reading.marks),
        refusal=reading.refusal,
        is_html=reading.is_html,
        is_shell=reading.found.shell and reading.endpoint.source is Source.LINK,
        optional=guessed,
        varies=list(reading.varies),
    )
    if reading.failure:
        route.status, route.reason, route.finished = CoverageStatus.ERRORED, reading.failure, True
    elif reading.status in (404, 410) and not parameters_of(reading.endpoint):
        route.status, route.reason = CoverageStatus.SKIPPED, f"answered {reading.status}"
        route.finished = True
    return route


def _key_of(state: ScanState, route: Route, visit: Visit | None) -> str:
    endpoint = route.endpoint
    family = state.frontier.family_of(endpoint)[0]
    if family.endswith("{path}"):
        # An object's files are one route when they are built alike and take the same inputs.
        return f"{family} {route.signature} {sorted(facets_of(endpoint)[1])}"
    return visit.key if visit and visit.key.endswith(" *") else route_key(endpoint)


def _enter(state: ScanState, route: Route, name: str, limits: CrawlLimits) -> None:
    first = state.routes.get(f"{name} #0")
    chooser = differing(route.endpoint, first.endpoint) if first else []
    is_screen = bool(chooser) and not is_identifier(chooser[0].name)
    for layout in range(limits.siblings if is_screen else limits.layouts):
        key = f"{name} #{layout}"
        known = state.routes.get(key)
        if known is None or (_worth(route) > _worth(known) and not known.settled):
            route.selected_by = chooser if is_screen and layout else []
            state.routes[key] = route
            return
        is_alike = known.signature == route.signature and set(route.varies) <= set(known.varies)
        if is_alike or not route.answered_2xx:
            if route.answered_2xx and _is_another_member(route.endpoint, known):
                known.alternates.append(route.endpoint)
            if _worth(route) <= _worth(known):
                return


def _settle(state: ScanState, keys: list[str], limits: CrawlLimits) -> None:
    """Drops what an API operation covers, folds look-alike siblings, and names the rest."""
    _drop_documented(state, keys)
    groups: defaultdict[tuple[str, str, int | None], list[str]] = defaultdict(list)
    for key in (each for each in keys if each in state.routes):
        route = state.routes[key]
        family, named = family_of(route.endpoint)
        if named and not route.endpoint.source.declares_routes and not route.finished:
            groups[family, route.signature, route.answered].append(key)
    for members in groups.values():
        if len(members) >= _fold_at([state.routes[key].endpoint for key in members], limits):
            _fold(state, sorted(members), limits.samples)
    left = {key: state.routes[key] for key in keys if key in state.routes}
    for key in sorted(left, key=lambda each: _plainest_first(left[each])):
        route = left[key]
        route.settled = True
        is_crawled = not (route.endpoint.source.declares_routes or route.finished)
        # Another layout may be other code; another mix of the same inputs seldom is.
        is_layout = not key.endswith("#0") and " * #" not in key
        if is_crawled and not _share_out(state, route, limits, is_layout=is_layout):
            del state.routes[key]


def _plainest_first(route: Route) -> tuple[int, int, str]:
    return -_worth(route), len(route.endpoint.url), route.endpoint.url


def _share_out(state: ScanState, route: Route, limits: CrawlLimits, *, is_layout: bool) -> bool:
    """Spares the probes that would repeat others. False if the whole route would."""
    counts, parameters = state.frontier.shared_out, parameters_of(route.endpoint)

    def count(*subject: str) -> int:
        key = digest(*subject)[:16]
        counts[key] = counts.get(key, 0) + 1
        return counts[key]

    place, facets = facets_of(route.endpoint)
    seen = state.frontier.facets.get(place, set())
    handler = [*selectors_among(parameters), *route.selected_by]
    endpoint, look = route.endpoint, [route.signature]
    most = limits.layouts if is_layout else limits.mixes
    if endpoint.writes:
        # "Save" and "Save and add another" reach the same code, and each probe may make a record.
        most, look = limits.writes, [*look, *words("".join(endpoint.labels[:1]))[:1]]
    for parameter in parameters:
        others = sorted(f"{each.key}={each.value}" for each in handler if each != parameter)
        others += look * endpoint.writes
        is_button = endpoint.writes and {parameter.name, parameter.value} <= set(endpoint.labels)
        name = "button" if is_button and parameter not in handler else in_any_row(parameter.key)
        if count(place, *others, name, *endpoint.fixed) > most:
            route.covered.add(parameter.key)
    is_repeat = count(place, *look, *route.varies) > 1 and len(route.covered) == len(parameters) > 0
    # One look-up of the object serves all the pages below it.
    holder = state.frontier.containers.holds(route.endpoint.path) or ""
    for parameter in (each for each in parameters if each.location is Location.PATH):
        is_holders = int(parameter.position[0]) <= holder.count("/")
        if is_holders and count(holder, parameter.key) > limits.below:
            route.covered.add(parameter.key)
    if not facets:
        route.screened &= count(route.signature) <= limits.screened
    # With one value it selects nothing.
    choosing = [p for p in handler if sum(each.startswith(f"{p.key}=") for each in seen) != 1]
    route.endpoint = selecting(route.endpoint, choosing)
    return not is_repeat or bool(route.alternates)


def _is_another_member(endpoint: Endpoint, known: Route) -> bool:
    """Whether it takes a query like `known`, under an id that was not met before."""
    if endpoint.method != "GET" or "?" not in endpoint.url or len(known.alternates) >= MOST_MEMBERS:
        return False
    paths = {each.url.partition("?")[0] for each in (known.endpoint, *known.alternates)}
    chooser = differing(endpoint, known.endpoint)
    return endpoint.url.partition("?")[0] not in paths or any(
        not is_identifier(p.name) for p in chooser
    )


def _worth(route: Route) -> int:
    if route.endpoint.owner is Owner.SCAN and not route.refusal:
        return 3
    return 0 if route.refusal else 2 if route.answered_2xx else int((route.answered or 500) < 400)


def _is_versioned_asset(endpoint: Endpoint) -> bool:
    return endpoint.route.endswith((".js", ".mjs", ".css", ".map"))


def _drop_documented(state: ScanState, keys: list[str]) -> None:
    operations: defaultdict[tuple[str, int], list[Endpoint]] = defaultdict(list)
    for route in state.routes.values():
        if route.endpoint.source.declares_routes:
            operations[_size(route.endpoint)].append(route.endpoint)
    graphql = {each.url for alike in operations.values() for each in alike if each.graphql}
    for key in keys if operations else []:
        crawled = state.routes[key].endpoint
        if (
            crawled.method == "GET"
            and crawled.url in graphql
            and not state.routes[key].answered_2xx
        ):
            del state.routes[key]
            continue
        for operation in operations[_size(crawled)] if not crawled.source.declares_routes else []:
            if is_on_route(crawled.url, operation) and _inputs(crawled) <= _inputs(operation):
                del state.routes[key]
                break


def _size(endpoint: Endpoint) -> tuple[str, int]:
    return endpoint.method, endpoint.route.rstrip("/").count("/")


def _inputs(endpoint: Endpoint) -> set[str]:
    return {each.key for each in parameters_of(endpoint) if each.location is not Location.PATH}


def _fold_at(members: list[Endpoint], limits: CrawlLimits) -> int:
    titled = all(member.route.count("-") >= 2 for member in members)
    return _MANY_PAGES if titled or not _inputs(members[0]) else limits.siblings


def _fold(state: ScanState, keys: list[str], samples: int) -> None:
    endpoints = [state.routes[key].endpoint for key in keys]
    one_path = len({endpoint.route for endpoint in endpoints}) == 1
    route = endpoints[0].route if one_path else sibling_group(endpoints[0].url)
    kept = keys[:: -(-len(keys) // samples)]
    for key in set(keys) - set(kept):
        del state.routes[key]
    for key in kept:
        state.routes[key].endpoint = state.routes[key].endpoint.model_copy(update={"route": route})
    state.note(
        f"{len(keys):,} addresses under {endpoints[0].method} {route} look alike and count as "
        f"one route; {len(kept)} of them were probed."
    )
