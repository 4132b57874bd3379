"""What the crawl has still to visit, queued by family so that no trap can starve the rest."""

from dataclasses import replace

from pydantic import BaseModel

from proofscan.engine.messages.bodies import parse_json
from proofscan.engine.messages.endpoint import Endpoint
from proofscan.engine.messages.route_keys import facets_of, family_of, handler_of, route_key
from proofscan.engine.parsing.graphql_calls import GraphCall, calls_in, is_named_graphql
from proofscan.engine.parsing.shapes import Call, Form, Purpose
from proofscan.engine.runtime.containers import Containers
from proofscan.engine.runtime.crawl_limits import CrawlLimits
from proofscan.model.urls import origin_text

_RECOMBINATIONS = 3
_FIRST_MIXES = 2
_PAGE_DEPTH = 3
_MOST_GRAPHQL_APIS = 10
_MOST_GRAPHQL_CALLS = 500


class Visit(BaseModel):
    endpoint: Endpoint
    family: str = ""
    # Whether it differs from the others of its family by a name rather than by ids and values.
    named: bool = False
    key: str = ""
    purpose: Purpose = Purpose.PAGE
    guessed: bool = False
    # What a request that is no plain link was made from.
    form: Form | None = None
    call: Call | None = None
    # It leads to an object that the scan made, which no number of others like it can stand for.
    own: bool = False
    # Its page was met with other inputs before, whose values have had the chance to show more.
    is_late_mix: bool = False

    @property
    def tallies(self) -> tuple[str, str]:
        """Its family and route, with the scan's own objects counted apart."""
        return self.family, self.key + " own" * self.own


class Frontier(BaseModel):
    queues: dict[str, list[Visit]] = {}
    # The links met, the families read, and digests of other requests and of page structures.
    seen: set[str] = set()
    # Visits in a row that showed nothing new, by family and by route.
    barren: dict[str, int] = {}
    # Addresses left unvisited, by the route or family that kept showing nothing new.
    passed_over: dict[str, int] = {}
    # By route: the inputs that it was seen with, and how many further mixes of them.
    facets: dict[str, set[str]] = {}
    recombined: dict[str, int] = {}
    first_mixes: dict[str, list[str]] = {}
    families: int = 0
    visited: int = 0
    cut_short: bool = False
    # Requests that write wait until the reading is done, so that it is known what was there.
    held: dict[str, Visit] = {}
    released: set[str] = set()
    released_at: int = 0
    containers: Containers = Containers()
    # Links from a page to itself with another query: on how many pages each query was met.
    self_links: dict[str, int] = {}
    html_pages: int = 0
    # The names of those that nearly every page has.
    switches: set[str] = set()
    # How many variants of a route have each parameter probed, and how many alike pages screened.
    shared_out: dict[str, int] = {}

    # Evidence on whether the application itself was reached.
    start_leads_to: str | None = None
    open_pages: int = 0
    # The first two paths among them.
    open_paths: set[str] = set()
    walls: int = 0
    led_to_wall: int = 0
    # Pages that redirect to the same place as a path that does not exist.
    funnelled: int = 0
    shells: int = 0
    starts_with_shell: bool = False
    other_pages: int = 0
    api_origins: list[str] = []
    documents: list[str] = []
    # By address, the GraphQL calls that were seen. They are left to that source.
    graphql: dict[str, list[GraphCall]] = {}
    # What a recording showed a browser to open, and to post from which page.
    recorded_pages: list[str] = []
    recorded_forms: list[tuple[Call, str]] = []

    def hear_graphql(self, endpoint: Endpoint) -> bool:
        """Notes what it shows of a GraphQL API. True if it is a call to one."""
        address, body = endpoint.url.partition("?")[0], endpoint.body or ""
        calls = calls_in(endpoint.url, body)
        if not (calls or is_named_graphql(address)):
            return False
        if address in self.graphql or len(self.graphql) < _MOST_GRAPHQL_APIS:
            heard = self.graphql.setdefault(address, [])
            own = tuple(each for each in endpoint.headers if each[0].lower() != "content-type")
            for call in (replace(each, headers=own, page=endpoint.page) for each in calls):
                is_new = all(call.document != each.document for each in heard)
                heard += [call] * (is_new and len(heard) < _MOST_GRAPHQL_CALLS)
        # A script that was only read may build its document in a way that cannot be followed.
        # A persisted query has no document, and is tested as plain JSON.
        is_persisted = isinstance(sent := parse_json(body), dict) and "query" not in sent
        return bool(calls) or (bool(body) and not is_persisted)

    def has_met(self, url: str) -> bool:
        """Whether a plain link to it was seen."""
        return url in self.seen

    def add(self, visit: Visit) -> None:
        endpoint = visit.endpoint
        (visit.family, visit.named), visit.key = self.family_of(endpoint), route_key(endpoint)
        if visit.key not in self.barren and (shared := self._recombination(endpoint)):
            visit.family, visit.key, visit.named = shared, shared, False
        if "?" in endpoint.url:
            mixes = self.first_mixes.setdefault(handler_of(endpoint), [])
            mixes += [visit.key] * (visit.key not in mixes and len(mixes) < _FIRST_MIXES)
            visit.is_late_mix = visit.key not in mixes
        visit.family += " own" * visit.own
        self.families += visit.family not in self.barren
        self.barren.setdefault(visit.family, 0)
        self.barren.setdefault(visit.key, 0)
        self.queues.setdefault(visit.family, []).append(visit)

    def family_of(self, endpoint: Endpoint) -> tuple[str, bool]:
        """Below an object, deep paths mostly name its files and branches."""
        template = self.containers.holds(endpoint.path)
        below = endpoint.path.removeprefix(template or "").split("/")
        if template and len(below) > _PAGE_DEPTH and endpoint.method == "GET":
            return f"GET {origin_text(endpoint.url)}{template}/{below[1]}/{{path}}", False
        return family_of(endpoint)

    def _recombination(self, endpoint: Endpoint) -> str | None:
        """A list with filters links to every subset of them. Those count as one family."""
        route, facets = facets_of(endpoint)
        if not facets:
            return None
        known = self.facets.setdefault(route, set())
        if not facets <= known:
            known |= facets
            return None
        self.recombined[route] = self.recombined.get(route, 0) + 1
        return f"{route} *" if self.recombined[route] > _RECOMBINATIONS else None

    def put_back(self, visits: list[Visit]) -> None:
        for visit in reversed(visits):
            self.queues.setdefault(visit.family, []).insert(0, visit)

    def take(self, most: int, limits: CrawlLimits) -> list[Visit]:
        """Goes round the families, taking of each no more than it may yet waste."""
        batch: list[Visit] = []
        taken: dict[str, int] = {}
        unfinished: dict[str, list[Visit]] = {}
        # While there are many families, a new one is worth more than one more look-alike.
        share = max(1, most // max(1, len(self.queues)))
        while self.queues and len(batch) < most:
            family = next(iter(self.queues))
            queue, waiting = self.queues.pop(family), []
            for index, visit in enumerate(queue):
                if len(batch) == most or taken.get(family, 0) >= share:
                    waiting += queue[index:]
                    break
                allowances = _allowances(visit, limits)
                left = {key: limit - self.barren.get(key, 0) for key, limit in allowances.items()}
                if spent := next((key for key in left if left[key] <= 0), None):
                    self.passed_over[spent] = self.passed_over.get(spent, 0) + 1
                elif any(taken.get(key, 0) >= left[key] for key in left):
                    waiting += queue[index:]
                    break
                else:
                    batch.append(visit)
                    taken |= {key: taken.get(key, 0) + 1 for key in left}
            if waiting:
                unfinished[family] = waiting
        self.queues |= unfinished
        return batch

    def settle(self, visit: Visit, *, novel: bool) -> None:
        self.visited += 1
        self.seen.add(visit.family)
        # Each mix of a list's filters has other hidden fields, and would always seem new.
        novel &= not visit.key.endswith(" *")
        for key in set(visit.tallies):
            self.barren[key] = 0 if novel else self.barren.get(key, 0) + 1


def _allowances(visit: Visit, limits: CrawlLimits) -> dict[str, int]:
    by_name = visit.named and visit.purpose is not Purpose.MEDIA
    of_family = {visit.family: limits.siblings if by_name else limits.variants}
    variants = min(limits.variants, limits.layouts + 1) if visit.form else limits.variants
    if visit.is_late_mix:
        variants = min(variants, max(2, limits.variants // 4))
    return of_family | {visit.tallies[1]: variants}
