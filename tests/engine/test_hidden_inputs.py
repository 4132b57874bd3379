"""Inputs that no form or query declares."""

import html
import posixpath

from aiohttp import web

from tests.engine.sites import XSS, echo, links, missing
from tests.support.scanning import confirmed, page, scan


def test_the_one_numbered_page_that_treats_its_input_differently_is_probed():
    async def handler(request):
        if request.path == "/":
            return page(links(*(f"/case/{number}?q=1" for number in range(1, 9))))
        return echo(request, request.path == "/case/7") if request.query else missing()

    result = scan(handler, XSS)
    assert [finding.url.partition("/case/")[2] for finding in result.findings] == ["7?q=1"]


def test_a_page_that_repeats_the_user_agent_has_it_probed():
    async def handler(request):
        return page(request.headers["User-Agent"]) if request.path == "/" else missing()

    [route] = scan(handler, XSS).coverage.routes
    assert [(each.name, each.status) for each in route.parameters] == [("User-Agent", "tested")]


def test_a_file_name_in_the_path_is_probed_where_it_is_resolved_as_a_path():
    async def handler(request):
        if request.path == "/":
            return page(links("/files/a.txt", "/fixed/a.txt"))
        resolved = posixpath.normpath(request.path) == "/files/a.txt"
        return web.Response(text="A") if resolved or request.path == "/fixed/a.txt" else missing()

    routes = scan(handler, XSS).coverage.routes
    assert [each.route for each in routes if each.parameters] == ["/files/{name}"]


def test_a_name_in_the_path_is_probed_where_any_name_is_answered():
    async def handler(request):
        if request.path == "/":
            return page(links("/user/alice", "/user/bob", "/help/contact"))
        if request.path.startswith("/user/"):
            return page(f"Profile of {request.path.removeprefix('/user/')}")
        return page("Write to us") if request.path == "/help/contact" else missing()

    result = scan(handler, XSS)
    assert confirmed(result) == {("reflected_xss", "/user/{name}", "name")}
    assert "/help/{name}" not in {each.route for each in result.coverage.routes}


def test_a_not_found_page_that_repeats_the_path_is_one_finding_and_can_be_retested():
    def site(escape):
        async def handler(request):
            if request.path in ("/", "/a/b", "/c/d"):
                return page(links("/a/b", "/c/d"))
            return page(f"There is nothing at {escape(request.path[1:].rpartition('/')[2])}", 404)

        return handler

    result = scan(site(str), XSS)
    assert confirmed(result) == {("reflected_xss", "/{path}", "path")}
    [(fingerprint, seed)] = result.retest_seeds.items()
    assert scan(site(html.escape), retest=seed).clean == {fingerprint}
