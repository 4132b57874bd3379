import itertools
import random
import re
import time
import zlib
from html import escape
from urllib.parse import quote

from tests.injection import databases
from tests.injection.sites import Site
from tests.support.scanning import page, scan

SQL_ERROR = "You have an error in your SQL syntax; Bad search filter; not well-formed"
WORDS = ["".join(letters) for letters in itertools.product("bdfgk", "aeiou", "lmnr")]


def test_pages_that_complain_change_or_fail_by_themselves():
    chance, turns, site = random.Random(1), itertools.count(), Site()
    for name, respond in {
        "always_an_error": lambda v: f"{SQL_ERROR} {escape(v)}",
        "error_for_any_other": lambda v: "Shoes" if v == "7" else SQL_ERROR,
        "error_for_any_sign": lambda v: "Shoes" if v.isalnum() else SQL_ERROR,
        "fails_on_anything_odd": lambda v: str(int(v)),
        "new_words": lambda v: " ".join(chance.sample(WORDS, 50)),
        "one_of_two": lambda v: chance.choice(["Heads", "Tails"]),
        "two_servers": lambda v: f"Served by {'ab'[next(turns) % 2]}",
        "flaky": lambda v: page("Shoes", status=chance.choice([200, 200, 500])),
        "token_and_clock": lambda v: f"{chance.getrandbits(128):x} {time.time()} {escape(v)}",
        "length": lambda v: f"{len(v)} characters, {len(v.split(','))} tags",
        "too_long": lambda v: "Too long" if len(v) > 51 else "Fine",
        "slug": lambda v: re.sub(r"\W", "", v),
        "encoded_twice": lambda v: quote(quote(v)).replace("%", "&#x25;"),
        "own_encoding": lambda v: re.sub(r"\W", lambda sign: f" u{ord(sign[0])}", v),
        "reversed": lambda v: escape(v[::-1]),
        "checksum": lambda v: f"{zlib.crc32(v.encode()):x}",
        "keywords_blocked": lambda v: (
            "Stop" if re.search(r"AND|NULLIF|\.\./", v) else v.isdigit() * "Ok"
        ),
        "search": lambda v: " ".join(
            w for w in ("proc", "version", "node", "abs") if w in v.lower()
        ),
    }.items():
        site.add(name, respond, "7")
    site.add(
        "tautology", lambda v: "Stop" if re.search(r"(\d{3,})'?='?\1", v) else str(v == "7"), "7"
    )
    site.add("terms", lambda v: f"{len(re.findall(r'[^() ]+', v))} terms", "7")
    for length in range(8, 40, 3):
        site.add(f"cut_{'x' * length}", lambda v, length=length: escape(v[:length]), "shoes")
    site.assert_judged_rightly(depth="deep")


def test_pages_that_remember_what_earlier_probes_sent():
    names, site = {"shoes", "../" * 12 + "proc/version"}, Site()

    @site.route("shoes", method="POST")
    def create(value):
        if value in names:
            return "That name is already taken"
        names.add(value)
        return "Saved"

    @site.route("shoes", method="POST")
    def create_while_locked(value):
        if value in ("shoes", "".join(f"\\{byte:02x}" for byte in b"shoes")):
            return "That name is already taken"
        raise OSError("database is locked")

    @site.route("shoes")
    def search(value):
        return "Found" if any(value in name for name in list(names)) else "No results"

    site.assert_judged_rightly()


def test_a_flaw_is_still_found_on_a_page_that_changes_at_every_load():
    chance, site = random.Random(2), Site()
    with databases.sqlite() as db:

        @site.route("2", "sql_injection")
        def noisy(value):
            try:
                rows = db.run(f"SELECT name FROM items WHERE id = {value}")
            except db.error:
                rows = []
            return f"{chance.getrandbits(128):x} {chance.sample(WORDS, 50)} {rows}"

        site.assert_judged_rightly()


def test_slowness_that_does_not_track_the_request_is_no_finding():
    chance, stalls, site = random.Random(3), itertools.count(), Site()

    def after(seconds):
        time.sleep(seconds)
        return "Done"

    site.add("erratic", lambda v: after(chance.uniform(0, 1.6)), "a")
    site.add("stalls_once", lambda v: after(2 if next(stalls) == 3 else 0), "a")
    site.add("tarpit", lambda v: after(1.1 if "|sleep" in v else 0), "a")
    site.assert_judged_rightly(checks=["command_injection"])


def test_a_parameter_that_is_read_under_any_longer_name_is_no_nosql_injection():
    async def handler(request):
        key, value = next(iter(request.query.items()), ("view", "item"))
        if value != "item":
            return page("No such view", 400)
        return page(f"<a href='/?view=item'>Item</a> {'Other tab' * ('$q' in key)}")

    assert scan(handler, ["nosql_injection"]).findings == []


def test_a_record_that_is_named_like_the_kernels_file_is_no_traversal():
    tops = set()

    def by_last_name(value):
        tops.update(re.findall(r"^(?:\.\./)+(\w+)", value))
        *folders, name = (each for each in value.split("/") if each.strip(".") or each == value)
        is_known = name in ("version", "notes.txt") and len(folders) < 2
        return f"The record called {escape(name)}, in full" if is_known else page("Unknown", 404)

    site = Site()
    site.add("record", by_last_name, "notes.txt")
    site.assert_judged_rightly()
    assert tops - {"etc"} == {"proc", "sys"}
