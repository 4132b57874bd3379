"""Proof that a value is run: it is asked to subtract two random numbers, and to wait."""

import re
import secrets
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field

from proofscan.engine.answer import Answer
from proofscan.engine.check import Flaw
from proofscan.engine.probes import ParameterProbe
from proofscan.engine.probing.delays import SCREEN_SECONDS, prove_delay, seems_delayed
from proofscan.engine.probing.screening import worth_asking
from proofscan.engine.probing.survey import survey_of


@dataclass(frozen=True)
class Task:
    """Both numbers fit in 32 bits, and their difference has nine digits."""

    seconds: float = 0
    a: int = field(default_factory=lambda: 700_000_000 + secrets.randbelow(299_999_999))
    b: int = field(default_factory=lambda: 100_000_000 + secrets.randbelow(299_999_999))

    def result_in(self, answer: Answer, after: str = "") -> str | None:
        """The difference as the answer shows it, perhaps with its digits grouped."""
        digits = str(self.a - self.b)
        grouped = r"[,.\s]?".join((digits[:3], digits[3:6], digits[6:]))
        found = re.search(after + grouped, answer.text)
        return found[0] if found else None


@dataclass(frozen=True)
class Recipe:
    """`template` is a format string over value, a, b, seconds, millis and micros."""

    language: str
    template: str

    def payload(self, value: str, task: Task) -> str:
        return self.template.format(
            value=value,
            a=task.a,
            b=task.b,
            seconds=f"{task.seconds:g}",
            millis=round(task.seconds * 1e3),
            micros=round(task.seconds * 1e6),
        )

    @property
    def waits(self) -> bool:
        return any(unit in self.template for unit in ("{seconds}", "{millis}", "{micros}"))


async def prove_execution(probe: ParameterProbe, recipes: Iterable[Recipe]) -> Flaw | None:
    for recipe in recipes:
        if flaw := await _try(probe, recipe):
            return flaw
    return None


async def _try(probe: ParameterProbe, recipe: Recipe) -> Flaw | None:
    survey = await survey_of(probe)
    task = Task(SCREEN_SECONDS)
    if not await worth_asking(probe, recipe.template, lambda value: recipe.payload(value, task)):
        return None
    answer = await probe.send(recipe.payload(survey.value, task), follow=True)
    if task.result_in(answer):
        return await prove_result(
            probe, lambda fresh: recipe.payload(survey.value, fresh), recipe.language
        )
    if recipe.waits and seems_delayed(survey, answer):
        return await prove_delay(
            probe, lambda seconds: recipe.payload(survey.value, Task(seconds)), recipe.language
        )
    return None


async def prove_result(
    probe: ParameterProbe, payload: Callable[[Task], str], language: str, after: str = ""
) -> Flaw | None:
    """The repeat, with new numbers, of a probe whose result has shown once."""
    task = Task()
    control = (await survey_of(probe)).baseline
    answer = await probe.send(payload(task), follow=True)
    if not (result := task.result_in(answer, after)) or task.result_in(control, after):
        return None
    return Flaw(
        f"The value is run as {language}: asked for {task.a} - {task.b}, the server answered "
        f"{task.a - task.b}, as it had answered another random subtraction before.",
        answer,
        control,
        evidence=result,
    )
