"""The pages that a browser sees on its way through single sign-on. They run no script."""

from html import escape

from fastapi.responses import HTMLResponse

from proofscan.model.errors import ProofscanError

_PAGE = """<!doctype html>
<html lang="en">
<head>
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta name="color-scheme" content="light dark">
<link rel="icon" href="/static/current/logo.svg">
<link rel="stylesheet" href="/static/current/console.css">
{head}<title>{title} - Proofscan</title>
</head>
<body class="door">
<main class="stack">
<h1>{title}</h1>
{body}
</main>
</body>
</html>
"""
_HEADERS = {
    "Content-Security-Policy": (
        "default-src 'none'; style-src 'self'; font-src 'self'; img-src 'self'; "
        "frame-ancestors 'none'"
    ),
    # The page's own address holds the authorization code.
    "Referrer-Policy": "no-referrer",
}


def onward_page(path: str) -> HTMLResponse:
    """A redirect would still count as the provider's navigation, which Strict cookies skip."""
    html = _PAGE.format(
        head=f'<meta http-equiv="refresh" content="0; url={escape(path)}">\n',
        title="Logged in",
        body=f'<p><a href="{escape(path)}">Continue to Proofscan</a></p>',
    )
    return HTMLResponse(html, headers=_HEADERS)


def refusal_page(error: ProofscanError) -> HTMLResponse:
    html = _PAGE.format(
        head="",
        title="Single sign-on did not work",
        body=f'<p>{escape(error.detail)}.</p>\n<p><a href="/login">Back to the login page</a></p>',
    )
    return HTMLResponse(html, error.status, _HEADERS)
