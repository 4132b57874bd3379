import json

import argon2
import jwt
import pytest

from proofscan.features.auth import accounts, passwords
from proofscan.features.orgs.admin import create_organization
from tests.identity.answers import audit, cookies_of, log_in, me, refresh, refusal
from tests.support.changed_settings import changed_settings
from tests.support.people import add_member, bearer, new_email, new_password


def claims(token):
    return jwt.decode(token, options={"verify_signature": False})


def test_login_gives_the_documented_fields_claims_and_cookies(client, tenant):
    response = log_in(client, tenant)

    body = response.json()
    token, refresh_token = body.pop("token"), body.pop("refresh_token")
    assert body == {
        "status": "success",
        "role": "admin",
        "org_id": tenant.org_id,
        "org_plan": "enterprise",
    }
    assert jwt.get_unverified_header(token)["alg"] == "HS256"
    access, renewing = claims(token), claims(refresh_token)
    assert (access["role"], access["org_id"]) == ("admin", tenant.org_id)
    assert access["sub"] == me(client, token).json()["id"]
    assert access["jti"] != renewing["jti"]
    assert (access["exp"] - access["iat"], renewing["exp"] - renewing["iat"]) == (7200, 604800)
    shown = {
        name: (c.value, c["path"], c["max-age"], c["httponly"], c["samesite"], bool(c["secure"]))
        for name, c in cookies_of(response).items()
    }
    assert shown == {
        "svc_access": (token, "/", "7200", True, "Strict", False),
        "svc_refresh": (refresh_token, "/api/v1/auth", "604800", True, "Strict", False),
    }


@pytest.mark.parametrize("stage", ["dev", "staging", "prod"])
def test_cookies_are_secure_on_every_deployed_stage(client, tenant, stage):
    with changed_settings(stage=stage):
        cookies = cookies_of(log_in(client, tenant))

    assert [cookie["secure"] for cookie in cookies.values()] == [True, True]


def test_an_address_matches_whatever_its_case_and_surrounding_spaces(client, tenant):
    assert log_in(client, tenant, email=f" \t{tenant.email.upper()} ").status_code == 200


def test_a_password_matches_however_its_accents_are_composed(client):
    email = new_email()
    create_organization("Accents", "free", email, "cafe\u0301 au lait 日本語 please")

    body = {"email": email, "password": "caf\u00e9 au lait 日本語 please"}
    assert client.post("/auth/login", json=body).status_code == 200


def test_passwords_are_hashed_with_argon2id_at_the_recommended_cost(tenant):
    (stored,) = accounts.password_hashes(accounts.accounts_of(tenant.email))

    assert stored.startswith("$argon2id$v=19$m=19456,t=2,p=1$")
    assert argon2.PasswordHasher().verify(stored, tenant.password)


def test_an_unknown_user_and_a_wrong_password_get_the_same_answer_for_the_same_work(
    service, client, tenant, make_tenant, monkeypatch
):
    twice = add_member(tenant).email
    add_member(make_tenant(), email=twice)
    hashes, real = [], argon2.PasswordHasher.hash

    def counted(hasher, *args, **kwargs):
        hashes.append((hasher.memory_cost, hasher.time_cost))
        return real(hasher, *args, **kwargs)

    monkeypatch.setattr(argon2.PasswordHasher, "hash", counted)
    log_in(client, tenant, email=new_email())
    seen = []
    for email in (new_email(), tenant.email, twice):
        hashes.clear()
        with service.recording() as calls:
            response = log_in(client, tenant, email=email, password="not the password")
        operations = [call.operation for call in calls if call.function == "api"]
        seen.append((response.status_code, response.text, list(hashes), operations))

    assert seen[0] == seen[1] == seen[2]
    assert seen[0][::2] == (401, [(19456, 2)])


def test_hashes_with_different_salts_are_each_tried():
    hashes = [passwords.hash_password("first"), passwords.hash_password("second")]

    found = [passwords.first_match(guess, hashes) for guess in ("first", "second", "third")]
    assert found == [0, 1, None]


@pytest.mark.parametrize(
    ("body", "field"),
    [
        ({"password": "hunter2-secret"}, "email"),
        ({"email": "no-at-sign", "password": "hunter2-secret"}, "email"),
        ({"email": "a\x00b@example.com", "password": "hunter2-secret"}, "email"),
        ({"email": "\ud800@example.com", "password": "hunter2-secret"}, "email"),
        ({"email": "a" * 300 + "@example.com", "password": "hunter2-secret"}, "email"),
        ({"email": "a@example.com", "password": "hunter2-secret" * 100}, "password"),
        ({"email": "a@example.com", "password": "hunter2-secret\ud800"}, "password"),
        ({"email": "a@example.com", "password": ["hunter2-secret"]}, "password"),
    ],
)
def test_a_bad_login_body_names_its_field_and_echoes_nothing(client, body, field):
    headers = {"Content-Type": "application/json"}
    response = client.post("/auth/login", content=json.dumps(body), headers=headers)

    assert response.status_code == 422
    assert [error["field"] for error in response.json()["errors"]] == [field]
    assert "hunter2" not in response.text


def test_changing_the_password_ends_every_other_session(client, tenant):
    other, wanted = log_in(client, tenant).json(), new_password()
    body = {"current_password": tenant.password, "new_password": wanted}

    changed = client.post("/auth/password", json=body, headers=bearer(tenant.token)).json()

    assert me(client, changed["token"]).status_code == 200
    assert me(client, tenant.token).status_code == me(client, other["token"]).status_code == 401
    assert refresh(client, other["refresh_token"]).json()["detail"] == "Refresh token revoked"
    assert log_in(client, tenant).status_code == 401
    assert log_in(client, tenant, password=wanted).status_code == 200


def test_a_password_change_needs_the_current_one_and_15_characters(client, tenant):
    def change(current, new):
        body = {"current_password": current, "new_password": new}
        return client.post("/auth/password", json=body, headers=bearer(tenant.token))

    assert refusal(change("not the password", new_password())) == (403, "wrong_password")
    assert change(tenant.password, "x" * 14).json()["errors"][0]["field"] == "new_password"
    assert change(tenant.password, "x" * 15).status_code == 200


def test_logins_are_audited(client, tenant):
    log_in(client, tenant, password="not the password")
    client.post("/auth/logout", headers=bearer(log_in(client, tenant).json()["token"]))

    entries = audit(tenant, "auth.")
    actions = ["auth.login", "auth.login_failed", "auth.login", "auth.logout"]
    assert [entry["action"] for entry in entries] == actions
    assert {entry["actor"] for entry in entries} == {f"user:{tenant.email}"}
    assert entries[0]["details"] == {"via": "password", "address": "127.0.0.1"}


def test_a_client_that_sends_its_api_key_with_everything_can_log_in(tenant):
    assert log_in(tenant.key_client(), tenant).status_code == 200
