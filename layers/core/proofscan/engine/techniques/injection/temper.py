"""What kind of thing reads a parameter, which rules whole families of probes out."""

import re
from enum import Enum, auto

from proofscan.engine.messages.answer import Answer
from proofscan.engine.messages.parameters import PLACEHOLDER, Location
from proofscan.engine.runtime.check import Skip
from proofscan.engine.runtime.probes import ParameterProbe
from proofscan.engine.techniques.injection.complaints import SQL_ERRORS
from proofscan.engine.techniques.injection.hints import Shape, shape_of
from proofscan.engine.techniques.injection.siblings import endpoint_key
from proofscan.engine.techniques.injection.survey import Survey, answer_to, survey_of
from proofscan.model.vocabulary import Depth

# As long as the survey's punctuation, and valid in a string, a shell word and an expression.
_HARMLESS = "^1^11"
_NAME = re.compile(r"[\w-]+")


class Temper(Enum):
    # The page is the same whatever the value, but for its echo. Only a blind flaw is possible.
    QUIET = auto()
    # It is read as a number: a leading zero makes no difference, and arithmetic is not done.
    NUMERIC = auto()
    # Every other value gets one page. Only an interpreter that hides its errors is possible.
    PICKY = auto()
    # Letters pass, and harmless punctuation is refused just as quotes are.
    GUARDED = auto()
    # Nothing is ruled out. At `deep`, that goes for every parameter that has any effect.
    OPEN = auto()


async def temper_of(probe: ParameterProbe) -> Temper:
    survey = await survey_of(probe)
    if probe.depth is Depth.DEEP and survey.live:
        return Temper.OPEN
    if survey.glance.quiet:
        return Temper.QUIET
    key = f"temper {endpoint_key(probe)} {probe.parameter.key}"
    return await probe.shared(key, lambda: _temper(probe, survey))


async def _temper(probe: ParameterProbe, survey: Survey) -> Temper:
    if SQL_ERRORS.find(survey.odd):
        return Temper.OPEN
    is_number = shape_of(survey.value) is Shape.NUMBER
    if is_number and survey.matters and await _does_arithmetic(probe, survey.value):
        return Temper.OPEN
    if survey.breaks:
        harmless = survey.value + survey.marker + _HARMLESS
        guarded = survey.resembles(await answer_to(probe, harmless), survey.odd, harmless)
        return Temper.GUARDED if guarded else Temper.OPEN
    if is_number:
        return Temper.NUMERIC if await restores(probe, f"0{survey.value}") else Temper.PICKY
    # A crash on mere letters may be that of an evaluation, but many refuse a wrong name so.
    may_be_evaluated = survey.plain.status >= 500 and not _NAME.fullmatch(survey.value)
    return Temper.OPEN if may_be_evaluated else Temper.PICKY


async def _does_arithmetic(probe: ParameterProbe, number: str) -> bool:
    """What only takes the leading digits does so before nonsense too. A word alone may be 0."""
    return await restores(probe, f"{number}-0") and not await restores(probe, f"{number}-0qz")


async def restores(probe: ParameterProbe, spelling: str) -> bool:
    """Whether another spelling of the value is not answered as a value is that means nothing."""
    survey = await survey_of(probe)
    try:
        answer = await answer_to(probe, spelling)
    except Skip:
        # On a request that edits, it might name another object.
        return False
    if any(survey.alike(answer, other, spelling) for other in (survey.plain, survey.odd)):
        return False
    return survey.sides_with(answer, survey.baseline, survey.plain, spelling)


def is_refusal(survey: Survey, answer: Answer) -> bool:
    """An error status, a redirect in place of the page, or a form again in place of a redirect."""
    usual, status = survey.baseline.first.status, answer.first.status
    return usual < 400 and status < 500 and status // 100 != usual // 100


async def earns_rare_probes(probe: ParameterProbe) -> bool:
    """False for a name in a path that other routes below it look up and refuse in the same way."""
    survey, parameter = await survey_of(probe), probe.parameter
    if parameter.location is not Location.PATH or parameter.holder or not parameter.position:
        return True
    if not is_refusal(survey, survey.plain):
        return True
    above = probe.endpoint.route.split("/")[: int(parameter.position[0]) + 1]
    place = PLACEHOLDER.sub("{}", "/".join(above))

    async def own_key() -> str:
        return endpoint_key(probe)

    first = await probe.shared(f"first to refuse {place} {survey.plain.status}", own_key)
    return first == endpoint_key(probe)
