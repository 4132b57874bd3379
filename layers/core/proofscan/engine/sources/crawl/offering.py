"""Takes in what a page offers: names its route, judges its effect, and queues or lists it."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import replace
from urllib.parse import parse_qsl, urlsplit

from proofscan.engine.messages import building
from proofscan.engine.messages.endpoint import Effect, Endpoint
from proofscan.engine.messages.mutation import without
from proofscan.engine.messages.parameters import parameters_of
from proofscan.engine.messages.route_keys import route_key
from proofscan.engine.messages.users import User
from proofscan.engine.objects.subjects import named_in_address
from proofscan.engine.parsing.csrf_tokens import is_csrf_name, looks_like_token
from proofscan.engine.parsing.field_values import fill
from proofscan.engine.parsing.route_templates import (
    MADE_UP_NAME,
    is_id,
    is_selector,
    repeats_itself,
)
from proofscan.engine.parsing.shapes import Discovered, Form, Link, Purpose
from proofscan.engine.parsing.wording import Hazard
from proofscan.engine.runtime.crawl_limits import LIMITS
from proofscan.engine.runtime.frontier import Visit
from proofscan.engine.runtime.run import Run
from proofscan.engine.runtime.sender import is_on_route
from proofscan.engine.sources.crawl.aiming import Aim, judgement_of
from proofscan.engine.sources.crawl.reading import reads_as_asset
from proofscan.engine.sources.crawl.settling import list_skipped
from proofscan.engine.transport.effects import EDITS_OTHERS, NOT_OURS, judged_link
from proofscan.engine.transport.scope import OUT_OF_SCOPE
from proofscan.model.ids import digest
from proofscan.model.urls import origin_text

_LONGEST_URL = 4000
_DEEPEST_PATH = 24
# A query that this many pages add to their own address, and most pages do, is the site's.
_PAGES_FOR_A_SWITCH = 6
_SHARE_FOR_A_SWITCH = 0.6
_MOST_REMOVAL_PAGES = 3
_WORD = re.compile(r"[\w-]+")
_DELETION = f"looks like {Hazard.DELETION}"


class Offers:
    def __init__(self, run: Run) -> None:
        self._run = run
        self._frontier = run.state.frontier
        self._changes = run.state.changes
        self._session = run.sender.sessions[User.FIRST]

    def link(self, link: Link, page: str | None = None) -> Visit:
        endpoint = self._named(building.link_endpoint(link, page))
        judged = judged_link(endpoint, warned=link.warned)
        return Visit(endpoint=judged, purpose=link.purpose, guessed=link.guessed)

    def on_page(self, found: Discovered, page: str) -> Iterator[Visit]:
        for link in found.links:
            is_new = not self._frontier.has_met(link.url)
            if is_new and not self._is_site_switch(link.url, page):
                yield self.link(link, page)
        calls = [(self._named(building.call_endpoint(call, page)), call) for call in found.calls]
        for shown in found.forms:
            form = replace(shown, sets_file=True) if _sets_file(shown, found.forms) else shown
            endpoint = self._named(building.form_endpoint(form, fill(form))).changed(page=page)
            if not any(
                building.is_sent_as(endpoint, sent) for sent, call in calls if not call.guessed
            ):
                yield Visit(endpoint=self._with_own_cookies(endpoint), form=form)
        for endpoint, call in calls:
            yield Visit(endpoint=self._with_own_cookies(endpoint), call=call, guessed=call.guessed)

    def take(self, visit: Visit) -> None:
        frontier, run, endpoint = self._frontier, self._run, visit.endpoint
        bare = without(endpoint, endpoint.token_fields) if endpoint.token_fields else endpoint
        extras = (bare.body, bare.headers, bare.cookies, visit.form and visit.form.label)
        is_link = bare.method == "GET" and not any(extras)
        identity = bare.url if is_link else digest(bare.method, bare.url, *extras)
        if identity in frontier.seen:
            return
        if run.scope.refusal(endpoint.url) == OUT_OF_SCOPE:
            if reads_as_asset(run, endpoint.url):
                frontier.seen.add(identity)
                frontier.add(visit)
            else:
                self._note_link_above(visit)
            return
        frontier.seen.add(identity)
        if not run.scope.refusal(endpoint.url) and frontier.hear_graphql(endpoint):
            return
        if visit.form or visit.call:
            visit.endpoint = judgement_of(endpoint, visit.form, visit.call).applied_to(endpoint)
        if self._is_ours_to_visit(visit) and not self._repeats_a_search(visit):
            self._place(visit)

    def take_recorded(self) -> None:
        """A form that a page still shows is better than the recording of it, so those go last."""
        frontier, routes = self._frontier, self._run.state.routes
        pages, frontier.recorded_pages = frontier.recorded_pages, []
        for url in pages:
            self.take(self.link(Link(url)))
        if frontier.queues or frontier.held:
            return
        forms, frontier.recorded_forms = frontier.recorded_forms, []
        posted = [each.endpoint for each in routes.values() if each.endpoint.method == "POST"]
        for call, page in forms:
            if not any(is_on_route(call.url, each) for each in posted):
                for offer in self.on_page(Discovered(calls=(call,)), page):
                    self.take(offer)

    def note_trap(self, url: str) -> None:
        start = "/".join(urlsplit(url).path.split("/")[:3])
        self._run.state.note(f"Crawl trap: links under {start}/ repeat or grow without end.")

    def rename(self) -> None:
        """After a folder has turned out to be named by data."""
        frontier = self._frontier
        waiting = [
            *(v for queue in frontier.queues.values() for v in queue),
            *frontier.held.values(),
        ]
        frontier.queues, frontier.held = {}, {}
        for visit in waiting:
            visit.endpoint = self._named(visit.endpoint)
            self._queue(visit)

    def _is_ours_to_visit(self, visit: Visit) -> bool:
        """Of each kind of object that the scan makes, only the first is explored."""
        endpoint, changes = visit.endpoint, self._changes
        kind = Aim(self._run, visit.form, visit.call).own_kind(endpoint) if changes.kinds else None
        if kind or not changes.is_stamped(endpoint.url, *endpoint.labels):
            changes.meet(endpoint.url)
        if kind and endpoint.skip == _DELETION and endpoint.page:
            # The shortest address is that of the object itself, and not of a part.
            pages, size = kind.removal_pages, len(endpoint.path)
            pages[endpoint.page] = min(size, pages.get(endpoint.page, size))
            nearest = sorted(pages.items(), key=lambda each: each[1])
            kind.removal_pages = dict(nearest[:_MOST_REMOVAL_PAGES])
        own = {each.first.handle.value.lower() for each in changes.kinds.values()}
        named = {each.value.lower() for each in named_in_address(endpoint)} if own else set()
        visit.own = bool(kind or own & named)
        names = {each.lower() for each in MADE_UP_NAME.findall(urlsplit(endpoint.url).path)}
        if any(
            changes.is_stamped(each) and not any(each in text for text in own) for each in names
        ):
            return False
        is_link = not (visit.form or visit.call)
        return visit.own or not (is_link and named and changes.is_stamped(*endpoint.labels))

    def _repeats_a_search(self, visit: Visit) -> bool:
        """A list shows its form under every order and filter, which the form only carries along."""
        endpoint, form = visit.endpoint, visit.form
        if form is None or form.method != "GET" or endpoint.writes or visit.own:
            return False
        carried = {
            (name, value)
            for name, value in parse_qsl(urlsplit(form.page_url).query)
            if not (is_selector(name, value) or is_id(value))
        }
        fields = {
            f"{each.name}={each.value}" if is_selector(each.name, each.value) else each.name
            for each in form.fields
            if each.kind != "hidden" or (each.name, each.value) not in carried
        }
        # A number or a word of the form's own may choose what is searched.
        choices = sorted(
            each.value
            for each in form.fields
            if each.kind == "hidden" and _WORD.fullmatch(each.value)
            if each.value.isdigit()
            or not ((each.name, each.value) in carried or looks_like_token(each.name, each.value))
        )
        key, counts = digest(form.action, sorted(fields), choices)[:16], self._frontier.shared_out
        counts[key] = counts.get(key, 0) + 1
        return counts[key] > LIMITS[self._run.request.depth].layouts

    def _place(self, visit: Visit) -> None:
        endpoint = visit.endpoint
        objection = self._run.sender.objection(endpoint)
        # Whose object it is, is settled when its turn comes.
        if objection and objection not in (NOT_OURS, EDITS_OTHERS):
            if visit.purpose is Purpose.PAGE:
                list_skipped(self._run.state, endpoint, objection)
        elif _is_trap(endpoint.url):
            self.note_trap(endpoint.url)
        else:
            self._queue(visit)

    def _queue(self, visit: Visit) -> None:
        frontier, endpoint = self._frontier, visit.endpoint
        if not endpoint.writes:
            frontier.add(visit)
        elif (key := _kind_of_write(visit) + " own" * visit.own) not in frontier.released:
            known = frontier.held.setdefault(key, visit)
            if len(parameters_of(endpoint)) < len(parameters_of(known.endpoint)):
                frontier.held[key] = visit

    def release(self) -> None:
        """Queues the writes that come next: what makes objects before what needs one."""
        frontier = self._frontier

        def rank(visit: Visit) -> tuple[bool, bool]:
            is_aimed = bool(named_in_address(visit.endpoint)) and not visit.own
            return is_aimed, visit.endpoint.effect is not Effect.CREATE

        ranks = {key: rank(visit) for key, visit in frontier.held.items()}
        first = min(ranks.values())
        for key in [each for each in ranks if ranks[each] == first]:
            visit = frontier.held.pop(key)
            if visit.own or f"{key} own" not in frontier.released:
                frontier.add(visit)
            frontier.released.add(key)
        frontier.released_at = frontier.visited

    def _named(self, endpoint: Endpoint) -> Endpoint:
        route = self._frontier.containers.route_of(endpoint.url)
        return endpoint if route == endpoint.route else endpoint.changed(route=route)

    def _is_site_switch(self, url: str, page: str) -> bool:
        """Such as the choice of a language, which is one input however many pages offer it."""
        (path, _, query), (own_path, _, own_query) = url.partition("?"), page.partition("?")
        added = "&".join(each for each in query.split("&") if each not in own_query.split("&"))
        if path != own_path or not added:
            return False
        counts = self._frontier.self_links
        counts[added] = counts.get(added, 0) + 1
        often = max(_PAGES_FOR_A_SWITCH, _SHARE_FOR_A_SWITCH * self._frontier.html_pages)
        is_switch = counts[added] >= often or added.partition("=")[0] in self._frontier.switches
        if is_switch and not added.partition("=")[2].isdigit():
            self._frontier.switches.add(added.partition("=")[0])
            return True
        return False

    def _with_own_cookies(self, endpoint: Endpoint) -> Endpoint:
        state = self._session.state
        own = {
            name: value
            for name, value in state.jar.scoped_to(endpoint.url).items()
            if name not in state.login_cookies and not is_csrf_name(name)
        }
        return endpoint.changed(cookies=tuple((own | dict(endpoint.cookies)).items()))

    def _note_link_above(self, visit: Visit) -> None:
        scope = self._run.scope
        is_page = visit.purpose is Purpose.PAGE and not visit.guessed
        if is_page and origin_text(visit.endpoint.url) == scope.origin:
            self._run.state.note(
                f"Links that lead out of {scope.base_url(scope.origin)} were not followed. "
                "To scan their pages too, give a shorter path as the target."
            )


def _sets_file(form: Form, beside: Iterable[Form]) -> bool:
    if {each.kind for each in form.fields} - {"hidden", "submit"} != {"file"}:
        return False
    others = (each for each in beside if each.action == form.action and each is not form)
    return any(
        judgement_of(building.form_endpoint(each, fill(each)), each, None).effect is Effect.EDIT
        for each in others
    )


def _kind_of_write(visit: Visit) -> str:
    """Of a creating form only the plainest is sent: a further hidden field may make it do more."""
    endpoint, form = visit.endpoint, visit.form
    if form is None or endpoint.effect is not Effect.CREATE:
        # What a browser really sent is tried even after a guess from a script's text.
        return route_key(endpoint) + " seen" * (building.OBSERVED in endpoint.extra)
    hidden = [
        each.name
        for each in form.fields
        if each.kind == "hidden" and not is_selector(each.name, each.value)
    ]
    return route_key(without(endpoint, hidden))


def _is_trap(url: str) -> bool:
    return len(url) > _LONGEST_URL or url.count("/") > _DEEPEST_PATH or repeats_itself(url)
