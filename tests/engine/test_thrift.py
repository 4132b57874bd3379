"""Requests that a scan can spare, and the order of those that it cannot."""

import asyncio
from collections import Counter
from html import escape
from itertools import product

import pytest

from proofscan.engine.messages.answer import Answer
from proofscan.engine.messages.endpoint import Endpoint
from proofscan.engine.techniques.injection.later import seems_to_fail
from proofscan.engine.transport.token_keeper import TokenKeeper, tokens_on
from proofscan.net.messages import Request, Response
from tests.engine.sites import LOGIN, LOGIN_FORM, XSS, echo, links, missing, recorded, redirect
from tests.support.scanning import confirmed, page, scan

NAMES = ["".join(letters) for letters in product("bdg", "aeiou", "x")]


def test_a_page_that_never_shows_the_token_is_loaded_twice_only():
    call = Endpoint.at("http://site.invalid/rows").changed(
        page="http://site.invalid/", token_fields=("X-Nonce",)
    )
    keeper, sent = TokenKeeper(), Counter()

    async def send(endpoint):
        sent[endpoint.route] += 1
        headers = (("Content-Type", "text/html"),)
        return Answer(Request("GET", endpoint.url), Response(200, headers, b"<p>Rows", 0))

    for _ in range(6):
        asyncio.run(keeper.submit(call, send, send, harmless=False, masked=False))
    assert sent == {"/": 2, "/rows": 6}


def test_a_token_that_its_page_still_holds_is_not_replaced_by_another_actions():
    call = Endpoint.at("http://site.invalid/rows?nonce=for-the-rows").changed(
        token_fields=("nonce",)
    )

    def tokens(script):
        markup = f"<form><input name=nonce value=for-the-form></form><script>{script}</script>"
        response = Response(200, (("Content-Type", "text/html"),), markup.encode(), 0)
        return tokens_on(Answer(Request("GET", "http://site.invalid/"), response), call)

    assert tokens("rows('for-the-rows')") == {"nonce": "for-the-rows"}
    assert tokens("rows()") == {"nonce": "for-the-form"}


def test_a_logins_cookie_that_half_the_site_reads_is_probed_on_a_few_routes():
    async def handler(request):
        name = request.path.strip("/")
        if name == "login":
            response = redirect("/") if request.method == "POST" else page(LOGIN_FORM)
            if request.method == "POST":
                response.set_cookie("member", "0123456789abcdef")
            return response
        if name not in ("", *NAMES):
            return missing()
        is_read = not name or name[1] in "ae"
        if is_read and request.cookies.get("member") != "0123456789abcdef":
            return redirect("/login")
        return page(f"<h1>{name}</h1><{name}z>" + links(*(f"/{each}" for each in NAMES)))

    routes = scan(handler, XSS, auth=LOGIN).coverage.routes
    assert 0 < sum(each.name == "member" for it in routes for each in it.parameters) <= 4


def test_routes_that_refuse_with_500_do_not_hold_up_a_cheaper_one():
    async def handler(request):
        name = request.path.strip("/")
        if not name:
            return page(links("/shelf?q=1", *(f"/{it}?a=1&b=1&c=1&d=1&e=1" for it in NAMES)))
        if name == "shelf":
            return echo(request, flawed=False)
        if name not in NAMES:
            return missing()
        return page(f"<{name}z>", 200 if set(request.query.values()) == {"1"} else 500)

    log = []
    scan(recorded(handler, log), XSS, concurrency=1)
    last = {request.path: index for index, request in enumerate(log) if "qz" in request.path_qs}
    assert last["/shelf"] < sorted(last[f"/{name}"] for name in NAMES)[len(NAMES) // 2]


def test_the_rows_of_a_form_share_the_probes_of_their_fields():
    rows = "".join(f"<input name='item[{-row}][title]'>" for row in range(1, 9))

    async def handler(request):
        form = f"<form method=post>{rows}<button>Add</button></form>"
        return page(form) if request.path == "/" else missing()

    routes = scan(handler, XSS).coverage.routes
    assert [len(each.parameters) for each in routes if each.method == "POST"] == [1]


def test_more_rows_in_a_form_cost_no_more_requests():
    def posts_for(count):
        rows = "".join(f"<input name='item[{row}][title]' value=tea>" for row in range(count))
        posts = []

        async def handler(request):
            posts.extend([await request.post()] if request.method == "POST" else [])
            form = f"<form method=post>{rows}<button>Add</button></form>"
            return page(form) if request.path == "/" else missing()

        scan(handler, ["command_injection"])
        return len(posts)

    assert posts_for(30) == posts_for(3)


def test_a_row_that_each_probe_overwrites_is_left_with_its_mark():
    kept = {}
    rows = "".join(f"<input name='item[{row}][title]' value=tea>" for row in range(3))

    async def handler(request):
        if request.method == "POST":
            kept.update(await request.post())
            return page("Added")
        if request.path == "/list":
            return page(f"<h1>Latest</h1><p>{kept.get('item[0][title]', '')}</p>")
        form = f"<form method=post action=/add>{rows}<input type=hidden name='item[9][title]'>"
        home = f"{form}<button>Add</button></form>{links('/list')}"
        return page(home) if request.path == "/" else missing()

    result = scan(handler, ["command_injection", "stored_xss"])
    assert confirmed(result) == {("stored_xss", "/add", "item[0][title]")}


def asked_of(handler, path, checks=XSS, **options):
    log = []
    result = scan(recorded(handler, log), checks, **options)
    return [request for request in log if request.path.startswith(path)], result


def test_a_token_that_outlasted_one_form_is_not_fetched_for_the_next():
    keeper, loads = TokenKeeper(), Counter()

    async def send(endpoint):
        loads[endpoint.route] += 1
        markup = b"<form><input name=csrf value=0123456789abcdef></form>"
        return Answer(
            Request("GET", endpoint.url), Response(200, (("Content-Type", "text/html"),), markup, 0)
        )

    for name in ("first", "first", "second", "third"):
        form = Endpoint.at("http://site.invalid/save?csrf=0123456789abcdef").changed(
            page=f"http://site.invalid/{name}", token_fields=("csrf",)
        )
        asyncio.run(keeper.submit(form, send, send, harmless=False, masked=False))
    assert loads == {"/first": 2, "/save": 4}


def test_a_lists_search_is_not_sent_again_under_each_order():
    async def handler(request):
        order = escape(request.query.get("order", "none"))
        form = f"<form action=/find><input type=hidden name=order value='{order}'><input name=q>"
        if request.path[1:] not in ("", *NAMES):
            return echo(request) if request.path == "/find" else missing()
        menu = links(*(f"/{name}?order={name}" for name in NAMES))
        return page(f"<{escape(request.path[1:])}z>{menu}{form}</form>")

    asked, result = asked_of(handler, "/find", depth="quick")
    assert len({each.query["order"][:3] for each in asked}) <= 2
    assert confirmed(result) == {("reflected_xss", "/find", "q")}


def test_searches_that_differ_in_a_hidden_word_of_their_own_are_all_sent():
    reports = ("sales", "users", "orders", "audit")

    async def handler(request):
        form = "<form action=/find><input type=hidden name=report value={}><input name=q></form>"
        if request.path == "/find":
            return echo(request, flawed=False)
        if request.path[1:] in reports:
            return page(f"<{request.path[1:]}z>" + form.format(request.path[1:]))
        return page(links(*(f"/{each}" for each in reports))) if request.path == "/" else missing()

    asked, _ = asked_of(handler, "/find")
    assert {each.query["report"] for each in asked} >= set(reports)


def test_later_mixes_of_a_pages_inputs_get_few_visits():
    async def handler(request):
        mixes = (f"/list?{key}={name}" for key in "uvw" for name in NAMES)
        return page(links(*mixes) if request.path == "/" else "Rows")

    asked, _ = asked_of(handler, "/list", ["security_headers"])
    visits = Counter(key for each in asked for key in each.query)
    assert visits["w"] <= 4 < visits["u"]


def test_a_guess_that_gets_a_folders_changing_dashboard_is_no_route():
    words, news = " ".join(map("".join, product(NAMES, NAMES))), iter(product(NAMES, repeat=3))

    async def handler(request):
        if not request.path.startswith("/admin/"):
            return page(links("/admin/")) if request.path == "/" else missing()
        if request.path == "/admin/real":
            return page("<form><input name=q></form>" + request.query.get("q", ""))
        guesses = "<script>x = ['/admin/ghost/one', '/admin/real']</script>"
        return page(f"{words} {''.join(next(news))} {guesses}<form><input name=note></form>")

    result = scan(handler, XSS)
    assert {each.route for each in result.coverage.routes} >= {"/admin/", "/admin/real"}
    assert [each.route for each in result.coverage.routes if "ghost" in each.route] == []


def test_a_large_page_that_repeats_its_name_is_not_taken_for_its_folders():
    words = " ".join(map("".join, product(NAMES, NAMES)))

    async def handler(request):
        if request.path.startswith("/tag/"):
            return page(f"{words} <h1>Posts tagged {request.path[5:]}</h1>")
        return page(links("/tag/python")) if request.path == "/" else missing()

    assert confirmed(scan(handler, XSS)) == {("reflected_xss", "/tag/{name}", "name")}


@pytest.mark.parametrize("is_guarded", [True, False])
def test_a_key_that_the_site_checks_before_any_page_is_probed_on_three(is_guarded):
    async def handler(request):
        name, is_wrong = request.path.strip("/"), request.query.get("key", "open") != "open"
        if is_wrong and (is_guarded or name in NAMES):
            return page("Wrong key", 400)
        if not name:
            return page(links(*(f"/{each}/?key=open" for each in NAMES)))
        return page(f"<{name}z>{name}") if name in NAMES else missing()

    routes = scan(handler, XSS).coverage.routes
    assert sum(bool(each.parameters) for each in routes) == (3 if is_guarded else len(NAMES))


def test_a_probe_that_hung_is_not_sent_to_the_pages_other_variants():
    hung = []

    async def handler(request):
        if request.query.get("file", "").startswith("../"):
            hung.append(request.query["file"])
            await asyncio.sleep(3)
        return page(links("/show?file=a.txt&x=1", "/show?file=a.txt&y=1"))

    scan(handler, ["path_traversal"], response_seconds=1, concurrency=1)
    assert len(hung) == len(set(hung)) > 0


def test_a_check_that_is_spared_a_hung_probe_is_not_clean():
    async def handler(request):
        value = request.query.get("id")
        if value == "7-0":
            await asyncio.sleep(3)
        if value is None:
            return page(links("/show?id=7"))
        return page("Kettle" if value.lstrip("0") == "7" else "Nothing here")

    checks = ["code_injection", "sql_injection"]
    assert scan(handler, checks, response_seconds=1).clean == set()


def test_a_look_up_that_takes_sql_goes_ahead_of_pages_that_only_echo():
    async def handler(request):
        name, value = request.path.strip("/"), request.query.get("q", "")
        if not name:
            return page(links(*(f"/{each}?q=tea" for each in NAMES), "/zoo?page=shelf&q=tea"))
        if name == "zoo":
            return page("Green and black" if value.replace("'\n'", "") == "tea" else "Nothing")
        return page(f"<{name}z>{escape(value)}") if name in NAMES else missing()

    asked, _ = asked_of(handler, "/", concurrency=1)
    surveyed = [each.path for each in asked if "qzm" in each.query.get("q", "")]
    assert surveyed.index("/zoo") < len(surveyed) / 2


@pytest.mark.parametrize(("tag", "fails"), [("script", False), ("p", True)])
def test_a_page_does_not_fail_by_holding_an_errors_words_for_its_scripts(tag, fails):
    markup = f"<{tag}>'An error occurred'</{tag}>".encode()
    response = Response(200, (("Content-Type", "text/html"),), markup, 0)
    assert seems_to_fail(Answer(Request("GET", "http://site.invalid/"), response)) is fails
