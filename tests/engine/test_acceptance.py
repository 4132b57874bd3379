"""A parameter counts as tested only if the application took its request."""

import itertools
import re
import secrets
from html import escape

import pytest
from aiohttp import web
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.engine.depot import SQL, depot, fields_of, stock
from tests.engine.sites import LOGIN, XSS, Members, links, missing, redirect, route
from tests.openapi.documents import document, parameter
from tests.support.scanning import confirmed, page, scan

FLAW = ("sql_injection", "/stock", "bin")


def behind(wall, flawed=True):
    """`wall(request, calls)` answers in the application's place whenever it gives something."""
    calls = itertools.count(1)

    async def handler(request):
        walled = wall(request, next(calls) if request.path == "/stock" else 0)
        return depot(request, flawed=flawed) if walled is None else walled

    return handler


def when(condition, answer):
    return lambda request, calls: answer() if condition(request, calls) else None


def guarded_form(fields, accepts, refuse):
    async def handler(request):
        if request.path != "/stock":
            return depot(request, "/stock")
        sent = await fields_of(request)
        if request.method == "POST" and accepts(sent):
            return stock(sent.get("bin", ""))
        markup = (
            f"<form method=post><input name=bin value=north>{fields()}<button>Go</button></form>"
        )
        return refuse(markup) if request.method == "POST" else page(markup)

    return handler


def one_use(name):
    live = set()

    def field():
        live.add(token := secrets.token_hex(16))
        return f"<input type=hidden name={name} value={token}>"

    return field, lambda sent: sent.get(name) in live and not live.remove(sent[name])


def is_odd(request, _):
    return bool(re.search("['<]", " ".join(request.query.values())))


def plain(markup, accepts):
    return lambda: (lambda: markup, accepts)


def is_customer(sent):
    return bool(re.fullmatch(r"C-\d{6}", sent.get("who", "")))


WALLS = {
    "from the start": lambda *_: True,
    "on every input": lambda request, _: bool(request.query),
    "after the crawl": lambda _, calls: calls > 1,
    "after the opening control": lambda _, calls: calls > 3,
    "for a while": lambda _, calls: 3 < calls < 7,
    "every third time": lambda _, calls: calls and calls % 3 == 0,
    "on odd characters": is_odd,
}
PASSABLE = {
    "one-use field": lambda: one_use("form_build_id"),
    "placeholder": plain("<input name=who placeholder='e.g. C-123456'>", is_customer),
    "future date": plain("<input type=date name=on>", lambda sent: sent.get("on", "") > "2026"),
    "date format": plain(
        "<input name=on placeholder=DD.MM.YYYY>", lambda sent: sent.get("on", "")[2:3] == "."
    ),
    "trap for robots": plain("<input name=fax class=x>", lambda sent: not sent.get("fax")),
    "menu": plain(
        "<select name=site><option value=0>Any<option value=7>Leeds</select>",
        lambda sent: sent.get("site") == "7",
    ),
}
FORMS = PASSABLE | {"unknown format": plain("<input name=who>", is_customer)}
TEXTS = st.lists(
    st.sampled_from(["Wartung", "Bitte", "warten", "Merci", "saved", "Welcome", "维护中", "again"]),
    min_size=1,
    max_size=5,
).map(" ".join)


def is_wrongly_clean(result):
    entries = [each for each in result.coverage.routes if each.route == "/stock"]
    tested = [
        p for each in entries for p in each.parameters if (p.name, p.status) == ("bin", "tested")
    ]
    return bool(tested) and FLAW not in confirmed(result)


@settings(max_examples=30)
@given(st.sampled_from(sorted(WALLS)), st.sampled_from([200, 302, 400, 403, 500]), TEXTS)
def test_no_wall_makes_a_flaw_tested_and_clean(habit, status, text):
    def answer():
        return redirect("/notice") if status == 302 else page(f"<p>{text}</p>", status)

    assert not is_wrongly_clean(scan(behind(when(WALLS[habit], answer)), SQL, outage_seconds=0.1))


@settings(max_examples=30)
@given(st.sampled_from(sorted(FORMS)), st.sampled_from([200, 400, 422]), TEXTS, st.booleans())
def test_no_refused_form_makes_a_flaw_tested_and_clean(habit, status, text, styled):
    def refuse(markup):
        return page(f"<p{' class=error' * styled}>{text}</p>{markup}", status)

    result = scan(guarded_form(*FORMS[habit](), refuse), SQL, outage_seconds=0.1)
    assert not is_wrongly_clean(result)
    assert (FLAW in confirmed(result)) is (habit in PASSABLE)


def test_field_values_open_a_form_that_nothing_else_does():
    site = guarded_form(*FORMS["unknown format"](), lambda markup: page(markup, 422))
    assert "field_values" in route(scan(site, SQL), "/stock", "POST").reason
    assert FLAW in confirmed(scan(site, SQL, field_values={"who": "C-000001"}))


def test_a_sound_site_is_tested_in_full():
    result = scan(behind(lambda *_: None, flawed=False))
    assert (result.incomplete_reason, result.coverage.share) == (None, 100)


def test_a_route_that_turns_into_a_wall_makes_the_scan_incomplete_whatever_the_share():
    result = scan(behind(when(WALLS["after the crawl"], lambda: page("Back soon"))), SQL)
    assert (result.coverage.share, "/stock" in result.incomplete_reason) == (50, True)


@pytest.mark.parametrize(("least", "passes"), [(50, True), (51, False)])
def test_min_coverage_decides(least, passes):
    site = behind(when(lambda _, calls: calls, lambda: page("No", 403)))
    result = scan(site, SQL, min_coverage=least)
    assert (result.coverage.share, result.incomplete_reason is None) == (50, passes)


@pytest.mark.parametrize(
    ("options", "passes"),
    [({}, False), ({"min_coverage": 0}, True), ({"checks": ["security_headers"]}, True)],
)
def test_one_page_without_input(options, passes):
    async def handler(_):
        return page("Coming soon")

    assert (scan(handler, **options).incomplete_reason is None) is passes


def test_a_script_shell_with_nothing_tested_behind_it_is_incomplete():
    async def handler(request):
        if request.path == "/app.js":
            return web.Response(text="start(window.config)", content_type="text/javascript")
        return page("<div id=root></div><script src=/app.js></script>")

    result = scan(handler, XSS)
    assert ("script shell" in result.incomplete_reason, route(result, "/").status) == (
        True,
        "skipped",
    )


def test_a_cache_is_asked_to_stand_aside_and_is_named_if_it_will_not():
    def cached(obeys):
        def wall(request, calls):
            if calls and not (obeys and request.headers.get("Cache-Control") == "no-cache"):
                return page("In store: washer", headers={"Age": "12"})
            return None

        return scan(behind(wall), SQL)

    assert FLAW in confirmed(cached(obeys=True))
    assert "cache" in route(cached(obeys=False), "/stock").reason


def test_an_api_that_answers_200_with_an_error_has_not_been_tested():
    async def handler(request):
        healthy = request.path == "/health"
        return web.json_response({"ok": True} if healthy else {"meldung": "Sitzung abgelaufen"})

    paths = {f"/{name}": {"get": {"parameters": [parameter("q")]}} for name in "abc"}
    result = scan(handler, SQL, spec=document(paths | {"/health": {"get": {}}}))
    assert (result.coverage.share, bool(result.incomplete_reason)) == (0, True)


def test_a_cookie_that_changes_nothing_is_no_login():
    result = scan(
        behind(lambda *_: None), XSS, auth={"header_name": "Cookie", "header_value": "sid=old"}
    )
    assert ("no effect" in result.incomplete_reason, result.coverage.authenticated) == (True, False)


def test_a_login_that_ends_at_a_second_factor_is_incomplete():
    site = Members()

    async def handler(request):
        if request.path == "/login" or not site.admits(request):
            return await site.handle(request)
        if request.path == "/weiter":
            return page("<form method=post>Code <input name=code><button>OK</button></form>")
        return redirect("/weiter")

    assert "second factor" in scan(handler, XSS, auth=LOGIN).incomplete_reason


def test_a_session_that_ends_behind_its_greeting_is_renewed():
    site, probed = Members(), []

    async def handler(request):
        answer = await site.handle(request)
        probed.extend([request] * is_odd(request, 0))
        is_ended = request.path in site.routes and site.logins == 1 and probed
        return page("Hello ada. Bitte neu anmelden.") if is_ended else answer

    result = scan(handler, XSS, auth=LOGIN)
    assert (result.incomplete_reason, len(confirmed(result)), site.logins > 1) == (None, 1, True)


def test_a_new_login_that_does_not_help_leaves_the_old_session_in_use():
    site, probed, sessions = Members(), [], []

    async def handler(request):
        answer = await site.handle(request)
        sessions.append(request.cookies.get("sid"))
        probed.extend([request] * (request.path == site.routes[0] and is_odd(request, 0)))
        return page("Closed for the day.") if request.path == site.routes[0] and probed else answer

    scan(handler, XSS, auth=LOGIN)
    assert site.logins > 1
    first, second = list(site.sessions)[:2]
    assert first in sessions[sessions.index(second) :][10:]


def test_a_token_that_any_page_spends_is_used_with_nothing_else_in_flight():
    paths, session = [f"/{name}" for name in ("oak", "elm", "ash", "fir")], {}

    async def handler(request):
        if request.path not in paths:
            return page(links(*paths)) if request.path == "/" else missing()
        sent = await fields_of(request)
        if request.method == "POST" and sent.get("t") != session["token"]:
            return redirect(request.path)
        session["token"] = secrets.token_hex(16)
        fields = f"<input name=word><input type=hidden name=t value={session['token']}>"
        return page(f"<form method=post>{fields}</form>{sent.get('word', '')}")

    assert {each for _, each, _ in confirmed(scan(handler, XSS))} == set(paths)


def test_fields_that_exclude_each_other_are_tested_in_turn():
    markup = "<form method=post><input name=bin><input name=shelf><button>Go</button></form>"

    async def handler(request):
        given = [each for each in (await fields_of(request)).values() if each]
        if len(given) == 1:
            return stock(given[0])
        return page(markup + "Nur eins, bitte." * bool(given)) if request.path == "/" else missing()

    assert {name for *_, name in confirmed(scan(handler, SQL))} == {"bin", "shelf"}


def test_a_probes_value_is_not_kept_as_a_cookie():
    kept = set()

    async def handler(request):
        if request.path != "/":
            return missing()
        kept.add(request.cookies.get("user", "1")) if request.method == "GET" else None
        answer = page("<form method=post><input name=id></form>")
        if request.method == "POST":
            answer.set_cookie("user", re.sub(r"\s", "", (await fields_of(request)).get("id", "")))
        return answer

    scan(handler, ["stack_trace", *SQL], depth="quick")
    assert kept == {"1"}


@pytest.fixture(scope="module")
def seed():
    [found] = scan(behind(lambda *_: None), SQL).retest_seeds.values()
    return found


@pytest.mark.parametrize("version", [1, 2])
@pytest.mark.parametrize("everywhere", [True, False])
@pytest.mark.parametrize(
    "answer",
    [lambda: page("Wartung"), lambda: page("No", 400), lambda: redirect("/consent")],
    ids=["page", "status", "redirect"],
)
def test_a_retest_behind_a_wall_cannot_tell(seed, version, everywhere, answer):
    if version == 1:
        seed = {
            name: value for name, value in seed.items() if name not in ("face", "format_version")
        }
    site = behind(when(lambda _, calls: everywhere or calls, answer))
    assert scan(site, retest=seed, outage_seconds=0.1).clean == set()


def test_a_retest_sees_a_mended_page_that_was_also_redesigned(seed):
    def redesigned(request, calls):
        found = request.query.get("bin") == "north"
        return page("Lager: Scheiben" if found else "Leer") if calls else None

    assert scan(behind(redesigned), retest=seed).clean == {seed["fingerprint"]}


def test_a_look_up_whose_record_appears_during_the_scan_is_no_wall():
    asked = []

    async def handler(request):
        if request.path != "/find":
            return page(links("/find?name=rope"))
        asked.append(request)
        is_there = request.query.get("name") == "rope" and len(asked) > 1
        return page("In stock, third aisle" if is_there else "Nothing like that here")

    result = scan(handler, SQL)
    assert (result.incomplete_reason, route(result, "/find").status) == (None, "tested")


def test_an_echo_right_behind_a_link_with_a_query_shows_that_the_page_reads_it():
    async def any_path(request):
        return page(f'<a href="/?q=tea">Tea</a><p>{escape(request.query.get("q", ""))}</p>')

    routes = scan(any_path, ["reflected_xss"], depth="quick").coverage.routes
    assert [each.status for route in routes for each in route.parameters] == ["tested"]
