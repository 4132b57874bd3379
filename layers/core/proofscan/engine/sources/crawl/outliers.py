"""Among a few pages that differ only in an id, finds those that treat their input differently."""

import re
from collections.abc import Hashable
from functools import partial

from proofscan.engine.messages.endpoint import Endpoint
from proofscan.engine.messages.errors import NotSentError, UnansweredError
from proofscan.engine.messages.gist import gist
from proofscan.engine.messages.mutation import mutate
from proofscan.engine.messages.parameters import Location, parameters_of
from proofscan.engine.runtime.crawl_limits import MOST_MEMBERS
from proofscan.engine.runtime.run import Run
from proofscan.engine.runtime.state import Route
from proofscan.engine.sources.crawl.settling import differing, selecting
from proofscan.engine.sources.crawl.wildcards import absent_name

_BREAKER = "'\"<>"


async def find_outliers(run: Run) -> None:
    routes = run.state.routes
    keys = [
        key
        for key, route in routes.items()
        if 0 < len(route.alternates) < MOST_MEMBERS and not route.endpoint.writes
        if not run.state.frontier.containers.holds(route.endpoint.path)
    ]

    async def once(key: str) -> None:
        await run.step(f"outliers of {key}", partial(_compare_members, run, key))

    await run.in_parallel(keys, once)


async def _compare_members(run: Run, key: str) -> None:
    route = run.state.routes[key]
    # A parameter that tells the members apart keeps its value, or they would all be one page.
    choosers = {
        each.key for member in route.alternates for each in differing(member, route.endpoint)
    }
    reactions = {await _reaction(run, route.endpoint, choosers), None}
    for number, member in enumerate(route.alternates):
        reaction = await _reaction(run, member, choosers)
        if reaction not in reactions:
            reactions.add(reaction)
            named = selecting(member, differing(member, route.endpoint))
            run.state.routes[f"{key} outlier {number}"] = Route(
                endpoint=named, answered=200, answered_2xx=True, screened=False, settled=True
            )


async def _reaction(run: Run, endpoint: Endpoint, kept: set[str]) -> Hashable:
    """What odd characters in every input add to the page, and the form in which they come back."""
    name, odd = absent_name(), endpoint
    for parameter in parameters_of(endpoint):
        if parameter.location is Location.QUERY and parameter.key not in kept:
            odd = mutate(odd, parameter, name + _BREAKER)
    try:
        answer = await run.load(odd, is_probe=True)
        # An error page is the same for all members, whatever their own pages say.
        usual = gist(await run.load(endpoint))[1] if answer.ok else frozenset()
    except (NotSentError, UnansweredError):
        return None
    echoes = frozenset(re.findall(rf"(\W?){name}(.{{0,{len(_BREAKER)}}})", answer.text))
    return answer.status, echoes, gist(answer)[1] - usual
