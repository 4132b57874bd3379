import base64
import ssl
from contextlib import contextmanager

import pytest
import trustme
from aiohttp import web

from proofscan.features.identity.organizations import get_organization
from proofscan.features.targets.ownership import require_ownership
from proofscan.model.errors import ForbiddenError
from proofscan.net.tls import TlsOptions
from tests.identity.answers import audit, later, refusal
from tests.support.changed_settings import changed_settings
from tests.support.servers import closed_port, serving

FILE = "/.well-known/proofscan-verification.txt"
UNVERIFIED = (403, "target_not_verified")


class Site:
    def __init__(self, content, wall):
        self.content, self.wall, self.paths = content, wall, []

    async def handle(self, request):
        self.paths.append(request.path)
        if self.wall and request.headers.get("X-Wall") != self.wall:
            return web.Response(status=401)
        if request.path != FILE or self.content is None:
            return web.Response(status=404)
        return web.Response(body=self.content)


@contextmanager
def site_serving(content, wall=None, ssl_context=None):
    site = Site(content, wall)
    with serving(site.handle, ssl_context) as site.origin:
        yield site


@pytest.fixture(autouse=True)
def _proof_is_needed(service):
    with changed_settings(ownership="always"):
        yield


@pytest.fixture
def token(tenant):
    return get_organization(tenant.org_id).verification_token


def targets(tenant):
    return tenant.client.get(f"/orgs/{tenant.org_id}/targets").json()["items"]


def verify(tenant, origin, **options):
    path = f"/orgs/{tenant.org_id}/targets"
    target = tenant.client.post(path, json={"origin": origin}).raise_for_status().json()
    return tenant.client.post(f"{path}/{target['id']}/verify", json=options or None)


def scan(tenant, target, **options):
    body = {"target": target, "depth": "quick", "time_budget_seconds": 1}
    response = tenant.client.post("/security/scans", json=body | options)
    if response.is_success:
        tenant.client.post(f"/security/scans/{response.json()['scan_id']}/cancel")
        tenant.wait_for_scan(response.json()["scan_id"])
    return response


def require(tenant, origin):
    require_ownership(get_organization(tenant.org_id), origin, headers={}, tls=TlsOptions())


def test_adding_verifying_and_removing_a_target(tenant, token):
    path = f"/orgs/{tenant.org_id}/targets"
    with site_serving(None) as site:
        added = tenant.client.post(path, json={"origin": f"{site.origin}/"}).json()
        assert (added["token"], added["file_url"]) == (token, site.origin + FILE)
        assert refusal(verify(tenant, site.origin)) == UNVERIFIED
        assert targets(tenant)[0]["problem"] == "the file answered 404"
        site.content = token
        verified = verify(tenant, site.origin).json()

    assert (verified["id"], verified["status"]) == (added["id"], "verified")
    assert (verified["method"], verified["problem"]) == ("file", None)
    assert tenant.client.delete(f"{path}/{added['id']}").status_code == 204
    assert targets(tenant) == []
    actions = [entry["action"] for entry in audit(tenant, "target.")]
    assert actions == ["target.added", "target.verified", "target.removed"]


def test_an_unproved_scan_is_refused_with_instructions_and_costs_nothing(tenant, token):
    with site_serving(None) as site:
        response = scan(tenant, f"{site.origin}/shop")

    assert refusal(response) == UNVERIFIED
    assert f"{token} at {site.origin}{FILE}" in response.json()["detail"]
    assert site.paths == [FILE]
    assert tenant.client.get(f"/orgs/{tenant.org_id}/usage").json()["used"] == 0
    assert targets(tenant) == []


def test_a_scan_finds_the_proof_by_itself_through_a_wall_and_a_private_authority(tenant, token):
    authority, context = trustme.CA(), ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    authority.issue_cert("127.0.0.1").configure_cert(context)
    trust, wall = {"ca_certificate": authority.cert_pem.bytes().decode()}, {"X-Wall": "open sesame"}

    with site_serving(token, "open sesame", context) as site:
        assert "ca_certificate" in scan(tenant, site.origin, headers=wall).json()["detail"]
        assert "answered 401" in scan(tenant, site.origin, **trust).json()["detail"]
        assert scan(tenant, site.origin, headers=wall, **trust).status_code == 202
        assert [(t["status"], t["added_by"]) for t in targets(tenant)] == [("verified", None)]
        assert verify(tenant, site.origin, headers=wall, verify_tls=False).status_code == 200

    usage = tenant.client.get(f"/orgs/{tenant.org_id}/usage").json()
    assert usage["used"] + usage["remaining"] == usage["limit"] == 1000


def test_a_file_proves_one_origin_for_one_organization(tenant, token, make_tenant):
    other = make_tenant()
    with site_serving(token) as site, site_serving(None) as neighbour:
        require(tenant, site.origin)

        assert refusal(verify(other, site.origin)) == UNVERIFIED
        assert refusal(scan(other, site.origin)) == UNVERIFIED
        assert refusal(scan(tenant, neighbour.origin)) == UNVERIFIED
        assert refusal(scan(tenant, site.origin, extra_origins=[neighbour.origin])) == UNVERIFIED


def test_the_token_must_be_on_a_line_of_its_own_however_the_file_was_saved(tenant, token):
    saved = [
        f"# ours\r\nproofscan-0123\r\n  {token}\t\r\n".encode(),
        token.encode("utf-8-sig"),
        f"{token}\r\n".encode("utf-16"),
        b"caf\xe9\r" + token.encode(),
    ]
    misses = [f"<p>{token}</p>", f"{token}0", token[:-1], "", "\n" * 300_000 + token]
    # Cut at the limit, this line would look like the token.
    misses.append("\n" * (256 * 1024 - len(token)) + token + "-and-more")

    with site_serving(None) as site:
        for expected, contents in ((200, saved), (403, misses)):
            for site.content in contents:
                assert verify(tenant, site.origin).status_code == expected, site.content[-60:]


def test_only_a_direct_200_counts(tenant, token):
    async def handle(request):
        if request.path != FILE:
            return web.Response(text=token)
        return web.Response(status=status, text=token, headers={"Location": "/uploads/mine.txt"})

    with serving(handle) as origin:
        for status in (302, 404, 500):  # noqa: B007
            assert refusal(verify(tenant, origin)) == UNVERIFIED
    assert "could not connect" in verify(tenant, f"http://127.0.0.1:{closed_port()}").text


def test_a_target_that_echoes_requests_is_not_verified(tenant, token):
    seen = []

    async def echo(request):
        values = [request.raw_path, *request.headers, *request.headers.values()]
        seen.extend(values)
        values += [value[::-1] for value in values]
        return web.Response(text="\n".join(values))

    basic = "Basic " + base64.b64encode(f"user:{token}".encode()).decode()
    carriers = [
        {"X-Note": token},
        {token: "1"},
        {"X-Note": token.upper()},
        {"Authorization": basic},
    ]
    with serving(echo) as origin:
        assert refusal(verify(tenant, origin)) == UNVERIFIED
        assert refusal(scan(tenant, f"{origin}/{token}?{token}")) == UNVERIFIED
        for headers in carriers:
            assert "itself contain the token" in scan(tenant, origin, headers=headers).text
        assert token not in "".join(seen)
        disguised = verify(tenant, origin, headers={"X-Note": token[::-1]})

    assert "as an echo would" in disguised.json()["detail"]


def test_a_proof_is_rechecked_after_24_hours_and_then_fails_closed(service, tenant, token):
    with site_serving(token) as site:
        require(tenant, site.origin)
        with later(service, hours=23):
            require(tenant, site.origin)
        assert len(site.paths) == 1
        with later(service, hours=25):
            require(tenant, site.origin)
        assert len(site.paths) == 2
        site.content = None
        with later(service, hours=50), pytest.raises(ForbiddenError, match="answered 404"):
            require(tenant, site.origin)

    assert targets(tenant)[0]["verified"] is False
    actions = [entry["action"] for entry in audit(tenant, "target.")]
    assert actions == ["target.verified", "target.proof_lost"]


def test_the_look_up_obeys_the_address_policy(tenant, token):
    with site_serving(token) as site, changed_settings(allowed_networks=""):
        assert "may not be contacted" in verify(tenant, site.origin).json()["detail"]

    assert site.paths == []


def test_a_header_cannot_have_a_shared_proxy_answer_from_the_callers_own_site(tenant, token):
    async def proxy(request):
        rerouted = "mine.test" in request.headers.values()
        return web.Response(text=token, status=200 if rerouted and request.path == FILE else 404)

    names = ("X-Forwarded-Host", "x_forwarded_host", "Forwarded", "X-Host", "X-Forwarded-Prefix")
    with serving(proxy) as origin:
        for name in names:
            assert refusal(verify(tenant, origin, headers={name: "mine.test"})) == UNVERIFIED
