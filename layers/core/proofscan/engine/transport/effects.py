"""What a request will do, and whether this scan may send it. One decision, for every source."""

from dataclasses import dataclass

from proofscan.engine.messages.endpoint import SAFE_METHODS, Effect, Endpoint, Owner
from proofscan.engine.objects.subjects import strays
from proofscan.engine.parsing.addresses import purpose_of
from proofscan.engine.parsing.route_templates import route_of
from proofscan.engine.parsing.shapes import Purpose
from proofscan.engine.parsing.wording import Hazard, Verb, hazard_in, verbs_in
from proofscan.engine.parsing.words import words
from proofscan.engine.transport.cues import Cues, link_cues, saves_what_it_shows
from proofscan.model.request import PlainSettings
from proofscan.model.vocabulary import MayChange

READ_ONLY = "read_only allows only requests that change nothing"
SKIPPED_ACTION = "named in skip_actions"
NOT_OURS = "it would act on something that the scan did not create"
EDITS_OTHERS = "it would edit something that was there before; may_change allows that"
STRAYS = "this probe could reach an object that the scan did not create"
WARNED = "it asks for confirmation or is styled as dangerous"
_OF_AN_ACCOUNT = frozenset({"profile", "account", "settings", "preferences", "me", "password"})


@dataclass(frozen=True)
class Judgement:
    effect: Effect
    # What no scan does, whoever's object it is. Only a deletion may be aimed at the scan's own.
    hazard: Hazard | None = None
    warned: bool = False
    # It takes a name and a password, so it must not be sent in the scan's own session.
    signs_in: bool = False
    # What it adds to an object leaves that object as it was, as a comment does.
    only_adds: bool = False

    @property
    def reason(self) -> str | None:
        if self.hazard:
            return f"looks like {self.hazard}"
        return WARNED if self.warned else None

    def applied_to(self, endpoint: Endpoint) -> Endpoint:
        return endpoint.changed(effect=self.effect, skip=self.reason, signs_in=self.signs_in)


def judge(cues: Cues) -> Judgement:
    named = (*cues.labels, *cues.actions, cues.ending)
    verbs = verbs_in(*named)
    if cues.method == "DELETE":
        return Judgement(Effect.DESTROY, Hazard.DELETION)
    if hazard := next(filter(None, map(hazard_in, (*cues.mentions, *named))), None):
        return Judgement(Effect.DESTROY, hazard)
    if cues.warned:
        return Judgement(Effect.DESTROY, warned=True)
    if not cues.is_link and (judgement := _with_password(cues, verbs)):
        return judgement
    effect = _of_link(cues) if cues.is_link else _of_submission(cues, verbs)
    hazards = (hazard_in(text, writes=True) for text in named if effect is not Effect.READ)
    if hazard := next(filter(None, hazards), None):
        return Judgement(effect, hazard)
    only_adds = Verb.REMARKS in verbs or (Verb.CREATES in verbs and not cues.menus)
    return Judgement(effect, only_adds=effect is Effect.CREATE and only_adds)


def judged_link(endpoint: Endpoint, *, warned: bool = False) -> Endpoint:
    if "?" not in endpoint.url and purpose_of(endpoint.url) is not Purpose.PAGE:
        return endpoint.changed(effect=Effect.READ)
    return judge(link_cues(endpoint, warned=warned)).applied_to(endpoint)


def link_acts(url: str, label: str = "") -> bool:
    return judged_link(Endpoint(url=url, route=route_of(url), labels=(label,))).writes


def objection(endpoint: Endpoint, settings: PlainSettings) -> str | None:
    """Why the settings do not allow what this request does, if they do not."""
    if endpoint.effect is None and endpoint.method in SAFE_METHODS and not endpoint.skip:
        endpoint = judged_link(endpoint.changed(route=route_of(endpoint.url)))
    if endpoint.skip:
        return endpoint.skip
    if any(is_named(endpoint.labels, action) for action in settings.skip_actions):
        return SKIPPED_ACTION
    if settings.read_only and (endpoint.writes or endpoint.verb not in SAFE_METHODS):
        return READ_ONLY
    if strays(endpoint):
        return STRAYS
    match endpoint.effect, endpoint.owner:
        case (Effect.READ | Effect.CREATE, _) | (_, Owner.SCAN | Owner.NOBODY):
            return None
        case Effect.EDIT, owner:
            allowed = owner is Owner.ACCOUNT or settings.may_change is MayChange.ALL
            return None if allowed else EDITS_OTHERS
    return NOT_OURS


def is_named(labels: tuple[str, ...], action: str) -> bool:
    wanted = " ".join(words(action)) or action
    return any(f" {wanted} " in f" {' '.join(words(each)) or each} " for each in labels)


def _with_password(cues: Cues, verbs: set[Verb]) -> Judgement | None:
    """A password beside a name that is typed is a login, a look-up or a new account."""
    if not cues.passwords:
        return None
    enters = Verb.ENTERS in verbs and cues.passwords == 1
    adds = bool(verbs & {Verb.CREATES, Verb.REGISTERS})
    shows_record = cues.method != "GET" and cues.filled and not (enters or adds)
    if shows_record and (cues.filled > 1 or cues.passwords > 1 or Verb.SAVES in verbs):
        # The rest of a profile can be tested with these left empty.
        return None
    saves = Verb.SAVES in verbs or cues.method in ("PUT", "PATCH") or cues.names_object
    saves |= (
        cues.method != "GET"
        and not _OF_AN_ACCOUNT.isdisjoint(words(cues.ending)[-1:])
        and Verb.LOOKS_UP not in verbs
    )
    nameless = not (cues.blank or cues.filled)
    if cues.asks_former_password or (not enters and (nameless or (saves and not adds))):
        return Judgement(Effect.EDIT, Hazard.CREDENTIALS)
    if Verb.CREATES in verbs and not verbs & {Verb.REGISTERS, Verb.ENTERS}:
        return Judgement(Effect.CREATE)
    if cues.passwords > 1 or Verb.REGISTERS in verbs:
        return Judgement(Effect.CREATE, signs_in=True)
    looks_up = cues.method == "GET" or Verb.LOOKS_UP in verbs
    return Judgement(Effect.READ, signs_in=enters or not looks_up)


def _of_link(cues: Cues) -> Effect:
    aimed = verbs_in(*cues.actions, *((cues.ending, *cues.labels) if cues.names_object else ()))
    # In `/archive/2024` the word names what is shown.
    doubtful = Verb.MAY_ACT in (verbs_in(*cues.actions) if cues.ends_in_id else aimed)
    acts = doubtful or Verb.ACTS in aimed | verbs_in(cues.ending)
    return Effect.COMMAND if acts or cues.has_token else cues.declared or Effect.READ


def _of_submission(cues: Cues, verbs: set[Verb]) -> Effect:
    acts = bool(verbs & {Verb.ACTS, Verb.MAY_ACT})
    changing = acts or bool(verbs & {Verb.SAVES, Verb.CREATES, Verb.REMARKS, Verb.REGISTERS})
    typed = cues.blank + cues.filled
    if cues.method in ("PUT", "PATCH"):
        return Effect.EDIT
    if cues.method == "GET":
        said = verbs_in(*cues.labels, *cues.actions) - {Verb.LOOKS_UP, Verb.REMARKS, Verb.ENTERS}
        if not said and (typed or not cues.has_token):
            return Effect.READ
    if Verb.LOOKS_UP in verbs and not changing and not cues.declared:
        return Effect.READ if typed or cues.menus or not cues.has_token else Effect.COMMAND
    if cues.carries_search and not (typed or changing or cues.has_token or cues.refers):
        return Effect.READ
    if Verb.ACTS in verbs or (acts and cues.refers) or not (typed or cues.menus or cues.chosen):
        return Effect.COMMAND
    if cues.picks_rows and not (cues.requires_blank or Verb.CREATES in verbs_in(cues.ending)):
        return Effect.COMMAND
    if cues.secondary and not verbs_in(*cues.labels) & {Verb.SAVES, Verb.CREATES, Verb.REMARKS}:
        return Effect.COMMAND
    return cues.declared or _of_fields(cues, verbs)


def _of_fields(cues: Cues, verbs: set[Verb]) -> Effect:
    """`CREATE` is also the answer for what may only look up; a trial tells these apart."""
    if (cues.names_object or cues.refers) and saves_what_it_shows(cues):
        return Effect.EDIT
    makes = bool(verbs & {Verb.CREATES, Verb.REMARKS, Verb.REGISTERS})
    # "Save and add another" is on edit forms too, so the address must say it of a filled one.
    if cues.filled and not verbs_in(cues.ending, *cues.actions) & {Verb.CREATES, Verb.REMARKS}:
        makes &= Verb.SAVES not in verbs
    if cues.blank and (makes or (cues.requires_blank and not cues.ends_in_id)):
        return Effect.CREATE
    if cues.names_object or cues.refers:
        return Effect.EDIT if cues.filled or cues.chosen or Verb.SAVES in verbs else Effect.COMMAND
    shown = cues.filled + cues.chosen
    guarded = cues.has_token and (shown > 2 or (cues.chosen and not cues.filled))
    saves = shown and Verb.SAVES in verbs
    return Effect.EDIT if guarded or saves else Effect.CREATE
