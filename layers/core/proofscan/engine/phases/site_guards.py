"""Query parameters that the site checks before it chooses a page, as it may a preview's key."""

from functools import partial

from proofscan.engine.messages.endpoint import Endpoint
from proofscan.engine.messages.errors import NotSentError, UnansweredError
from proofscan.engine.messages.markers import new_marker
from proofscan.engine.messages.mutation import mutate
from proofscan.engine.messages.parameters import Location, Parameter
from proofscan.engine.runtime.controls import open_to_probes
from proofscan.engine.runtime.run import Run
from proofscan.model.urls import origin_text
from proofscan.model.vocabulary import Depth

_ROUTES_PROBED = 3


async def guarded_site_wide(run: Run, endpoint: Endpoint) -> set[str]:
    """The keys of those whose guard other routes have probed. No probe would get past it here."""
    if run.request.depth is Depth.DEEP or run.retest or endpoint.writes:
        return set()
    paths_of: dict[str, list[str]] = run.state.stores.setdefault("carried parameters", {})
    guarded, origin = set(), origin_text(endpoint.url)
    for each in (p for p in open_to_probes(endpoint) if p.location is Location.QUERY):
        paths = paths_of.setdefault(name := f"{origin} {each.name}={each.value[:100]}", [])
        if endpoint.path in paths:
            continue
        if len(paths) < _ROUTES_PROBED:
            paths.append(endpoint.path)
        elif await run.shared.get(name, partial(_is_checked_first, run, origin, each)):
            guarded.add(each.key)
    return guarded


async def _is_checked_first(run: Run, origin: str, parameter: Parameter) -> bool:
    """Whether another value is refused even at an address that has no page."""
    nowhere = Endpoint.at(run.scope.base_url(origin) + new_marker())
    try:
        usual, other = [
            await run.load(mutate(nowhere, parameter, value), is_probe=True)
            for value in (parameter.value, parameter.value + new_marker())
        ]
    except (NotSentError, UnansweredError):
        return False
    return usual.status == 404 and other.status in (400, 403, 422, 500)
