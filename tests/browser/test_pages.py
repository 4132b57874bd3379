"""Small pages: when a browser is used, what its requests may do, and retests."""

import base64
from urllib.parse import quote

import pytest
from aiohttp import web

from proofscan.engine.chromium.local import LocalChromium
from proofscan.engine.messages.uniqueness import made_up_name
from proofscan.engine.sources.browser import agenda
from proofscan.engine.sources.browser.visitor import Visitor
from tests.support.scanning import confirmed, page, scan
from tests.support.servers import serving

SHELL = '<div id="root"></div><script src="/app.js"></script>'
BUSY_PAGE = """
const call = (path, method, body) => fetch(`/api/${path}`, {method, body});
for (const origin of origins)
  document.head.appendChild(document.createElement('script')).src = origin + '/app.js';
call('excluded'); call('orders/7', 'DELETE'); call('report', 'POST', '{"week": 3}');
new WebSocket('ws://' + location.host + '/live');
root.innerHTML = '<p><button>Go on</button></p><p><button>Mail all</button></p>' +
  '<section><input value=Shop><button>OK</button></section>';
const [go, mail, save] = document.querySelectorAll('button');
go.onclick = () => call('orders/7/ship', 'POST');
mail.onclick = () => call('mail');
save.onclick = () => call('site', 'POST', JSON.stringify({title: save.previousSibling.value}));
"""
SHOWS_FRAGMENT = "root.{} = decodeURIComponent(location.hash.slice(1))"


def site(code, log=None, shell=SHELL):
    async def handler(request):
        if log is not None:
            log.append((request.method, request.path, request.headers))
        if request.path == "/app.js":
            return web.Response(
                text=code() if callable(code) else code, content_type="text/javascript"
            )
        if request.path.startswith("/api/"):
            return web.json_response({"path": request.path_qs})
        return page(shell) if request.path == "/" else web.Response(status=404)

    return handler


def test_without_a_browser_a_shell_is_skipped_and_one_line_says_how_to_get_one(monkeypatch):
    monkeypatch.delenv("PROOFSCAN_CHROMIUM")
    monkeypatch.setattr("proofscan.engine.chromium.programs._usual_places", list)
    result = scan(site(SHOWS_FRAGMENT.format("innerHTML")), ["dom_xss"], chromium=LocalChromium())
    assert not result.coverage.browser.used
    assert "proofscan install-browser" in result.coverage.browser.reason
    assert sum("install-browser" in each for each in result.coverage.notes) == 1
    assert [each.status for each in result.coverage.routes if each.route == "/"] == ["skipped"]
    assert not result.clean


def test_auto_starts_no_browser_for_a_site_that_the_server_renders(chromium):
    markup = '<a href="/?q=1">Tea</a><button id=menu>Menu</button><script src="/app.js"></script>'
    result = scan(site("menu.onclick = () => menu.remove()", shell=markup), chromium=chromium)
    assert not result.coverage.browser.used
    assert result.coverage.browser.reason == "no page's scripts build it or read its address"


def test_the_viewer_of_an_api_document_is_checked_but_not_explored(chromium):
    viewer = """
    fetch('/tides.json');
    root.innerHTML = '<a href="#/tides/list">List</a><button>Try it</button>' +
      decodeURIComponent(location.hash);
    """

    async def handler(request):
        if request.path == "/tides.json":
            return web.json_response({"openapi": "3.0.0", "paths": {}})
        return await site(viewer)(request)

    result = scan(handler, ["dom_xss"], chromium=chromium)
    assert (result.coverage.browser.pages, result.coverage.browser.actions) == (1, 0)
    assert [each.check_id for each in result.findings] == ["dom_xss"]


def test_a_retest_tells_a_flaw_from_a_fix_and_from_another_page(chromium):
    code = ["root.before(document.createElement('hr'));" + SHOWS_FRAGMENT.format("innerHTML")]
    with serving(site(lambda: code[0])) as origin:
        first = scan(origin, ["dom_xss"], chromium=chromium)
        [(fingerprint, seed)] = first.retest_seeds.items()
        assert confirmed(scan(origin, retest=seed, chromium=chromium)) == confirmed(first)
        assert "needs a browser" in scan(origin, retest=seed).incomplete_reason
        code[0] = code[0].replace("innerHTML", "textContent")
        assert scan(origin, retest=seed, chromium=chromium).clean == {fingerprint}
        code[0] = "document.body.replaceWith(document.createElement('frameset'))"
        assert scan(origin, retest=seed, chromium=chromium).clean == set()


def test_a_pages_requests_obey_scope_exclusions_and_effects(chromium):
    own, assets, foreign = [], [], []
    with (
        serving(site("fetch('/api/from-asset')", assets)) as cdn,
        serving(site("", foreign)) as other,
    ):
        code = f"const origins = {[cdn, other]};{BUSY_PAGE}"
        result = scan(
            site(_hidden(code), own),
            ["sql_injection"],
            chromium=chromium,
            asset_origins=[cdn],
            exclude=["/api/excluded"],
            skip_actions=["Mail all"],
            headers={"X-Wall": "the-wall-secret"},
        )
    sent = {(method, path) for method, path, _ in own if path.startswith("/api/")}
    assert {("GET", "/api/from-asset"), ("POST", "/api/report")} <= sent
    harmful = {"/api/excluded", "/api/orders/7", "/api/orders/7/ship", "/api/mail", "/api/site"}
    assert not harmful & {path for _, path in sent}
    assert [(method, path, "X-Wall" in sent) for method, path, sent in assets] == [
        ("GET", "/app.js", False)
    ]
    assert not foreign
    assert result.coverage.browser.refused_origins == [other]
    assert any("WebSocket at /live" in each for each in result.coverage.notes)
    reasons = {each.route: each.reason for each in result.coverage.routes}
    assert "edit something that was there" in reasons["/api/site"]


def test_a_post_that_a_view_sends_by_itself_is_not_probed_if_it_only_stores(chromium):
    code = """
    const body = () => new URLSearchParams({week: 3, csrf_token: '0123456789abcdef0123'});
    for (const name of root.title.split(' ')) fetch(name, {method: 'POST', body: body()});
    """
    shell = SHELL.replace("<div", '<div title="tally rows"')
    weeks = {"/tally": set(), "/rows": set()}

    async def handler(request):
        if request.method != "POST" or request.path not in weeks:
            return await site(code, shell=shell)(request)
        weeks[request.path].add((await request.post()).get("week"))
        return web.json_response({"rows": []} if request.path == "/rows" else {"success": True})

    scan(handler, ["sql_injection"], chromium=chromium)
    assert weeks["/tally"] == {"3"}
    assert len(weeks["/rows"]) > 1


def test_typed_text_that_a_toolbar_added_to_is_not_taken_for_a_stored_value():
    name = made_up_name("proofscanabc")
    visitor = Visitor(None, None, None, typed=[name, "5"])
    assert visitor.has_typed(f"{name}<strong>")
    assert not visitor.has_typed(made_up_name("proofscanabc"))
    assert not visitor.has_typed("15 crates")


def test_a_view_that_is_lost_is_listed_and_the_others_are_tested(chromium):
    code = """root.innerHTML = '<a href="#/bad">Bad</a><a href="#/good?x=1">Good</a><p id=out></p>';
    (onhashchange = () => {
      if (location.hash == '#/bad') for (let n = 0; n < 22; n++) open(), setInterval(fetch, 99, 0);
      out.innerHTML = new URLSearchParams(location.hash.split('?')[1]).get('x');
    })()"""
    result = scan(site(code), ["dom_xss"], chromium=chromium)
    assert {(check, name) for check, _, name in confirmed(result)} == {("dom_xss", "x")}
    bad = next(each for each in result.coverage.routes if each.route == "/#/bad")
    assert (bad.status, bad.reason) == ("errored", "the browser closed it: it kept opening windows")


def test_a_pasted_token_reaches_the_page_and_the_probes_as_the_page_sends_it(chromium):
    token, log = "a-pasted-token-of-some-length", []
    code = """const key = localStorage.getItem('app.accessToken');
    root.innerHTML = `<button>${'x'.repeat(79)}🎉</button>`;
    if (key) document.querySelector('button').onclick = () =>
      fetch('/api/mine?q=tea', {headers: {'X-Access-Token': key}})"""
    scan(site(_hidden(code), log), ["sql_injection"], chromium=chromium, auth={"token": token})
    sent = [headers.get("X-Access-Token") for _, path, headers in log if path == "/api/mine"]
    assert sent.count(token) > 3


def test_a_page_that_cuts_its_own_address_up_is_run_and_proved_past_a_strict_server(chromium):
    async def handler(request):
        if request.query.get("lang", "en") != "en":
            raise web.HTTPFound("/?lang=en")
        return page("""<a href=/>Home</a><select><script>const at = location.href.indexOf("lang=");
        if (at > 0) document.write(`<option>${decodeURI(location.href.slice(at + 5))}</option>`)
        </script></select>""")

    [finding] = scan(handler, ["dom_xss"], chromium=chromium).findings
    assert (finding.location, finding.parameter) == ("fragment", "lang")


def _hidden(text):
    """From the reader of scripts that needs no browser."""
    return f"eval(decodeURIComponent(atob('{base64.b64encode(quote(text).encode()).decode()}')))"


@pytest.mark.parametrize(("use", "pressed"), [("auto", 2), ("on", 3)])
def test_auto_gives_a_page_that_the_server_built_a_quarter_of_the_presses(
    chromium, monkeypatch, use, pressed
):
    monkeypatch.setitem(agenda._LIMITS, "standard", agenda._Limits(views=9, presses=8))
    code = "root.innerHTML = escape(location.hash)"
    frame = f"<p id=root></p><a href=/a>A</a> <a href=/b>B</a><script>{code}; var {{}}</script>"

    async def handler(request):
        name = request.path.strip("/") or "start"
        own = f"<button class={name} onclick='root.title = 1'>Show {name}</button>"
        return page(own + frame.format(name)) if name in ("start", "a", "b") else page("", 404)

    result = scan(handler, ["dom_xss"], chromium=chromium, browser=use)
    assert result.coverage.browser.actions == pressed
