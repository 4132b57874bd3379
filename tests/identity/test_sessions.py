import jwt
import pytest
from fastapi import Request

from proofscan.aws import clients, parameters
from proofscan.features.identity import tokens
from proofscan.features.identity.access import page_caller
from proofscan.features.identity.rotation import rotate_signing_secret
from proofscan.model.errors import ConflictError
from proofscan.model.settings import settings
from tests.identity.answers import at_once, audit, cookies_of, later, log_in, me, refresh, refusal
from tests.support.people import bearer

INVALID = (401, "Invalid auth token")
REVOKED = (401, "Refresh token revoked")


def said(response):
    return response.status_code, response.json().get("detail")


@pytest.fixture
def grant(client, tenant):
    return log_in(client, tenant).json()


def test_no_credential_is_not_authenticated(client):
    for response in (client.get("/auth/me"), *map(client.post, ("/auth/refresh", "/auth/logout"))):
        assert said(response) == (401, "Not authenticated")


def test_the_cookie_works_and_the_header_wins(client, tenant, make_tenant):
    cookie, other = {"Cookie": f"svc_access={tenant.token}"}, make_tenant()

    assert client.get("/auth/me", headers=cookie).json()["email"] == tenant.email
    both = client.get("/auth/me", headers=cookie | bearer(other.token))
    assert both.json()["email"] == other.email
    assert said(client.get("/auth/me", headers=cookie | bearer("wrong"))) == INVALID


def test_tokens_that_we_did_not_sign_are_invalid(client, tenant):
    header = {"kid": jwt.get_unverified_header(tenant.token)["kid"]}
    claims = jwt.decode(tenant.token, options={"verify_signature": False})
    ours = parameters.secret(settings().signing_secret_id)
    head, _, signature = tenant.token.split(".")
    edited = jwt.encode(claims | {"org_id": tenant.org_id + 1}, ours, headers=header).split(".")[1]
    forgeries = [
        jwt.encode(claims, None, "none", headers=header),
        jwt.encode(claims, "x" * 64, headers=header),
        jwt.encode(claims, "x" * 64, headers={"kid": "../other"}),
        jwt.encode(claims, ours, "HS512", headers=header),
        f"{head}.{edited}.{signature}",
        "a.b.c",
        "W10.W10.",
    ]

    assert me(client, jwt.encode(claims, ours, headers=header)).status_code == 200
    assert [said(me(client, token)) for token in forgeries] == [INVALID] * len(forgeries)
    for value in (b"Bearer \xff\xfe", b"Bearer", b"Basic YTpi"):
        assert said(client.get("/auth/me", headers={b"Authorization": value})) == INVALID


def test_access_and_refresh_tokens_cannot_stand_in_for_each_other(client, grant):
    assert said(me(client, grant["refresh_token"])) == INVALID
    assert said(refresh(client, grant["token"])) == INVALID
    assert refresh(client, grant["refresh_token"]).status_code == 200


def test_refresh_by_cookie_answers_as_login_does(client, tenant):
    first = client.post("/auth/login", json={"email": tenant.email, "password": tenant.password})
    second = client.post("/auth/refresh")

    assert second.json().keys() == first.json().keys()
    assert cookies_of(second)["svc_refresh"].value == second.json()["refresh_token"]
    assert second.json()["refresh_token"] != first.json()["refresh_token"]
    # Another tab may still be using the earlier access token.
    assert me(client, first.json()["token"]).status_code == 200


def test_reusing_a_spent_token_ends_its_family_and_no_other(client, tenant, grant):
    successor = refresh(client, grant["refresh_token"]).json()

    assert said(refresh(client, grant["refresh_token"])) == REVOKED
    assert said(refresh(client, successor["refresh_token"])) == REVOKED
    assert said(me(client, successor["token"])) == said(me(client, grant["token"])) == INVALID
    assert len(audit(tenant, "auth.refresh_reused")) == 1


def test_20_concurrent_refreshes_give_exactly_one_success(client, grant):
    body = {"refresh_token": grant["refresh_token"]}

    answers = at_once([lambda: said(client.post("/auth/refresh", json=body))] * 20)

    assert sorted(answers) == [(200, None)] + [REVOKED] * 19


def test_a_refresh_whose_write_is_answered_late_is_not_taken_for_reuse(service, client, grant):
    def is_rotation(call):
        return call.operation == "TransactWriteItems" and "refresh_id" in str(call.parameters)

    with service.failing(is_rotation, lost=True, times=1) as lost:
        renewed = refresh(client, grant["refresh_token"])

    assert len(lost) == 1
    assert me(client, renewed.json()["token"]).status_code == 200


@pytest.mark.parametrize("credential", ["header", "svc_access", "svc_refresh"])
def test_logout_ends_the_family_and_clears_both_cookies(client, tenant, grant, credential):
    token = grant["refresh_token" if credential == "svc_refresh" else "token"]
    headers = bearer(token) if credential == "header" else {"Cookie": f"{credential}={token}"}

    response = client.post("/auth/logout", headers=headers)

    cleared = {name: (c["max-age"], c["path"]) for name, c in cookies_of(response).items()}
    assert cleared == {"svc_access": ("0", "/"), "svc_refresh": ("0", "/api/v1/auth")}
    assert said(me(client, grant["token"])) == INVALID
    assert said(refresh(client, grant["refresh_token"])) == REVOKED
    assert me(client, tenant.token).status_code == 200


def test_tokens_expire(service, client, grant):
    with later(service, minutes=115):
        assert me(client, grant["token"]).status_code == 200
    with later(service, minutes=121):
        assert said(me(client, grant["token"])) == INVALID
    with later(service, days=7, minutes=1):
        assert said(refresh(client, grant["refresh_token"])) == (401, "Refresh token expired")


def test_refreshing_cannot_keep_a_session_beyond_30_days(service, client, grant):
    for day in (6, 12, 18, 24, 29):
        with later(service, days=day):
            grant = refresh(client, grant["refresh_token"]).raise_for_status().json()

    with later(service, days=30, minutes=1):
        assert said(refresh(client, grant["refresh_token"])) == (401, "Refresh token expired")


def test_a_store_that_is_down_gives_503_and_spends_nothing(service, client, tenant, grant):
    keyed = tenant.key_client()

    with service.failing(lambda call: settings().auth_table in str(call.parameters), "Outage"):
        answers = [
            refresh(client, grant["refresh_token"]),
            me(client, grant["token"]),
            client.post("/auth/logout", headers=bearer(grant["token"])),
            log_in(client, tenant),
            keyed.get("/security/scans"),
        ]

    assert set(map(said, answers)) == {(503, "Auth service temporarily unavailable")}
    assert refresh(client, grant["refresh_token"]).status_code == 200


@pytest.mark.parametrize(
    "foreign",
    [
        {"Origin": "https://evil.example"},
        {"Origin": "http://127.0.0.1:1"},
        {"Origin": "null"},
        {"Origin": "http://evil.example", "Host": "evil.example"},
        {"Referer": "https://evil.example/page"},
        {"Sec-Fetch-Site": "same-site"},
    ],
)
def test_a_change_by_cookie_must_come_from_our_origin(service, client, tenant, grant, foreign):
    cookies = {"Cookie": f"svc_access={grant['token']}; svc_refresh={grant['refresh_token']}"}
    ours = {"Origin": service.url, "Sec-Fetch-Site": "same-origin"}
    keys, body = f"/orgs/{tenant.org_id}/api-keys", {"name": "ci"}

    for path in (keys, "/auth/logout", "/auth/refresh"):
        response = client.post(path, json=body if path == keys else {}, headers=cookies | foreign)
        assert refusal(response) == (403, "cross_origin")
    assert client.get(keys, headers=cookies | foreign).json()["items"] == []
    assert client.post(keys, json=body, headers=cookies | ours).status_code == 201
    assert client.post(keys, json=body, headers=bearer(grant["token"]) | foreign).status_code == 201


def test_a_page_gets_its_caller_or_none(tenant):
    def caller_with(cookie):
        return page_caller(Request({"type": "http", "method": "GET", "headers": cookie}))

    assert caller_with([(b"cookie", f"svc_access={tenant.token}".encode())]).email == tenant.email
    assert caller_with([(b"cookie", b"svc_access=stale")]) is None
    assert caller_with([]) is None


def test_rotating_the_signing_secret(service, client, tenant, grant):
    def key_id(token):
        return jwt.get_unverified_header(token)["kid"]

    def let_the_cache_lapse():
        parameters.secret(settings().signing_secret_id, fresh=True)

    rotate_signing_secret()
    # Another instance already signs with the new secret, which this one has not seen.
    claims = jwt.decode(grant["token"], options={"verify_signature": False})
    newest = clients.secrets_manager().get_secret_value(SecretId=settings().signing_secret_id)[
        "SecretString"
    ]
    elsewhere = jwt.encode(claims, newest, headers={"kid": tokens._key_id(newest)})
    assert me(client, elsewhere).status_code == 200

    assert me(client, grant["token"]).status_code == 200
    renewed = refresh(client, grant["refresh_token"]).json()
    assert key_id(renewed["token"]) == key_id(elsewhere) != key_id(grant["token"])
    with pytest.raises(ConflictError, match="--end-sessions"):
        rotate_signing_secret()

    rotate_signing_secret(end_sessions=True)
    let_the_cache_lapse()
    assert said(me(client, renewed["token"])) == said(me(client, grant["token"])) == INVALID
    assert me(client, log_in(client, tenant).json()["token"]).status_code == 200
