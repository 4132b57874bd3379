"""Starting and following scans through the API, and targets that a test can hold up."""

import asyncio
import json
import threading
from contextlib import contextmanager
from dataclasses import dataclass, field

from aiohttp import web

from tests.support.servers import serving
from tests.support.service import eventually

# The cheapest real scan.
SMALL = {"depth": "quick", "checks": ["security_headers"], "rate_limit": 0}


def start(client, target, **fields):
    answer = client.post("/security/scans", json={"target": target} | SMALL | fields)
    assert answer.status_code == 202, answer.text
    return answer.json()["scan_id"]


def status_of(client, scan_id):
    return client.get(f"/security/scans/{scan_id}").json()["status"]


def quota_used(tenant):
    from proofscan.features.identity.organizations import get_organization
    from proofscan.features.scans.quota import usage

    return usage(get_organization(tenant.org_id)).used


def events_in(lines):
    """The id, name and data of each event in the lines of a stream."""
    fields = {}
    for line in lines:
        if line and not line.startswith(":"):
            name, _, value = line.partition(": ")
            fields[name] = value
        elif not line and fields:
            yield int(fields["id"]), fields["event"], json.loads(fields["data"])
            fields = {}


@dataclass
class HeldSite:
    url: str = ""
    requests: list = field(default_factory=list)
    released: threading.Event = field(default_factory=threading.Event)

    def wait_for_visit(self):
        eventually(lambda: self.requests)


@contextmanager
def held_site(released=False):
    """A one-page site that answers nothing until it is released."""
    site = HeldSite()
    if released:
        site.released.set()

    async def answer(request):
        site.requests.append(request)
        while not site.released.is_set():  # noqa: ASYNC110 (set from another thread)
            await asyncio.sleep(0.02)
        if request.path != "/":
            raise web.HTTPNotFound
        return web.Response(text="<h1>Home</h1><p>Welcome in.</p>", content_type="text/html")

    with serving(answer) as site.url:
        try:
            yield site
        finally:
            site.released.set()
