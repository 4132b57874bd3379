"""Small sites made of one function a route, and one scan that judges all their routes."""

import asyncio
from html import escape
from urllib.parse import urlencode

from aiohttp import web

from tests.support.scanning import confirmed, page, scan, suspected

PARAMETER_CHECKS = [
    "code_injection",
    "command_injection",
    "header_splitting",
    "ldap_injection",
    "nosql_injection",
    "open_redirect",
    "path_traversal",
    "reflected_xss",
    "sql_injection",
    "ssrf",
    "stored_xss",
    "template_injection",
    "xpath_injection",
    "xxe",
]


class Site:
    """Each route takes one value and names the check that should report it, if any."""

    def __init__(self):
        self.routes = {}
        self.expected = set()

    def add(self, name, respond, value, flaw=None, parameter="q", method="GET"):
        self.routes[f"/{name}"] = (respond, parameter, value, method)
        if flaw:
            self.expected.add((flaw, f"/{name}", parameter))

    def route(self, value, flaw=None, **options):
        return lambda respond: self.add(respond.__name__, respond, value, flaw, **options)

    async def handle(self, request):
        if request.path == "/":
            return page("".join(_entry(path, *rest) for path, (_, *rest) in self.routes.items()))
        if request.path not in self.routes:
            return page("Not found", status=404)
        respond, parameter, _, method = self.routes[request.path]
        if request.method != method:
            return page("Wrong method", status=405)
        values = request.query if method == "GET" else await request.post()
        try:
            answer = await asyncio.to_thread(respond, values.get(parameter, ""))
        except Exception:
            return page("Something went wrong", status=500)
        return answer if isinstance(answer, web.Response) else page(answer)

    def scan(self, checks=PARAMETER_CHECKS, **options):
        return scan(self.handle, checks=checks, **options)

    def assert_judged_rightly(self, **options):
        result = self.scan(**options)
        assert_found(result, self.expected)
        return result


def assert_found(result, expected):
    found = confirmed(result) | suspected(result)
    assert (sorted(found - expected), sorted(expected - confirmed(result))) == ([], []), (
        f"false alarms {sorted(found - expected)}, missed {sorted(expected - confirmed(result))}"
    )


def summary_of(result, route):
    return next(each.proof.summary for each in result.findings if each.route == route)


def _entry(path, parameter, value, method):
    if method == "GET":
        return f'<a href="{path}?{urlencode({parameter: value})}">Open</a>'
    field = f'<input name="{parameter}" value="{escape(value)}">'
    return f'<form action="{path}" method="post">{field}<button>Send</button></form>'
