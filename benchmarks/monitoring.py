"""How long a monitor takes over 200 hosts, each a TLS server on a loopback address of its own.

Run: python -m benchmarks.monitoring
"""

import asyncio
import multiprocessing
import os
import socket
import ssl
import sys
import time
from multiprocessing.sharedctypes import Synchronized
from multiprocessing.synchronize import Event

import dns.message
import dns.rcode
import dns.rdatatype
import dns.rrset
import httpx
import trustme
from aiohttp import web

from benchmarks.tenants import local_service, new_tenant, org_id_of
from proofscan.features.identity.organizations import get_organization

DOMAIN = "estate.test"
HOSTS = {f"host-{n}.{DOMAIN}": f"127.0.10.{n}" for n in range(1, 200)} | {
    f"www.{DOMAIN}": "127.0.10.200"
}
PAGES = ("/", "/about", "/pricing", "/contact", "/docs")
LIMIT_SECONDS = 60


class Nameserver(asyncio.DatagramProtocol):
    def __init__(self, listener: socket.socket, token: str) -> None:
        self._listener = listener
        self._records = {name: ("A", address) for name, address in HOSTS.items()}
        self._records[f"_proofscan.{DOMAIN}"] = ("TXT", token)

    def datagram_received(self, data: bytes, addr: tuple[str, int]) -> None:
        query = dns.message.from_wire(data)
        question, response = query.question[0], dns.message.make_response(query)
        kind, value = self._records.get(question.name.to_text(True), ("", ""))
        if not kind:
            response.set_rcode(dns.rcode.NXDOMAIN)
        elif question.rdtype == dns.rdatatype.from_text(kind):
            response.answer.append(dns.rrset.from_text(question.name, 60, "IN", kind, value))
        self._listener.sendto(response.to_wire(), addr)


def serve_estate(
    nameserver: socket.socket, port: int, token: str, requests: "Synchronized[int]", ready: Event
) -> None:
    async def page(request: web.BaseRequest) -> web.Response:
        requests.value += 1
        if request.path not in PAGES:
            return web.Response(status=404, text="Not found")
        links = "".join(f'<a href="{path}">{path}</a>' for path in PAGES)
        if request.host.startswith("www.") and request.path == "/":
            links += "".join(f'<a href="https://{host}:{port}/">{host}</a>' for host in HOSTS)
        return web.Response(text=f"<h1>{request.path}</h1>{links}", content_type="text/html")

    async def serve() -> None:
        loop = asyncio.get_running_loop()
        context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        trustme.CA().issue_cert(f"*.{DOMAIN}").configure_cert(context)
        await loop.create_datagram_endpoint(lambda: Nameserver(nameserver, token), sock=nameserver)
        server = web.Server(page, access_log=None)
        await loop.create_server(server, list(HOSTS.values()), port, ssl=context)
        ready.set()
        await asyncio.Event().wait()

    asyncio.run(serve())


def timed_run(client: httpx.Client, monitor: str, requests: "Synchronized[int]") -> bool:
    started, before = time.monotonic(), requests.value
    run = client.post(f"{monitor}/run").raise_for_status().json()
    while run["status"] == "running":
        time.sleep(0.25)
        run = client.get(monitor).json()["last_run"]
    seconds = time.monotonic() - started
    print(
        f"{'baseline' if run['baseline'] else 'next run'}: {run['status']}, {run['hosts']} hosts, "
        f"{run['changes']} changes, {requests.value - before:,} requests, {seconds:.1f} s"
    )
    return (run["hosts"], run["changes"]) == (len(HOSTS), 0) and seconds < LIMIT_SECONDS


def main() -> bool:
    nameserver = socket.socket(type=socket.SOCK_DGRAM)
    # One open port and, as on most hosts, five closed ones. Holding them keeps other programs off.
    reserved = [socket.socket() for _ in range(6)]
    for each in (nameserver, *reserved):
        each.bind(("127.0.0.1", 0))
    ports = [each.getsockname()[1] for each in reserved]
    os.environ["PROOFSCAN_DNS_SERVERS"] = f"127.0.0.1:{nameserver.getsockname()[1]}"
    os.environ["PROOFSCAN_MONITOR_PORTS"] = ",".join(map(str, ports))
    spawn = multiprocessing.get_context("spawn")
    requests, ready = spawn.Value("i", 0), spawn.Event()
    with local_service() as service, new_tenant(service) as client:
        token = get_organization(org_id_of(client)).verification_token
        estate = (nameserver, ports[0], token, requests, ready)
        spawn.Process(target=serve_estate, args=estate, daemon=True).start()
        ready.wait()
        made = client.post("/asm/monitors", json={"target": DOMAIN, "paused": True})
        monitor = f"/asm/monitors/{made.raise_for_status().json()['id']}"
        outcomes = [timed_run(client, monitor, requests) for _ in range(2)]
    return all(outcomes)


if __name__ == "__main__":
    sys.exit(0 if main() else 1)
