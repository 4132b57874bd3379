import pytest

from tests.identity.answers import at_once, audit, later, log_in, me, refresh, refusal
from tests.support.people import add_member, invite, new_email, new_password

GONE = (404, "invalid_invitation")


def accept(client, invitation, password=None):
    body = {"token": invitation["token"], "password": password or new_password()}
    return client.post("/auth/invitations/accept", json=body)


def member_path(tenant, user_id):
    return f"/orgs/{tenant.org_id}/members/{user_id}"


def roles(tenant):
    members = tenant.client.get(f"/orgs/{tenant.org_id}/members").json()["items"]
    return {member["email"]: member["role"] for member in members}


def test_an_invitation_makes_a_member_with_its_role(service, client, tenant):
    email, listing = new_email(), f"/orgs/{tenant.org_id}/invitations"
    invitation = invite(tenant, f" {email.upper()}", "viewer")

    assert invitation["url"] == f"{service.url}/login#invitation={invitation['token']}"
    (listed,) = tenant.client.get(listing).json()["items"]
    assert listed == {k: v for k, v in invitation.items() if k not in ("token", "url")}
    preview = client.post("/auth/invitations/preview", json={"token": invitation["token"]}).json()
    assert (preview["email"], preview["org_id"]) == (email, tenant.org_id)
    assert accept(client, invitation, "too short").status_code == 422
    assert accept(client, invitation).json()["role"] == "viewer"
    assert roles(tenant) == {tenant.email: "admin", email: "viewer"}
    assert tenant.client.get(listing).json()["items"] == []


def test_an_invitation_works_once_even_when_raced(client, tenant):
    invitation = invite(tenant, new_email())

    answers = at_once([lambda: accept(client, invitation).status_code] * 6)

    assert sorted(answers) == [201] + [404] * 5


def test_an_invitation_can_expire_be_revoked_or_be_replaced(service, client, tenant):
    old, revoked = invite(tenant, new_email()), invite(tenant, new_email())
    new = invite(tenant, old["email"], "admin")
    tenant.client.delete(f"/orgs/{tenant.org_id}/invitations/{revoked['id']}").raise_for_status()

    for spent in (old, revoked, {"token": new["token"][:-1]}, {"token": "é"}, {"token": ""}):
        assert refusal(accept(client, spent)) == GONE
    with later(service, days=7, minutes=1):
        assert refusal(accept(client, new)) == GONE
    assert accept(client, new).json()["role"] == "admin"


def test_a_member_cannot_be_invited_again(tenant):
    response = tenant.client.post(
        f"/orgs/{tenant.org_id}/invitations", json={"email": tenant.email}
    )

    assert refusal(response) == (409, "already_a_member")


def test_an_invitation_neither_takes_over_nor_reveals_an_account_elsewhere(
    client, tenant, make_tenant
):
    other = make_tenant()

    twin = add_member(other, email=tenant.email)
    stranger = add_member(other)

    assert log_in(client, tenant).json()["org_id"] == tenant.org_id
    assert me(client, tenant.token).json()["role"] == "admin"
    assert log_in(client, twin).json()["org_id"] == other.org_id
    assert log_in(client, twin, org_id=tenant.org_id).status_code == 401
    named = {"id": twin.id, "email": twin.email}
    assert me(client, twin.token).json() == me(client, stranger.token).json() | named
    other.client.delete(member_path(other, twin.id)).raise_for_status()
    assert log_in(client, tenant).status_code == 200


def test_the_same_password_twice_opens_the_older_account_unless_told(client, tenant, make_tenant):
    other = make_tenant()
    add_member(other, email=tenant.email, password=tenant.password)

    assert log_in(client, tenant).json()["org_id"] == tenant.org_id
    assert log_in(client, tenant, org_id=other.org_id).json()["org_id"] == other.org_id


def test_a_role_change_takes_effect_at_the_next_request(client, tenant):
    person, keys = add_member(tenant, "admin"), f"/orgs/{tenant.org_id}/api-keys"
    assert client.get(keys, headers=person.headers).status_code == 200

    changed = tenant.client.patch(member_path(tenant, person.id), json={"role": "viewer"})

    assert changed.json()["role"] == "viewer"
    assert refusal(client.get(keys, headers=person.headers)) == (403, "role_required")
    assert refresh(client, person.refresh_token).json()["role"] == "viewer"


def test_removal_takes_effect_at_the_next_request_and_rejoining_revives_nothing(client, tenant):
    person = add_member(tenant)

    assert tenant.client.delete(member_path(tenant, person.id)).status_code == 204

    assert log_in(client, person).status_code == 401
    add_member(tenant, email=person.email)
    assert me(client, person.token).status_code == 401
    assert refresh(client, person.refresh_token).status_code == 401
    assert tenant.client.delete(member_path(tenant, person.id)).status_code == 404


@pytest.mark.parametrize("method", ["PATCH", "DELETE"])
def test_an_admin_who_steps_down_leaves_no_invitation_behind(client, tenant, method):
    admin, listing = add_member(tenant, "admin"), f"/orgs/{tenant.org_id}/invitations"
    body = {"email": new_email(), "role": "admin"}
    invitation = client.post(listing, json=body, headers=admin.headers).json()

    tenant.client.request(method, member_path(tenant, admin.id), json={"role": "member"})

    assert refusal(accept(client, invitation)) == GONE
    assert tenant.client.get(listing).json()["items"] == []


def test_the_last_admin_stays(client, tenant):
    add_member(tenant)
    path = member_path(tenant, me(client, tenant.token).json()["id"])

    assert refusal(tenant.client.delete(path)) == (409, "last_admin")
    assert refusal(tenant.client.patch(path, json={"role": "member"})) == (409, "last_admin")
    assert tenant.client.patch(path, json={"role": "admin"}).status_code == 200


def test_two_admins_cannot_both_step_down(service, client, tenant):
    second = add_member(tenant, "admin")
    first_path = member_path(tenant, me(client, tenant.token).json()["id"])
    pending, answers = [second], []

    def second_goes_first(call, proceed):
        if "member.role_changed" in str(call.parameters) and pending:
            path, headers = member_path(tenant, second.id), pending.pop().headers
            answers.append(client.delete(path, headers=headers).status_code)
        return proceed()

    with service.intercepting(second_goes_first):
        late = tenant.client.patch(first_path, json={"role": "viewer"})

    assert (answers, refusal(late)) == ([204], (409, "last_admin"))
    assert roles(tenant) == {tenant.email: "admin"}


def test_changes_to_people_are_audited_and_the_log_can_be_filtered_and_paged(tenant):
    person = add_member(tenant)
    tenant.client.patch(member_path(tenant, person.id), json={"role": "viewer"})
    tenant.client.delete(member_path(tenant, person.id))

    entries = audit(tenant, "member.")
    assert [(entry["action"], entry["actor"], entry["subject"]) for entry in entries] == [
        ("member.joined", f"user:{person.email}", person.email),
        ("member.role_changed", f"user:{tenant.email}", person.email),
        ("member.removed", f"user:{tenant.email}", person.email),
    ]
    assert entries[1]["details"] == {"before": "member", "role": "viewer"}
    path, query = f"/orgs/{tenant.org_id}/audit", {"actor": f"user:{tenant.email}", "limit": 3}
    first = tenant.client.get(path, params=query).json()
    rest = tenant.client.get(path, params=query | {"cursor": first["next_cursor"]}).json()
    assert [entry["action"] for entry in first["items"] + rest["items"]] == [
        "member.removed",
        "member.role_changed",
        "invitation.created",
        "auth.login",
    ]
    assert rest["next_cursor"] is None
