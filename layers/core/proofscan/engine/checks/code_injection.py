"""Values that are evaluated as code. A calculator that parses arithmetic runs none of these."""

from collections.abc import Iterator

from proofscan.engine.runtime.check import Capability, Flaw, parameter_check
from proofscan.engine.runtime.probes import ParameterProbe
from proofscan.engine.techniques.injection.complaints import SQL_ERRORS
from proofscan.engine.techniques.injection.execution import Recipe, is_obeyed, prove_execution
from proofscan.engine.techniques.injection.hints import Shape, announced_languages, shape_of
from proofscan.engine.techniques.injection.survey import Survey, survey_of
from proofscan.engine.techniques.injection.temper import Temper, earns_rare_probes, temper_of
from proofscan.model.finding import CheckInfo
from proofscan.model.vocabulary import Depth, Severity

INFO = CheckInfo(
    id="code_injection",
    title="Code injection",
    cwe=94,
    severity=Severity.CRITICAL,
    depth=Depth.STANDARD,
    description="The value is evaluated as program code, so whoever sends it can do anything the "
    "application can.",
    remediation="Remove the call to `eval` or its like. Parse data with a parser for its format, "
    "and choose among operations with a fixed table.",
    grants=(Capability.RUN_CODE,),
)

# None holds a quote, so each can stand inside either kind of string.
_PYTHON = "str(__import__(*dict(time=0)).sleep({seconds})or {a}-{b})"
_JAVASCRIPT = "(Atomics.wait(new Int32Array(new SharedArrayBuffer(4)),0,0,{millis}),{a}-{b})"
_PHP = "(print(usleep({micros}).({a}-{b})))"
_RUBY = "(Kernel.sleep({seconds})*0+{a}-{b}).to_s"


def _in_any_quoting(code: str, join: str, comment: str, comment_end: str = "") -> str:
    """Bare, the first copy runs and the rest is a comment or operands; in a string, another."""
    spliced = f"{join}{code}{join}"
    between = join if comment == join else ""
    return f"{code}{comment}'{spliced}'{between}\"{spliced}\"{comment_end}"


_ALWAYS = (
    Recipe("Python code", _in_any_quoting(_PYTHON, "+", "#"), "__import__"),
    Recipe("JavaScript code", _in_any_quoting(_JAVASCRIPT, "+", "/*", "*/")),
    Recipe("PHP code", _in_any_quoting(_PHP, ".", "/*", "*/")),
    Recipe("Ruby code", _in_any_quoting(_RUBY, "+", "#"), "Kernel"),
)
# For a server that does not say what it runs. Each parses in two languages and waits in both.
# Python skips what follows a false comparison, and only Ruby takes 0 for true.
_PYTHON_OR_JAVASCRIPT = (
    "[0>1==Atomics.wait(Reflect.construct(Int32Array,[Reflect.construct(SharedArrayBuffer,[4])]),"
    "0,0,{millis}),__import__(dict(time=0).popitem()[0]).sleep({seconds})]"
)
_RUBY_OR_PHP = "(0 ? Kernel.sleep({seconds}) : usleep({micros}))"
SCREENS = (
    Recipe("code", _in_any_quoting(_PYTHON_OR_JAVASCRIPT, "+", "+")),
    Recipe("code", _in_any_quoting(_RUBY_OR_PHP, "*", "*")),
)
# For code inside brackets, without built-in names, or that must be a whole statement.
_NARROWER = (
    Recipe("Python code", "({a}).__sub__({b})"),
    Recipe("JavaScript code", "[{a}].map(n=>n-{b}).pop()"),
    Recipe("PHP code", f"{_PHP};"),
)
_JAVA = (
    Recipe("a Spring expression", "T(java.lang.Math).subtractExact({a},{b})"),
    Recipe("a script on the JVM", "java.lang.Math.subtractExact({a},{b})"),
)


# First, since code can run commands and templates, and would pass those checks too.
@parameter_check(INFO, order=10)
async def check(probe: ParameterProbe) -> Flaw | None:
    survey, temper = await survey_of(probe), await temper_of(probe)
    # A database's complaint explains why punctuation breaks the page.
    in_sql = probe.depth is not Depth.DEEP and survey.breaks and SQL_ERRORS.find(survey.odd)
    if temper is Temper.OPEN and not in_sql:
        return await prove_execution(probe, _recipes(survey, probe.depth))
    if temper in (Temper.NUMERIC, Temper.GUARDED):
        return None
    if temper is Temper.PICKY and (
        shape_of(survey.value) is Shape.NUMBER or not await earns_rare_probes(probe)
    ):
        return None
    if announced := {f"{language} code" for language in announced_languages(survey.baseline)}:
        return await prove_execution(probe, (it for it in _ALWAYS if it.language in announced))
    if probe.depth is Depth.DEEP or any([await is_obeyed(probe, each) for each in SCREENS]):
        return await prove_execution(probe, _ALWAYS)
    return None


def _recipes(survey: Survey, depth: Depth) -> Iterator[Recipe]:
    announced = announced_languages(survey.baseline)
    # The others are as often the name of a proxy in front.
    only_php = announced == {"PHP"} and depth is not Depth.DEEP
    recipes = (*_ALWAYS, *_NARROWER) if survey.matters or survey.breaks else _ALWAYS
    yield from (each for each in recipes if each.language == "PHP code" or not only_php)
    if survey.matters and depth is Depth.DEEP and not announced:
        yield from _JAVA
