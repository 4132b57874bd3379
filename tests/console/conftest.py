from contextlib import ExitStack

import httpx
import pytest

from tests.support.browser import PATIENCE_MS, running_browser


@pytest.fixture(scope="module")
def browser():
    with running_browser() as running:
        yield running


@pytest.fixture
def pages_of(service):
    """Gives an HTTP client for the pages, logged in with a token."""
    with ExitStack() as closing:

        def make(token=None):
            cookies = {"svc_access": token} if token else {}
            client = httpx.Client(base_url=service.url, cookies=cookies, timeout=120, verify=False)
            return closing.enter_context(client)

        yield make


@pytest.fixture
def complaints():
    """What the browser logs as an error on our pages. A test takes out those that it expects."""
    logged = []
    yield logged
    assert logged == []


@pytest.fixture
def context(browser, service, complaints):
    def note(message):
        if message.type == "error" and not message.location["url"].startswith("http://localhost"):
            complaints.append(f"{message.text} at {message.location['url']}")

    with browser.new_context(base_url=service.url) as made:
        made.set_default_timeout(PATIENCE_MS)
        made.grant_permissions(["clipboard-read", "clipboard-write"])
        made.on("console", note)
        made.on("weberror", lambda failure: complaints.append(str(failure.error)))
        yield made


@pytest.fixture
def page(context):
    return context.new_page()


@pytest.fixture
def admin_page(context, page, tenant):
    login = {"email": tenant.email, "password": tenant.password}
    assert context.request.post("/api/v1/auth/login", data=login).ok
    return page
