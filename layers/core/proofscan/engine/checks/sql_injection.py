"""SQL injection, by error, by condition, by grammar and by delay.

A probe adds a term worth nothing or a row of NULLs, so the statement around it reaches no other
rows than before. `sql_joints` says how.
"""

from collections.abc import Iterator
from functools import partial

from pydantic import JsonValue

from proofscan.engine.messages.answer import Answer
from proofscan.engine.messages.endpoint import Endpoint, Source
from proofscan.engine.messages.parameters import Location
from proofscan.engine.runtime.check import Capability, Flaw, parameter_check
from proofscan.engine.runtime.probes import ParameterProbe
from proofscan.engine.techniques.injection import hints
from proofscan.engine.techniques.injection import sql_joints as joints
from proofscan.engine.techniques.injection.batching import Question, worth_asking
from proofscan.engine.techniques.injection.complaints import SQL_ERRORS, SQL_FAILURES
from proofscan.engine.techniques.injection.contrast import (
    contrast,
    minds_grammar,
    prove_by_error,
    random_number,
    shows_life,
)
from proofscan.engine.techniques.injection.execution import Recipe, prove_execution
from proofscan.engine.techniques.injection.later import FAILING, LaterProbe, breaks_and_mends, watch
from proofscan.engine.techniques.injection.survey import Survey, answer_to, survey_of
from proofscan.engine.techniques.injection.temper import (
    Temper,
    earns_rare_probes,
    is_refusal,
    restores,
    temper_of,
)
from proofscan.engine.techniques.injection.verdicts import is_not_executed
from proofscan.model.finding import CheckInfo
from proofscan.model.vocabulary import Depth, Severity

INFO = CheckInfo(
    id="sql_injection",
    title="SQL injection",
    cwe=89,
    severity=Severity.CRITICAL,
    depth=Depth.QUICK,
    description="The value becomes part of an SQL statement, so whoever sends it can read or "
    "change whatever the application's database account can.",
    remediation="Pass the value as a bound parameter instead of joining it into the statement. "
    "Where it names a column or a sort direction, look it up in a fixed list.",
    grants=(Capability.READ_DATABASE,),
)

_MOST_COLUMNS = 6
_CONDITIONS = "A true and a false SQL condition got different pages"
_GRAMMAR = "Valid SQL and an invalid anagram of it got different pages"


@parameter_check(INFO, when=is_not_executed, order=40)
async def check(probe: ParameterProbe) -> Flaw | None:
    flaw = await _prove(probe)
    if not flaw:
        await watch(probe, FAILING)
    return flaw


@check.follow_up
async def used_later(probe: ParameterProbe, note: JsonValue, pages: list[Endpoint]) -> Flaw | None:
    for page in pages:
        later = LaterProbe(probe, page)
        if await breaks_and_mends(later) and (flaw := await later.prove(_prove)):
            return flaw
    return None


async def _prove(probe: ParameterProbe) -> Flaw | None:
    survey = await survey_of(probe)
    complains = _complains(survey)
    if complains and (flaw := await _by_error(probe, survey)):
        return flaw
    # Where a value names a column, letters are as fatal as a quote.
    is_column = survey.matters and (
        survey.plain.status >= 500 or hints.names_a_column(probe.parameter)
    )
    if probe.depth is Depth.QUICK and not (complains or survey.breaks or is_column):
        return await _by_hidden_error(probe, survey)
    temper = await temper_of(probe)
    if not (complains or await _may_be_joined(probe, survey, temper)):
        # What is refused goes no further, but a search may also be written to a log.
        logged = temper is Temper.PICKY and not is_refusal(survey, survey.plain)
        waits = logged and probe.depth is not Depth.QUICK
        return await prove_execution(probe, _waits(probe, survey)) if waits else None
    stirs = complains or survey.breaks or survey.matters
    if stirs and (flaw := await _by_any_joint(probe, survey)):
        return flaw
    if probe.depth is Depth.QUICK:
        return None
    for joint in _comparisons(survey):
        if flaw := await _by_comparison(probe, survey, joint):
            return flaw
    if everything := await _found_by_empty_search(probe, survey):
        flaw = await _by_empty_search(probe, survey, everything)
        if not flaw and probe.depth is Depth.DEEP:
            flaw = await _by_empty_row(probe, survey)
    else:
        flaw = await _by_empty_row(probe, survey)
    return flaw or await prove_execution(probe, _waits(probe, survey))


async def _by_hidden_error(probe: ParameterProbe, survey: Survey) -> Flaw | None:
    """A look-up that shows a failed query as one that found nothing."""
    finds_less = survey.matters and survey.plain.first.status == survey.baseline.first.status
    for spelling in joints.same_text(survey.value) if finds_less else ():
        if not probe.endpoint.writes and await restores(probe, spelling):
            return await _in_single_quotes(probe, survey.value)
    return None


def _complains(survey: Survey) -> bool:
    if survey.odd is survey.baseline:
        return False
    return bool(SQL_ERRORS.find(survey.odd) or SQL_FAILURES.find(survey.odd))


async def _may_be_joined(probe: ParameterProbe, survey: Survey, temper: Temper) -> bool:
    """Where errors could only be hidden, asks whether SQL for the same value gets the same page."""
    if temper not in (Temper.NUMERIC, Temper.PICKY):
        return temper is not Temper.GUARDED
    value = survey.value
    spellings = _in_quotes(probe, survey, value, "'")
    if temper is Temper.PICKY and await earns_rare_probes(probe):
        if hints.names_a_column(probe.parameter) or not is_refusal(survey, survey.plain):
            spellings.append(joints.COLUMN_LIST.format(value=value, term=1))
        spellings += _in_quotes(probe, survey, value, '"')[:2]
    for spelling in spellings:
        if await restores(probe, spelling):
            return True
    return False


def _in_quotes(probe: ParameterProbe, survey: Survey, value: str, quote: str) -> list[str]:
    """Spellings of the value of which each database understands one."""
    in_header = probe.parameter.location in (Location.HEADER, Location.COOKIE)
    spellings = joints.same_text(value, quote, "/**/" if in_header else "\n")
    if in_header or hints.may_use_sql_server(survey.baseline):
        spellings.append(joints.CONJOINED.format(value=value, term=1))
    return spellings


async def _by_error(probe: ParameterProbe, survey: Survey) -> Flaw | None:
    def pair(mended: str, broken: str) -> tuple[str, str]:
        start = survey.value + probe.marker()
        return start + mended, start + broken

    def sum_pair() -> tuple[str, str]:
        start = f"{survey.value}-0*{random_number()}"
        return start, f"{start}-*"

    doubled = partial(pair, "''", "'")
    # Doubling mends nothing where quotes are merged, so other punctuation is the control there.
    quoteless = partial(pair, "!~", "'")
    for complaints, make_pair in (
        (SQL_ERRORS, doubled),
        (SQL_ERRORS, partial(pair, '""', '"')),
        (SQL_ERRORS, sum_pair),
        (SQL_ERRORS, quoteless),
        (SQL_FAILURES, quoteless),
    ):
        if flaw := await prove_by_error(probe, complaints, make_pair):
            return flaw
    return None


async def _by_any_joint(probe: ParameterProbe, survey: Survey) -> Flaw | None:
    value = survey.value
    if hints.shape_of(value) is hints.Shape.NUMBER and (
        flaw := await _by_term(probe, value, joints.NUMBER)
    ):
        return flaw
    if flaw := await _in_single_quotes(probe, value):
        return flaw
    if survey.matters and (flaw := await _by_term(probe, value, joints.COLUMN_LIST)):
        return flaw
    in_sqlite = await _by_term(probe, value, joints.double_quoted(joints.CONCATENATED))
    return in_sqlite or await _by_mysql_comments(probe, value, '"')


async def _in_single_quotes(probe: ParameterProbe, value: str) -> Flaw | None:
    return (
        await _by_term(probe, value, joints.CONCATENATED)
        or await _by_mysql_comments(probe, value, "'")
        or await _by_term(probe, value, joints.CONJOINED)
    )


async def _by_term(probe: ParameterProbe, value: str, joint: str) -> Flaw | None:
    def joined(term: str) -> str:
        return joint.format(value=value, term=term)

    def condition_pair() -> tuple[str, str]:
        a, b = random_number(), random_number()
        return joined(f"NULLIF({a + b}-{b},{a + 1})"), joined(f"NULLIF({a + b}-{b},{a})")

    def grammar_pair() -> tuple[str, str]:
        # The same words and punctuation, so only what knows these functions sees a difference.
        a, b = random_number(), random_number()
        return joined(f"ABS(NULLIF({a},{b}))"), joined(f"NULLIF(ABS({a},{b}))")

    if not await minds_grammar(probe, *grammar_pair()):
        return None
    if found := await contrast(probe, condition_pair):
        return found.flaw(_CONDITIONS)
    if found := await contrast(probe, grammar_pair):
        return found.flaw(_GRAMMAR)
    return None


async def _by_mysql_comments(probe: ParameterProbe, value: str, quote: str) -> Flaw | None:
    def pair() -> tuple[str, str]:
        return joints.mysql_comments(value, quote, random_number())

    found = await minds_grammar(probe, *pair()) and await contrast(probe, pair)
    return found.flaw(_GRAMMAR) if found else None


async def _by_comparison(probe: ParameterProbe, survey: Survey, joint: str) -> Flaw | None:
    """For filters that drop brackets or commas."""

    def pair() -> tuple[str, str]:
        a = random_number()
        true, false = (joint.format(value=survey.value, term=f"{a}={b}") for b in (a, a + 1))
        return true, false

    # One request shows whether the condition undoes what any other addition does to the page.
    telling = pair()[0 if survey.matters else 1]
    false = Question(joint, lambda value: joint.format(value=value, term="1=2"))
    if not survey.matters and not await worth_asking(probe, false):
        return None
    if survey.alike(await answer_to(probe, telling), survey.odd, telling):
        return None
    found = await contrast(probe, pair, same_words=True)
    if found and survey.alike(found.yes, survey.baseline, *found.sent):
        return found.flaw(_CONDITIONS)
    return None


async def _found_by_empty_search(probe: ParameterProbe, survey: Survey) -> Answer | None:
    """A search that found nothing shows no condition, but the empty search finds something."""
    if (
        probe.endpoint.verb != "GET"
        or survey.matters
        or survey.glance.steers
        or hints.shape_of(survey.value) is not hints.Shape.TEXT
    ):
        return None
    if not (
        survey.reflected
        or probe.endpoint.source is Source.FORM
        or hints.names_a_search(probe.parameter)
    ):
        return None
    if not survey.value or not await worth_asking(probe, Question("empty search", lambda _: "")):
        return None
    everything = await answer_to(probe, "")
    if everything.status != survey.baseline.status or survey.alike(everything, survey.baseline):
        return None
    return everything


async def _by_empty_search(
    probe: ParameterProbe, survey: Survey, everything: Answer
) -> Flaw | None:
    for spelling in _in_quotes(probe, survey, "", "'"):
        if probe.depth is Depth.DEEP or survey.sides_with(
            await answer_to(probe, spelling), everything, survey.baseline, spelling
        ):
            return await _in_single_quotes(probe, "")
    return None


async def _by_empty_row(probe: ParameterProbe, survey: Survey) -> Flaw | None:
    """A login or look-up that finds nothing shows no condition, until a row of NULLs is added.

    `UNION` is a syntax error in UPDATE and DELETE, so the comment cannot cut one of those short.
    `0=1` keeps out the real rows that the conditions behind the comment would have kept out.
    """
    if survey.matters or not _looks_up(probe, survey):
        return None
    # Quotes around a number are rare, and trying both would double the cost.
    quote = (
        "" if hints.shape_of(survey.value) is hints.Shape.NUMBER and not _logs_in(probe) else "'"
    )

    def pair(columns: int, value: str = survey.value) -> tuple[str, str]:
        a = random_number()
        start = f"{value}{quote} AND 0=1 UNION SELECT {','.join(['NULL'] * columns)} WHERE {a}>"
        return f"{start}{a - 1}-- x", f"{start}{a + 1}-- x"

    def true(columns: int, value: str) -> str:
        return pair(columns, value)[0]

    for columns in range(1, _MOST_COLUMNS + 1):
        if not await worth_asking(probe, Question(f"row of {columns}", partial(true, columns))):
            continue
        # An application may well fail on such a row, which is an answer too.
        alive = await shows_life(probe, pair(columns)[0], may_fail=True)
        if alive and (found := await contrast(probe, partial(pair, columns))):
            return found.flaw(_CONDITIONS)
    return None


def _logs_in(probe: ParameterProbe) -> bool:
    return probe.endpoint.method == "POST" and any(map(hints.names_a_password, probe.parameters))


def _looks_up(probe: ParameterProbe, survey: Survey) -> bool:
    declared = probe.parameter in probe.parameters
    return _logs_in(probe) or (declared and hints.reports_nothing_found(survey.baseline))


def _comparisons(survey: Survey) -> Iterator[str]:
    if hints.shape_of(survey.value) is hints.Shape.NUMBER:
        yield joints.PLAIN_NUMBER
    if survey.matters:
        yield joints.PLAIN_CONCATENATED


def _waits(probe: ParameterProbe, survey: Survey) -> Iterator[Recipe]:
    if hints.shape_of(survey.value) is hints.Shape.NUMBER:
        ways = [(joints.NUMBER, joints.NUMBER), (joints.MYSQL_NULL, joints.CONJOINED)]
    else:
        ways = [(joints.MYSQL_NULL, joints.CONCATENATED)]
    if hints.names_a_column(probe.parameter):
        ways.append((joints.COLUMN_LIST, joints.COLUMN_LIST))
    for mysql, postgres in ways:
        yield _mysql_wait(mysql)
        yield Recipe("SQL by PostgreSQL", postgres.replace("{term}", joints.POSTGRES_WAIT))
    if survey.breaks:
        yield _mysql_wait(joints.double_quoted(joints.MYSQL_NULL))


def _mysql_wait(joint: str) -> Recipe:
    return Recipe("SQL by MySQL or MariaDB", joint.replace("{term}", joints.MYSQL_WAIT))
