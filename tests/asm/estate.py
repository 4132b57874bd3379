"""A domain on loopback, with a real DNS server and real TLS servers, that a test can change."""

import ssl
from contextlib import ExitStack
from dataclasses import dataclass, field
from datetime import timedelta

import trustme
from aiohttp import web

from proofscan.features.identity.organizations import get_organization
from proofscan.model.clock import now
from tests.support.changed_settings import changed_settings
from tests.support.dns_server import service_dns
from tests.support.servers import closed_port, serving
from tests.support.service import eventually

DOMAIN = "shop.test"
AUTHORITY = trustme.CA()


@dataclass
class Site:
    pages: dict = field(default_factory=lambda: {"/": "<h1>Home</h1>"})
    headers: dict = field(default_factory=lambda: {"X-Frame-Options": "DENY", "Server": "Shop/1"})
    status: int = 200
    hosts_asked: list = field(default_factory=list)
    origin: str = ""
    context: ssl.SSLContext | None = None
    running: ExitStack = field(default_factory=ExitStack)

    async def answer(self, request):
        self.hosts_asked.append(request.host)
        if self.status != 200 or request.path not in self.pages:
            return web.Response(status=404 if self.status == 200 else self.status)
        page = self.pages[request.path]
        return web.Response(text=page, content_type="text/html", headers=self.headers)

    def certify(self, *names, days=90):
        lifetime = {"not_before": now() - timedelta(days=90), "not_after": now() + timedelta(days)}
        AUTHORITY.issue_cert(*names, **lifetime).configure_cert(self.context)


class Estate(ExitStack):
    def __init__(self, tenant):
        super().__init__()
        self.tenant, self.client = tenant, tenant.client
        self.ports = (closed_port(), closed_port())
        self.dns = self.enter_context(service_dns())
        self.enter_context(changed_settings(monitor_ports=",".join(map(str, self.ports))))
        token = get_organization(tenant.org_id).verification_token
        self.dns.set(f"_proofscan.{DOMAIN}", "TXT", token)
        self.monitor = None
        self._addresses = {}

    def address_of(self, label):
        return self._addresses.setdefault(label, f"127.0.9.{len(self._addresses) + 1}")

    def serve(self, label, port=0, tls=True, site=None):
        """Publish `label` and answer on the monitor's first or second port."""
        site, host = site or Site(), f"{label}.{DOMAIN}"
        if tls and not site.context:
            site.context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
            site.certify(host)
        address, port = self.address_of(label), self.ports[port]
        site.running.enter_context(serving(site.answer, site.context, address, port))
        self.callback(site.running.close)
        self.dns.set(host, "A", address)
        site.origin = f"{'https' if tls else 'http'}://{host}:{port}"
        return site

    def watch(self, target=DOMAIN, **options):
        authority = AUTHORITY.cert_pem.bytes().decode()
        body = {"target": target, "paused": True, "ca_certificate": authority} | options
        made = self.client.post("/asm/monitors", json=body)
        assert made.status_code == 201, made.text
        self.monitor = f"/asm/monitors/{made.json()['id']}"

    def run(self):
        self.client.post(f"{self.monitor}/run").raise_for_status()
        return self.ended_run()

    def ended_run(self):
        def ended():
            run = self.client.get(self.monitor).json()["last_run"]
            return run and run["status"] != "running" and run

        return eventually(ended, 180)

    def changes(self):
        """Run once, and give the kind and first label of each change."""
        run = self.run()
        assert run["status"] == "completed", run
        feed = self.client.get("/asm/changes").json()["items"]
        own = [(c["kind"], c["host"].split(".")[0]) for c in feed if c["run_id"] == run["id"]]
        assert run["changes"] == len(own)
        return own

    def assets(self):
        listed = self.client.get("/asm/assets").json()["items"]
        return {asset["host"].split(".")[0]: asset for asset in listed}
