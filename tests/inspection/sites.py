"""Small sites for the checks of configuration and exposure."""

from aiohttp import web

from tests.support.scanning import page

SHELL = "<div id=root></div><script src=/app.js></script>"
LOGIN_FORM = (
    "<form method=post action=/login><input name=username><input type=password name=password>"
    "<button>Log in</button></form>"
)
LOGIN = {"login_url": "{origin}/login", "username": "ann", "password": "correct horse"}
SESSION = "f3a9c27d41b8e605"


def static_site(files, otherwise=None):
    """Each file is HTML text, bytes, or a function that gives the response."""

    async def handle(request):
        content = files.get(request.path, otherwise)
        if content is None:
            return page("Not found", 404)
        if callable(content):
            return content(request)
        return web.Response(body=content) if isinstance(content, bytes) else page(content)

    return handle


def member_site(inside, cookie=f"sid={SESSION}; Path=/; HttpOnly"):
    """A form login in front of the handler `inside`."""

    async def handle(request):
        if request.path == "/login":
            if (await request.post()).get("password") != LOGIN["password"]:
                return page(LOGIN_FORM)
            return web.Response(status=303, headers={"Location": "/", "Set-Cookie": cookie})
        if SESSION not in request.cookies.values():
            return web.Response(status=302, headers={"Location": "/login"})
        return await inside(request)

    return handle


def script(code):
    return lambda _: web.Response(text=code, content_type="text/javascript")
