"""Everything that a scan must remember to go on in another process. It holds secrets."""

import json
from enum import StrEnum
from typing import Any, Literal, Self

from pydantic import BaseModel, Field, JsonValue, ValidationError
from pydantic_core import PydanticSerializationError

from proofscan.engine.messages.endpoint import Endpoint
from proofscan.engine.messages.parameters import Parameter
from proofscan.engine.messages.users import User
from proofscan.engine.objects.made import Changes
from proofscan.engine.runtime.browsing import Browsing
from proofscan.engine.runtime.frontier import Frontier
from proofscan.engine.runtime.seed import Seed
from proofscan.engine.sessions.session_state import SessionState
from proofscan.engine.transport.acceptance import Face, Manners, Refusal
from proofscan.engine.transport.pacing import PaceState
from proofscan.engine.transport.scope import EXCLUDED, OUT_OF_SCOPE
from proofscan.model.coverage import CoverageStatus
from proofscan.model.finding import Finding
from proofscan.model.text import storable
from proofscan.model.vocabulary import Phase

# The key, among a route's subjects, of the endpoint as a whole.
WHOLE = ""
_MOST_NOTES = 200


class Outcome(StrEnum):
    CLEAN = "clean"
    FOUND = "found"
    SUSPECTED = "suspected"
    # The check is not for this kind of subject.
    UNSUITED = "unsuited"
    SKIPPED = "skipped"
    BLOCKED = "blocked"
    ERRORED = "errored"


class Subject(BaseModel):
    parameter: Parameter | None = None
    outcomes: dict[str, Outcome] = Field(default_factory=dict)
    # Why a check was blocked or errored.
    trouble: str | None = None


class Route(BaseModel):
    endpoint: Endpoint
    # The status, page structure and checksum of its answer during discovery.
    answered: int | None = None
    signature: str = ""
    checksum: int = 0
    answered_2xx: bool = False
    # What the answer to its genuine request is known by, and that answer's marks.
    face: Face | None = None
    marks: list[str] = Field(default_factory=list)
    # Why no way of filling it in counted as accepted, if none did.
    refusal: Refusal | None = None
    # Whether any probe changed its answer or came back in it.
    heard: bool = False
    # Its genuine request stopped getting the answer that it had got.
    lost: bool = False
    # It is a page that no probe changed, and nothing shows that it is the page it once was.
    proves_nothing: bool = False
    is_html: bool = False
    is_shell: bool = False
    # A browser has opened it.
    was_run: bool = False
    # The parameter by which it is a differently built page of its path.
    selected_by: list[Parameter] = Field(default_factory=list)
    # It was not sent, or not with a real id, because of what it would do.
    left_alone: bool = False
    # Nothing said that it should work, so its failure does not count against the share tested.
    optional: bool = False
    # Its name is final, and it may be probed.
    settled: bool = False
    # How likely a first look made a flaw seem, and the bytes that it brought.
    promise: int | None = None
    size: int = 0
    # It stands for every path that does not exist, so 404 is its normal answer.
    is_error_page: bool = False
    # Request headers that its answers say they depend on.
    varies: list[str] = Field(default_factory=list)
    # Set when it is not probed, or answers in a way that proves nothing clean.
    status: CoverageStatus | None = None
    reason: str | None = None
    # Empty until its insertion points are known.
    subjects: dict[str, Subject] = Field(default_factory=dict)
    finished: bool = False
    # Fingerprints that are clean if the route turns out to have been tested.
    clean: set[str] = Field(default_factory=set)
    redone: bool = False
    # The same request under other ids.
    alternates: list[Endpoint] = Field(default_factory=list)
    # Parameters that other variants of the route have probed often enough.
    covered: set[str] = Field(default_factory=set)
    # Whether to look for undeclared parameters: not on every one of many alike pages.
    screened: bool = True
    # In a retest, the one parameter to probe.
    only: Parameter | None = None

    @classmethod
    def skipped(cls, endpoint: Endpoint, reason: str) -> Self:
        return cls(
            endpoint=endpoint,
            status=CoverageStatus.SKIPPED,
            reason=reason,
            finished=True,
            left_alone=reason not in (EXCLUDED, OUT_OF_SCOPE),
        )

    @property
    def probed(self) -> bool:
        return any(subject.outcomes for subject in self.subjects.values())

    @property
    def sendable(self) -> bool:
        return self.status is not CoverageStatus.SKIPPED


class Deferred(BaseModel):
    """A check's note to itself, for when all probing is over."""

    check_id: str
    route: str
    subject: str
    note: JsonValue
    watch: str | None = None


class Rereading(BaseModel):
    """The second reading of the site, which looks for the markers that probes left."""

    # By URL; `None` until it begins.
    pending: dict[str, Endpoint] | None = None
    # Pages to read that are not routes: in a retest, those that showed the value before.
    also: list[Endpoint] = []
    new_pages_left: int = 0
    seen: set[str] = set()
    sightings: dict[str, list[Endpoint]] = {}


class Tally(BaseModel):
    """One check's account over all of its subjects."""

    finished: int = 0
    unfinished: int = 0
    reason: str | None = None


class Progress(BaseModel):
    phases_completed: list[Phase] = []
    # Steps within phases that need not be taken again.
    steps_done: set[str] = set()
    over: bool = False
    # The last slice finished no piece of work, so the next one must.
    stalled: bool = False
    seconds_used: float = 0


class Contact(BaseModel):
    # The start URL, on the twin origin if one was adopted, and its status for a stranger.
    start_url: str | None = None
    start_status: int | None = None
    one_connection_at_a_time: bool = False


class FollowUp(BaseModel):
    deferred: list[Deferred] = []
    rereading: Rereading = Rereading()


class Ledger(BaseModel):
    findings: dict[str, Finding] = {}
    seeds: dict[str, Seed] = {}
    # Fingerprints. One is clean only if no subject that shares it is in doubt.
    clean: set[str] = set()
    clean_site_wide: set[str] = set()
    doubtful: set[str] = set()
    tallies: dict[str, Tally] = {}


class Doubts(BaseModel):
    # Why the scan is incomplete, most telling first.
    problems: list[str] = []
    # The target was down, blocking or not logged in, so that finding nothing means nothing.
    distrusted: bool = False
    # Probes with characters that a firewall looks for, and how many of them were turned away.
    odd_probes: int = 0
    refused_probes: int = 0
    notes: list[str] = []


class ScanState(BaseModel):
    # Raise it with any change of shape or meaning: a scan of another version starts again.
    format_version: Literal[2] = 2
    progress: Progress = Progress()
    contact: Contact = Contact()
    pace: PaceState = PaceState()
    sessions: dict[User, SessionState] = {}
    frontier: Frontier = Frontier()
    browsing: Browsing = Browsing()
    routes: dict[str, Route] = {}
    follow_up: FollowUp = FollowUp()
    ledger: Ledger = Ledger()
    doubts: Doubts = Doubts()
    manners: Manners = Manners()
    changes: Changes = Field(default_factory=Changes)
    stores: dict[str, dict[str, Any]] = {}

    @classmethod
    def restored(cls, checkpoint: bytes | str) -> Self | None:
        """`None` if another release wrote it, during an upgrade or a rollback."""
        try:
            return cls.model_validate_json(checkpoint)
        except ValidationError:
            return None

    def checkpoint(self) -> str:
        try:
            return self.model_dump_json()
        except PydanticSerializationError:
            return storable(json.dumps(self.model_dump(), ensure_ascii=False, default=list))

    def note(self, text: str) -> None:
        if len(self.doubts.notes) < _MOST_NOTES and text not in self.doubts.notes:
            self.doubts.notes.append(text)

    def incomplete(self, reason: str, *, distrust: bool = False) -> None:
        self.doubts.distrusted |= distrust
        if reason not in self.doubts.problems:
            self.doubts.problems.append(reason)
