"""File paths that climb out of their folder.

The application may write to or delete the file that a probe names. So probes name /proc/version,
which holds no secret and which not even root can change. Ordinary files are named only to a GET
that has shown that it reads, and a route that writes is asked for one of the kernel's own counters.
"""

import re
import secrets
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import product

from proofscan.engine.messages.answer import Answer
from proofscan.engine.runtime.check import Capability, Flaw, parameter_check
from proofscan.engine.runtime.probes import ParameterProbe
from proofscan.engine.techniques.injection import hints, system_files
from proofscan.engine.techniques.injection.added_endings import behind_an_ending
from proofscan.engine.techniques.injection.batching import Question, worth_asking
from proofscan.engine.techniques.injection.contrast import contrast
from proofscan.engine.techniques.injection.survey import Survey, answer_to, survey_of
from proofscan.engine.techniques.injection.temper import Temper, earns_rare_probes, temper_of
from proofscan.engine.techniques.injection.traits import traits_of
from proofscan.engine.techniques.injection.verdicts import is_unexplained
from proofscan.model.finding import CheckInfo
from proofscan.model.vocabulary import Depth, Severity

INFO = CheckInfo(
    id="path_traversal",
    title="Path traversal",
    cwe=22,
    severity=Severity.HIGH,
    depth=Depth.STANDARD,
    description="The value becomes part of a file path and can lead out of the intended folder, "
    "so whoever sends it can reach any file that the application can.",
    remediation="Look files up by id. If a name must be taken, resolve the full path first and "
    "refuse it unless it lies inside the intended folder.",
    grants=(Capability.READ_FILES,),
)

# A process may write to it, which only resets its own statistics, and nobody can delete it.
_WRITABLE = "proc/self/sched"
_LEVELS = 12
_UP = "../" * _LEVELS
_REFUSAL = re.compile(
    r"invalid|illegal|forbidden|outside|traversal|allowed|blocked|access.* denied"
)


@dataclass(frozen=True)
class _Climb:
    """A way to spell the path from the application's folder to the root."""

    start: str
    slash: str = "/"

    def to(self, path: str) -> str:
        return self.start + path.replace("/", self.slash)


@parameter_check(INFO, when=is_unexplained, order=65)
async def check(probe: ParameterProbe) -> Flaw | None:
    survey = await survey_of(probe)
    likely = _is_likely(probe, survey)
    if not (likely or await _is_possible(probe, survey)):
        return None
    return await _by_climbing(probe, survey, likely) or await behind_an_ending(probe, survey)


async def _by_climbing(probe: ParameterProbe, survey: Survey, likely: bool) -> Flaw | None:
    climbs, deep = list(_climbs(probe, survey, likely)), probe.depth is Depth.DEEP
    stirred = []
    for climb in climbs:
        path = climb.to(system_files.KERNEL_VERSION.path)
        answer = await probe.ask(path, follow=survey.glance.follow)
        if flaw := await _by_content(probe, climb, system_files.KERNEL_VERSION):
            return flaw
        if answer.status >= 400 or (
            not (deep or likely) and survey.resembles(answer, survey.plain, path)
        ):
            continue
        if not survey.alike(answer, await _missing(probe, survey), path):
            stirred.append(climb)
    if likely and await _only_reads(probe, survey, climbs[0]):
        software = str(survey.baseline.response.headers).lower()
        windows = deep or re.search(r"iis|asp\.net|win(32|64)", software)
        for file, climb in product(
            (system_files.ACCOUNTS, system_files.WIN_INI) if windows else (system_files.ACCOUNTS,),
            climbs if windows else dict.fromkeys([climbs[0], *stirred]),
        ):
            if flaw := await _by_content(probe, climb, file):
                return flaw
    for climb in stirred:
        if flaw := await _by_existence(probe, survey, climb, system_files.KERNEL_VERSION.path):
            return flaw
    if await _makes_files(probe, survey, climbs[0], likely):
        return await _by_existence(probe, survey, climbs[0], _WRITABLE)
    return None


async def _makes_files(probe: ParameterProbe, survey: Survey, climb: _Climb, likely: bool) -> bool:
    """A new name is taken, and one that cannot be written fails as one in no folder does."""
    path = climb.to(system_files.KERNEL_VERSION.path)
    kernel = await probe.ask(path, follow=survey.glance.follow)
    if survey.matters or survey.plain.status >= 400 or not (likely or kernel.status >= 500):
        return False
    return not survey.resembles(kernel, survey.plain, path) and survey.alike(
        kernel, await _missing(probe, survey), path, f"{survey.marker}/{survey.marker}"
    )


def _is_likely(probe: ParameterProbe, survey: Survey) -> bool:
    if probe.depth is Depth.DEEP:
        return hints.may_name_a_file(probe.parameter)
    if survey.glance.steers or hints.shape_of(survey.value) is hints.Shape.NUMBER:
        return False
    if hints.may_name_a_file(probe.parameter) and survey.breaks:
        return True
    return hints.names_a_file(probe.parameter)


async def _is_possible(probe: ParameterProbe, survey: Survey) -> bool:
    temper = await temper_of(probe)
    if temper is Temper.OPEN:
        return True
    if temper is Temper.NUMERIC or survey.glance.steers:
        return False
    if temper is not Temper.QUIET:
        return await earns_rare_probes(probe)
    # A route that finds no file under any ordinary name looks as if it ignored the value.
    named = hints.may_name_a_file(probe.parameter)
    if not (named or survey.live or hints.reports_nothing_found(survey.baseline)):
        return False
    kernel = system_files.KERNEL_VERSION
    path = _Climb(_UP).to(kernel.path)
    return await worth_asking(
        probe, Question(INFO.id, lambda _: path, lambda answer: bool(kernel.line_in(answer)))
    )


def _climbs(probe: ParameterProbe, survey: Survey, likely: bool) -> Iterator[_Climb]:
    yield _Climb(_UP)
    if not (likely or (survey.matters and probe.depth is Depth.DEEP)):
        return
    yield _Climb("/")
    folder = survey.value.rpartition("/")[0]
    if folder and hints.shape_of(survey.value) is not hints.Shape.URL:
        yield _Climb(f"{folder}/{_UP}")
    if survey.matters or survey.breaks:
        # For a filter that removes `../` once, and for a value that is decoded after it.
        yield _Climb("....//" * _LEVELS)
        yield _Climb("%2e%2e%2f" * _LEVELS, "%2f")
    if survey.matters and likely:
        # For a value that must keep its start, and for a function that takes addresses too.
        yield _Climb(f"{survey.value}x/{_UP}")
        yield _Climb("file:///")


async def _missing(probe: ParameterProbe, survey: Survey) -> Answer:
    """The answer for a file that can be neither read nor made, as its folder does not exist."""
    return await probe.ask(f"{survey.marker}/{survey.marker}", follow=survey.glance.follow)


async def _only_reads(probe: ParameterProbe, survey: Survey, climb: _Climb) -> bool:
    """It makes no file that is missing, and uses up none that is there."""
    if probe.endpoint.verb != "GET" or survey.baseline.hops:
        return False
    if not survey.alike(await _missing(probe, survey), survey.plain):
        return False
    if survey.matters:
        return survey.alike(await answer_to(probe, survey.value), survey.baseline)
    # With no file of its own to go by: a write or a deletion would not fail here with a 404.
    kernel = await probe.ask(climb.to(system_files.KERNEL_VERSION.path), follow=True)
    return survey.plain.status == kernel.status == 404


async def _by_content(
    probe: ParameterProbe, climb: _Climb, file: system_files.SystemFile
) -> Flaw | None:
    follow = (await survey_of(probe)).glance.follow
    if not file.line_in(await probe.ask(climb.to(file.path), follow=follow)):
        return None
    control = await answer_to(probe, climb.to(f"{file.path}/{probe.marker()}"))
    answer = await answer_to(probe, climb.to(file.path))
    if file.line_in(control) or not (line := file.line_in(answer)):
        return None
    return Flaw(
        f"A path to /{file.path} returned that file twice; one to a random name below it did not.",
        answer,
        control,
        evidence=line,
        secrets=file.other_lines(answer),
    )


async def _by_existence(
    probe: ParameterProbe, survey: Survey, climb: _Climb, path: str
) -> Flaw | None:
    """For an application that opens or looks for the file without showing it."""
    folder, _, file = path.rpartition("/")

    def pair() -> tuple[str, str]:
        name = "".join(secrets.choice("bcdfghjklmnpqrstvwxz") for _ in file)
        # Spelt anew each time, or a search would find the record that an earlier probe created.
        start = f"{folder}/" + "".join(secrets.choice(("./", "/")) for _ in range(10))
        return climb.to(start + file), climb.to(start + name)

    found = await contrast(probe, pair)
    if not found or not found.lost or found.yes.status >= 400:
        return None
    # A refusal of files that exist elsewhere is the guard at work.
    real = found.sent[0]
    usual = any(survey.alike(found.yes, page, real) for page in (survey.baseline, survey.plain))
    if not usual and _REFUSAL.search(" ".join(sorted(word for word, _ in found.gained))):
        return None
    # A firewall, a search or a look-up of records reacts to the file's name wherever it stands.
    # Nothing can be made in either place.
    for elsewhere in (f"proc/{survey.marker}/{path}", f"sys/{file}"):
        decoy = await answer_to(probe, climb.to(elsewhere))
        if decoy.status != found.no.status or not found.lost & set(traits_of(decoy).items()):
            return None
    return found.flaw(f"Paths to /{path} and to a file that does not exist got different pages")
