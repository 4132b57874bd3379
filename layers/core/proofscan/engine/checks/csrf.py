"""Requests that another site can make in a logged-in visitor's name, and that change something."""

from dataclasses import replace
from urllib.parse import urlsplit

from pydantic import JsonValue

from proofscan.engine.messages.answer import Answer
from proofscan.engine.messages.building import SCRIPTED, form_endpoint
from proofscan.engine.messages.endpoint import Effect, Endpoint, Owner, Source
from proofscan.engine.messages.mutation import mutate, without
from proofscan.engine.messages.parameters import Location, Parameter
from proofscan.engine.messages.users import Credentials, User
from proofscan.engine.parsing.csrf_tokens import (
    csrf_fields,
    is_csrf_name,
    looks_like_token,
    looks_random,
)
from proofscan.engine.parsing.field_values import PLAIN_TEXT, fill
from proofscan.engine.parsing.forms import forms_in
from proofscan.engine.parsing.shapes import MULTIPART, URLENCODED
from proofscan.engine.parsing.wording import Hazard, Verb, verbs_in
from proofscan.engine.runtime.check import Capability, Flaw, endpoint_check
from proofscan.engine.runtime.probes import EndpointProbe
from proofscan.engine.sessions.signs import has_password_input
from proofscan.engine.techniques.configuration.outcomes import course_of, news_in
from proofscan.engine.techniques.injection.verdicts import EXECUTION
from proofscan.engine.transport.cues import form_cues
from proofscan.engine.transport.effects import judge
from proofscan.model.finding import CheckInfo
from proofscan.model.vocabulary import Depth, Severity

INFO = CheckInfo(
    id="csrf",
    title="Cross-site request forgery",
    cwe=352,
    severity=Severity.MEDIUM,
    depth=Depth.STANDARD,
    description=(
        "The server acts on this request when another site makes a logged-in visitor's browser "
        "send it: it checks neither a token nor where the request came from."
    ),
    remediation=(
        "Turn on the framework's CSRF protection for this route, so that a request without the "
        "session's token is refused. Also set SameSite=Lax on the session cookie."
    ),
    grants=(Capability.FORGE_REQUEST,),
)

# Any other type makes the browser ask the server first.
_FORGEABLE_TYPES = ("", URLENCODED, MULTIPART, "text/plain")
_SENT = "Sent as from another site, with the session's cookies and no token, the request "


def _is_forgeable(probe: EndpointProbe) -> bool:
    endpoint = probe.endpoint
    return (
        endpoint.writes
        and endpoint.method in ("GET", "POST")
        and endpoint.media_type in _FORGEABLE_TYPES
        and not endpoint.signs_in
        and bool(probe.session_cookies())
    )


def _applies(probe: EndpointProbe) -> bool:
    is_page = probe.endpoint.source is Source.LINK and not probe.endpoint.writes
    return _is_forgeable(probe) or (is_page and probe.has_user(User.FIRST))


@endpoint_check(INFO, when=_applies)
async def check(probe: EndpointProbe) -> Flaw | None:
    return await (_by_forging(probe) if probe.endpoint.writes else _unguarded_password(probe))


async def _unguarded_password(probe: EndpointProbe) -> Flaw | None:
    """No scan sends a form that changes a password, so this goes by its markup."""
    page = await probe.baseline()
    for form in forms_in(page.text, page.url) if has_password_input(page) else ():
        endpoint = form_endpoint(form, fill(form))
        cues = form_cues(endpoint, form)
        is_guarded = cues.has_token or cues.asks_former_password or endpoint.extra.get(SCRIPTED)
        is_guarded = is_guarded or any(looks_random(each.value) for each in form.fields)
        withheld = probe.same_site_cookies(strict_only=form.method == "GET")
        sets_one = cues.passwords == 2 and judge(cues).hazard is Hazard.CREDENTIALS
        if sets_one and not is_guarded and probe.session_cookies() - withheld:
            summary = (
                "A form here sets a new password, and asks for neither a token nor the old one."
            )
            return Flaw(f"{summary} It was not sent.", page, confirmed=False)
    return None


async def _by_forging(probe: EndpointProbe) -> Flaw | None:
    if not probe.session_cookies() - _withheld(probe):
        return None
    if flaw := await _forged_without(probe, _unguessable(probe)):
        return flaw
    doubtful = _maybe_secret(probe)
    if doubtful and (flaw := await _forged_without(probe, _surely_secret(probe))):
        told = f" It needed {doubtful[0]}, so this holds only if others can know that value."
        return replace(flaw, summary=flaw.summary + told, confirmed=False)
    return None


async def _forged_without(probe: EndpointProbe, left_out: list[str]) -> Flaw | None:
    genuine = await probe.baseline(follow=True)
    if genuine.status >= 400:
        return None
    marker = probe.marker()
    forged = await _forge(probe, marker, left_out)
    if forged.first.status >= 400:
        return None
    page = await _own_page(probe)
    shown_by = await _page_showing(probe, marker, forged, page)
    # What a stranger can do as well takes no victim.
    news = news_in(genuine, page)
    stranger = await _forge(probe, probe.marker(), left_out, User.ANONYMOUS)
    if _is_alike(stranger, forged, news):
        return None
    if shown_by:
        return Flaw(f"{_SENT}stored its value.", forged, stranger, marker, shown_by=shown_by)
    has_token = bool(_unguessable(probe))
    if has_token and _is_alike(forged, genuine, news):
        # Any other request of the session may have taken the message that tells them apart.
        async with probe.quietly():
            genuine = await probe.fetch(probe.endpoint, follow=True)
            forged = await _forge(probe, probe.marker(), left_out)
            news = news_in(genuine, await _own_page(probe))
    if not _is_alike(forged, genuine, news) or _is_next_step(probe, forged):
        return None
    summary = f"{_SENT}was answered like the genuine one, and differently without the cookies."
    # A server that has a token may be refusing in silence, unless it tells what it did.
    tells = bool(news) or (bool(forged.hops) and not has_token)
    # What is aimed at no object has done nothing, with its token or without.
    tells &= not (has_token and probe.endpoint.owner is Owner.NOBODY)
    if _is_a_change(probe.endpoint, genuine, news):
        return Flaw(summary, forged, stranger, confirmed=tells)
    if (news or not has_token) and left_out == _unguessable(probe):
        probe.defer(None)
    return None if news else Flaw(summary, forged, stranger, confirmed=False)


@check.follow_up
async def runs_code(probe: EndpointProbe, note: JsonValue, pages: list[Endpoint]) -> Flaw | None:
    """A look-up changes nothing, unless its values have turned out to be run."""
    if not (proved := sorted(probe.proved_on_route() & EXECUTION)):
        return None
    forged, stranger = [
        await _forge(probe, probe.marker(), _unguessable(probe), user)
        for user in (None, User.ANONYMOUS)
    ]
    summary = f"{_SENT}was answered like the genuine one. So any site can use its {proved[0]}."
    return Flaw(summary, forged, stranger)


def _is_alike(answer: Answer, model: Answer, news: set[str]) -> bool:
    """`news` is what the genuine answer says beyond the form's own page."""
    return course_of(answer) == course_of(model) and news & news_in(model) <= news_in(answer)


def _is_a_change(endpoint: Endpoint, genuine: Answer, news: set[str]) -> bool:
    """A form with an empty field and a plain button may as well look something up."""
    verbs = verbs_in(endpoint.path.rpartition("/")[2], *endpoint.labels)
    # "Saved" is the past of a verb that a button would have.
    verbs |= verbs_in(*(word.removesuffix("d") for word in news if word.endswith("ed")))
    if endpoint.effect is not Effect.CREATE or verbs - {Verb.LOOKS_UP, Verb.ENTERS}:
        return True
    return bool(genuine.hops) and "?" not in genuine.url


def _withheld(probe: EndpointProbe) -> set[str]:
    """A link from another site carries the cookies that are only `Lax`."""
    return probe.same_site_cookies(strict_only=probe.endpoint.method == "GET")


async def _forge(
    probe: EndpointProbe, marker: str, left_out: list[str], user: User | None = None
) -> Answer:
    """Sends only what a foreign page can: no token, no header of its own, no unguessable value."""
    cookies = tuple(pair for pair in probe.credentials().cookies if pair[0] not in _withheld(probe))
    site = f"https://{probe.marker()}.invalid"
    headers = {
        "Origin": None if probe.endpoint.method == "GET" else site,
        # That passes a check which only looks for the site's name.
        "Referer": f"{site}/{urlsplit(probe.origin).netloc}",
        "Sec-Fetch-Site": "cross-site",
    }
    return await probe.fetch(
        without(_marked(probe, marker), left_out).changed(headers=()),
        user=user or Credentials(cookies=cookies),
        follow=True,
        headers=headers,
        tokens=False,
    )


def _marked(probe: EndpointProbe, marker: str) -> Endpoint:
    endpoint = probe.endpoint
    fields = [p for p in _fields(probe) if p.name not in endpoint.fixed]
    free_text = next((field for field in fields if PLAIN_TEXT in field.value), None)
    if free_text is not None:
        endpoint = mutate(endpoint, free_text, free_text.value.replace(PLAIN_TEXT, marker, 1))
    return endpoint


def _unguessable(probe: EndpointProbe) -> list[str]:
    return [*_surely_secret(probe), *_maybe_secret(probe)]


def _surely_secret(probe: EndpointProbe) -> list[str]:
    random = (
        each.name
        for each in _fields(probe)
        if (is_csrf_name(each.name) and each.value)
        or (looks_random(each.value) and each.name not in probe.endpoint.fixed)
    )
    return [*probe.endpoint.token_fields, *random]


def _maybe_secret(probe: EndpointProbe) -> list[str]:
    """A short value with no telling name may be a token, or an id that anyone can know."""
    sure = _surely_secret(probe)
    tokens = (each.name for each in _fields(probe) if looks_like_token(each.name, each.value))
    return [name for name in tokens if name not in sure]


def _fields(probe: EndpointProbe) -> list[Parameter]:
    return [p for p in probe.parameters if p.location not in (Location.PATH, Location.COOKIE)]


async def _own_page(probe: EndpointProbe) -> Answer | None:
    url = probe.endpoint.page
    return await probe.fetch(url) if url and probe.in_scope(url) else None


async def _page_showing(
    probe: EndpointProbe, marker: str, forged: Answer, page: Answer | None
) -> Answer | None:
    """A page loaded afresh that holds the value, which an echo of the request would not."""
    if page and marker in page.text:
        return page
    if forged.hops and marker not in forged.url and marker in forged.text:
        landing = await probe.fetch(forged.url)
        return landing if marker in landing.text else None
    return None


def _is_next_step(probe: EndpointProbe, answer: Answer) -> bool:
    """A guarded form for the same address is a complaint or an editor rather than a change."""
    action = probe.endpoint.url.partition("?")[0]
    return not answer.hops and any(
        form.method == "POST" and form.action.partition("?")[0] == action and csrf_fields(form)
        for form in (forms_in(answer.text, answer.url) if answer.is_html else ())
    )
