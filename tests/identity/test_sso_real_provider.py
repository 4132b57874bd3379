import pytest

from tests.support.browser import PATIENCE_MS, running_browser
from tests.support.oidc_provider import running_provider
from tests.support.people import invite, new_email

# Canaille uses parts of Authlib that are on their way out.
pytestmark = pytest.mark.filterwarnings("ignore::authlib.deprecate.AuthlibDeprecationWarning")


@pytest.fixture(scope="module")
def canaille():
    with running_provider() as running:
        yield running


def test_an_invited_person_joins_and_comes_back(canaille, client, tenant):
    canaille.connect(tenant)
    account, start = canaille.add_account(new_email()), f"/auth/sso/{tenant.org_id}/start"
    invitation = invite(tenant, account.email, "admin")

    url = client.post(start, json={"invitation": invitation["token"]}).json()["authorization_url"]
    client.get(canaille.sign_in(client, url, account)).raise_for_status()
    first = client.get("/auth/me").json()
    client.cookies.clear()
    url = client.get(start).headers["location"]
    client.get(canaille.sign_in(client, url, account)).raise_for_status()

    assert (first["email"], first["role"], first["has_password"]) == (account.email, "admin", False)
    assert client.get("/auth/me").json() == first
    assert client.post("/auth/refresh").status_code == 200


def test_a_wrong_client_secret_is_named(canaille, client, tenant):
    canaille.connect(tenant, default_role="viewer", client_secret="mistyped")
    url = client.get(f"/auth/sso/{tenant.org_id}/start").headers["location"]

    response = client.get(canaille.sign_in(client, url, canaille.add_account(new_email())))

    assert response.status_code == 401
    assert "invalid_client" in response.json()["detail"]


def test_a_browser_arrives_from_the_other_site_with_its_strict_cookies(canaille, service, tenant):
    login_url = canaille.connect(tenant, default_role="member")["login_url"]
    account = canaille.add_account(new_email())

    with running_browser() as browser:
        page = browser.new_page()
        page.set_default_timeout(PATIENCE_MS)

        page.goto(f"{login_url}?next=/api/v1/auth/me")
        for field, value in (("login", account.login), ("password", account.password)):
            page.fill(f"[name={field}]", value)
            page.press(f"[name={field}]", "Enter")
        page.wait_for_url(f"{service.url}/api/v1/auth/me")

        assert account.email in page.content()
