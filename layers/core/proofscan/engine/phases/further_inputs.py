"""Inputs that lie inside the known ones, or that an endpoint's own answer gives away."""

import re
from contextlib import suppress
from urllib.parse import urlsplit

from proofscan.engine.messages.answer import Answer
from proofscan.engine.messages.endpoint import Endpoint
from proofscan.engine.messages.errors import NotSentError, UnansweredError
from proofscan.engine.messages.markers import new_marker
from proofscan.engine.messages.mutation import mutate
from proofscan.engine.messages.nesting import before_its_ending, in_quotes, values_inside
from proofscan.engine.messages.parameters import (
    Location,
    Parameter,
    text_parameter,
)
from proofscan.engine.parsing.field_values import PLAIN_TEXT
from proofscan.engine.phases.screening import send_probe, those_read
from proofscan.engine.runtime.check import Kind
from proofscan.engine.runtime.probes import EndpointProbe
from proofscan.engine.runtime.run import Run
from proofscan.engine.runtime.state import Route
from proofscan.engine.techniques.injection.delays import SCREEN_SECONDS
from proofscan.engine.techniques.injection.hints import announced_languages
from proofscan.engine.techniques.injection.sql_joints import MYSQL_NULL, MYSQL_WAIT
from proofscan.engine.techniques.injection.traits import differences, words_sent
from proofscan.model.vocabulary import Depth

_NOTICEABLE = 0.7 * SCREEN_SECONDS
# Each holds up the whole scan.
_MOST_WAITS_IN_VAIN = 12
_PATH_INFO = text_parameter(Location.PATH, "(path info)", "x")
_FORWARDED = text_parameter(Location.HEADER, "X-Forwarded-For", "127.0.0.1")
_AGENT = text_parameter(Location.HEADER, "User-Agent", "Proofscan")
# An address that stands by itself, and not in a link.
_CLIENT_ADDRESS = re.compile(r"[>\s](?:\d{1,3}\.){3}\d{1,3}\s*<")


async def further_inputs(
    run: Run, probe: EndpointProbe, route: Route, known: list[Parameter]
) -> list[Parameter]:
    endpoint = probe.endpoint
    found = [inner for each in known for inner in values_inside(endpoint, each)]
    if run.request.depth is Depth.QUICK or not run.checks(Kind.PARAMETER):
        return found
    with suppress(NotSentError, UnansweredError):
        for parameter in () if endpoint.signs_in else known:
            if (stem := before_its_ending(parameter)) and await _needs_ending(run, probe, stem):
                found.append(stem)
            if (quoted := in_quotes(parameter)) and await _needs_quotes(run, probe, quoted):
                found.append(quoted)
        if known and await _repeats_its_path(run, probe):
            found.append(_PATH_INFO)
        if route.screened and await _may_log_its_visitor(probe, known):
            found += await those_read(run, probe, [_FORWARDED], _is_shown)
        if known and route.screened and "PHP" in announced_languages(await probe.baseline()):
            keys = {each.key.lower() for each in (*known, *found)}
            unknown = [each for each in (_FORWARDED, _AGENT) if each.key.lower() not in keys]
            found += await those_read(run, probe, unknown, _reaches_sql)
    return found


async def _reaches_sql(run: Run, probe: EndpointProbe, group: list[Parameter]) -> bool:
    """A log that no page shows gives itself away only by waiting."""
    endpoint, wait = probe.endpoint, MYSQL_WAIT.format(seconds=f"{SCREEN_SECONDS:g}")
    for each in group:
        endpoint = mutate(endpoint, each, MYSQL_NULL.format(value=each.value, term=wait))
    if (first := (await send_probe(run, endpoint)).elapsed) < SCREEN_SECONDS:
        return False
    tally = run.state.stores.setdefault("waits in headers", {"in vain": 0})
    is_slow_site = tally["in vain"] >= _MOST_WAITS_IN_VAIN
    if is_slow_site and first < (await probe.baseline()).elapsed + _NOTICEABLE:
        return False
    # Another page's wait may hold the session's lock.
    async with probe.quietly():
        waiting, usual = [await send_probe(run, each) for each in (endpoint, probe.endpoint)]
    has_waited = waiting.elapsed >= usual.elapsed + _NOTICEABLE
    tally["in vain"] += not has_waited
    return has_waited


async def _needs_ending(run: Run, probe: EndpointProbe, stem: Parameter) -> bool:
    """Whether odd characters get further before the value's ending than behind it."""
    odd = new_marker() + "'<"
    whole = stem.holder or stem
    values = whole.value + odd, stem.value + odd
    behind = await send_probe(run, mutate(probe.endpoint, whole, values[0]))
    if behind.status == (usual := await probe.baseline()).status and not _differ(
        behind, usual, *values, whole.value
    ):
        return False
    before = await send_probe(run, mutate(probe.endpoint, stem, values[1]))
    return before.status != behind.status or _differ(before, behind, *values, whole.value)


async def _needs_quotes(run: Run, probe: EndpointProbe, quoted: Parameter) -> bool:
    marker = new_marker()
    bare, within = [
        await send_probe(run, mutate(probe.endpoint, each, f"{quoted.value} '{marker}"))
        for each in (quoted.holder or quoted, quoted)
    ]
    only_within = marker in within.text and marker not in bare.text
    return only_within or bare.status != within.status or _differ(bare, within)


def _differ(one: Answer, other: Answer, *sent: str) -> bool:
    changed = differences(one, other) - words_sent(sent)
    return any(each.isalpha() and not each.startswith(PLAIN_TEXT) for each in changed)


async def _repeats_its_path(run: Run, probe: EndpointProbe) -> bool:
    """A PHP form that posts to its own script often writes the address as it was asked for."""
    path = urlsplit(probe.endpoint.url).path
    if not path.endswith(".php"):
        return False
    if not re.search(rf"""action=["']{re.escape(path)}["']""", (await probe.baseline()).text):
        return False

    async def ask() -> bool:
        marker = new_marker()
        page = Endpoint.at(probe.endpoint.url.partition("?")[0])
        return f"{marker}<" in (await send_probe(run, mutate(page, _PATH_INFO, f"{marker}<"))).text

    return await probe.shared(f"repeats {path}", ask)


async def _may_log_its_visitor(probe: EndpointProbe, known: list[Parameter]) -> bool:
    endpoint, keys = probe.endpoint, {each.key.lower() for each in known}
    if endpoint.writes or endpoint.method != "GET" or _FORWARDED.key.lower() in keys:
        return False
    return bool(_CLIENT_ADDRESS.search((await probe.baseline()).text))


async def _is_shown(run: Run, probe: EndpointProbe, group: list[Parameter]) -> bool:
    marker = new_marker()
    answer = await send_probe(run, mutate(probe.endpoint, group[0], marker))
    return marker in answer.text or marker in (await send_probe(run, probe.endpoint)).text
