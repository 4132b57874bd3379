import base64
import ssl
from urllib.parse import unquote_plus

import httpx
import jwt
import pytest
import trustme

from proofscan.features.orgs.admin import set_plan
from proofscan.model.vocabulary import Plan
from tests.identity.answers import at_once, audit, cookies_of, later, refusal
from tests.identity.forging_provider import (
    CLIENT_ID,
    CLIENT_SECRET,
    forging_provider,
    public_jwk,
    signed,
)
from tests.support.changed_settings import changed_settings
from tests.support.people import visitor
from tests.support.servers import closed_port

STALE = (401, "sso_state_invalid")
UNSIGNED = "is not signed with any of its published keys"
SYMMETRIC = "is not signed with an asymmetric algorithm"
FORGERIES = [
    ({"sign": lambda claims: signed(claims, "rsa-2", kid="rsa-1")}, UNSIGNED),
    ({"sign": lambda claims: signed(claims, "ec-1", jwk=public_jwk("ec-1"))}, UNSIGNED),
    ({"sign": lambda claims: signed(claims, "ec-1", kid="rsa-1")}, UNSIGNED),
    ({"sign": lambda claims: jwt.encode(claims, None, "none")}, SYMMETRIC),
    (
        {"sign": lambda claims: jwt.encode(claims, CLIENT_SECRET, headers={"kid": "rsa-1"})},
        SYMMETRIC,
    ),
    ({"sign": lambda _: "not.a.token"}, "is malformed"),
    ({"sign": lambda _: None}, "gave no ID token"),
    ({"iss": "https://other.example"}, "is from another issuer"),
    ({"iss": "http://127.0.0.1"}, "is from another issuer"),
    ({"aud": "another-client"}, "is meant for another client"),
    ({"aud": [CLIENT_ID, "another-client"]}, "is meant for another client"),
    ({"azp": "another-client"}, "is meant for another client"),
    ({"exp": 1_000_000_000}, "has expired"),
    ({"exp": None}, "lacks the claim exp"),
    ({"exp": float("inf")}, "is malformed"),
    ({"nbf": 9_000_000_000}, "is not valid yet"),
    ({"nonce": "of another login"}, "belongs to another login"),
    ({"nonce": None}, "lacks the claim nonce"),
    ({"sub": None}, "lacks the claim sub"),
    ({"sub": ""}, "lacks the claim sub"),
    ({"sub": {"not": "text"}}, "is malformed"),
]


@pytest.fixture
def connected(provider, tenant):
    provider.connect(tenant, default_role="viewer").raise_for_status()
    return tenant


def start(client, tenant, **query):
    return client.get(f"/auth/sso/{tenant.org_id}/start", params=query)


def test_forged_id_tokens_give_no_session_and_the_honest_one_does(provider, client, connected):
    for changes, cause in FORGERIES:
        response = provider.log_in(client, connected, **changes)
        assert refusal(response) == (401, "sso_failed"), cause
        assert response.json()["detail"].endswith(cause)
        assert not cookies_of(response)

    assert len(audit(connected, "auth.sso_failed")) == len(FORGERIES)
    assert provider.log_in(client, connected, aud=[CLIENT_ID], azp=CLIENT_ID).status_code == 200


def test_a_new_key_works_at_once_and_a_withdrawn_one_stops(provider, client, connected):
    assert provider.log_in(client, connected).status_code == 200

    broken = {"kty": "EC", "kid": "ec-1", "crv": "P-256", "x": "", "y": ""}
    provider.keys = ["junk", broken, public_jwk("ec-1"), public_jwk("rsa-1") | {"use": "enc"}]

    assert provider.log_in(client, connected, sign=lambda c: signed(c, "ec-1")).status_code == 200
    assert provider.log_in(client, connected).status_code == 401


def test_the_way_out_uses_pkce_and_a_lax_cookie(service, client, connected):
    response = start(client, connected)

    asked, cookie = httpx.URL(response.headers["location"]).params, cookies_of(response)["svc_sso"]
    flow = f"/api/v1/auth/sso/{connected.org_id}"
    assert asked["redirect_uri"] == f"{service.url}{flow}/callback"
    assert asked["code_challenge_method"] == "S256"
    assert (cookie["samesite"], cookie["httponly"], cookie["path"]) == ("Lax", True, flow)
    assert cookie.value not in response.headers["location"]


def test_the_way_back_is_a_page_that_sets_strict_cookies(provider, client, connected):
    location = start(client, connected, next="/scans?a=1&b=2").headers["location"]

    response = client.get(provider.approve(location))

    assert response.status_code == 200
    assert 'content="0; url=/scans?a=1&amp;b=2"' in response.text
    assert "default-src 'none'" in response.headers["content-security-policy"]
    cookies = cookies_of(response)
    assert cookies["svc_access"]["samesite"] == cookies["svc_refresh"]["samesite"] == "Strict"
    assert cookies["svc_sso"]["max-age"] == "0"


def test_next_stays_on_our_site(client, connected):
    for path in ("//evil.example", "/\\evil.example", "https://evil.example", "/\t/e", "/'", ""):
        assert start(client, connected, next=path).status_code == 422, path


def test_a_callback_works_once_and_only_in_its_own_browser(service, provider, client, connected):
    callback = provider.approve(start(client, connected).headers["location"])
    cookie = {"Cookie": f"svc_sso={client.cookies['svc_sso']}"}

    with visitor(service.url) as victim:
        assert refusal(victim.get(callback)) == STALE
        start(victim, connected)
        assert refusal(victim.get(callback)) == STALE
    assert refusal(client.get(callback.copy_set_param("state", "é"))) == STALE
    with later(service, minutes=11):
        assert refusal(client.get(callback, headers=cookie)) == STALE
    answers = at_once([lambda: client.get(callback, headers=cookie).status_code] * 4)
    assert sorted(answers) == [200, 401, 401, 401]


def test_a_code_from_another_attempt_fails_pkce(provider, client, connected):
    stolen = provider.approve(start(client, connected).headers["location"]).params["code"]
    own = provider.approve(start(client, connected).headers["location"])

    assert "invalid_grant" in client.get(own.copy_set_param("code", stolen)).json()["detail"]


def test_a_mixed_up_callback_sends_the_code_nowhere(provider, client, connected, make_tenant):
    other = make_tenant()
    provider.metadata = {"authorization_response_iss_parameter_supported": True}
    provider.connect(other, default_role="admin")

    callback = provider.approve(start(client, connected).headers["location"])
    cookie = {"Cookie": f"svc_sso={client.cookies['svc_sso']}"}
    elsewhere = callback.copy_with(path=f"/api/v1/auth/sso/{other.org_id}/callback")

    assert (
        refusal(client.get(elsewhere.copy_merge_params(callback.params), headers=cookie)) == STALE
    )
    assert client.get(callback.copy_set_param("iss", "https://other.example")).status_code == 401
    assert provider.log_in(client, other).json()["detail"].endswith("name it as its issuer")
    assert provider.token_requests == []


def test_a_browser_gets_a_refusal_as_a_page_without_the_callers_text(provider, client, connected):
    callback = provider.approve(start(client, connected).headers["location"])

    said = callback.copy_set_param("error", "<b>call this number</b>")
    response = client.get(said, headers={"Accept": "text/html"})

    assert (response.status_code, response.headers["content-type"][:9]) == (401, "text/html")
    assert "call this number" not in response.text
    assert 'href="/login"' in response.text


def test_the_client_secret_is_sent_the_way_the_provider_asks(provider, client, connected):
    provider.log_in(client, connected)
    provider.metadata = {"token_endpoint_auth_methods_supported": ["client_secret_post"]}
    assert provider.connect(connected, client_secret=None).json()["has_client_secret"]
    provider.log_in(client, connected)
    assert not provider.connect(connected, client_id="b", client_secret=None).json()[
        "has_client_secret"
    ]
    provider.log_in(client, connected, aud="b").raise_for_status()

    (basic, _), (none, posted), (_, public) = provider.token_requests
    pair = base64.b64decode(basic.removeprefix("Basic ")).decode().split(":")
    assert list(map(unquote_plus, pair)) == [CLIENT_ID, CLIENT_SECRET]
    assert (none, posted["client_secret"]) == (None, CLIENT_SECRET)
    assert (public["client_id"], public.get("client_secret")) == ("b", None)
    assert CLIENT_SECRET not in connected.client.get(f"/orgs/{connected.org_id}/sso").text


def test_moved_endpoints_are_discovered_within_an_hour(service, provider, client, connected):
    provider.metadata = {"authorization_endpoint": f"{provider.issuer}/moved?tenant=7"}

    with later(service, minutes=61):
        assert "/moved?tenant=7&response_type=" in start(client, connected).headers["location"]


def test_a_provider_that_cannot_be_used_is_refused_with_the_cause(provider, client, tenant):
    def cause(**settings):
        (error,) = provider.connect(tenant, **settings).json()["errors"]
        assert error["field"] == "issuer"
        return error["message"]

    assert "closing slash" in cause(issuer=f"{provider.issuer}/")
    assert "answered 404" in cause(issuer=f"{provider.issuer}/realm")
    assert "could not connect" in cause(issuer=f"http://127.0.0.1:{closed_port()}")
    assert "no query" in cause(issuer=f"{provider.issuer}?a=b")
    with changed_settings(stage="prod"):
        assert "https://" in cause()
    with changed_settings(allowed_networks=""):
        assert "may not be contacted" in cause()
    provider.metadata = {"authorization_endpoint": "javascript:alert(1)"}
    assert "authorization_endpoint" in cause()
    assert refusal(start(client, tenant)) == (404, "sso_not_configured")


def test_discovered_endpoints_obey_the_address_policy(provider, client, connected):
    with changed_settings(allowed_networks=""):
        assert "may not be contacted" in provider.log_in(client, connected).json()["detail"]
    assert provider.token_requests == []


def test_a_provider_under_a_private_authority(client, tenant):
    authority, context = trustme.CA(), ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    authority.issue_cert("127.0.0.1").configure_cert(context)

    with forging_provider(context) as provider:
        assert "not trusted" in provider.connect(tenant).json()["detail"]
        pem = authority.cert_pem.bytes().decode()
        provider.connect(tenant, ca_certificate=pem, default_role="viewer").raise_for_status()
        assert provider.log_in(client, tenant).status_code == 200


def test_sso_needs_the_enterprise_plan_at_every_step(provider, client, connected):
    callback = provider.approve(start(client, connected).headers["location"])

    set_plan(connected.org_id, Plan.PRO)

    for response in (start(client, connected), client.get(callback), provider.connect(connected)):
        assert refusal(response) == (403, "plan_required")
