"""A scan changes only what it made, and says what it sent."""

import html
import json
from dataclasses import replace

import pytest
from aiohttp import web

from proofscan.engine.messages.building import call_endpoint
from proofscan.engine.parsing.field_values import SOME_PASSWORD
from proofscan.engine.parsing.shapes import URLENCODED, Call, Occasion
from proofscan.engine.sources.crawl.aiming import judgement_of
from tests.engine.depot import SQL, fields_of, stock
from tests.engine.sites import XSS, links, missing, recorded, redirect, route
from tests.openapi.documents import TEXT, document, fields, parameter, taking
from tests.support.scanning import confirmed, page, scan

TOKEN = "<input type=hidden name=csrf_token value=0123456789abcdef0123>"
TWICE = "<input type=password name=a><input type=password name=b>"


def post(action, controls, label="Los"):
    return f"<form method=post action='{action}'>{controls}<button>{label}</button></form>"


def sent_to(markup, **options):
    """What the site's `/x` gets, when the start page holds this markup."""
    sent = []

    async def handler(request):
        if request.path.split("/")[1] == "x":
            sent.append((request.path, await fields_of(request), await request.text()))
        return page(markup) if request.path == "/" else page("Fertig")

    return sent, scan(handler, SQL, depth="quick", **options)


# No word of these says what they do.
NEVER_SENT = {
    "nothing to type": post("/x", TOKEN),
    "a prompt": "<form method=post action=/x onsubmit='return confirm(1)'><input name=a></form>",
    "a dangerous style": "<form method=post action=/x><input name=a><button class='btn-danger'>A",
    "a password twice": post("/x", TWICE),
    "a password alone": post("/x", "<input type=password name=a>"),
    "a password by GET": f"<form action=/x>{TWICE}</form>",
    "present values": post(
        "/x",
        f"{TOKEN}<input name=a value=Laden><input name=b value=Bonn>" * 2,
    ),
    "rows to tick": post(
        "/x",
        "<input name=a>" + "".join(f"<input type=checkbox name=r value={n}>" for n in "34"),
        "Add",
    ),
    "a link with a token": "<a href='/x?m=an&k=5f3a9c01de'>Los</a>",
    "a link with a prompt": "<a href=/x data-confirm=Sicher>Los</a>",
    "a call with nothing in it": "<script>fetch('/x', {method: 'POST'})</script>",
    "a call that replaces": "<script>fetch('/x', {method: 'PUT', body: 'a=' + b})</script>",
}


@pytest.mark.parametrize("name", NEVER_SENT)
def test_structure_alone_keeps_a_request_from_being_sent(name):
    sent, result = sent_to(NEVER_SENT[name])
    [entry] = [each for each in result.coverage.routes if each.route == "/x"]
    assert (sent, entry.status, entry.left_alone, entry.counted) == ([], "skipped", True, False)


@pytest.mark.parametrize("label", ["Refund", "Shut down", "Make public", "Add API key"])
def test_what_no_scan_does_stays_undone_with_may_change_all(label):
    assert sent_to(post("/x", "<input name=a>", label), may_change="all")[0] == []


def test_a_second_button_is_not_pressed():
    buttons = "<input type=submit name=one value=Merken><input type=submit name=two value=Leeren>"
    sent, _ = sent_to(f"<form method=post action=/x><input name=a>{buttons}</form>")
    assert {name for _, given, _ in sent for name in given if name in ("one", "two")} == {"one"}


@pytest.mark.parametrize(
    "markup",
    [
        post("/x/7", "<input name=grund>"),
        post("/x/7/erstatten", "<textarea name=grund></textarea>"),
        post("/x", "<input type=hidden name=order_id value=7>"),
        post("/x", "<input type=hidden name=id value=7><input name=title value=Tee>"),
        "<a href='/x?c=7&k=5f3a9c01de'>Los</a>",
        "<script>fetch('/x', {method: 'POST', body: JSON.stringify({id: 7, name: n})})</script>",
    ],
)
def test_an_edit_or_command_gets_an_id_that_nothing_has(markup):
    sent, result = sent_to(markup)
    ids = [part for path, given, body in sent for part in (*path.split("/"), *given.values())]
    ids += [str(json.loads(body)["id"]) for *_, body in sent if body.startswith("{")]
    assert sent
    assert not [each for each in ids if each == "7" or (each[:1] == "7" and not each[1].isdigit())]
    [entry] = [each for each in result.coverage.routes if each.route.startswith("/x")]
    assert "it was sent" in entry.reason


def test_a_comment_may_be_added_to_what_was_there():
    sent, _ = sent_to(post("/x/7/comments", "<textarea name=text></textarea>", "Post comment"))
    assert "/x/7/comments" in {path for path, *_ in sent}


@pytest.mark.parametrize("label", ["Update comment", "Save reply"])
def test_a_comment_that_was_there_is_not_rewritten(label):
    shown = "<input type=hidden name=comment_id value=7><input name=site><input name=by value=Ann>"
    sent, _ = sent_to(post("/x/comment", shown, label))
    assert [given for _, given, _ in sent if given.get("comment_id") == "7"] == []


def test_a_call_that_saves_a_shown_comment_is_an_edit():
    body = "action=edit-comment&comment_id=7&by=Ann&site=proofscanabcdefg"
    occasion = Occasion(pressed=True, typed=("proofscanabcdefg",), shown=("Ann",))
    call = Call("POST", "http://site.invalid/ajax", (), (), URLENCODED, body, "Update Comment")
    call = replace(call, occasion=occasion)
    assert judgement_of(call_endpoint(call, call.url), None, call).effect == "edit"


def test_read_only_follows_no_link_that_acts():
    markup = "<a href='/x?c=7&k=5f3a9c01de'>A</a><a href='/x/7/approve'>B</a>"
    sent, result = sent_to(markup + "<form action=/x><input name=a><button>Save", read_only=True)
    assert (sent, result.changes) == ([], [])


def test_skip_actions_leaves_out_a_button_and_not_its_page():
    markup = post("/x", "<input name=a>", "Newsletter senden") + post("/x/b", "<input name=b>")
    sent, result = sent_to(markup, skip_actions=["newsletter SENDEN"])
    assert {path for path, *_ in sent} == {"/x/b"}
    assert "skip_actions" in route(result, "/x", "POST").reason


@pytest.mark.parametrize(
    "fields_shown", ["<input name=title value='{}'>", "<textarea name=title>{}</textarea>"]
)
@pytest.mark.parametrize("before", ["Laden", ""])
def test_a_form_that_turns_out_to_save_is_put_back(fields_shown, before):
    stored = [before]

    async def handler(request):
        if request.method == "POST":
            stored.append((await fields_of(request))["title"])
        return page(post("/", fields_shown.format(html.escape(stored[-1]))))

    result = scan(handler, XSS)
    assert (len(stored), stored[-1]) == (3, before)
    assert "put back" in route(result, "/", "POST").reason
    assert [(each.route, each.count) for each in result.changes] == [("/", 2)]


def test_made_up_passwords_are_random_for_each_scan_and_in_no_report():
    markup = post("/x/register", f"<input name=login>{TWICE}", "Sign up")
    (first, result), (second, _) = sent_to(markup), sent_to(markup)
    passwords = [{given["a"] for _, given, _ in sent} for sent in (first, second)]
    assert [len(each) for each in passwords] == [1, 1]
    assert passwords[0] != passwords[1] != {SOME_PASSWORD}
    assert passwords[0].pop() not in result.model_dump_json()


def test_a_look_up_with_a_password_is_a_look_up():
    async def handler(request):
        if request.path != "/":
            return missing()
        boxes = "<input name=user><input type=password name=password>"
        return page(
            f"<form>{boxes}<button>Account details</button></form>{request.query.get('user')}"
        )

    assert confirmed(scan(handler, XSS)) == {("reflected_xss", "/", "user")}


class Notes:
    """Its edit form has a flaw. A note's page offers to delete it, behind a question."""

    def __init__(self, redirects):
        self.redirects = redirects
        self.notes, self.last = {"1": "Quarterly figures"}, 1

    async def handle(self, request):
        sent, (_, *path) = await fields_of(request), request.path.split("/")
        if path == ["notes"] and request.method == "POST":
            self.last += 1
            self.notes[str(self.last)] = sent.get("title", "")
            return redirect(f"/notes/{self.last}" if self.redirects else "/")
        if path[0] == "notes" and path[1:2] and path[1] in self.notes:
            return self._note(request, path[1], path[2:], sent)
        rows = (f"<a href=/notes/{k}>{html.escape(v)}</a>" for k, v in self.notes.items())
        home = page("".join(rows) + post("/notes", "<input name=title>", "Neu"))
        return home if path == [""] else missing()

    def _note(self, request, key, rest, sent):
        if rest == ["delete"] and request.method == "POST":
            del self.notes[key]
            return redirect("/")
        if rest:
            return page(post(request.path, TOKEN, "Ja")) if rest == ["delete"] else missing()
        if request.method == "POST":
            self.notes[key] = sent.get("title", "")
            return stock(sent.get("bin", ""))
        shown = (
            f'<input name=title value="{html.escape(self.notes[key])}"><input name=bin value=north>'
        )
        return page(post(request.path, shown) + links(f"/notes/{key}/delete"))


@pytest.mark.parametrize("redirects", [True, False])
def test_an_edit_is_tested_on_the_scans_own_object_which_is_deleted_afterwards(redirects):
    site = Notes(redirects)
    result = scan(site.handle, SQL)
    assert confirmed(result) == {("sql_injection", "/notes/{id}", "bin")}
    assert site.notes == {"1": "Quarterly figures"}
    [made] = [each for each in result.changes if each.route == "/notes"]
    assert len(made.created) == site.last - 1 == made.count
    assert made.removed == made.created


def test_a_finding_on_the_scans_own_object_is_retested_on_a_new_one():
    site = Notes(redirects=True)
    [seed] = scan(site.handle, SQL).retest_seeds.values()
    site.notes["2"] = "Someone else's by now"
    again = scan(site.handle, retest=seed)
    assert [each.fingerprint for each in again.findings] == [seed["fingerprint"]]
    assert site.notes["2"] == "Someone else's by now"


def test_may_change_all_edits_what_was_there():
    markup = post("/x/7", "<input name=title value=Tee>", "Save")
    assert "/x/7" in {path for path, *_ in sent_to(markup, may_change="all")[0]}


def test_an_operation_is_judged_by_the_documents_structure():
    log, body = [], taking(fields(["grund"], grund=TEXT))
    paths = {
        "/konto": {"get": {}},
        "/konto/aufloesen": {"post": body},
        "/neustart": {"post": {}},
        "/auftraege/{id}/erstatten": {
            "post": body | {"parameters": [parameter("id", "path", {"example": 7})]}
        },
        "/rechner": {"post": body},
    }

    async def handler(_):
        return web.json_response({"id": 1})

    scan(recorded(handler, log), SQL, spec=document(paths), depth="quick")
    posted = {request.path for request in log if request.method == "POST"}
    assert {path for path in posted if not path.startswith("/auftraege/")} == {"/rechner"}
    assert "/auftraege/7/erstatten" not in posted


def test_a_form_that_hides_its_objects_name_does_not_create():
    controls = f"{TOKEN}<input type=hidden name=team value=Owners><input name=note>"
    assert sent_to(post("/x/teams/owners/ok", controls))[0] == []


def test_a_bare_button_is_pressed_if_its_page_gave_it_a_cookie_to_send():
    async def handler(request):
        if request.path != "/stock":
            return page(links("/stock"))
        if request.method == "POST":
            return stock(request.cookies.get("bin", ""), True)
        answer = page(post("/stock", ""))
        answer.set_cookie("bin", "north", path="/stock")
        return answer

    assert confirmed(scan(handler, SQL)) == {("sql_injection", "/stock", "bin")}


def test_of_a_creating_forms_variants_only_the_plainest_is_sent():
    more = "<input type=hidden name=replaces value=main>"
    forms = [post("/x", f"<input name=title required>{each}") for each in (more, "")]
    sent, _ = sent_to("".join(forms))
    assert {name for _, given, _ in sent for name in given if name.isalpha()} == {"title"}


@pytest.mark.parametrize("previews", [False, True])
def test_an_id_that_a_page_only_carries_along_aims_nothing(previews):
    pages, done, seen = {"start": "Hello"}, [], set()

    async def handler(request):
        name, given = request.query.get("id", "start"), await fields_of(request)
        if request.method == "POST" and request.path == "/new":
            pages[given["title"]] = given["title"]
            return redirect(f"/wiki?id={given['title']}")
        done.extend([request.path] * (request.method == "POST"))
        here = html.escape(name)
        seen.update([name] * (previews and name not in pages))
        motto = f"Tea{len(seen)}"
        return page(
            html.escape(pages.get(name, "No such page"))
            + links("/wiki?id=start")
            + post("/new", "<input name=title required>")
            + post(f"/settings?id={here}", f"<input name=motto value={motto}>", "Save")
            + post(f"/plugin?id={here}", "", "Uninstall")
            + post(f"/cache?id={here}", "", "Los")
        )

    scan(handler, XSS)
    assert (len(pages) > 1, done) == (True, [])


@pytest.mark.parametrize(
    ("body", "is_sent"),
    [("themeId: 3", False), ("logAuthId: true", False), ("id: 3", True), ("noteId: 3", True)],
)
def test_an_edit_is_aimed_at_nothing_only_by_its_objects_own_id(body, is_sent):
    call = f"fetch('/x/notes', {{method: 'PATCH', body: JSON.stringify({{{body}, motto: 'Tea'}})}})"
    sent, _ = sent_to(f"<a href=/>Home</a><script>{call}</script>")
    assert bool(sent) == is_sent


def test_a_search_is_not_given_a_name_to_be_saved_under():
    sent, _ = sent_to("<form action=/x><input name=q><input name=@queryname value=Mine></form>")
    assert {given["@queryname"] for _, given, _ in sent if "@queryname" in given} == {""}


def test_a_file_beside_settings_is_a_setting():
    upload = (
        "<form method=post action=/x enctype=multipart/form-data><input type=file name=f></form>"
    )
    settings = post("/x", "<input name=colour value=white>", "Save")
    assert (bool(sent_to(upload)[0]), sent_to(upload + settings)[0]) == (True, [])


def test_every_hidden_number_is_replaced_where_any_may_name_the_object():
    hidden = "<input type=hidden name=menu value=7><input type=hidden name=item_id value=17>"
    sent, _ = sent_to(post("/x", f"{hidden}<input name=title value=Main>", "Save"))
    assert sent
    assert {given.get("menu") for _, given, _ in sent}.isdisjoint({"7"})
