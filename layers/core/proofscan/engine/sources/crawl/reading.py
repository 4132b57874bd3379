"""Fetches one address and keeps what the crawl needs of it, so that no body is held."""

import re
import zlib
from dataclasses import dataclass, field, replace
from urllib.parse import urlsplit

from proofscan.engine.messages.answer import Answer
from proofscan.engine.messages.endpoint import Endpoint
from proofscan.engine.messages.errors import NotSentError, UnansweredError
from proofscan.engine.messages.parameters import parameters_of
from proofscan.engine.messages.users import Credentials, User
from proofscan.engine.objects.item_links import item_urls
from proofscan.engine.parsing.documents import describes_an_api
from proofscan.engine.parsing.extract import discover
from proofscan.engine.parsing.javascript.library import Library
from proofscan.engine.parsing.javascript.reader import matters_to_pages, sends_requests
from proofscan.engine.parsing.shapes import Discovered, Link, Purpose
from proofscan.engine.results.passive import inspect_answer
from proofscan.engine.runtime.frontier import Visit
from proofscan.engine.runtime.run import Run
from proofscan.engine.sessions.signs import asks_for_login
from proofscan.engine.sources.crawl.fallbacks import is_its_folders_page
from proofscan.engine.sources.crawl.scripted_pages import note_scripts
from proofscan.engine.sources.crawl.submitting import LeftAloneError, Submitted, submit
from proofscan.engine.transport.acceptance import Face, Refusal, marks_of
from proofscan.engine.transport.agent import Options
from proofscan.engine.transport.scope import OUT_OF_SCOPE
from proofscan.model.ids import digest
from proofscan.model.urls import origin_text
from proofscan.net.client import USER_AGENT

_CHALLENGE = re.compile(
    rb"captcha|checking your browser|just a moment\.\.|attention required|are (?:a )?human"
    rb"|access (?:denied|restricted|code)|authentication required|authorization required"
    rb"|(?:deployment|ddos|bot) protection|(?:is|password) protected"
)
SCRIPT_FILE = re.compile(r"https?://[^/]+(?:/[^/?]*)*?/[^/?]+\.[a-z]{2,4}(?=[/?]|$)")
_MARKUP = re.compile(r"<script\b.*?(?:</script>|$)|<[^<>]*>", re.DOTALL | re.IGNORECASE)
_COMPARED_CHARACTERS = 100_000
_SCRIPTS_KEPT = 200
_LINKS_ON_A_WALL = 3
_WALL_STATUSES = (401, 403, 407, 451, 511)


@dataclass(frozen=True)
class Reading:
    # As it was sent, which for a form may not be as it was first filled in.
    endpoint: Endpoint
    status: int | None = None
    failure: str | None = None
    left_alone: str | None = None
    refusal: Refusal | None = None
    found: Discovered = field(default_factory=Discovered)
    face: Face | None = None
    marks: tuple[str, ...] = ()
    # A digest of what a person sees, for a folder or a page that a script file serves.
    text: str = ""
    checksum: int = 0
    # The server has nothing at this address, whatever its status says.
    is_imaginary: bool = False
    is_wall: bool = False
    is_page: bool = False
    is_html: bool = False
    redirect: str | None = None
    is_api_document: bool = False
    varies: tuple[str, ...] = ()


def is_wall(answer: Answer, login_url: str | None) -> bool:
    """Whether it turns the reader away: a refusal, a login, or a challenge for browsers."""
    if answer.status in _WALL_STATUSES or asks_for_login(answer, login_url):
        return True
    text = answer.body[:20_000].lower() if answer.is_html else b""
    return text.count(b"<a ") <= _LINKS_ON_A_WALL and bool(_CHALLENGE.search(text))


def reads_as_asset(run: Run, url: str) -> bool:
    """A page's scripts are read even from above the scope's folder, without credentials."""
    scope = run.scope
    above = scope.refusal(url) == OUT_OF_SCOPE and origin_text(url) in scope.origins
    return above and urlsplit(url).path.endswith((".js", ".mjs")) and not scope.excludes(url)


async def read(run: Run, visit: Visit) -> list[Reading]:
    endpoint = visit.endpoint
    try:
        if reads_as_asset(run, endpoint.url):
            answer = await run.sender.agent.open(endpoint, Credentials(), Options())
            found = discover(answer.url, answer.response, endpoint.page)
            return [Reading(endpoint, answer.status, found=found)]
        if visit.form or visit.call or endpoint.writes:
            sent = await submit(run, visit)
        else:
            sent = [Submitted(endpoint, await run.load(endpoint))]
    except LeftAloneError as error:
        return [Reading(error.endpoint, left_alone=str(error))]
    except (UnansweredError, NotSentError) as error:
        return [Reading(endpoint, failure=str(error))]
    return [await _reading_of(run, visit, each) for each in sent]


async def _reading_of(run: Run, visit: Visit, sent: Submitted) -> Reading:
    endpoint, answer, manners = sent.endpoint, sent.answer.first, run.state.manners
    if answer.cut:
        run.state.note(f"The answer from {endpoint.route} was cut: {answer.cut}.")
    found = await _discover(run, visit, answer)
    is_linked = not (visit.guessed or visit.call)
    may_fall_back = not (visit.form or found.shell or endpoint.writes)
    if may_fall_back and await is_its_folders_page(run, answer, linked=is_linked):
        # A page that was linked to may be a real one that adds only a few links.
        links = found.links if is_linked else ()
        return Reading(endpoint, answer.status, found=Discovered(links=links), is_imaginary=True)
    note_scripts(run, visit, answer, is_shell=found.shell)
    is_page = visit.purpose is Purpose.PAGE
    if is_page:
        manners.count_words(answer)
        await run.sender.look_for_witnesses(answer)
    await inspect_answer(run, endpoint, answer)
    is_route = is_page or answer.is_html or "?" in endpoint.url
    by_script = answer.url.endswith("/") or SCRIPT_FILE.match(answer.url)
    # Only what a write leads to tells whether it was taken.
    known_by = sent.answer if endpoint.method != "GET" else answer
    return Reading(
        endpoint,
        status=answer.status,
        refusal=sent.refusal,
        found=found,
        face=manners.face_of(known_by) if is_route and parameters_of(endpoint) else None,
        marks=tuple(marks_of(known_by)) if is_route or visit.guessed else (),
        text=_text_of(answer, found) if answer.is_html and by_script else "",
        checksum=zlib.crc32(answer.body),
        is_wall=is_wall(answer, run.sender.sessions[User.FIRST].login_url),
        is_page=is_page or answer.is_html,
        is_html=sent.answer.is_html,
        redirect=answer.location,
        is_api_document=answer.ok and not answer.is_html and describes_an_api(answer.body),
        varies=_headers_read(answer),
    )


def _text_of(answer: Answer, found: Discovered) -> str:
    seen = _MARKUP.sub("", answer.text[:_COMPARED_CHARACTERS]).replace(
        urlsplit(answer.url).path, ""
    )
    return digest(seen, *sorted(each.name for form in found.forms for each in form.fields))


def _headers_read(answer: Answer) -> tuple[str, ...]:
    """Those that the answer says it depends on, and ours if it repeats it."""
    names = [name.strip() for header in answer.header_values("vary") for name in header.split(",")]
    repeats_agent = USER_AGENT.partition(" ")[0].encode() in answer.body
    return (*names, "User-Agent") if repeats_agent else tuple(names)


async def _discover(run: Run, visit: Visit, answer: Answer) -> Discovered:
    loaded_by = visit.endpoint.page if visit.purpose is Purpose.SOURCE else None
    # What the scripts of the scan's own object call is aimed at that very object.
    library = Library(run.library.texts) if visit.own else run.library
    found = discover(answer.url, answer.response, loaded_by, library)
    if items := [Link(url, guessed=True) for url in item_urls(answer)]:
        return replace(found, links=(*found.links, *items))
    missing = [url for url in found.wanted_scripts if url not in library.texts]
    loaded = {url: await _script(run, url) for url in missing}
    library.texts |= loaded
    if any(map(sends_requests, loaded.values())):
        found = discover(answer.url, answer.response, scripts=library)
    for url in list(library.texts)[:-_SCRIPTS_KEPT]:
        del library.texts[url]
    return found


async def _script(run: Run, url: str) -> str:
    async def fetch() -> str:
        endpoint = Endpoint.at(url)
        try:
            if reads_as_asset(run, url):
                answer = await run.sender.agent.open(endpoint, Credentials(), Options())
            else:
                answer = await run.sender.send(endpoint, User.FIRST, Options(follow=True))
        except (UnansweredError, NotSentError):
            return ""
        return answer.text if answer.ok and matters_to_pages(answer.text) else ""

    return await run.scripts.get(url, fetch)
