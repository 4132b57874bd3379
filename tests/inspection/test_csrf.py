import itertools
from contextlib import suppress

import jinja2
import pytest
from aiohttp import web

from tests.inspection.sites import LOGIN, SESSION, member_site
from tests.support.scanning import confirmed, page, scan, suspected

TOKEN = "Zk3p9Qw1Lm8Xv2Rt7Yb4"
FOUND = {("csrf", "/note", None)}


def notes(*, token_field=None, allows=lambda request, form: True, refusal=403, keeps=True):
    saved = []
    hidden = f"<input type=hidden name={token_field} value={TOKEN}>" if token_field else ""

    async def handle(request):
        if request.method != "POST":
            form = f"<form method=post action=/note>{hidden}<input name=text></form>"
            return page(f"Hello Ann {form}{' '.join(saved[-1:])}")
        form = await request.post()
        allowed = allows(request, form)
        if allowed and keeps:
            saved.append(form["text"])
        return web.Response(status=303 if allowed else refusal, headers={"Location": "/"})

    return handle


def has_token(_, form):
    return TOKEN in form.values()


def scan_as_member(inside, **cookie):
    return scan(member_site(inside, **cookie), ["csrf"], auth=LOGIN)


@pytest.mark.parametrize(
    "inside",
    [
        notes(),
        notes(keeps=False),
        notes(token_field="csrf_token"),
        notes(token_field="csrf_token", allows=lambda _, f: f.get("csrf_token", TOKEN) == TOKEN),
    ],
    ids=["no token", "no visible effect", "token ignored", "token optional"],
)
def test_forged_request_is_accepted(inside):
    assert confirmed(scan_as_member(inside)) == FOUND


@pytest.mark.parametrize(
    "inside",
    [
        notes(token_field="csrf_token", allows=has_token),
        notes(token_field="f7", allows=has_token),
        notes(allows=lambda request, _: request.headers["Origin"] == str(request.url.origin())),
        notes(allows=lambda request, _: request.headers.get("Sec-Fetch-Site") != "cross-site"),
    ],
    ids=["token", "token of any name", "origin", "fetch metadata"],
)
def test_forged_request_is_refused(inside):
    assert scan_as_member(inside).findings == []


@pytest.mark.parametrize(("message", "outcome"), [("Saved", confirmed), ("", suspected)])
def test_form_that_is_shown_again_with_its_stored_value(message, outcome):
    async def settings(request):
        form = "<form method=post action=/note><input name=email value=ann@example.com></form>"
        return page(f"Hello Ann {form}{message if request.method == 'POST' else ''}")

    assert outcome(scan_as_member(settings)) == FOUND


@pytest.mark.parametrize("name", ["_nonce_add-note", "k"])
@pytest.mark.parametrize("by_link", [False, True])
def test_a_forgery_carries_no_short_token_either(name, by_link):
    saved = []

    async def guarded(request):
        given = {**request.query, **await request.post()}
        if request.path != "/note":
            form = (
                f"<form method=post action=/note><input type=hidden name={name} value=85f88b3230>"
            )
            link = f"<a href='/note?id=4&{name}=85f88b3230'>Attach</a>"
            return page(f"Hello Ann {link if by_link else form}<input name=text>{saved[-1:]}")
        if given.get(name) != "85f88b3230":
            return page("Expired", 403)
        saved.append(given.get("text"))
        return web.Response(status=303, headers={"Location": "/"})

    findings = scan_as_member(guarded).findings
    assert saved
    assert not any(each.confirmed for each in findings)
    assert findings == [] or name == "k"


def test_a_form_that_needs_a_short_id_is_not_taken_for_guarded():
    saved = []

    async def reviews(request):
        if request.method == "GET":
            hidden = "<input type=hidden name=product value=5f3a9c1e>"
            return page(f"Hello Ann <form method=post>{hidden}<input name=text></form>{saved[-1:]}")
        given = await request.post()
        if given.get("product") != "5f3a9c1e":
            return page("No such product", 404)
        saved.append(given.get("text"))
        return web.Response(status=303, headers={"Location": "/"})

    result = scan_as_member(reviews)
    [finding] = result.findings
    assert not finding.confirmed
    assert "It needed product" in finding.proof.summary
    assert finding.fingerprint not in result.clean


def test_a_guarded_link_that_was_aimed_at_no_object_proves_nothing():
    async def library(request):
        if request.path == "/note":
            return page("Hello Ann. Your pictures are shown as a grid")
        return page("Hello Ann <a href='/note?id=4&k=85f88b3230'>Attach</a>")

    assert confirmed(scan_as_member(library)) == set()


def test_button_that_only_opens_a_guarded_editor():
    async def wiki(request):
        token = f"<input type=hidden name=csrf value={TOKEN}>" if request.method == "POST" else ""
        if "csrf" in await request.post():
            return page("Saved")
        return page(f"Hello Ann <form method=post action=/note>{token}<button>Edit</button></form>")

    assert scan_as_member(wiki).findings == []


def test_silent_refusal_is_never_confirmed():
    result = scan_as_member(notes(token_field="csrf_token", allows=has_token, refusal=303))
    assert confirmed(result) == set()
    assert suspected(result) <= FOUND


@pytest.mark.parametrize(("same_site", "found"), [("Lax", set()), ("None", FOUND)])
def test_same_site_cookie_protects_across_checkpoints(same_site, found):
    site = member_site(notes(), f"sid={SESSION}; Path=/; SameSite={same_site}")
    turns = itertools.count(1)
    result = scan(site, ["csrf"], auth=LOGIN, should_stop=lambda: next(turns) % 5 == 0)
    assert confirmed(result) == found


def test_public_form_has_no_session_to_ride():
    inside = notes()

    async def public(request):
        response = await inside(request)
        response.set_cookie("sessionid", SESSION)
        return response

    assert scan(public, ["csrf"]).findings == []


def test_the_login_name_in_the_users_own_profile_is_sent_as_it_is():
    login, names = LOGIN | {"username": "proofscan"}, set()

    async def profile(request):
        if request.method == "POST":
            names.add((await request.post()).get("username"))
            return web.Response(status=303, headers={"Location": "/"})
        fields = "<input name=username value=proofscan><input name=motto>"
        return page(f"Hello <form method=post action=/profile>{fields}</form>")

    result = scan(member_site(profile), ["csrf"], auth=login)
    assert (confirmed(result), names) == ({("csrf", "/profile", None)}, {"proofscan"})


@pytest.mark.parametrize(("same_site", "found"), [("Lax", FOUND), ("Strict", set())])
def test_a_form_that_changes_something_by_get(same_site, found):
    kept = [""]

    async def motto(request):
        kept[0] = request.query.get("motto", kept[0])
        return page(f"{kept[0]} <form action=/note><input name=motto><button>Change</button>")

    cookie = f"sid={SESSION}; Path=/; SameSite={same_site}"
    assert confirmed(scan_as_member(motto, cookie=cookie)) == found


def test_a_refusal_that_is_only_a_message_on_the_same_page():
    flash = []

    async def sizes(request):
        if request.method == "POST":
            flash.append("Size saved" if has_token(request, await request.post()) else "Try again")
            return web.Response(status=303, headers={"Location": "/"})
        fields = f"<input name=size><input type=hidden name=csrf value={TOKEN}>"
        return page(f"{flash.pop() if flash else ''}<form method=post action=/note>{fields}</form>")

    assert scan_as_member(sizes).findings == []


@pytest.mark.parametrize("is_run", [False, True])
def test_a_look_up_is_no_forgery_unless_its_value_is_run(is_run):
    async def look_up(request):
        said = ""
        if name := (await request.post()).get("text"):
            said = "Nobody is called "
            with suppress(jinja2.TemplateError):
                said += jinja2.Template(name).render() if is_run else "that"
        return page(f"Hello <form method=post action=/note><input name=text></form>{said}")

    result = scan(member_site(look_up), ["csrf", "template_injection"], auth=LOGIN)
    assert (confirmed(result) >= FOUND, suspected(result)) == (is_run, set())


@pytest.mark.parametrize("guard", ["", "<input type=password name=current_password>"])
def test_a_password_form_is_judged_by_its_markup_and_never_sent(guard):
    async def account(request):
        assert request.method == "GET"
        fields = "<input type=password name=new><input type=password name=again>"
        return page(f"<a href=/logout>Sign out</a><form method=post>{guard}{fields}<button>Save")

    result = scan_as_member(account)
    assert [(each.route, each.confirmed) for each in result.findings] == [("/", False)] * (
        not guard
    )
