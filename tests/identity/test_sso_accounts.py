from proofscan.features.orgs.admin import set_plan
from proofscan.model.vocabulary import Plan
from tests.identity.answers import later, log_in, me, refresh, refusal
from tests.identity.forging_provider import forging_provider
from tests.support.people import add_member, bearer, invite, new_email, new_password

UNINVITED = (403, "invitation_required")


def who(client):
    return client.get("/auth/me").raise_for_status().json()


def link(provider, client, token, **claims):
    url = client.post("/auth/sso/link", headers=bearer(token)).json()["authorization_url"]
    return client.get(provider.approve(url, **claims))


def test_a_first_login_needs_an_invitation_or_a_default_role(provider, client, tenant):
    provider.connect(tenant)
    assert refusal(provider.log_in(client, tenant)) == UNINVITED

    provider.connect(tenant, default_role="member")
    provider.log_in(client, tenant)

    assert (who(client)["role"], who(client)["sso_linked"]) == ("member", True)


def test_only_a_verified_address_can_claim_an_invitation_without_its_link(provider, client, tenant):
    provider.connect(tenant)
    email = invite(tenant, new_email(), "admin")["email"]

    for flag in (None, False, "false"):
        assert (
            refusal(provider.log_in(client, tenant, email=email, email_verified=flag)) == UNINVITED
        )
    provider.log_in(client, tenant, email=email.upper(), email_verified=True)

    assert (who(client)["email"], who(client)["role"]) == (email, "admin")


def test_an_invitation_is_for_its_own_organization_and_can_be_withdrawn_midway(
    provider, client, tenant, make_tenant
):
    provider.connect(tenant)
    start, own = f"/auth/sso/{tenant.org_id}/start", invite(tenant, new_email())
    foreign = invite(make_tenant(), new_email())

    assert client.post(start, json={"invitation": foreign["token"]}).status_code == 404
    url = client.post(start, json={"invitation": own["token"]}).json()["authorization_url"]
    invite(tenant, own["email"], "admin")
    assert refusal(client.get(provider.approve(url))) == (404, "invalid_invitation")


def test_identity_is_issuer_and_subject_not_the_address(provider, client, tenant):
    provider.connect(tenant, default_role="viewer")
    provider.log_in(client, tenant)
    first = who(client)

    provider.log_in(client, tenant, email=tenant.email, email_verified=True)
    assert who(client) == first
    with forging_provider() as successor:
        successor.connect(tenant)
        assert refusal(successor.log_in(client, tenant)) == UNINVITED


def test_an_address_claim_reaches_no_existing_account(provider, client, tenant, make_tenant):
    victim = make_tenant()
    provider.connect(tenant, default_role="viewer")

    own = provider.log_in(client, tenant, email=tenant.email, email_verified=True)
    assert refusal(own) == (409, "link_required")
    provider.log_in(client, tenant, email=victim.email, email_verified=True)

    assert (who(client)["org_id"], who(client)["role"]) == (tenant.org_id, "viewer")
    assert client.get(f"/orgs/{victim.org_id}").status_code == 404
    assert log_in(client, victim).json()["org_id"] == victim.org_id


def test_the_address_may_come_from_userinfo(provider, client, tenant):
    provider.connect(tenant, default_role="viewer")

    provider.user_info = {"sub": "someone else", "email": "info@example.com"}
    assert refusal(provider.log_in(client, tenant, email=None)) == (401, "sso_failed")
    provider.user_info = {"sub": "subject-1", "email": ["not", "text"]}
    assert refusal(provider.log_in(client, tenant, email=None)) == UNINVITED
    provider.user_info = {"sub": "subject-1", "email": "info@example.com"}
    provider.log_in(client, tenant, email=None)

    assert who(client)["email"] == "info@example.com"


def test_a_logged_in_member_links_one_identity(provider, client, tenant):
    provider.connect(tenant)
    colleague = add_member(tenant)

    link(provider, client, tenant.token, sub="old").raise_for_status()
    link(provider, client, tenant.token, sub="new").raise_for_status()
    assert refusal(link(provider, client, colleague.token, sub="new")) == (409, "identity_in_use")
    client.cookies.clear()

    assert refusal(provider.log_in(client, tenant, sub="old")) == UNINVITED
    provider.log_in(client, tenant, sub="new")
    assert who(client)["email"] == tenant.email


def test_a_removed_member_cannot_come_back_through_the_provider(provider, client, tenant):
    provider.connect(tenant)
    person = add_member(tenant)
    link(provider, client, person.token).raise_for_status()

    tenant.client.delete(f"/orgs/{tenant.org_id}/members/{person.id}")

    assert client.get("/auth/me").status_code == 401
    assert refusal(provider.log_in(client, tenant)) == UNINVITED


def test_requiring_sso_leaves_a_password_to_the_recovery_admin_alone(provider, client, tenant):
    provider.connect(tenant)
    admin, invitation = add_member(tenant, "admin"), invite(tenant, new_email())
    link(provider, client, admin.token).raise_for_status()

    recovery_id = provider.connect(tenant, required=True).json()["recovery_admin_id"]

    assert me(client, log_in(client, tenant).json()["token"]).json()["id"] == recovery_id
    assert refusal(log_in(client, admin)) == (403, "sso_required")
    assert refusal(log_in(client, admin, password="wrong")) == (401, "invalid_credentials")
    assert me(client, admin.token).status_code == 401
    assert refresh(client, admin.refresh_token).status_code == 401
    acceptance = {"token": invitation["token"], "password": new_password()}
    assert refusal(client.post("/auth/invitations/accept", json=acceptance)) == (
        403,
        "sso_required",
    )
    provider.log_in(client, tenant)
    removal = client.delete(f"/orgs/{tenant.org_id}/members/{recovery_id}")
    assert refusal(removal) == (409, "recovery_admin")


def test_the_recovery_admin_is_an_admin_with_a_password(provider, client, tenant, make_tenant):
    provider.connect(tenant, default_role="admin")
    provider.log_in(client, tenant)
    unfit = [who(client)["id"], add_member(tenant).id, add_member(make_tenant(), "admin").id]

    for user_id in unfit:
        response = provider.connect(tenant, required=True, recovery_admin_id=user_id)
        assert response.json()["errors"][0]["field"] == "recovery_admin_id"
    assert tenant.client.get(f"/orgs/{tenant.org_id}").json()["sso_required"] is False


def test_passwords_work_again_without_the_plan_or_the_connection(provider, client, tenant):
    person = add_member(tenant)
    provider.connect(tenant, required=True)

    set_plan(tenant.org_id, Plan.PRO)
    assert log_in(client, person).status_code == 200
    set_plan(tenant.org_id, Plan.ENTERPRISE)
    assert log_in(client, person).status_code == 403
    assert tenant.client.delete(f"/orgs/{tenant.org_id}/sso").status_code == 204
    assert log_in(client, person).status_code == 200


def test_sso_sessions_end_when_their_provider_is_replaced_or_removed(provider, client, tenant):
    provider.connect(tenant, default_role="member")
    provider.log_in(client, tenant)
    provider.connect(tenant, default_role="viewer")
    assert client.get("/auth/me").status_code == 200

    with forging_provider() as another:
        another.connect(tenant, default_role="member")
        assert client.get("/auth/me").status_code == 401
        another.log_in(client, tenant, email=new_email())
        assert client.get("/auth/me").status_code == 200
    assert tenant.client.delete(f"/orgs/{tenant.org_id}/sso").status_code == 204
    assert client.get("/auth/me").status_code == 401
    assert tenant.client.get("/auth/me").status_code == 200


def test_a_new_password_does_not_prolong_an_sso_session(service, provider, client, tenant):
    provider.connect(tenant)
    person = add_member(tenant)
    link(provider, client, person.token).raise_for_status()
    provider.connect(tenant, required=True)
    change = {"current_password": person.password, "new_password": new_password()}

    with later(service, days=6):
        token = refresh(client, client.cookies["svc_refresh"]).json()["token"]
        grant = client.post("/auth/password", json=change, headers=bearer(token)).json()
        assert me(client, grant["token"]).status_code == 200
    with later(service, days=7, minutes=1):
        assert refresh(client, grant["refresh_token"]).status_code == 401
