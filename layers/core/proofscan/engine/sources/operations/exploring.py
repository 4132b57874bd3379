"""Walks a document's operations in order, and hands each to the engine as an endpoint."""

from contextlib import suppress
from itertools import groupby

from pydantic import BaseModel

from proofscan.engine.messages.answer import Answer
from proofscan.engine.messages.endpoint import Effect, Endpoint
from proofscan.engine.messages.errors import Skip, UnansweredError
from proofscan.engine.messages.gist import gist
from proofscan.engine.messages.graphql_answers import asks_for_a_login, gives_null, reaches
from proofscan.engine.messages.parameters import Location, parameters_of
from proofscan.engine.messages.users import User
from proofscan.engine.objects.facts import Facts
from proofscan.engine.objects.records import accepted
from proofscan.engine.objects.subjects import anchored
from proofscan.engine.parsing.field_values import SOME_PASSWORD
from proofscan.engine.sessions.signs import asks_for_login
from proofscan.engine.sources.operations import intent
from proofscan.engine.sources.operations.calling import Called, Caller
from proofscan.engine.sources.operations.drafts import PROBED_ELSEWHERE, Draft
from proofscan.engine.sources.operations.intake import ApiDiscovery
from proofscan.engine.sources.operations.knowledge import Knowledge
from proofscan.engine.sources.operations.model import Body, Operation
from proofscan.engine.sources.operations.negotiation import Agreed
from proofscan.engine.sources.operations.outline import (
    Outline,
    calling_order,
    first_looks,
    pointer_of,
)
from proofscan.engine.transport.sharing import side_by_side
from proofscan.model.coverage import CoverageStatus

_READS_AT_ONCE = 8
_BY_SHELL = "answered by the page that the site shows for any path"
# A larger document that the scan found by itself is explored only if the API takes its login.
_FEW_OPERATIONS = 40
_NO_HOLDER = (
    CoverageStatus.BLOCKED,
    "no object was found that has this field; check auth, or add one to the test data",
)
_STAYS_AIMED = "another value could change or delete an object that the scan did not create"


class Exploration(BaseModel):
    """Progress, kept so that a later slice of the scan goes on where this one stopped."""

    operations: list[Operation]
    # The scan came upon the document; nobody asked for it.
    is_found: bool = False
    is_needed: bool = False
    called_by: str = "OpenAPI document"
    looked_at: set[str] = set()
    shut: set[str] = set()
    called: set[str] = set()
    # The names of the operations that answered well.
    served: set[str] = set()
    knowledge: dict[User, Knowledge] = {}
    sent: int = 0
    answered_2xx: int = 0
    answered_by_shell: int = 0
    refused: int = 0
    # The users whom some operation that needs a login served, and those whom one turned away.
    admitted: set[User] = set()
    turned_away: set[User] = set()

    def is_locked_out(self, user: User) -> bool:
        return user in self.turned_away - self.admitted


class Explorer:
    def __init__(self, api: ApiDiscovery, state: Exploration, shell: Answer | None) -> None:
        """`shell` is the page with which the site answers a path that does not exist."""
        self._api = api
        self._state = state
        self._shell = shell
        self._outline = Outline(state.operations)
        users = [User.FIRST, *([User.SECOND] if api.has_user(User.SECOND) else [])]
        self._callers = {
            user: Caller(api, user, state.knowledge.setdefault(user, Knowledge()), self._outline)
            for user in users
        }

    async def run(self) -> None:
        state = self._state
        looks = [
            each for each in first_looks(state.operations) if each.label not in state.looked_at
        ]
        # The caller's own record is read alone, so that its ids are the first to be learned.
        for batch in _batches(looks[:1], 1) + _batches(looks[1:], _READS_AT_ONCE):
            await side_by_side(batch, self._look, len(batch))
        waiting = [each for each in state.operations if each.label not in state.called]
        if (
            state.is_found
            and len(state.operations) > _FEW_OPERATIONS
            and 3 * len(state.shut) > len(state.looked_at)
        ):
            waiting = [each for each in waiting if each.label in state.looked_at - state.shut]
            self._api.note(
                f"The API refuses much to this login, so of its {len(state.operations):,} "
                "operations only the open lists were tested. To test all, give the document and "
                "a token as auth."
            )
        for order, group in groupby(sorted(waiting, key=calling_order), calling_order):
            for batch in _batches(list(group), _READS_AT_ONCE if order[2] else 1):
                await side_by_side(batch, self._explore, len(batch))

    async def _look(self, operation: Operation) -> None:
        for user, caller in self._callers.items():
            with suppress(Skip, UnansweredError):
                self._note_status(operation, user, answer := await caller.look(operation))
                if user is User.FIRST and answer.status in (401, 403):
                    self._state.shut.add(operation.label)
        self._state.looked_at.add(operation.label)

    async def _explore(self, operation: Operation) -> None:
        if operation.is_spare and operation.operation_id in self._state.served:
            return
        for body in operation.bodies or (None,):
            try:
                if reason := intent.never_sent(operation):
                    raise Skip(reason)
                await self._add(operation, body)
            except (Skip, UnansweredError) as reason:
                self._state.sent += isinstance(reason, UnansweredError)
                is_harmful = isinstance(reason, Skip) and str(reason) != _BY_SHELL
                endpoint = _as_documented(operation, body, str(reason))
                await self._api.add(
                    endpoint,
                    optional=self._state.is_found,
                    left_alone=is_harmful,
                    label=operation.label,
                )
        self._state.called.add(operation.label)

    async def _add(self, operation: Operation, body: Body | None) -> None:
        calls = {User.FIRST: await self._call(User.FIRST, operation, body)}
        if User.SECOND in self._callers and _has_twin(operation):
            with suppress(Skip, UnansweredError):
                calls[User.SECOND] = await self._call(User.SECOND, operation, body)
        endpoint, answer = calls[User.FIRST].endpoint, calls[User.FIRST].answer
        self._state.sent += 1
        if answer and self._is_shell(answer):
            self._state.answered_by_shell += 1
            raise Skip(_BY_SHELL)
        if served := bool(answer and _served(operation, answer)):
            self._state.answered_2xx += 1
            self._state.served.add(operation.operation_id)
        is_unreached = bool(operation.graphql and answer and accepted(answer) and not served)
        self._state.refused += bool(
            answer and (answer.status in (401, 403) or asks_for_a_login(answer))
        )
        facts = self._facts(operation, body, calls)
        if facts.changes:
            endpoint = _pinned(endpoint, operation)
        if endpoint.effect is Effect.CREATE:
            passwords = [each for each in parameters_of(endpoint) if SOME_PASSWORD in each.value]
            endpoint = anchored(endpoint, passwords)
        await self._api.add(
            facts.attached_to(endpoint),
            answer,
            optional=self._state.is_found,
            label=operation.label,
            refusal=_NO_HOLDER if is_unreached else None,
        )
        if narrower := calls[User.FIRST].narrower:
            await self._add_other_filters(operation, endpoint, narrower)

    async def _add_other_filters(
        self, operation: Operation, probed: Endpoint, narrower: Agreed
    ) -> None:
        endpoint = narrower.draft.endpoint()
        repeated = dict.fromkeys((each.name for each in parameters_of(probed)), PROBED_ELSEWHERE)
        await self._api.add(
            endpoint.changed(fixed=repeated | endpoint.fixed),
            narrower.answer,
            optional=self._state.is_found,
            label=f"{operation.label} narrower",
        )

    async def _call(self, user: User, operation: Operation, body: Body | None) -> Called:
        if intent.changes_existing(operation):
            called = await self._callers[user].change(operation, body, send=user is User.FIRST)
        else:
            called = await self._callers[user].call(operation, body)
        self._note_status(operation, user, called.answer)
        return called

    def _note_status(self, operation: Operation, user: User, answer: Answer | None) -> None:
        if answer is None or intent.open_by_nature(operation):
            return
        if operation.graphql:
            self._note_graphql(operation, user, answer)
        if operation.graphql or not operation.secured:
            return
        # Many frameworks refuse bad credentials with 403, but the second user may just rank lower.
        ranks_enough = user is User.FIRST and not self._outline.for_higher_role(operation)
        if asks_for_login(answer) or (answer.status == 403 and ranks_enough):
            self._state.turned_away.add(user)
        elif answer.ok:
            self._state.admitted.add(user)

    def _note_graphql(self, operation: Operation, user: User, answer: Answer) -> None:
        """A schema seldom says what needs a login. The caller's record and mutations mostly do."""
        is_own_record = operation.route == "/me"
        if (
            answer.status == 401
            or asks_for_a_login(answer)
            or (is_own_record and gives_null(answer) and not operation.parameters)
        ):
            self._state.turned_away.add(user)
        elif accepted(answer) and (is_own_record or operation.secured or operation.method != "GET"):
            self._state.admitted.add(user)

    def _is_shell(self, answer: Answer) -> bool:
        return self._shell is not None and answer.is_html and gist(answer) == gist(self._shell)

    def _facts(self, operation: Operation, body: Body | None, calls: dict[User, Called]) -> Facts:
        pointer, first = pointer_of(operation), calls[User.FIRST]
        changes = first.on_own_object and intent.changes_existing(operation)
        makers = {user: called.maker for user, called in calls.items() if called.maker}
        return Facts(
            secured=operation.secured
            and not (operation.recorded or intent.open_by_nature(operation)),
            inherits_security=operation.inherits_security,
            credential_names=operation.credential_names,
            may_forbid=operation.may_forbid,
            for_higher_role=self._outline.for_higher_role(operation),
            for_owner=intent.said_to_be_for_owner(operation),
            creates=bool(makers) and not changes,
            changes=changes,
            identifier=pointer.name if pointer else None,
            noun=pointer.noun if pointer else "",
            created_by=[user for user, called in calls.items() if called.on_own_object],
            twin=calls[User.SECOND].endpoint if User.SECOND in calls else None,
            unfiltered=first.unfiltered,
            makers=makers,
            writable=[name for name in body.declared if name not in body.read_only] if body else [],
            read_only=body.read_only if body else [],
        )


def _served(operation: Operation, answer: Answer) -> bool:
    if operation.graphql is None:
        return answer.ok
    is_nested = operation.graphql.depth > 1
    return accepted(answer) and (not is_nested or reaches(answer, operation.path.split("/")[1:]))


def _has_twin(operation: Operation) -> bool:
    """Other operations are the same request whoever sends them."""
    creates = operation.method == "POST" and not intent.signs_in(operation)
    return creates or pointer_of(operation) is not None


def _as_documented(operation: Operation, body: Body | None, reason: str) -> Endpoint:
    values = {(each.place, each.name): each.value for each in operation.parameters}
    draft = Draft(operation, values, body, body.variants[0] if body else None)
    return draft.endpoint().model_copy(update={"skip": reason})


def _pinned(endpoint: Endpoint, operation: Operation) -> Endpoint:
    pointer = pointer_of(operation)
    fixed = {
        each.name: _STAYS_AIMED
        for each in parameters_of(endpoint)
        if each.location is Location.PATH or (pointer and pointer.is_named_by(each.name))
    }
    return endpoint.model_copy(update={"fixed": endpoint.fixed | fixed})


def _batches(operations: list[Operation], size: int) -> list[list[Operation]]:
    return [operations[start : start + size] for start in range(0, len(operations), size)]
