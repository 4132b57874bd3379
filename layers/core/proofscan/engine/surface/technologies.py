"""What a front page says about the software behind it, and which protections it sends."""

import re

from proofscan.net.messages import Response

_SECURITY_HEADERS = (
    "content-security-policy",
    "permissions-policy",
    "referrer-policy",
    "strict-transport-security",
    "x-content-type-options",
    "x-frame-options",
)
_NAMING_HEADERS = ("server", "x-powered-by", "x-generator")
_GENERATOR = re.compile(r"""<meta\s+name=["']generator["']\s+content=["']([^"']{1,60})""", re.I)
# Looked for in the headers and at the start of the page.
_SIGNS = {
    "Amazon CloudFront": "x-amz-cf-id:",
    "Angular": "ng-version=",
    "ASP.NET": "asp.net_sessionid=",
    "Cloudflare": "cf-ray:",
    "Django": "csrfmiddlewaretoken",
    "Express": "connect.sid=",
    "Java": "jsessionid=",
    "Laravel": "laravel_session=",
    "Next.js": "/_next/static/",
    "Nuxt": "/_nuxt/",
    "PHP": "phpsessid=",
    "Ruby on Rails": "authenticity_token",
    "Vercel": "x-vercel-id:",
    "WordPress": "/wp-content/",
}
_READ_BYTES = 100_000


def security_headers_of(response: Response) -> list[str]:
    return [name for name in _SECURITY_HEADERS if response.header(name)]


def technologies_of(response: Response) -> list[str]:
    page = response.body[:_READ_BYTES].decode(errors="replace")
    text = "\n".join([*(f"{name}: {value}" for name, value in response.headers), page]).lower()
    named = (value[:60] for name in _NAMING_HEADERS for value in response.header_values(name)[:3])
    signed = (name for name, sign in _SIGNS.items() if sign in text)
    return sorted({*filter(None, named), *signed, *_GENERATOR.findall(page)[:3]})
