"""The one or two probes that tell every check how a parameter behaves."""

import re
from collections.abc import Set
from dataclasses import dataclass, replace
from functools import cached_property, partial

from proofscan.engine.messages.answer import Answer
from proofscan.engine.messages.mutation import Value
from proofscan.engine.messages.parameters import Parameter
from proofscan.engine.parsing.route_templates import MADE_UP_NAME
from proofscan.engine.runtime.probes import ParameterProbe
from proofscan.engine.techniques.injection.complaints import SQL_ERRORS
from proofscan.engine.techniques.injection.siblings import endpoint_key, send_together
from proofscan.engine.techniques.injection.traits import (
    Noise,
    differences,
    statuses_of,
    traits_of,
    unescaped,
    words_sent,
)
from proofscan.model.ids import digest
from proofscan.model.vocabulary import Depth

_NOISY_SAMPLES = 5
_MOST_PARKED = 64
_FEW_NUMBERS = 4
_HOLDS_MARKER = re.compile(r"qz[a-z][a-z0-9]{7}")
_NO_LETTER = re.compile(r"[\W_]")
# Whatever string, filter or document a value is pasted into, one of these breaks it.
PUNCTUATION = "'\"\\)<"


@dataclass(frozen=True)
class Glance:
    """What the first probe showed. It holds no answer, so siblings and later passes share it."""

    reflected: bool
    # The page is the usual one, but for the echo.
    quiet: bool
    # The value is where the answer redirects to, so the page there is not this endpoint's work.
    steers: bool
    # Whether the page that a redirect leads to can tell more than the redirect does.
    follow: bool
    in_headers: bool
    noise: Noise

    @property
    def inert(self) -> bool:
        return self.quiet and not self.reflected


@dataclass(frozen=True)
class Survey:
    """`odd` answers the value with the marker and punctuation added, `plain` with the marker.

    The baseline may stand for both if the parameter is quiet.
    """

    value: str
    marker: str
    baseline: Answer
    plain: Answer
    odd: Answer
    glance: Glance
    # The words of the site's earlier probes, if a page may list what the scan has stored.
    stored: Set[str] = frozenset()

    @property
    def reflected(self) -> bool:
        return self.glance.reflected

    @property
    def noise(self) -> Noise:
        return self.glance.noise

    @cached_property
    def matters(self) -> bool:
        """Another value gets another page."""
        return not (self.glance.quiet or self.alike(self.plain, self.baseline))

    @cached_property
    def breaks(self) -> bool:
        """Punctuation gets a page that letters do not."""
        return not self.alike(self.odd, self.plain)

    @property
    def live(self) -> bool:
        """The answer depends on the parameter. If not, only a blind flaw can be behind it."""
        return not self.glance.inert

    def alike(self, one: Answer, other: Answer, *sent: str) -> bool:
        """Whether both are the same page. `sent` are the values whose echo does not count."""
        if one is other:
            return True
        if statuses_of(one) != statuses_of(other):
            return False
        if one.body == other.body and not (one.hops or one.location):
            return True
        if self.noise.grows:
            return self.noise.steady.isdisjoint(traits_of(one).keys() ^ traits_of(other).keys())
        return self.noise.explains(self.changes(one, other, *sent))

    def changes(self, one: Answer, other: Answer, *sent: str) -> set[str]:
        """The traits in which they differ, less echoes, also of earlier probes that were kept."""
        changed = {each for each in differences(one, other) if not _HOLDS_MARKER.search(each)}
        if changed and self.reflected:
            changed -= words_sent([self.value, self.value + self.marker, *sent])
        changed = {each for each in changed if each not in self.stored}
        # Where the scan's own records come and go, so do their ids and their number.
        if any(map(MADE_UP_NAME.search, changed)) or self.stored:
            return {each for each in changed if not (each.isdigit() or MADE_UP_NAME.search(each))}
        return changed

    def resembles(self, one: Answer, other: Answer, *sent: str) -> bool:
        """Like `alike`, but an echo may be cut or run together. No proof rests on it."""
        if self.alike(one, other, *sent):
            return True
        if not self.reflected or statuses_of(one) != statuses_of(other):
            return False
        letters = _NO_LETTER.sub("", " ".join((self.value, *sent)).lower())
        changed = self.changes(one, other, *sent)
        return self.noise.explains({it for it in changed if it.replace("_", "") not in letters})

    def sides_with(self, answer: Answer, wanted: Answer, other: Answer, *sent: str) -> bool:
        """Whether it has most of what tells `wanted` from `other`, whatever else it shows."""
        if statuses_of(answer) != statuses_of(wanted):
            return False
        if statuses_of(answer) != statuses_of(other):
            return True
        telling = self.changes(wanted, other, *sent)
        like_other = telling - differences(answer, other)
        return len(telling - differences(answer, wanted)) > len(like_other) / 2

    def works(self, answer: Answer, *sent: str) -> bool:
        """Whether this is an answer that a well-formed value gets and a broken one does not."""
        if self.alike(answer, self.odd, *sent):
            return False
        return self.alike(answer, self.baseline, *sent) or self.alike(answer, self.plain, *sent)


def shows(answer: Answer, marker: str) -> bool:
    return marker in answer.text.lower() or _in_headers(answer, marker)


def _in_headers(answer: Answer, text: str) -> bool:
    hops = (*answer.hops, answer)
    return any(text in value for hop in hops for _, value in hop.response.headers)


def marker_of(probe: ParameterProbe, parameter: Parameter) -> str:
    """A parameter's own marker, the same after a checkpoint. Proofs use fresh ones instead."""
    return f"qzm{digest(endpoint_key(probe), parameter.key)[:7]}"


async def survey_of(probe: ParameterProbe) -> Survey:
    return await probe.memo("survey", lambda: _survey(probe))


async def answer_to(probe: ParameterProbe, value: Value) -> Answer:
    """Sends a value as the survey did, so that the answers can be compared."""
    survey = await survey_of(probe)
    if probe.endpoint.writes and isinstance(value, str):
        added = words_sent([value]) - words_sent([survey.value])
        (await _stored_words(probe)).update(each for each in added if len(each) > 1)
    return await probe.send(value, follow=survey.glance.follow)


async def odd_answer(probe: ParameterProbe) -> Answer:
    """The survey's `odd` itself, where the baseline may have stood for it."""
    survey = await survey_of(probe)
    if survey.odd is not survey.baseline or not survey.live:
        return survey.odd
    odd_value = survey.value + survey.marker + PUNCTUATION
    return await probe.ask(odd_value, follow=survey.glance.follow)


async def glance_at(probe: ParameterProbe, parameter: Parameter) -> Glance:
    """The parameter may be a sibling of the probe's own."""
    key = f"glance {endpoint_key(probe)} {parameter.key}"
    return await probe.shared(key, lambda: _glance(probe, parameter))


async def _survey(probe: ParameterProbe) -> Survey:
    value, marker = probe.parameter.value, marker_of(probe, probe.parameter)
    glance = await glance_at(probe, probe.parameter)
    follow = glance.follow
    baseline = await probe.baseline(follow=follow)
    odd = (await _parked(probe)).pop(marker, None)
    if glance.quiet:
        return Survey(value, marker, baseline, odd or baseline, odd or baseline, glance)
    odd = odd or await probe.send(value + marker + PUNCTUATION, follow=follow)
    plain = await probe.ask(value + marker, follow=follow)
    glance = replace(
        glance,
        reflected=glance.reflected or shows(plain, marker),
        in_headers=glance.in_headers or _is_raw_in_headers(odd, plain, marker),
    )
    is_listed = probe.endpoint.writes and glance.reflected
    stored = await _stored_words(probe) if is_listed else frozenset[str]()
    survey = Survey(value, marker, baseline, plain, odd, glance, stored)
    return await _confirmed(probe, survey) if survey.breaks else survey


async def _confirmed(probe: ParameterProbe, survey: Survey) -> Survey:
    """Other requests leave messages and lock tables. A break opens many probes, so it must stay."""
    odd, plain = survey.odd, survey.plain
    is_refused = statuses_of(odd) != statuses_of(plain) and odd.status < 500
    is_busy = probe.endpoint.writes or MADE_UP_NAME.search(odd.text)
    if is_refused or not is_busy or SQL_ERRORS.find(odd):
        return survey
    send = partial(probe.send, follow=survey.glance.follow)
    again = replace(survey, odd=await send(survey.value + survey.marker + PUNCTUATION))
    if not again.breaks:
        return again
    again = replace(again, plain=await send(survey.value + survey.marker))
    if survey.changes(odd, plain).isdisjoint(survey.changes(again.odd, again.plain)):
        return replace(again, odd=again.plain)
    return again


async def _glance(probe: ParameterProbe, parameter: Parameter) -> Glance:
    value, marker = parameter.value, marker_of(probe, parameter)
    baseline = await probe.baseline()
    steers = _leads_to(baseline, value)
    changes = [(parameter, value + marker + PUNCTUATION)]
    baseline = await probe.baseline(follow=not steers)
    odd = await send_together(probe, changes, follow=not steers)
    reflected, follow = shows(odd, marker), not steers
    turned_away = odd.hops and not (baseline.hops or reflected or SQL_ERRORS.find(odd))
    if turned_away and probe.depth is not Depth.DEEP:
        odd, follow = odd.first, False
    glance = Glance(reflected, False, steers, follow, _is_raw_in_headers(odd, odd, marker), Noise())
    survey = Survey(value, marker, baseline, odd, odd, glance)
    if survey.matters and not steers:
        # A counter or a small random number is often the same in two loads.
        is_slight = _are_few_numbers(survey.changes(odd, baseline))
        key = f"noise {is_slight} {endpoint_key(probe)}"
        noise = await probe.shared(key, lambda: _noise(probe, thorough=is_slight))
        survey = replace(survey, glance=replace(glance, noise=noise))
    glance = replace(survey.glance, quiet=not (survey.matters or SQL_ERRORS.find(odd)))
    if not glance.inert:
        parked = await _parked(probe)
        parked[marker] = odd
        if len(parked) > _MOST_PARKED:
            del parked[next(iter(parked))]
    return glance


def _leads_to(answer: Answer, value: str) -> bool:
    """Whether it redirects to the value, to whose query it may have added a message."""
    location, given = unescaped(answer.header("location") or ""), unescaped(value)
    is_address = len(given) > 1 and given.startswith(("/", "http"))
    return bool(value) and (
        location == given or (is_address and location.partition("?")[0] == given.partition("?")[0])
    )


def _is_raw_in_headers(odd: Answer, plain: Answer, marker: str) -> bool:
    """What percent-encodes a quotation mark encodes a line break too."""
    encoded = any(_in_headers(odd, f"{marker}{quote}%22") for quote in ("'", "%27"))
    return not encoded and (_in_headers(odd, marker) or _in_headers(plain, marker))


async def _parked(probe: ParameterProbe) -> dict[str, Answer]:
    """Answers to first probes, by marker, until the parameter's own survey takes them."""

    async def none_yet() -> dict[str, Answer]:
        return {}

    return await probe.shared("parked answers", none_yet)


async def _stored_words(probe: ParameterProbe) -> set[str]:
    async def none_yet() -> set[str]:
        return set()

    return await probe.shared("stored words", none_yet)


def _are_few_numbers(changed: set[str]) -> bool:
    return 0 < len(changed) <= _FEW_NUMBERS and all(map(str.isdigit, changed))


async def _noise(probe: ParameterProbe, *, thorough: bool) -> Noise:
    loads = [await probe.baseline(follow=True)]

    async def load() -> None:
        if loads[0].hops:
            loads.append(await probe.fetch(probe.endpoint, follow=True))
        else:
            loads.append(await probe.baseline(sample=len(loads)))

    await load()
    noise = Noise.of(loads)
    if not (noise.words or thorough) or noise.grows:
        return noise
    while len(loads) < _NOISY_SAMPLES:
        await load()
    return Noise.of(loads)
