"""Small applications for the engine's tests."""

import html
import secrets
from collections import Counter

from aiohttp import web

from tests.support.scanning import page

XSS = ["reflected_xss"]
PASSWORD = "correct horse&battery"
LOGIN = {"login_url": "{origin}/login", "username": "ada", "password": PASSWORD}
LOGIN_FORM = """<form method=post action=/login><input name=who><input type=password name=secret>
    <input type=hidden name=csrf_token value=0123456789abcdef0123><button>Log in</button></form>"""


def links(*urls):
    return "".join(f'<a href="{html.escape(url)}">link</a>' for url in urls)


def echo(request, flawed=True, name="q"):
    value = request.query.get(name, "")
    return page(f"<p>{value if flawed else html.escape(value)}</p>")


def redirect(to):
    return web.Response(status=302, headers={"Location": to})


def missing():
    return page("No such page", 404)


def search_site(flawed=True, routes=("/search",)):
    async def handler(request):
        if request.path == "/":
            return page(links(*(f"{route}?q=tea" for route in routes)))
        return echo(request, flawed) if request.path in routes else missing()

    return handler


def recorded(handler, log):
    async def recording(request):
        await request.read()
        log.append(request)
        return await handler(request)

    return recording


def route(result, path, method="GET"):
    return next(r for r in result.coverage.routes if (r.method, r.route) == (method, path))


class Members:
    """A site behind a login form. Its last route has the flaw."""

    def __init__(self, routes=3, life=None, silent=False, flawed=True):
        self.routes = [
            f"/area/{name}" for name in ("ant", "bee", "cat", "dog", "eel", "fox")[:routes]
        ]
        self.life, self.silent, self.flawed = life, silent, flawed
        self.sessions = Counter()
        self.attempts = self.logins = self.served = 0
        self.locked = False

    async def handle(self, request):
        if request.path == "/login":
            return await self.login(request)
        if request.query.get("action") == "logout":
            self.sessions.clear()
        if not self.admits(request):
            return page("Welcome, stranger") if self.silent else redirect("/login")
        self.served += 1
        if request.path == "/":
            return page(links("/?action=logout", *(f"{each}?q=tea" for each in self.routes)))
        if request.path not in self.routes:
            return missing()
        return echo(request, self.flawed and request.path == self.routes[-1])

    def admits(self, request):
        session = request.cookies.get("sid")
        if self.locked or session not in self.sessions:
            return False
        self.sessions[session] += 1
        return self.life is None or self.sessions[session] <= self.life

    async def login(self, request):
        fields, session = await request.post(), secrets.token_hex(12)
        self.attempts += request.method == "POST"
        right = {"who": "ada", "secret": PASSWORD, "csrf_token": "0123456789abcdef0123"}
        if dict(fields) == right and not self.locked:
            self.logins += 1
            self.sessions[session] = 0
            response = redirect("/")
        else:
            response = page(LOGIN_FORM)
        response.set_cookie("sid", session)
        return response
