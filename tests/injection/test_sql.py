import asyncio
import contextlib
import re
from collections import defaultdict
from functools import partial
from html import escape

import pytest

from tests.injection import databases
from tests.injection.sites import Site, assert_found, summary_of
from tests.support.scanning import page, scan

SQL = "sql_injection"
PLACES = {
    "number": ("SELECT name FROM items WHERE id = {}", "2"),
    "quoted": ("SELECT name FROM items WHERE kind = '{}' AND hits >= 0", "fruit"),
    "quoted_number": ("SELECT name FROM items WHERE id = '{}'", "2"),
    "listed": ("SELECT name FROM items WHERE kind IN ('{}', 'baked')", "fruit"),
    "like": ("SELECT name FROM items WHERE (name LIKE '%{}%') ORDER BY id", "ppl"),
    "order": ("SELECT name FROM items ORDER BY {} DESC", "name"),
}


@pytest.fixture(scope="module", params=["sqlite", "postgresql", "mariadb"])
def db(request):
    with getattr(databases, request.param)() as database:
        database.name = request.param
        yield database


def listing(db, statement, on_error, bound=False):
    def respond(value):
        try:
            rows = db.run(statement, value) if bound else db.run(statement.format(value))
        except db.error as error:
            if on_error == "shown":
                return page(f"<pre>{escape(str(error))}</pre>", status=500)
            if on_error == "hidden":
                raise
            rows = []
        shown = "".join(f"<li>{escape(row[0])}" for row in rows) if isinstance(rows, list) else ""
        return f"<h1>Results for {escape(value)}</h1><ul>{shown}</ul>"

    return respond


def test_shown_errors_are_found_at_quick_depth_and_type_errors_are_not(db):
    site = Site()
    for name, (statement, value) in PLACES.items():
        site.add(name, listing(db, statement, "shown"), value, SQL)
    bound = f"SELECT name FROM items WHERE id = {db.placeholder}"
    site.add("bound", listing(db, bound, "shown", bound=True), "2")
    quoted = listing(db, PLACES["quoted"][0], "shown")
    site.add("quotes_merged", lambda v: quoted(re.sub("'+", "'", v)), "fruit", SQL)
    result = site.assert_judged_rightly(depth="quick")
    assert "error" in summary_of(result, "/quoted")


def test_a_look_up_that_swallows_its_errors_is_found_at_quick_depth(db):
    site, (statement, value) = Site(), PLACES["quoted"]
    site.add("quoted", listing(db, statement, "swallowed"), value, SQL)
    bound = f"SELECT name FROM items WHERE kind = {db.placeholder}"
    site.add("bound", listing(db, bound, "swallowed", bound=True), value)
    site.assert_judged_rightly(depth="quick")


def test_swallowed_errors_leave_conditions_to_prove_it(db):
    site = Site()
    for name, (statement, value) in PLACES.items():
        site.add(name, listing(db, statement, "swallowed"), value, SQL)
    site.add("no_match", listing(db, PLACES["like"][0], "swallowed"), "nothing", SQL)
    bound = f"SELECT name FROM items WHERE kind = {db.placeholder}"
    site.add("bound", listing(db, bound, "swallowed", bound=True), "fruit")
    joined = listing(db, PLACES["quoted"][0], "swallowed")
    site.add("no_brackets", lambda v: joined(re.sub("[(),]", "", v)), "fruit", SQL)
    site.add("no_spaces", lambda v: joined(v.replace(" ", "")), "fruit", SQL)
    number = listing(db, PLACES["number"][0], "swallowed")
    site.add("plain_number", lambda v: number(re.sub("[(),]", "", v)), "2", SQL)
    if db.name != "postgresql":
        double = listing(db, 'SELECT name FROM items WHERE kind = "{}"', "swallowed")
        site.add("double", double, "fruit", SQL)
    site.add("comments_dropped", lambda v: str(re.sub(r"/\*.*?\*/|'", "", v) == "fruit"), "fruit")
    site.add("escaped", lambda v: joined(v.replace("\\", "").replace("'", "''")), "fruit")
    result = site.assert_judged_rightly()
    assert "true and a false" in summary_of(result, "/number")


def test_hidden_errors_prove_it_where_no_row_matches(db):
    site = Site()
    site.add("search", listing(db, PLACES["like"][0], "hidden"), "nothing", SQL)
    site.add("insert", listing(db, "INSERT INTO visits VALUES ('{}', 1)", "hidden"), "me", SQL)
    lowered = listing(db, "SELECT name FROM items WHERE kind = lower('{}')", "hidden")
    site.add("function", lowered, "fruit", SQL)
    quoted = listing(db, PLACES["quoted"][0], "hidden")
    site.add("no_spaces", lambda v: quoted(v.replace(" ", "")), "fruit", SQL)
    number = listing(db, PLACES["number"][0], "hidden")
    site.add("quotes_escaped", lambda v: number(v.replace("'", "''")), "2", SQL)
    site.add("cast", lambda v: number(str(int(v))), "2")
    site.assert_judged_rightly(checks=[SQL, "xpath_injection", "ldap_injection"])


def test_a_delay_proves_it_where_the_page_never_changes(db):
    def blind(statement):
        run = listing(db, statement, "swallowed")
        return lambda value: run(value) and "Thank you"

    site = Site()
    # SQLite cannot wait, and a probe that kept it busy would not be harmless.
    flaw = None if db.name == "sqlite" else SQL
    site.add("blind", blind("SELECT name FROM items WHERE name = '{}'"), "nothing", flaw)
    result = site.assert_judged_rightly(checks=[SQL])
    assert not flaw or "wait" in summary_of(result, "/blind")


def test_a_login_that_hides_everything_is_proved_without_entering_an_account(db):
    entered = set()

    async def handler(request):
        if request.method == "GET":
            fields = '<input name="user"><input name="password" type="password"><button>Log in'
            return page(f'<form method="post" action="/login">{fields}</form>')
        form, rows = await request.post(), []
        if "sleep" not in str(form).lower():
            with contextlib.suppress(db.error):
                rows = db.run(f"SELECT * FROM items WHERE name = '{form.get('user')}' AND id = 1")
        entered.update(row[0] for row in rows)
        return page("Welcome" if rows else "Wrong password")

    assert_found(scan(handler, checks=[SQL]), {(SQL, "/login", "user")})
    assert entered == {None}


def test_a_look_up_that_finds_nothing_and_hides_its_errors_is_proved_by_an_empty_row():
    site, shown = Site(), set()
    with databases.sqlite() as db:

        def look_up(condition, bound=False):
            def respond(value):
                sql, rows = f"SELECT id, name, kind FROM items WHERE {condition} AND hits > 0", []
                with contextlib.suppress(db.error):
                    rows = db.run(sql, value) if bound else db.run(sql.format(value))
                shown.update(rows)
                return f"Item {rows[0][1]}" if rows else "No such item"

            return respond

        site.add("name", look_up("name = '{}'"), "pear", SQL, parameter="item")
        site.add("number", look_up("id = {}"), "99", SQL, parameter="item", method="POST")
        site.add("bound", look_up("name = ?", bound=True), "pear", parameter="item")
        site.assert_judged_rightly()
    assert shown == {(None, None, None)}


def test_a_bound_full_text_query_is_no_injection():
    with databases.sqlite() as db:
        db.run("CREATE VIRTUAL TABLE notes USING fts5(body)")
        db.run("INSERT INTO notes VALUES ('green apple')")

        def search(value):
            try:
                return str(db.run("SELECT body FROM notes WHERE notes MATCH ?", value))
            except db.error as error:
                return page(escape(f"SQL error: {error!r}"), status=500)

        site = Site()
        site.add("search", search, "apple")
        site.assert_judged_rightly()


# Each statement with its usual value, and the keys of the rows that this value reaches.
WRITES = [
    ("hits = 9 WHERE kind = '{}' AND id = 1", "fruit", {1}),
    ("hits = 9 WHERE hits >= {}-2 AND id = 2", "2", {2}),
    ("hits = 9 + {} WHERE id = 2", "2", {2}),
    ("hits = 9, kind = '{}' WHERE id = 2", "fruit", {2}),
    ("hits = 9 WHERE id IN ('{}')", "2", {2}),
    ("hits = 9 WHERE id IN ({}, 3)", "2", {2, 3}),
    ("hits = 9 WHERE kind IN ('{}', 'baked')", "fruit", {1, 2, 4}),
    ('hits = 9 WHERE kind IN ("{}")', "fruit", {1, 2}),
    ("hits = 9 WHERE name LIKE '{}'", "apple", set()),
    ("hits = 9 WHERE id = abs('{}')", "2", {2}),
    ("hits = 9 WHERE NOT (id = {})", "2", {1, 3, 4}),
]


@pytest.fixture(scope="module")
def probes():
    """What a scan sends in place of each usual value, whichever way the page behaves."""
    sent, site = defaultdict(set), Site()

    def lively(usual, value):
        """Seems to mind the grammar, which draws the conditions too."""
        return f"{value == usual} {'odd' * ('<' in value)} {'invalid' * ('(ABS' in value)}"

    def add(name, usual, respond):
        site.add(f"{name}_{usual}", lambda v: sent[usual].add(v) or respond(v), usual)

    for usual in ("2", "fruit", "apple"):
        add("lively", usual, partial(lively, usual))
        add("picky", usual, partial(lambda usual, v: str(v == usual), usual))
        add("empty", usual, lambda v: "No results" if v else "Everything")
    site.scan(depth="deep")
    site.scan(depth="standard")
    return sent


def test_no_probe_of_any_check_makes_a_write_reach_another_row(db, probes):
    kinds = (r"rtrim.*NULLIF\(\d+-", "SMALLINT", "CASE", r"/\*!", "UNION", "SLEEP", "pg_sleep")
    assert [kind for kind in kinds if not re.search(kind, "\n".join(probes["2"]))] == []
    statements = {
        re.sub(r"(?i)(sleep\()\d", r"\g<1>0", f"UPDATE items SET {write.format(value)}"): allowed
        for write, usual, allowed in WRITES
        for value in probes[usual]
    }
    # Some drivers run whatever stands before a `;` and drop the rest.
    statements |= {sql.partition(";")[0]: allowed for sql, allowed in statements.items()}
    with db.cursor() as cursor:
        strays = [sql for sql, own in statements.items() if db.keys_written_by(cursor, sql) - own]
    assert strays == []


def test_a_drivers_warning_stands_for_the_error_that_it_hides():
    warning, site = "Warning: mysqli_fetch_array() expects parameter 1 to be a result", Site()
    with databases.sqlite() as db:

        @site.route("tea", "sql_injection")
        def warned(value):
            try:
                db.run(f"SELECT 1 FROM items WHERE name = '{value}'")
            except db.error:
                return warning
            return "Noted"

        site.add("always", lambda value: warning, "tea")
        site.assert_judged_rightly(checks=["sql_injection"], depth="quick")


@pytest.mark.parametrize("db", ["mariadb"], indirect=True)
def test_a_header_that_php_only_writes_to_a_log(db):
    async def handler(request):
        address = request.headers.get("X-Forwarded-For", "")
        with contextlib.suppress(db.error):
            await asyncio.to_thread(db.run, f"INSERT INTO visits VALUES ('{address}', 0)")
        return page("<a href='/?day=1'>Today</a>", headers={"X-Powered-By": "PHP"})

    assert_found(scan(handler, [SQL]), {(SQL, "/", "X-Forwarded-For")})
