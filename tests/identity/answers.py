"""Short ways to ask the service and read what it said."""

from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from datetime import UTC, datetime, timedelta
from http.cookies import SimpleCookie
from threading import Barrier

import time_machine

from tests.support.people import bearer


def refusal(response):
    return response.status_code, response.json().get("code")


def log_in(client, who, **changes):
    """Leaves no cookie in the client, so that later requests say what they send."""
    body = {"email": who.email, "password": who.password} | changes
    response = client.post("/auth/login", json=body)
    client.cookies.clear()
    return response


def refresh(client, token):
    response = client.post("/auth/refresh", json={"refresh_token": token})
    client.cookies.clear()
    return response


def me(client, token):
    return client.get("/auth/me", headers=bearer(token))


def cookies_of(response):
    jar = SimpleCookie()
    for line in response.headers.get_list("set-cookie"):
        jar.load(line)
    return jar


def audit(tenant, action=""):
    """Oldest first."""
    query = {"action": action, "limit": 200}
    return tenant.client.get(f"/orgs/{tenant.org_id}/audit", params=query).json()["items"][::-1]


def at_once(calls):
    start = Barrier(len(calls))

    def run(call):
        start.wait()
        return call()

    with ThreadPoolExecutor(len(calls)) as pool:
        return list(pool.map(run, calls))


@contextmanager
def later(service, **delta):
    # Paused, or the scheduler would find other tests' work overdue.
    with service.paused(), time_machine.travel(datetime.now(UTC) + timedelta(**delta)):
        yield
