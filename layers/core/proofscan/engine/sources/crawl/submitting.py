"""Sends a form or a call for the first time: learns what it does, and what it accepts."""

from contextlib import nullcontext
from dataclasses import dataclass, replace

from proofscan.engine.messages.answer import Answer
from proofscan.engine.messages.endpoint import Effect, Endpoint, Owner
from proofscan.engine.messages.errors import NotSentError
from proofscan.engine.messages.mutation import mutate
from proofscan.engine.messages.parameters import parameters_of
from proofscan.engine.messages.route_keys import selectors_among
from proofscan.engine.messages.uniqueness import made_up_name
from proofscan.engine.messages.users import User
from proofscan.engine.objects.made import account_name
from proofscan.engine.parsing.shapes import Form
from proofscan.engine.parsing.wording import Verb, verbs_in
from proofscan.engine.parsing.words import folded
from proofscan.engine.runtime.controls import open_to_probes, with_odd_values
from proofscan.engine.runtime.frontier import Visit
from proofscan.engine.runtime.run import Run
from proofscan.engine.sessions.signs import asks_for_login
from proofscan.engine.sources.crawl.aiming import Aim
from proofscan.engine.sources.crawl.context import carries_id_along
from proofscan.engine.sources.crawl.creations import adopt
from proofscan.engine.sources.crawl.filling import Filling
from proofscan.engine.sources.crawl.form_tokens import changing_fields, study_spending
from proofscan.engine.sources.crawl.redisplay import Showing
from proofscan.engine.transport.acceptance import GIVE_VALUES, Refusal, mark_of, refusal_of
from proofscan.engine.transport.effects import EDITS_OTHERS
from proofscan.model.coverage import CoverageStatus
from proofscan.model.ids import digest
from proofscan.model.vocabulary import MayChange

_COMPLAINED: Refusal = (CoverageStatus.BLOCKED, f"it came back with a complaint; {GIVE_VALUES}")
_DEAF: Refusal = (CoverageStatus.BLOCKED, f"it came back alike whatever was sent; {GIVE_VALUES}")
_PUT_BACK = "it was sent, found to save what was there before, and put back; may_change allows more"
_MOST_TRIES = 12
# Other values would not change these.
_NOT_ABOUT_VALUES = (401, 403, 404, 405, 410, 429, 502, 503, 504)


@dataclass(frozen=True)
class Submitted:
    endpoint: Endpoint
    answer: Answer
    refusal: Refusal | None = None


class LeftAloneError(NotSentError):
    def __init__(self, endpoint: Endpoint, reason: str) -> None:
        super().__init__(reason)
        self.endpoint = endpoint


async def submit(run: Run, visit: Visit) -> list[Submitted]:
    """More than one if the form has fields that exclude each other."""
    if visit.form:
        return await _Trial(run, visit.endpoint, visit.form).run()
    aim, given = (
        Aim(run, None, visit.call),
        {folded(k): v for k, v in run.request.field_values.items()},
    )
    endpoint = visit.endpoint
    for each in parameters_of(endpoint):
        if folded(each.name) in given:
            endpoint = mutate(endpoint, each, given[folded(each.name)])
    endpoint = _allowed(run, aim.applied(await _decided(run, aim, endpoint)))
    answer = await run.load(endpoint)
    if not answer.ok and account_name(endpoint) in run.state.changes.spending:
        # The page has used up a value, and the sender now knows to fetch a new one.
        answer = await run.load(endpoint)
    return [Submitted(endpoint, answer)]


async def _decided(run: Run, aim: Aim, endpoint: Endpoint) -> Endpoint:
    decided = aim.decided(endpoint)
    is_aimed = decided.owner in (Owner.SCAN, Owner.NOBODY) and decided.effect is not Effect.CREATE
    if (
        is_aimed
        and not run.sender.objection(decided)
        and await carries_id_along(run, endpoint, aim.form)
    ):
        return decided.changed(owner=Owner.OTHER)
    return decided


def _allowed(run: Run, endpoint: Endpoint) -> Endpoint:
    if reason := run.sender.objection(endpoint):
        raise LeftAloneError(endpoint, reason)
    return endpoint


class _Trial:
    def __init__(self, run: Run, endpoint: Endpoint, form: Form) -> None:
        self._run = run
        self._endpoint = endpoint
        self._form = form
        self._aim = Aim(run, form, None)
        self._name = made_up_name(run.state.changes.stamp)
        self._fresh: Showing | None = None
        self._reread: Showing | None = None
        # What refusals have said, beyond the words of the form's own page.
        self._complaints: set[str] = set()

    async def run(self) -> list[Submitted]:
        run, form, endpoint = self._run, self._form, self._endpoint
        if form.method != "GET" or any(each.kind == "hidden" for each in form.fields):
            self._fresh = await self._load_page_for_batch()
        changing = set(changing_fields(self._fresh)) if self._fresh else set()
        tokens = tuple(dict.fromkeys([*endpoint.token_fields, *sorted(changing)]))
        endpoint = await _decided(run, self._aim, endpoint.changed(token_fields=tokens))
        self._endpoint = endpoint
        if endpoint.signs_in and not endpoint.writes and await self._needs_session():
            endpoint = self._endpoint = endpoint.changed(signs_in=False)
        is_plain_read = not (endpoint.writes or (form.method == "GET" and tokens))
        filling = Filling(form, endpoint, run.request.field_values, ticking=is_plain_read)
        if endpoint.writes:
            filling = replace(filling, name=self._name)
        _allowed(run, self._aim.applied(filling.endpoint()))
        if endpoint.owner is Owner.ACCOUNT:
            as_it_was = self._aim.applied(filling.as_shown({}))
            run.state.changes.profile.setdefault(endpoint.url, as_it_was)
        session = run.sender.sessions[User.VISITOR if endpoint.signs_in else User.FIRST].state
        unstudied = bool(changing - session.tolerant_tokens) and not session.one_form_at_a_time
        async with run.sender.gate.alone() if unstudied else nullcontext():
            found = await self._negotiate(filling)
            first = found[0]
            if unstudied and not first.refusal and not session.one_form_at_a_time:
                await study_spending(run, first.endpoint, first.answer, changing)
        return found

    async def _negotiate(self, filling: Filling) -> list[Submitted]:
        if self._may_save() and self._name not in str(filling.pairs()):
            await self._send(self._marked(filling), filling, is_probe=True)
        first = await self._try(filling)
        is_final = not first.refusal or first.answer.first.status in _NOT_ABOUT_VALUES
        if is_final or not self._is_first_of_its_kind(filling):
            return [await self._finished(self._excused(first), filling)]
        found: list[Submitted] = []
        uncovered = {each.name for each in filling.asked}
        for other in list(filling.alternatives())[:_MOST_TRIES]:
            if uncovered - other.emptied and not (tried := await self._try(other)).refusal:
                found.append(await self._finished(tried, other))
                uncovered &= other.emptied
        if found:
            self._run.state.frontier.seen.discard(self._kind(filling))
        return found or [self._excused(first)]

    def _excused(self, tried: Submitted) -> Submitted:
        """A search that finds nothing also comes back alike."""
        is_search = tried.refusal is _DEAF and self._form.method == "GET"
        return replace(tried, refusal=None) if is_search else tried

    def _is_first_of_its_kind(self, filling: Filling) -> bool:
        """A list repeats its form under every order and filter. What failed once is not tried."""
        seen, kind = self._run.state.frontier.seen, self._kind(filling)
        is_first = kind not in seen
        seen.add(kind)
        return is_first

    def _kind(self, filling: Filling) -> str:
        endpoint = self._endpoint
        handler = [(each.name, each.value) for each in selectors_among(parameters_of(endpoint))]
        asked = [each.name for each in filling.asked]
        return digest(endpoint.method, endpoint.path, endpoint.owner, handler, asked)

    async def _try(self, filling: Filling) -> Submitted:
        endpoint = self._aim.applied(filling.endpoint())
        answer = await self._send(endpoint, filling)
        refusal = refusal_of(endpoint, answer)
        if answer.first.location and not endpoint.signs_in and asks_for_login(answer.first):
            refusal = CoverageStatus.BLOCKED, "redirects to a login page"
        is_login = not endpoint.writes and any(f.kind == "password" for f in self._form.fields)
        # Only another field can keep a probe from the code behind its own.
        if not (refusal or is_login) and len(filling.asked) > 1:
            refusal = await self._silent_refusal(endpoint, Showing(answer, self._form), filling)
        return Submitted(endpoint, answer, refusal)

    async def _silent_refusal(
        self, endpoint: Endpoint, shown: Showing, filling: Filling
    ) -> Refusal | None:
        """For a form that comes back with an ordinary status."""
        if not shown.namesakes:
            return None
        fresh = self._fresh = self._fresh or await self._load_page() or shown
        complaints, praise = (
            now > was for now, was in zip(shown.marked, fresh.marked, strict=True)
        )
        said = shown.words - fresh.words - {word.lower() for _, word in filling.pairs()}
        is_kept = self._name in (shown.answer.text if shown.answer.hops else shown.text).lower()
        if complaints and not praise:
            self._complaints |= said
            return _COMPLAINED if self._form.method != "GET" else _DEAF
        if praise or (is_kept and shown.answer.hops) or self._is_stored():
            return None
        typed = {each.name for each in filling.asked if each.takes_text}
        probed = [
            each
            for each in open_to_probes(endpoint)
            if each.name in {f.name for f in filling.asked}
        ]
        sent = with_odd_values(endpoint, probed)
        odd = Showing(await self._run.load(sent, follow=True, is_probe=True), self._form)
        marks = [
            each.value[-14:-4]
            for each in parameters_of(sent)
            if each.name in typed - filling.emptied
        ]
        is_echoed = bool(marks) and all(mark in odd.text for mark in marks)
        is_saved = bool(odd.answer.hops) and any(mark in odd.answer.text for mark in marks)
        added = odd.words - fresh.words - said
        stays = said <= odd.words if said else not added
        if is_echoed or is_saved or not stays or odd.answer.status != shown.answer.status:
            return None
        if self._complaints and len(filling.asked) - len(filling.emptied) == 1 and not said:
            return None
        self._complaints |= said
        return _DEAF

    def _is_stored(self) -> bool:
        return bool(self._reread and self._name in self._reread.text)

    async def _finished(self, tried: Submitted, filling: Filling) -> Submitted:
        """With what the probes of a creating form need: a new name each time, if it minds."""
        endpoint, answer = tried.endpoint, tried.answer
        if (
            tried.refusal
            or not endpoint.writes
            or self._name not in (endpoint.body or endpoint.url)
        ):
            return tried
        if endpoint.owner is Owner.NOBODY:
            await adopt(self._run, endpoint, self._name, [answer])
        if endpoint.effect is not Effect.CREATE:
            return tried
        reread = self._reread or await self._load_page()
        pages = [answer, *([reread.answer] if reread else [])]
        made = await adopt(self._run, endpoint, self._name, pages)
        if not made and mark_of(await self._run.load(endpoint, follow=True)) == mark_of(answer):
            stores = answer.hops or self._is_stored() or endpoint.token_fields
            ticked = replace(filling, ticking=True)
            if stores or ticked.pairs() == filling.pairs():
                return tried
            # It only looks something up, so its boxes may be tested too.
            return fuller if not (fuller := await self._try(ticked)).refusal else tried
        return replace(tried, endpoint=endpoint.changed(unique=(self._name,)))

    async def _needs_session(self) -> bool:
        """A login form that strangers cannot see is a check of its own, behind the real login."""
        login_url = self._run.sender.sessions[User.FIRST].login_url or ""
        if not self._run.request.auth or login_url.partition("?")[0] == self._form.action:
            return False
        strangers = await self._load_page(User.ANONYMOUS)
        return strangers is not None and not strangers.namesakes and not strangers.answer.ok

    def _may_save(self) -> bool:
        """Whether it is unclear if the form overwrites something that was there."""
        endpoint = self._endpoint
        if self._run.request.may_change is MayChange.ALL or not self._fresh or endpoint.signs_in:
            return False
        if endpoint.owner is Owner.NOBODY:
            return endpoint.effect is Effect.EDIT
        says_so = verbs_in(*endpoint.labels) & {Verb.CREATES, Verb.REMARKS}
        return endpoint.effect is Effect.CREATE and endpoint.owner is Owner.OTHER and not says_so

    def _marked(self, filling: Filling) -> Endpoint:
        """As shown, with one value changed."""
        texts = [each for each in filling.asked if each.kind in ("text", "textarea", "search")]
        # A path, an address or a number may be what the application needs in order to run.
        plain = [each for each in texts if each.value.replace(" ", "").isalpha()]
        changed = {each.name: each.value + self._name for each in (plain or texts)[:1]}
        for menu in filling.asked if not changed else ():
            if others := [each for each in menu.options if each and each != menu.value]:
                changed = {menu.name: others[0]}
        return self._aim.applied(filling.as_shown(changed))

    async def _send(
        self, endpoint: Endpoint, filling: Filling, *, is_probe: bool = False
    ) -> Answer:
        """If that turns out to have overwritten something, it is put back."""
        answer = await self._run.load(endpoint, follow=True, is_probe=is_probe)
        if not self._may_save():
            return answer
        self._reread = await self._load_page()
        if self._has_stuck(endpoint, self._reread) and not await self._is_per_visitor(endpoint):
            await self._run.load(self._aim.applied(filling.as_shown({})), follow=True)
            if self._has_stuck(endpoint, await self._load_page()):
                self._run.state.note(
                    f"The form at {endpoint.page} kept a value that the scan sent."
                )
                raise LeftAloneError(endpoint, f"it was sent, and then {EDITS_OTHERS}")
            raise LeftAloneError(endpoint, _PUT_BACK)
        return answer

    def _has_stuck(self, endpoint: Endpoint, now: Showing | None) -> bool:
        before = self._fresh.values if self._fresh else {}
        return now is not None and any(
            each.value == now.values.get(each.name) != before.get(each.name)
            for each in parameters_of(endpoint)
            if each.name not in endpoint.token_fields
        )

    async def _is_per_visitor(self, endpoint: Endpoint) -> bool:
        """A search may be kept in the session, where nobody else sees it."""
        strangers = await self._load_page(User.ANONYMOUS)
        if not strangers or not strangers.namesakes or self._run.request.auth:
            return False
        return not self._has_stuck(endpoint, strangers)

    async def _load_page_for_batch(self) -> Showing | None:
        """A page may have dozens of forms and buttons, which take their turns together."""
        run, url = self._run, self._endpoint.page or ""
        key = url, run.state.frontier.visited
        page = await run.form_pages.get(key, lambda: run.try_load(Endpoint.at(url)))
        return Showing(page, self._form) if page else None

    async def _load_page(self, user: User = User.FIRST) -> Showing | None:
        page = await self._run.try_load(Endpoint.at(self._endpoint.page or ""), user)
        return Showing(page, self._form) if page else None
