"""The crawl loop: visits in parallel, and takes the results in a fixed order."""

import re
from collections.abc import Iterable
from dataclasses import replace
from itertools import compress
from urllib.parse import urlsplit

from proofscan.engine.messages.building import OBSERVED
from proofscan.engine.messages.endpoint import Effect, Endpoint, Source
from proofscan.engine.messages.users import User
from proofscan.engine.parsing.shapes import Discovered, Link, Purpose
from proofscan.engine.runtime.crawl_limits import LIMITS
from proofscan.engine.runtime.frontier import Visit
from proofscan.engine.runtime.run import Run
from proofscan.engine.sources.crawl.offering import Offers
from proofscan.engine.sources.crawl.reading import SCRIPT_FILE, Reading, read
from proofscan.engine.sources.crawl.settling import (
    keep,
    list_skipped,
    list_unread,
    rename_routes,
    settle_ready,
)
from proofscan.model.ids import digest
from proofscan.model.urls import origin_text

_INDEXES = ("/robots.txt", "/sitemap.xml")
_BATCH = 256
# On a large site, forms get their turn after this many pages although more are waiting.
_PAGES_BEFORE_WRITING = 1000
_PHP_PAGE = re.compile(r"(?:(?!\.php)[^?])*(?<!/index)\.php(?:\?.*)?")
_NOT_FOUND = (404, 410)
_BESIDE_A_SHELL = re.compile(
    r"(?:\.(?:json|txt|xml|webmanifest)|/(?:health\w*|ping|status|version|config|env))/?$", re.I
)


class Crawler:
    def __init__(self, run: Run) -> None:
        self._run = run
        self._frontier = run.state.frontier
        self._limits = LIMITS[run.request.depth]
        self._session = run.sender.sessions[User.FIRST]
        self._offers = Offers(run)

    def has_more(self) -> bool:
        frontier = self._frontier
        is_waiting = bool(frontier.queues or frontier.held or frontier.recorded_forms)
        return is_waiting or "seed" not in self._run.state.progress.steps_done

    async def gather(self) -> None:
        frontier, run = self._frontier, self._run
        await run.step("seed", self._seed)
        if run.should_rest():
            return
        self._offers.take_recorded()
        is_due = frontier.visited - frontier.released_at >= _PAGES_BEFORE_WRITING
        room = self._limits.pages - frontier.visited
        if room <= 0:
            self._leave_pages_unread()
        if frontier.held and (is_due or not frontier.queues):
            self._offers.release()
        await self._visit_all(
            frontier.take(min(_BATCH, room) if room > 0 else _BATCH, self._limits)
        )
        settle_ready(run.state, self._limits)

    async def _seed(self) -> None:
        scope, offers, session = self._run.scope, self._offers, self._session.state
        if not self._session.brings_cookies:
            # A first visit's cookies are then set again, on a page that the checks will see.
            session.jar.clear()
        start = offers.link(
            Link(scope.start_url if urlsplit(scope.start_url).path else f"{scope.origin}/")
        )
        # The caller named the start URL, so its wording does not make it dangerous.
        start.endpoint = start.endpoint.changed(skip=None, effect=Effect.READ)
        offers.take(start)
        links = [Link(session.witness.url)] if session.witness else []
        links += [*map(Link, session.landing), *session.first_links]
        for origin in scope.origins:
            links.append(Link(scope.base_url(origin), guessed=True))
            for base in dict.fromkeys([origin, scope.base_url(origin).rstrip("/")]):
                links += [Link(base + path, Purpose.SOURCE, guessed=True) for path in _INDEXES]
        for link in links:
            offers.take(offers.link(link))

    async def _visit_all(self, batch: list[Visit]) -> None:
        run, frontier = self._run, self._frontier
        readings: dict[int, list[Reading]] = {}
        total = frontier.visited + len(batch) + sum(map(len, frontier.queues.values()))

        async def visit(index: int) -> None:
            readings[index] = await read(run, batch[index])
            run.progressed("crawler", frontier.visited + len(readings), total)

        try:
            await run.in_parallel(range(len(batch)), visit)
        finally:
            frontier.put_back([each for i, each in enumerate(batch) if i not in readings])
            self._learn_routes(each for found in readings.values() for each in found)
            for index in sorted(readings):
                self._absorb(batch[index], readings[index])
            for kind in run.state.changes.kinds.values():
                self._offers.take(self._offers.link(Link(kind.first.address), kind.listing))

    def _learn_routes(self, readings: Iterable[Reading]) -> None:
        frontier, scope = self._frontier, self._run.scope
        for found in (each.found for each in readings):
            # A script's strings would be guessed below every folder alike.
            urls = [it.url for it in found.links if it.purpose is Purpose.PAGE and not it.guessed]
            for url in (*urls, *(each.action for each in found.forms)):
                if not frontier.has_met(url) and origin_text(url) in scope.origins:
                    frontier.containers.observe(url)
        if frontier.containers.learn():
            self._offers.rename()
            rename_routes(self._run.state, self._limits)

    def _leave_pages_unread(self) -> None:
        """Past the limit, only forms, a browser's calls and the scan's objects get their turn."""
        frontier, state = self._frontier, self._run.state
        waiting = [visit for queue in frontier.queues.values() for visit in queue]
        frontier.queues = {}
        has_room = frontier.visited < self._limits.pages * 3 // 2
        wanted = [
            each.endpoint.writes or (has_room and (each.own or OBSERVED in each.endpoint.extra))
            for each in waiting
        ]
        frontier.put_back(list(compress(waiting, wanted)))
        unread = [each for each, is_wanted in zip(waiting, wanted, strict=True) if not is_wanted]
        if unread and not frontier.cut_short:
            frontier.cut_short = True
            state.note(
                f"The crawl stopped at the limit of {self._limits.pages:,} pages for depth "
                f"{self._run.request.depth}; {len(unread):,} known addresses were not visited."
            )
        list_unread(state, unread)

    def _absorb(self, visit: Visit, readings: list[Reading]) -> None:
        frontier, state, reading = self._frontier, self._run.state, readings[0]
        if reading.left_alone:
            list_skipped(state, reading.endpoint, reading.left_alone)
            return
        known_families = frontier.families
        is_repeat = self._repeats_its_script(visit, reading)
        frontier.html_pages += reading.is_html and reading.status == 200
        for each in () if is_repeat else readings:
            self._offer_all(visit, each)
        layout = digest(visit.family, reading.status, reading.found.signature)
        is_novel = layout not in frontier.seen or frontier.families > known_families
        frontier.settle(visit, novel=is_novel and not is_repeat)
        frontier.seen.add(layout)
        for note in reading.found.notes:
            state.note(f"{visit.endpoint.route}: {note}.")
        frontier.api_origins += [
            o for o in reading.found.api_origins if o not in frontier.api_origins
        ]
        if reading.is_api_document:
            frontier.documents.append(visit.endpoint.url)
        # A query is worth testing even where the page is the usual one.
        is_repeat &= "?" not in visit.endpoint.url
        is_real = not (is_repeat or self._is_imaginary(visit, reading))
        if is_real and not self._run.scope.refusal(visit.endpoint.url):
            self._count(visit, reading)
            keep(state, visit, readings, self._limits)

    def _offer_all(self, visit: Visit, reading: Reading) -> None:
        endpoint = reading.endpoint
        # What a form's answer or a script offers can be had again only from the page behind it.
        is_page = visit.purpose is not Purpose.SOURCE and endpoint.method == "GET"
        page = endpoint.url if is_page else endpoint.page or endpoint.url
        mirrors = not reading.redirect and self._mirrors_its_ancestors(endpoint.url, reading.found)
        found = reading.found
        if self._falls_back(visit, reading):
            beside = (it for it in found.links if _folder(it.url) == _folder(endpoint.url))
            elsewhere = (it for it in found.forms if it.action != endpoint.url)
            found = replace(found, links=tuple(beside), forms=tuple(elsewhere))
        if is_page and reading.status == 200 and _PHP_PAGE.fullmatch(endpoint.url):
            # Such a folder mostly has an index page, which nothing need link to.
            found = replace(found, links=(*found.links, Link(_folder(endpoint.url), guessed=True)))
        for offer in self._offers.on_page(found, page):
            if mirrors and offer.endpoint.url.startswith(_folder(endpoint.url)):
                self._offers.note_trap(offer.endpoint.url)
            else:
                self._offers.take(offer)

    def _repeats_its_script(self, visit: Visit, reading: Reading) -> bool:
        """`index.php/a/b` that is just `index.php` again. Its relative links lead ever deeper."""
        url = visit.endpoint.url
        if not reading.text or reading.status != 200 or visit.form:
            return False
        script = found[0] if (found := SCRIPT_FILE.match(url)) else url
        # A folder's own page comes from the script in it.
        page, index = (digest(each, reading.text) for each in (script, _folder(script)))
        is_below = url.startswith(f"{script}/")
        is_repeat = is_below and not self._frontier.seen.isdisjoint((page, index))
        self._frontier.seen.add(page)
        if is_repeat:
            self._offers.note_trap(url)
        return is_repeat

    def _falls_back(self, visit: Visit, reading: Reading) -> bool:
        """Some servers answer a missing path with the index page of a folder above it."""
        url, seen = visit.endpoint.url, self._frontier.seen
        is_link = not (visit.form or visit.call or reading.found.shell)
        if not (is_link and reading.is_html and reading.status == 200) or "?" in url:
            return False
        marks = [(mark, reading.found.signature) for mark in reading.marks]
        seen.update(digest(url, *each) for each in marks if url.endswith("/"))
        # The start page may be a wall, and a numbered page may list things that are numbered too.
        above = [url[: slash.end()] for slash in re.finditer("/", url[:-1])][3:]
        is_named = not visit.endpoint.path.rstrip("/").endswith("}")
        if is_named and any(digest(folder, *each) in seen for folder in above for each in marks):
            self._offers.note_trap(url)
            return True
        return False

    def _mirrors_its_ancestors(self, url: str, found: Discovered) -> bool:
        """Whether two folders above it offered the very same links into deeper folders."""
        folder, seen = _folder(url), self._frontier.seen
        below = (
            link.url.removeprefix(folder) for link in found.links if link.url.startswith(folder)
        )
        deeper = sorted(rest for rest in below if "/" in rest.partition("?")[0])
        if not deeper:
            return False
        offer = digest(found.signature, deeper)
        seen.add(digest(folder, offer))
        above = (folder[: slash.end()] for slash in re.finditer("/", folder[:-1]))
        return sum(digest(each, offer) in seen for each in above) >= 2

    def _is_imaginary(self, visit: Visit, reading: Reading) -> bool:
        """Whether a guessed address turned out to have nothing of its own behind it."""
        if reading.is_imaginary or not visit.guessed:
            return reading.is_imaginary
        if reading.status is None or reading.status in (*_NOT_FOUND, 405):
            return True
        takes_input = "?" in visit.endpoint.url or visit.endpoint.body is not None
        catch_all = self._run.state.manners.is_missing(reading.marks)
        return catch_all and (reading.found.shell or not takes_input)

    def _count(self, visit: Visit, reading: Reading) -> None:
        frontier, status = self._frontier, reading.status or 500
        if visit.purpose is not Purpose.PAGE or visit.endpoint.signs_in:
            return
        if reading.is_wall or reading.redirect:
            onward = (reading.redirect or "").partition("?")[0]
            if origin_text(onward) and self._run.scope.refusal(reading.redirect or ""):
                frontier.start_leads_to = frontier.start_leads_to or onward
            frontier.funnelled += (
                bool(onward) and onward == self._run.state.manners.missing_leads_to
            )
            frontier.walls += reading.is_wall
            frontier.led_to_wall += reading.is_wall and (status != 200)
        elif status < 300 or (
            status not in _NOT_FOUND and visit.endpoint.source is not Source.LINK
        ):
            frontier.open_pages += 1
            frontier.open_paths |= {visit.endpoint.path} if len(frontier.open_paths) < 2 else set()
            # A form's answer is often a bare script that closes a pop-up or moves on.
            frontier.shells += reading.found.shell and visit.endpoint.source is Source.LINK
            frontier.starts_with_shell |= reading.found.shell and frontier.open_pages == 1
            frontier.other_pages += not (
                reading.found.shell or _comes_with_any_shell(visit.endpoint)
            )


def _folder(url: str) -> str:
    return url.partition("?")[0].rpartition("/")[0] + "/"


def _comes_with_any_shell(endpoint: Endpoint) -> bool:
    """A settings file or health route, which a shell's host serves even if it has no API."""
    return endpoint.method == "GET" and bool(_BESIDE_A_SHELL.search(endpoint.url))
