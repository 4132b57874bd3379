import re
from html import escape
from itertools import cycle

import jinja2
import pytest

from proofscan.local.shop import running_shop
from tests.injection.sites import PARAMETER_CHECKS, Site, assert_found
from tests.support.scanning import confirmed, page, scan

# Its one parameter is no server's, so it would add requests and nothing to divide them by.
IN_A_BROWSER = ["/gifts"]
DIGITS = cycle("00112")


def test_the_shop_has_its_four_flaws_within_28_requests_a_parameter_and_its_twin_none():
    with running_shop() as shop:
        result = scan(shop.url, exclude=IN_A_BROWSER)
        shop.flaws.clear()
        mended = scan(shop.url, exclude=IN_A_BROWSER)
    assert {each for each in confirmed(result) if each[0] in PARAMETER_CHECKS} == {
        ("sql_injection", "/products", "category"),
        ("reflected_xss", "/search", "q"),
        ("stored_xss", "/reviews", "comment"),
        ("open_redirect", "/go", "to"),
    }
    parameters = [each for route in result.coverage.routes for each in route.parameters]
    most = 28 * sum(each.status == "tested" for each in parameters)
    assert mended.coverage.requests <= most
    assert [f.check_id for f in mended.findings if f.severity not in ("info", "low")] == []


def form_of(fields, respond, attributes=""):
    async def handler(request):
        if request.method == "POST":
            return page(respond(await request.post()))
        inputs = "".join(f'<input name="{name}" value="{value}">' for name, value in fields.items())
        return page(f'<form method="post" action="/send">{inputs}{attributes}<button>Go</button>')

    return handler


@pytest.mark.parametrize("respond", [lambda _: "Thanks", lambda form: escape(str(dict(form)))])
def test_fields_that_change_nothing_but_their_echo_share_their_probes(respond):
    def requests_for(count):
        fields = {f"note_{'x' * n}": "hello" for n in range(count)}
        return scan(form_of(fields, respond), checks=PARAMETER_CHECKS).coverage.requests

    assert requests_for(12) - requests_for(2) <= 10


@pytest.mark.parametrize(
    ("value", "respond", "most"),
    [
        ("7", lambda v: "Kettle" if v.isdigit() and int(v) == 7 else page("None", 404), 9),
        ("new", lambda v: "Newest" if v == "new" else page("Choose again", 400), 15),
        ("ann", lambda v: "Saved" if re.fullmatch(r"\w+", v) else "Letters only", 7),
        ("tea", lambda v: f'<input value="{escape(v)}">', 11),
        ("new", lambda v: "Newest" if v == "new" else page("Choose again", 500), 19),
        ("7", lambda v: "Kettle" if re.sub(r"\D|0", "", v) == "7" else "Nothing here", 22),
        ("tea", lambda v: f"<p>Tea<i>{next(DIGITS)}</i> 0 1 2</p>", 10),
        ("tea", lambda v: f"<p>{escape(v)}</p>" + "<p>Plain words go on" * 20_000, 11),
    ],
    ids=["number", "choice", "letters", "echo", "crash", "digits", "counter", "large"],
)
def test_a_validated_or_escaped_value_gets_few_probes(value, respond, most):
    sent, site = [], Site()
    site.add("safe", lambda v: sent.append(v) or respond(v), value)
    site.assert_judged_rightly()
    assert len(set(sent) - {value}) <= most


def test_one_flawed_field_is_found_among_many_that_are_echoed_or_refuse_long_values():
    def respond(form):
        if len(form.get("note_xx", "")) > 40:
            return "Too long"
        shown = {name: escape(value) for name, value in form.items()}
        shown["note_x"] = form.get("note_x", "")
        shown["note_xxxxx"] = jinja2.Template(shown.get("note_xxxxx", "")).render()
        return "<br>".join(shown.values())

    fields = {f"note_{'x' * n}": "hello" for n in range(8)}
    assert_found(
        scan(form_of(fields, respond), checks=PARAMETER_CHECKS),
        {("reflected_xss", "/send", "note_x"), ("template_injection", "/send", "note_xxxxx")},
    )


def test_a_shared_probe_that_stirs_is_traced_to_its_field():
    def respond(form):
        try:
            return escape(str(eval(form["second"], {})))
        except Exception:
            return "Thanks"

    fields = {"first": "hello", "second": "hello", "third": "hello"}
    result = scan(form_of(fields, respond), checks=PARAMETER_CHECKS)
    assert_found(result, {("code_injection", "/send", "second")})


def test_shared_probes_leave_the_anti_csrf_token_alone():
    token, seen = "4f1c9a7be2d84c03a6b5", set()
    hidden = f'<input type="hidden" name="csrf_token" value="{token}">'
    handler = form_of({"a": "x", "b": "y"}, lambda form: seen.add(form.get("csrf_token")), hidden)
    scan(handler, checks=PARAMETER_CHECKS)
    assert seen == {token}
