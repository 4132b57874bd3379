from datetime import UTC, datetime, timedelta

import pytest

from tests.identity.answers import audit, later, refusal


def create(tenant, **fields):
    body = {"name": "ci", "scopes": ["scans:read"]} | fields
    return tenant.client.post(f"/orgs/{tenant.org_id}/api-keys", json=body)


def use(client, key):
    return client.get("/security/scans", headers={"X-Service-Key": key})


def listed(tenant):
    return tenant.client.get(f"/orgs/{tenant.org_id}/api-keys").json()["items"]


def test_a_key_is_recognisable_and_shown_once(tenant):
    response = create(tenant)

    made = response.json()
    key = made.pop("key")
    assert response.status_code == 201
    assert made["prefix"].startswith("psk_")
    assert key.startswith(made["prefix"])
    assert len(key) - len(made["prefix"]) > 40
    assert listed(tenant) == [made]


def test_two_keys_live_during_rotation_and_revoking_is_immediate(client, tenant):
    old, new = create(tenant).json(), create(tenant).json()
    assert use(client, old["key"]).status_code == use(client, new["key"]).status_code == 200

    revoked = tenant.client.delete(f"/orgs/{tenant.org_id}/api-keys/{old['id']}")

    assert revoked.status_code == 204
    assert refusal(use(client, old["key"])) == (401, "invalid_key")
    assert use(client, new["key"]).status_code == 200
    assert [key["id"] for key in listed(tenant)] == [new["id"]]
    actions = [entry["action"] for entry in audit(tenant, "key.")]
    assert actions == ["key.created", "key.created", "key.revoked"]


def test_noting_a_use_does_not_bring_back_a_key_just_revoked(service, client, tenant):
    key = create(tenant).json()

    def revoke_first(call, proceed):
        if call.operation == "UpdateItem" and key["id"] in str(call.parameters):
            tenant.client.delete(f"/orgs/{tenant.org_id}/api-keys/{key['id']}")
        return proceed()

    with service.intercepting(revoke_first):
        use(client, key["key"])

    assert listed(tenant) == []


def test_last_use_is_kept_to_the_minute(service, client, tenant):
    key = create(tenant).json()["key"]
    assert listed(tenant)[0]["last_used_at"] is None

    use(client, key)
    first = listed(tenant)[0]["last_used_at"]
    with later(service, minutes=2):
        use(client, key)

    assert listed(tenant)[0]["last_used_at"] > first


def test_a_key_expires(service, client, tenant):
    key = create(tenant, expires_at=(datetime.now(UTC) + timedelta(hours=1)).isoformat()).json()

    assert use(client, key["key"]).status_code == 200
    with later(service, minutes=61):
        assert refusal(use(client, key["key"])) == (401, "key_expired")


def test_near_misses_are_invalid(client, tenant, make_tenant):
    made = create(tenant).json()
    key, other = made["key"], make_tenant()
    misses = [
        made["prefix"],
        f"{made['prefix']}_{'0' * 48}",
        key.replace(f"psk_{tenant.org_id}_", f"psk_{other.org_id}_"),
        key.replace(f"psk_{tenant.org_id}_", f"psk_0{tenant.org_id}_"),
        key.upper(),
        tenant.token,
    ]

    assert {refusal(use(client, miss)) for miss in misses} == {(401, "invalid_key")}


@pytest.mark.parametrize(
    ("fields", "named"),
    [
        ({"scopes": []}, "scopes"),
        ({"scopes": ["admin"]}, "scopes.0"),
        ({"name": " "}, "name"),
        ({"expires_at": "2001-01-01T00:00:00Z"}, "expires_at"),
        ({"expires_at": "2999-01-01T00:00:00"}, "expires_at"),
        ({"expires": "2999-01-01T00:00:00Z"}, "expires"),
    ],
)
def test_a_bad_key_request_names_its_field(tenant, fields, named):
    assert [error["field"] for error in create(tenant, **fields).json()["errors"]] == [named]
