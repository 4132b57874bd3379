"""Proof by waiting: the answer must take as long as was asked, for several lengths of time."""

from collections.abc import Awaitable, Callable

from proofscan.engine.messages.answer import Answer
from proofscan.engine.runtime.check import Flaw, Skip
from proofscan.engine.runtime.probes import ParameterProbe
from proofscan.engine.techniques.injection.survey import Survey, answer_to

# Whole seconds, which every `sleep` takes.
SCREEN_SECONDS = 1.0
# In no rising order, so that a server that is getting slower cannot follow them.
_PROOF_SECONDS = (0.0, 0.0, 2.0, 0.0, 1.0, 0.0, 0.0)
_TOLERANCE = 0.15
# An application may run the same statement more than once, as when it counts and then lists.
_MOST_RUNS = 6
_MOST_PROOFS = 3
_PROMPT_SECONDS = 0.5
_PROMPT_RETRIES = 2


def took(answer: Answer) -> float:
    return sum(hop.elapsed for hop in (*answer.hops, answer))


def seems_delayed(survey: Survey, answer: Answer) -> bool:
    if took(answer) < SCREEN_SECONDS:
        return False
    known = (survey.baseline, survey.plain, survey.odd)
    usual = min(took(each if answer.hops else each.first) for each in known)
    return took(answer) >= usual + SCREEN_SECONDS / 2


async def keeps_waiting(
    survey: Survey,
    waits: tuple[Answer, Answer],
    prompt: Answer,
    ask_promptly: Callable[[], Awaitable[Answer]],
) -> bool:
    """Of two probes that asked to wait and one between them that did not: is it more than load?"""
    if not seems_delayed(survey, waits[1]):
        return False
    latest = max(map(took, waits)) - SCREEN_SECONDS * 0.7
    # Another page's wait may have held the session's lock.
    for _ in range(_PROMPT_RETRIES):
        if took(prompt) > latest:
            prompt = await ask_promptly()
    return took(prompt) <= latest


async def prove_delay(
    probe: ParameterProbe, payload: Callable[[float], str], what: str
) -> Flaw | None:
    """Call this once `payload(SCREEN_SECONDS)` has waited in `keeps_waiting`."""
    # A proof holds up the whole scan, so an erratic route gets only a few.
    attempts = await probe.memo("delay proofs", _no_attempts)
    if len(attempts) >= _MOST_PROOFS:
        raise Skip("its response times are too erratic to test by delay")
    attempts.append(what)
    async with probe.quietly():
        return await _measure(probe, payload, what)


async def _no_attempts() -> list[str]:
    return []


async def _measure(
    probe: ParameterProbe, payload: Callable[[float], str], what: str
) -> Flaw | None:
    control = min([await answer_to(probe, payload(0)) for _ in range(3)], key=took)
    usual = took(control)
    tolerance = min(_TOLERANCE + usual / 10, 2 * _TOLERANCE)
    # Load makes an answer late but never early, so a prompt route's late one is asked for again.
    tries = 4 if usual < _PROMPT_SECONDS else 1
    runs = 0
    measured: dict[float, Answer] = {}
    for seconds in _PROOF_SECONDS:
        for _ in range(tries):
            answer = await answer_to(probe, payload(seconds))
            waited = took(answer) - usual
            times = runs or (max(1, int((waited + tolerance) / seconds)) if seconds else 0)
            if waited < times * seconds - tolerance or times > _MOST_RUNS:
                return None
            if waited <= times * seconds + tolerance:
                break
        else:
            return None
        runs, measured[seconds] = times, answer
    timings = ", ".join(
        f"{asked:g} s in {took(got):.2f} s" for asked, got in sorted(measured.items())
    )
    return Flaw(
        f"The value is run as {what}: requests that asked it to wait were answered that much "
        f"later ({timings}).",
        measured[max(measured)].first,
        control.first,
    )
