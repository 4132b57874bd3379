"""The moves that wait: what is worth adding, what comes first, and when there have been enough."""

from dataclasses import dataclass
from typing import NamedTuple

from proofscan.engine.messages.endpoint import Endpoint
from proofscan.engine.parsing.route_templates import route_of
from proofscan.engine.runtime.browsing import UNREACHED, Move, View
from proofscan.engine.runtime.run import Run
from proofscan.engine.sources.browser.addresses import (
    flattened,
    is_hash_route,
    parameter_names,
    view_route,
)
from proofscan.engine.transport.effects import judged_link
from proofscan.engine.transport.scope import OUT_OF_SCOPE
from proofscan.model.coverage import CoverageStatus
from proofscan.model.ids import digest
from proofscan.model.urls import origin_text
from proofscan.model.vocabulary import BrowserUse, Depth

_BARREN_PRESSES = 4
_BARREN_TWINS = 2
# The rest is for testing what was found.
_SHARE_OF_A_BUDGET = 0.4
_MOST_STEPS = 7
_MOST_WAITING = 3000
_IN_DOCUMENTS = "presses on pages that the server builds"


class _Limits(NamedTuple):
    views: int
    presses: int


_LIMITS = {
    Depth.QUICK: _Limits(views=40, presses=120),
    Depth.STANDARD: _Limits(views=200, presses=480),
    Depth.DEEP: _Limits(views=1000, presses=3000),
}


@dataclass
class Agenda:
    run: Run

    def __post_init__(self) -> None:
        self._browsing = self.run.state.browsing
        self.limits = _LIMITS[self.run.request.depth]

    def objection_to(self, url: str, label: str = "") -> str | None:
        flat = flattened(url)
        link = judged_link(Endpoint(url=flat, route=route_of(flat), labels=(label,) * bool(label)))
        is_start = url == self.run.scope.start_url
        return None if is_start else self.run.sender.objection(link)

    def add_address(self, move: Move, label: str = "") -> bool:
        """Whether it was new. One address stands for those that differ only in ids and values."""
        if not self.is_first(move.url, own=move.own, guessed=move.guessed):
            return False
        reason = self.objection_to(move.url, label)
        if reason is None:
            self._browsing.moves.append(move)
        elif reason != OUT_OF_SCOPE and not move.guessed:
            self._list(move.url, CoverageStatus.SKIPPED, reason)
        return reason is None

    def is_first(self, url: str, *, own: bool, guessed: bool = False) -> bool:
        key = digest(origin_text(url), view_route(url), *sorted(parameter_names(url)), own)
        # A guessed id may be one that nothing has, so a real one is still wanted.
        if guessed and key in self._browsing.seen:
            return False
        return self._browsing.count(key + "?" * (guessed and "{" in view_route(url))) == 1

    def add_press(self, move: Move, scope: str) -> None:
        is_new = (
            self._browsing.count(digest(scope, move.leads_to or move.steps[-1].signature, move.own))
            == 1
        )
        if is_new and len(move.steps) <= _MOST_STEPS and len(self._browsing.moves) < _MOST_WAITING:
            self._browsing.moves.append(move)

    def first(self) -> Move | None:
        return next(iter(self.due()), None)

    def due(self) -> list[Move]:
        """The moves that are equally urgent: addresses, then forms, then other presses."""
        browsing, budget = self._browsing, self.run.request.time_budget_seconds
        if budget and browsing.moves and browsing.seconds > budget * _SHARE_OF_A_BUDGET:
            self.run.state.incomplete(
                f"The browser used up its share of the time budget of {budget} s, with pages or "
                "controls untried. Raise time_budget_seconds, or lower the depth."
            )
            for each in (each for each in browsing.moves if not (each.steps or each.guessed)):
                self._list(each.url, CoverageStatus.SKIPPED, UNREACHED)
            browsing.moves = []
        browsing.moves = [each for each in browsing.moves if self._is_wanted(each)]
        # Presses lead to most views that can be guessed, but must not use up the limit first.
        is_early = browsing.actions < self.limits.presses // 8

        def rank(move: Move) -> int:
            if not move.steps:
                return 4 if move.guessed and is_early else int(move.guessed)
            return 2 if move.own or move.fills else 3

        first = min(map(rank, browsing.moves), default=0)
        return [each for each in browsing.moves if rank(each) == first]

    def drop_missing(self, move: Move, present: set[str]) -> None:
        """The state before its last step was reached, and has only these controls."""
        self._browsing.moves = [
            each
            for each in self._browsing.moves
            if (each.url, each.steps[:-1]) != (move.url, move.steps[:-1])
            or not each.steps
            or each.steps[-1].signature in present
        ]
        self.run.progressed()

    def settle(self, move: Move, *, novel: bool) -> None:
        barren = self._browsing.barren
        for key in filter(None, (move.family, move.twins)):
            barren[key] = 0 if novel else barren.get(key, 0) + 1
        if move.steps:
            self._browsing.count(_presses_in(move))
        if move.steps and not move.in_app:
            self._browsing.count(_IN_DOCUMENTS)
        self.drop(move)

    def drop(self, move: Move) -> None:
        self._browsing.moves = [each for each in self._browsing.moves if each is not move]
        self.run.progressed()

    def lose(self, move: Move, cause: str) -> None:
        pressed = f" after {move.steps[-1].label} was pressed" if move.steps else ""
        self._list(move.url, CoverageStatus.ERRORED, f"the browser closed it{pressed}: {cause}")
        self.settle(move, novel=False)

    def _list(self, url: str, status: CoverageStatus, reason: str) -> None:
        view = View(url=url, route=view_route(url), status=status, reason=reason)
        self._browsing.views.setdefault(digest(origin_text(url), view.route, status), view)

    def _is_wanted(self, move: Move) -> bool:
        browsing, limits = self._browsing, self.limits
        if browsing.barren.get(move.family, 0) >= _BARREN_PRESSES * (1 if move.steps else 3):
            return False
        if (
            view_route(move.url) if move.guessed else move.leads_to
        ) in browsing.ran and not move.own:
            return False
        if browsing.barren.get(move.twins, 0) >= _BARREN_TWINS and not move.own:
            return False
        if move.guessed and not is_hash_route(move.url) and any("#" in r for r in browsing.ran):
            return False
        if not move.steps:
            has_room = self._is_within(len(browsing.ran), limits.views, "views")
            if not (has_room or move.guessed):
                self._list(move.url, CoverageStatus.SKIPPED, UNREACHED)
            return has_room
        if not (move.in_app or self.run.request.browser is BrowserUse.ON):
            # The crawl has read a document's links and forms, so its controls seldom add much.
            pressed = browsing.seen.get(_IN_DOCUMENTS, 0)
            if not self._is_within(pressed, limits.presses // 4, _IN_DOCUMENTS):
                return False
        in_view = browsing.seen.get(_presses_in(move), 0)
        has_room = self._is_within(in_view, limits.presses // 8, "presses in one view") or move.own
        return has_room and self._is_within(browsing.actions, limits.presses, "presses")

    def _is_within(self, count: int, limit: int, what: str) -> bool:
        if count >= limit:
            self.run.state.note(
                f"The browser stopped at the limit of {limit:,} {what} for depth "
                f"{self.run.request.depth}."
            )
        return count < limit


def _presses_in(move: Move) -> str:
    return f"presses in {view_route(move.url)}"
