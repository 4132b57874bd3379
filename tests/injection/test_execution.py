import ast
import asyncio
import contextlib
import operator
import re
import shlex
import subprocess
import time
from html import escape

import jinja2
import pytest

from proofscan.engine.checks.code_injection import SCREENS
from proofscan.engine.techniques.injection.execution import Task
from tests.injection.sites import Site, summary_of
from tests.support.programs import require_program
from tests.support.scanning import confirmed, page, scan

COMMAND, CODE, TEMPLATE = "command_injection", "code_injection", "template_injection"


def shell_in(folder):
    def shell(command):
        done = subprocess.run(command, shell=True, cwd=folder, capture_output=True, text=True)
        return f"<pre>{done.stdout}{done.stderr}</pre>"

    return shell


def test_echoed_commands_are_one_finding_each(tmp_path):
    shell, site = shell_in(tmp_path), Site()
    site.add("bare", lambda v: shell(f"echo {v} done"), "hello", COMMAND)
    site.add("single", lambda v: shell(f"echo '{v}' | wc -c"), "hello", COMMAND)
    site.add("double", lambda v: shell(f'echo "{v}"'.replace("|", "")), "hello", COMMAND)
    site.add("filtered", lambda v: shell("echo " + re.sub(r"[|&$`;]", "", v)), "hello", COMMAND)
    site.add(
        "prefix", lambda v: shell(f"echo {v}") if v.startswith("10.") else "No", "10.1", COMMAND
    )
    site.add(
        "refusing",
        lambda v: "No" if "|" in v else re.sub(r"(?s)<.*?(\d{9}|$).*", r"\1", shell(f"true {v}")),
        "a",
        COMMAND,
    )
    site.add("quoted", lambda v: escape(shell(f"echo {shlex.quote(v)}")), "hello")
    site.assert_judged_rightly()


def test_a_shells_complaint_about_a_quote_is_not_a_databases(tmp_path):
    site = Site()
    site.add("shell", lambda v: escape(shell_in(tmp_path)(f"echo {v}")), "hello")
    site.assert_judged_rightly(checks=["sql_injection"], depth="quick")


def test_a_command_is_found_though_the_servers_own_time_limit_drops_every_wait(tmp_path):
    async def site(request):
        value = request.query.get("host", "")
        if "sleep 1" in value:
            request.transport.close()
            return page("")
        output = await asyncio.to_thread(shell_in(tmp_path), f"echo {value}")
        return page(f'<a href="/?host=a">Ping</a>{output}')

    assert confirmed(scan(site, [COMMAND])) == {(COMMAND, "/", "host")}


def test_a_blind_command_is_proved_by_its_delay(tmp_path):
    shell, site = shell_in(tmp_path), Site()
    site.add("blind", lambda v: shell(f"echo {v}") and "Queued", "a", COMMAND, method="POST")
    site.add("quoted", lambda v: shell(f"echo {shlex.quote(v)}") and "Queued", "a", method="POST")
    assert "wait" in summary_of(site.assert_judged_rightly(), "/blind")


def calculate(node):
    operators = {ast.Add: operator.add, ast.Sub: operator.sub, ast.Mult: operator.mul}
    if isinstance(node, ast.BinOp):
        return operators[type(node.op)](calculate(node.left), calculate(node.right))
    return float(node.value)


def test_evaluated_python_is_told_from_a_calculator():
    site = Site()
    site.add("bare", lambda v: str(eval(v)), "1+2", CODE)
    site.add("string", lambda v: eval(f"'Hello {v}'"), "you", CODE)
    site.add("no_builtins", lambda v: str(eval(f"({v})", {"__builtins__": {}})), "3", CODE)
    site.add("calculator", lambda v: str(calculate(ast.parse(v, mode="eval").body)), "1+2")
    site.add("literal", lambda v: escape(str(ast.literal_eval(v))), "12")

    @site.route("1+2")
    def lenient_calculator(value):
        sum_ = re.search(r"(\d+)-(\d+)", value) if "(" not in value[:30] else None
        return f"{escape(value)} is {int(sum_[1]) - int(sum_[2]) if sum_ else 'no sum'}"

    site.assert_judged_rightly(checks=[CODE, TEMPLATE, "sql_injection", "reflected_xss"])


def test_code_without_output_is_proved_by_its_delay():
    site = Site()

    @site.route("x = 1", CODE)
    def silent(value):
        with contextlib.suppress(Exception):
            exec(value, {})
        return "Done"

    site.assert_judged_rightly()


def test_silent_code_is_found_on_a_server_that_does_not_name_its_language():
    site = Site()

    @site.route("you", CODE)
    def silent(value):
        with contextlib.suppress(Exception):
            eval(f"'Hello {value}'", {})
        return page("Done", headers={"Server": "web"})

    site.assert_judged_rightly(checks=[CODE])


@pytest.mark.parametrize(
    ("program", "flag", "screen"), [("python3", "-c", 0), ("node", "-e", 0), ("php", "-r", 1)]
)
def test_the_screens_for_two_languages_wait_in_each_and_in_any_quoting(program, flag, screen):
    command = [require_program(program, f"install {program}"), flag]
    payload = SCREENS[screen].payload("", Task(seconds=600))
    quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
    codes = [f"{quote}{payload}{quote};" for quote in ("", "'", '"')]
    running = [subprocess.Popen([*command, code], **quiet) for code in codes]
    # These fail at once, so by their end the others have had the time to fail too.
    for code in codes:
        assert subprocess.run([*command, f"){code}"], **quiet).returncode
    ended = [each.poll() for each in running]
    for each in running:
        each.kill()
        each.wait()
    assert ended == [None] * 3


def test_a_value_in_a_templates_source_is_told_from_a_variable():
    templates = jinja2.Environment(autoescape=True)
    scriptlets = jinja2.Environment("<%", "%>", "<%=", "%>")
    site = Site()
    site.add("source", lambda v: templates.from_string(f"Hi {v}").render(), "you", TEMPLATE)
    site.add("escaped", lambda v: templates.from_string(escape(v)).render(), "you", TEMPLATE)
    site.add("scriptlet", lambda v: scriptlets.from_string(f"Hi {v}").render(), "you", TEMPLATE)
    site.add("variable", lambda v: templates.from_string("Hi {{ v }}").render(v=v), "you")

    @site.route("you", TEMPLATE)
    def chokes_on_the_mixture(value):
        return templates.from_string(value.replace("<%", "{%")).render()

    site.assert_judged_rightly()


def test_a_number_is_still_probed_as_code_where_a_bare_word_counts_as_zero():
    def lenient(value):
        try:
            return f"Row {eval(value, {'qz': 0})}"
        except Exception:
            return "Nothing"

    site = Site()
    site.add("row", lenient, "7", "code_injection")
    site.assert_judged_rightly()


def test_a_wait_is_proved_although_its_first_control_was_held_up():
    held_up = []

    def log(value):
        if asked := re.search(r"'.*SELECT SLEEP\(([\d.]+)\)", value):
            seconds = float(asked[1])
            is_held = not (seconds or held_up)
            held_up.extend([value] * is_held)
            time.sleep(1.2 if is_held else seconds)
        return "Thanks"

    site = Site()
    site.add("log", log, "tea")
    assert confirmed(site.scan(["sql_injection"])) == {("sql_injection", "/log", "q")}
    assert held_up
