import ssl

import pytest
import trustme
from aiohttp import web

from tests.engine.sites import links
from tests.support.scanning import page, scan
from tests.support.servers import serving

CHECK = ["security_headers"]
CSP, NOSNIFF, HSTS = (
    "Content-Security-Policy",
    "X-Content-Type-Options",
    "Strict-Transport-Security",
)
SOUND = {CSP: "default-src 'self'", NOSNIFF: "NoSniff"}


def site(headers, markup="", bare=()):
    async def handler(request):
        return page(markup + links("/a", "/b"), headers=None if request.path in bare else headers)

    return handler


def lacking(result):
    return sorted(finding.parameter for finding in result.findings)


def test_a_header_missing_from_every_page_is_one_finding():
    result = scan(site({}), CHECK)
    assert lacking(result) == [CSP, NOSNIFF]
    assert {(f.severity, f.confidence, f.route) for f in result.findings} == {
        ("low", "confirmed", "/")
    }


@pytest.mark.parametrize(
    ("headers", "markup", "expected"),
    [
        (SOUND, "", []),
        ({NOSNIFF: "nosniff"}, f'<meta http-equiv="{CSP}" content="default-src \'self\'">', []),
        ({f"{CSP}-Report-Only": "default-src 'self'", NOSNIFF: "no"}, "", [CSP, NOSNIFF]),
    ],
)
def test_a_header_counts_only_if_it_takes_effect(headers, markup, expected):
    assert lacking(scan(site(headers, markup), CHECK)) == expected


def test_json_needs_no_policy():
    async def handler(_):
        return web.json_response({})

    assert scan(handler, CHECK).findings == []


@pytest.mark.parametrize(("value", "expected"), [("max-age=600", []), ("max-age=0", [HSTS])])
def test_https_needs_strict_transport_security(value, expected):
    context = ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
    trustme.CA().issue_cert("127.0.0.1").configure_cert(context)
    with serving(site(SOUND | {HSTS: value}), context) as origin:
        assert lacking(scan(origin, CHECK, verify_tls=False)) == expected


def test_excluding_the_one_page_that_lacks_a_header_does_not_make_it_clean():
    prints = {finding.fingerprint for finding in scan(site(SOUND, bare=["/b"]), CHECK).findings}
    assert len(prints) == 2
    assert scan(site(SOUND, bare=["/b"]), CHECK, exclude=["/b"]).clean == set()
    assert scan(site(SOUND), CHECK).clean >= prints
