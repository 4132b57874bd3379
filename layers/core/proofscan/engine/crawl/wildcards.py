"""Finds path segments that are input although they look like names, as in `/user/alice`."""

from functools import partial
from urllib.parse import urlsplit

from proofscan.engine.answer import Answer
from proofscan.engine.crawl.reading import look_of
from proofscan.engine.discovery.routes import sibling_group
from proofscan.engine.endpoint import Endpoint
from proofscan.engine.errors import NotSentError, UnansweredError
from proofscan.engine.markers import new_marker
from proofscan.engine.mutation import mutate
from proofscan.engine.parameters import Location, parameters_of
from proofscan.engine.running.run import Run
from proofscan.engine.state import Route
from proofscan.engine.traffic.browser import Options
from proofscan.engine.traffic.scope import origin_text
from proofscan.engine.users import User


def absent_name() -> str:
    """With digits, so that a page which repeats it still looks the same for any other."""
    return f"x{int(new_marker(), 36)}"


async def find_wildcards(run: Run) -> None:
    """One request for each folder: is a name that nobody linked to answered in its own way?"""
    routes = run.state.routes.values()
    known = {route.endpoint.route for route in routes}
    samples: dict[str, Endpoint] = {}
    for route in sorted(routes, key=lambda each: each.endpoint.url):
        endpoint = route.endpoint
        group = sibling_group(endpoint.url)
        is_page = endpoint.method == "GET" and endpoint.source != "spec" and route.answered_2xx
        if is_page and group not in known and group.rstrip("/").count("/") > 1:
            sample = endpoint.model_copy(update={"route": group})
            samples.setdefault(f"GET {origin_text(endpoint.url)}{group} #wildcard", sample)

    async def once(key: str) -> None:
        await run.step(key, partial(_try_other_name, run, key, samples[key]))

    await run.in_parallel(samples, once)


async def _try_other_name(run: Run, key: str, sample: Endpoint) -> None:
    parameters, name = parameters_of(sample), absent_name()
    segment = next(
        (p for p in parameters if p.location is Location.PATH and p.name == "name"), None
    )
    if segment is None:
        return
    other = mutate(sample, segment, name)
    try:
        answer = await _get(run, other)
        if (
            answer.location
            or answer.status in (401, 403)
            or look_of(answer) == run.state.frontier.missing
        ):
            return
        if answer.status == 404 and name not in answer.text:
            # "No such user" is the handler's own 404; a deeper path gets the folder's.
            path = urlsplit(other.url).path.rstrip("/")
            deeper = other.with_url(f"{origin_text(other.url)}{path}/{name}")
            if look_of(await _get(run, deeper)) == look_of(answer):
                return
    except (NotSentError, UnansweredError):
        return
    others = {each.key for each in parameters if each is not segment}
    run.state.routes[key] = Route(
        endpoint=sample, answered=200, answered_2xx=True, covered=others, screened=False
    )


async def _get(run: Run, endpoint: Endpoint) -> Answer:
    return await run.while_logged_in(lambda: run.sender.send(endpoint, User.FIRST, Options()))
