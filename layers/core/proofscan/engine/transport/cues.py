"""The signs by which a link, form or call shows what it will do."""

import re
from dataclasses import dataclass, replace
from urllib.parse import unquote, urlsplit

from proofscan.engine.messages.endpoint import SAFE_METHODS, Effect, Endpoint
from proofscan.engine.messages.parameters import Location, Parameter, parameters_of
from proofscan.engine.objects.resources import identifies, is_identifier, noun_of, noun_of_type
from proofscan.engine.objects.subjects import named_in_address, named_in_body
from proofscan.engine.parsing.csrf_tokens import is_csrf_name, looks_like_token
from proofscan.engine.parsing.field_values import stays_ticked
from proofscan.engine.parsing.route_templates import is_id, names_action
from proofscan.engine.parsing.shapes import Call, Field, Form, Occasion
from proofscan.engine.parsing.wording import PASSWORD, Verb, verbs_in
from proofscan.engine.parsing.words import words_of

_PASSWORD_FIELD = re.compile(rf"\b(?:confirm|repeat|user)?{PASSWORD}(?:confirm\w*|chk)?\b")
_FORMER_PASSWORD = re.compile(rf"\b(?:old|current|existing) ?{PASSWORD}\b|\b{PASSWORD} ?old\b")
_DOING = re.compile(r"(?:^| )(?:action|act|do|op|operation|cmd|command|task|method|intent)$")
_MUTATION = re.compile(r"\s*mutation[^{]*{\s*(\w+)")
_SEARCH = re.compile(r"q|query|search|filters?|sort", re.IGNORECASE)
_SWITCHED_OFF = ("0", "false", "no", "off")
_BOXES = ("checkbox", "radio")


@dataclass(frozen=True, kw_only=True)
class Cues:
    method: str
    # What it is called: its label, and the values of parameters such as `action`.
    labels: tuple[str, ...] = ()
    actions: tuple[str, ...] = ()
    # The last fixed part of its path, and every other word of its address and fields.
    ending: str = ""
    mentions: tuple[str, ...] = ()
    # What a schema says of it, if anything.
    declared: Effect | None = None
    is_link: bool = False
    warned: bool = False
    secondary: bool = False
    has_token: bool = False
    # An id in its address, or one of its page's in a field; and any other id in a field.
    names_object: bool = False
    refers: bool = False
    ends_in_id: bool = False
    # Text fields that are empty and that show a value; menus; and choices that show as made.
    blank: int = 0
    filled: int = 0
    menus: int = 0
    chosen: int = 0
    # No stored object has a required field empty.
    requires_blank: bool = False
    # It lists objects with a box each, to do something with those that are ticked.
    picks_rows: bool = False
    # A hidden field holds a search, as in a form that turns the page of its results.
    carries_search: bool = False
    passwords: int = 0
    asks_former_password: bool = False


def is_password(name: str) -> bool:
    return bool(_PASSWORD_FIELD.search(words_of(name)))


def says_what_to_do(name: str) -> bool:
    return bool(_DOING.search(words_of(name)))


def saves_what_it_shows(cues: Cues) -> bool:
    """In "Update comment" the remark is what gets changed, and nothing is added."""
    named = [verbs_in(text) for text in (*cues.labels, *cues.actions, cues.ending)]
    saves = any(Verb.SAVES in each and Verb.CREATES not in each for each in named)
    return bool(cues.filled) and saves and Verb.CREATES not in verbs_in(cues.ending, *cues.actions)


def link_cues(endpoint: Endpoint, *, warned: bool = False) -> Cues:
    parameters = _fields_of(endpoint)
    cues = _common_cues(endpoint, parameters)
    tokens = [each for each in parameters if looks_like_token(each.name, each.value)]
    # A random value by itself is more likely the name of what it shows.
    accompanied = len(parameters) > 1 or cues.names_object
    has_token = any(accompanied or looks_like_token(each.name, "1") for each in tokens)
    return replace(cues, is_link=True, warned=warned, has_token=has_token)


def form_cues(endpoint: Endpoint, form: Form) -> Cues:
    cues = _common_cues(endpoint, _fields_of(endpoint))
    typed = [each for each in form.fields if each.takes_text]
    menus = [
        f for f in form.fields if f.kind in ("select", "radio") and not says_what_to_do(f.name)
    ]
    ticked = [each for each in form.fields if stays_ticked(form, each)]
    rows = {each.value for each in form.fields if each.kind == "checkbox" and is_id(each.value)}
    ids = ids_of_form(endpoint, form)
    return replace(
        cues,
        mentions=(*cues.mentions, *(text for each in ticked for text in (each.value, each.label))),
        declared=Effect.EDIT if form.sets_file else None,
        warned=form.warned,
        secondary=form.secondary,
        has_token=bool(endpoint.token_fields) or link_cues(Endpoint.at(form.action)).has_token,
        names_object=any(_is_subject(each, endpoint) for each in ids) or _holds_own_name(form),
        refers=bool(ids),
        blank=sum(not each.value for each in typed) + _is_given_a_cookie(endpoint),
        filled=sum(bool(each.value) for each in typed),
        menus=len(menus),
        chosen=sum(map(_shows_a_choice, form.fields)),
        requires_blank=any(each.required and not each.value for each in typed),
        picks_rows=len(rows) > 1 and not any(each.kind == "textarea" for each in typed),
        carries_search=any(f.kind == "hidden" and _SEARCH.fullmatch(f.name) for f in form.fields),
        passwords=sum(each.kind == "password" for each in form.fields) or cues.passwords,
    )


def call_cues(endpoint: Endpoint, call: Call) -> Cues:
    if call.occasion:
        return _observed_cues(endpoint, call.occasion)
    if endpoint.method == "GET":
        return link_cues(endpoint, warned=call.warned)
    cues = _common_cues(endpoint, parameters_of(endpoint))
    ids = ids_of_call(endpoint)
    typed = [
        each
        for each in parameters_of(endpoint)
        if each not in ids
        and each.name not in endpoint.token_fields
        and not (says_what_to_do(each.name) and each.value.replace("_", "").isalpha())
        and not (is_password(each.name) or isinstance(each.typed, bool))
    ]
    return replace(cues, warned=call.warned, refers=bool(ids), blank=len(typed))


def _observed_cues(endpoint: Endpoint, occasion: Occasion) -> Cues:
    """Its values are real, so only those that were typed make it a form that was filled in."""
    endpoint = endpoint.changed(headers=())
    parameters = parameters_of(endpoint)
    if endpoint.method in SAFE_METHODS:
        guarded = occasion.pressed and any(is_csrf_name(each.name) for each in parameters)
        return replace(link_cues(endpoint), has_token=guarded)
    cues = replace(_common_cues(endpoint, parameters), refers=bool(ids_of_call(endpoint)))
    verbs = verbs_in(*cues.labels, *cues.actions, cues.ending)
    if not occasion.pressed:
        # Whoever opens the view causes it, so without a sign to the contrary it only reads.
        only_reads = verbs <= {Verb.LOOKS_UP, Verb.REMARKS} and not cues.names_object
        # One that needs a token and gets nothing back is there to store something.
        only_reads &= not (occasion.got_nothing and any(is_csrf_name(p.name) for p in parameters))
        return replace(cues, blank=int(only_reads), declared=Effect.READ if only_reads else None)
    typed = [
        each
        for each in parameters
        if not is_password(each.name) and each.location is not Location.PATH
        if any(
            text == each.value or (len(text) > 8 and text in each.value) for text in occasion.typed
        )
    ]
    shown = sum(any(text == each.value for each in parameters) for text in occasion.shown)
    adds = verbs & {Verb.CREATES, Verb.REMARKS, Verb.LOOKS_UP, Verb.REGISTERS}
    saves = shown and (not adds or saves_what_it_shows(replace(cues, filled=shown)))
    return replace(cues, blank=len(typed), filled=shown, declared=Effect.EDIT if saves else None)


def ids_of_form(endpoint: Endpoint, form: Form) -> list[Parameter]:
    """An id that a person types or picks, with nothing else to give, is a look-up's."""
    asked = {each.name for each in form.fields if each.takes_text or each.kind == "select"}
    ids = [*named_in_address(endpoint), *named_in_body(endpoint)]
    return [
        each
        for each in ids
        if each.name not in asked or (len(asked) > 1 and is_identifier(each.name))
    ]


def ids_of_call(endpoint: Endpoint) -> list[Parameter]:
    in_address, in_body = named_in_address(endpoint), named_in_body(endpoint.changed(page=None))
    if endpoint.method in ("PUT", "PATCH") and not in_address:
        # Settings may name a theme or an owner, and are saved whatever id those get.
        noun = noun_of_type(noun_of(endpoint.path.rstrip("/")))
        in_body = in_body * any(identifies(p.name.rpartition(".")[2], noun) for p in in_body)
    return [*in_address, *in_body]


def _is_given_a_cookie(endpoint: Endpoint) -> bool:
    """A page that sets a cookie for its own path alone, and posts to itself, has that as input."""
    is_own = endpoint.url == (endpoint.page or "").partition("?")[0]
    return is_own and bool(endpoint.cookies) and not endpoint.body


def _holds_own_name(form: Form) -> bool:
    """As `/teams/owners/edit` does with a hidden `team_name` of "Owners"."""
    folders = unquote(urlsplit(form.action).path).lower().rstrip("/").split("/")[2:-1]
    return any(
        each.kind == "hidden" and each.value.lower() in folders and not names_action(each.name)
        for each in form.fields
    )


def _fields_of(endpoint: Endpoint) -> list[Parameter]:
    return [each for each in parameters_of(endpoint) if each.location is not Location.PATH]


def _common_cues(endpoint: Endpoint, parameters: list[Parameter]) -> Cues:
    templates = [each for each in endpoint.path.split("/") if each]
    fixed = [unquote(each) for each in templates if "{" not in each]
    actions = [each.value for each in parameters if says_what_to_do(each.name)]
    actions += [found[1] for each in parameters if (found := _MUTATION.match(each.value))]
    mentions = [*unquote(urlsplit(endpoint.url).path).split("/")]
    for each in parameters:
        mentions += [each.name] * (each.value.lower() not in _SWITCHED_OFF)
        mentions += each.value.split("/") if names_action(each.name) else []
    return Cues(
        method=endpoint.method,
        labels=endpoint.labels,
        actions=tuple(actions),
        ending=fixed[-1].rsplit(".", 1)[0] if fixed else "",
        mentions=tuple(
            text for text in mentions if not is_password(text) or "/" + text in endpoint.url
        ),
        names_object=bool(named_in_address(endpoint)),
        ends_in_id=bool(templates) and "{" in templates[-1],
        passwords=sum(is_password(each.name) for each in parameters),
        asks_former_password=any(_FORMER_PASSWORD.search(words_of(p.name)) for p in parameters),
    )


def _is_subject(parameter: Parameter, endpoint: Endpoint) -> bool:
    if parameter.location in (Location.PATH, Location.QUERY):
        return True
    return parameter.value in re.split(r"[/?&=]", unquote(endpoint.page or ""))


def _shows_a_choice(field: Field) -> bool:
    return field.checked if field.kind in _BOXES else field.kind == "select" and bool(field.value)
