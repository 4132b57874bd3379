"""Proof that a value is run: it is asked to compute with two random numbers, and to wait."""

import re
import secrets
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from functools import partial
from typing import Literal

from proofscan.engine.messages.answer import Answer
from proofscan.engine.runtime.check import Flaw
from proofscan.engine.runtime.probes import ParameterProbe
from proofscan.engine.techniques.injection.batching import Question, worth_asking
from proofscan.engine.techniques.injection.delays import (
    SCREEN_SECONDS,
    keeps_waiting,
    prove_delay,
    seems_delayed,
)
from proofscan.engine.techniques.injection.survey import answer_to, survey_of
from proofscan.model.vocabulary import Depth


@dataclass(frozen=True)
class Task:
    """Both numbers fit in 32 bits, and the result has nine digits."""

    seconds: float = 0
    a: int = field(default_factory=lambda: 700_000_000 + secrets.randbelow(299_999_999))
    b: int = field(default_factory=lambda: 100_000_000 + secrets.randbelow(299_999_999))
    sign: Literal["-", "*"] = "-"

    @classmethod
    def product(cls, seconds: float = 0) -> "Task":
        return cls(
            seconds, 40_000 + secrets.randbelow(60_000), 2_500 + secrets.randbelow(7_500), "*"
        )

    @property
    def result(self) -> int:
        return self.a - self.b if self.sign == "-" else self.a * self.b

    def result_in(self, answer: Answer, after: str = "") -> str | None:
        """The result as the answer shows it, perhaps with its digits grouped."""
        groups = f"{self.result:,}".split(",")
        if not all(group in answer.text for group in groups):
            return None
        found = re.search(after + r"[,.\s]?".join(groups), answer.text)
        return found[0] if found else None


@dataclass(frozen=True)
class Recipe:
    """`template` is a format string over value, a, b, seconds, millis and micros."""

    language: str
    template: str
    # A name in the template without which only this language fails.
    essential: str | None = None

    def payload(self, value: str, task: Task) -> str:
        return self.template.format(
            value=value,
            a=task.a,
            b=task.b,
            seconds=f"{task.seconds:g}",
            millis=round(task.seconds * 1e3),
            micros=round(task.seconds * 1e6),
        )

    def task(self, seconds: float = 0) -> Task:
        return Task.product(seconds) if "{a}*{b}" in self.template else Task(seconds)

    @property
    def computes(self) -> bool:
        return "{a}" in self.template

    @property
    def waits(self) -> bool:
        return any(unit in self.template for unit in ("{seconds}", "{millis}", "{micros}"))


async def prove_execution(probe: ParameterProbe, recipes: Iterable[Recipe]) -> Flaw | None:
    for recipe in recipes:
        if flaw := await _try(probe, recipe):
            return flaw
    return None


@dataclass(frozen=True)
class _Trial:
    """What a recipe did when it was first sent."""

    computed: bool = False
    waited: bool = False
    changed_page: bool = False


async def is_noticed(probe: ParameterProbe, recipe: Recipe) -> bool:
    """Whether the recipe had any effect, if only that a filter refused it."""
    return await _trial_of(probe, recipe) != _Trial()


async def is_obeyed(probe: ParameterProbe, recipe: Recipe) -> bool:
    """Whether it seems to have been run, which is yet to be proved."""
    trial = await _trial_of(probe, recipe)
    return trial.computed or trial.waited


async def _trial_of(probe: ParameterProbe, recipe: Recipe) -> _Trial:
    return await probe.memo(recipe.template, lambda: _trial(probe, recipe))


async def _trial(probe: ParameterProbe, recipe: Recipe) -> _Trial:
    survey, task = await survey_of(probe), recipe.task(SCREEN_SECONDS)
    payload = partial(recipe.payload, task=task)
    # Where the page is always the same, a recipe that is run shows by its wait.
    quiet = survey.glance.quiet and probe.depth is not Depth.DEEP
    only_waits = recipe.waits and (quiet or not recipe.computes)
    question = Question(recipe.template, payload, lambda it: bool(task.result_in(it)), only_waits)
    if not await worth_asking(probe, question):
        return _Trial()
    send = partial(probe.send, follow=survey.glance.follow and not only_waits)
    answer = await send(payload(survey.value))
    if task.result_in(answer):
        return _Trial(computed=True)
    usual = survey.baseline if answer.hops else survey.baseline.first
    changed = not survey.glance.quiet or not survey.resembles(answer, usual, payload(survey.value))
    delayed = recipe.waits and seems_delayed(survey, answer)
    if not (delayed or (recipe.waits and answer.dropped)):
        return _Trial(changed_page=changed)
    # The application's own time limit may have ended the wait before the result was printed.
    at_once = recipe.task()
    prompt = await answer_to(probe, recipe.payload(survey.value, at_once))
    if at_once.result_in(prompt):
        return _Trial(computed=True)
    waited = delayed and await keeps_waiting(
        survey,
        (answer, await send(payload(survey.value))),
        prompt.first if only_waits else prompt,
        partial(send, recipe.payload(survey.value, at_once)),
    )
    return _Trial(waited=waited, changed_page=changed)


async def _try(probe: ParameterProbe, recipe: Recipe) -> Flaw | None:
    survey, trial = await survey_of(probe), await _trial_of(probe, recipe)
    if trial.computed:
        return await prove_result(
            probe, lambda fresh: recipe.payload(survey.value, fresh), recipe.task(), recipe.language
        )
    if not trial.waited:
        return None
    flaw = await prove_delay(
        probe, lambda seconds: recipe.payload(survey.value, recipe.task(seconds)), recipe.language
    )
    if flaw and recipe.essential:
        # Many languages have a `sleep`; if it waits in broken code too, another one ran it.
        waiting = recipe.payload(survey.value, recipe.task(SCREEN_SECONDS))
        broken = waiting.replace(recipe.essential, probe.marker())
        for _ in range(3):
            if not seems_delayed(survey, await answer_to(probe, broken)):
                return flaw
        return None
    return flaw


async def prove_result(
    probe: ParameterProbe,
    payload: Callable[[Task], str],
    task: Task,
    language: str,
    after: str = "",
) -> Flaw | None:
    """The repeat, with a new task, of a probe whose result has shown once."""
    control = (await survey_of(probe)).baseline
    answer = await answer_to(probe, payload(task))
    if not (result := task.result_in(answer, after)) or task.result_in(control, after):
        return None
    return Flaw(
        f"The value is run as {language}: asked for {task.a} {task.sign} {task.b}, the server "
        f"answered {task.result}, as it had answered another random question before.",
        answer,
        control,
        evidence=result,
    )
