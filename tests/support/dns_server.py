"""A real DNS server on loopback, whose records a test can change while it runs."""

import socketserver
import threading
from contextlib import contextmanager

import dns.flags
import dns.message
import dns.rcode
import dns.rdatatype
import dns.rrset

from tests.support.changed_settings import changed_settings

_LONGEST_CHAIN = 8
_TXT_STRING_BYTES = 255


class DnsServer:
    """Answers over UDP as a recursive resolver would, from its own records alone."""

    def __init__(self):
        self.address = ""
        # True for every name, or a set of names, to answer SERVFAIL.
        self.failing = False
        self.queries = []
        self._records = {}

    def set(self, name, kind, *values):
        """Replace the A, AAAA, CNAME, TXT or MX (`"10 mail.x.test"`) records of a name.

        The name may be a wildcard: `*.x.test`.
        """
        self._records = {**self._records, (name.lower(), kind): values}

    def remove(self, name, kind=None):
        self._records = {
            (owner, owned): values
            for (owner, owned), values in self._records.items()
            if owner != name.lower() or kind not in (None, owned)
        }

    def answer(self, query):
        response = dns.message.make_response(query)
        response.flags |= dns.flags.RA
        name = query.question[0].name.to_text(omit_final_dot=True).lower()
        kind = dns.rdatatype.to_text(query.question[0].rdtype)
        self.queries.append((name, kind))
        response.set_rcode(self._resolve(name, kind, response.answer))
        return response

    def _resolve(self, name, kind, answer):
        for _ in range(_LONGEST_CHAIN):
            if self.failing is True or name in (self.failing or ()):
                break
            if (owner := self._owner_of(name)) is None:
                return dns.rcode.NXDOMAIN
            alias = self._records.get((owner, "CNAME"))
            if alias is None or kind == "CNAME":
                if values := self._records.get((owner, kind)):
                    answer.append(_record_set(name, kind, values))
                return dns.rcode.NOERROR
            answer.append(_record_set(name, "CNAME", alias))
            name = alias[0].removesuffix(".").lower()
        answer.clear()
        return dns.rcode.SERVFAIL

    def _owner_of(self, name):
        """The name itself, or the wildcard under its closest existing ancestor (RFC 4592)."""
        if self._exists(name):
            return name
        while name := name.partition(".")[2]:
            if self._exists(name):
                return f"*.{name}" if self._exists(f"*.{name}") else None
        return None

    def _exists(self, name):
        return any(owner == name or owner.endswith(f".{name}") for owner, _ in self._records)


def _record_set(name, kind, values):
    return dns.rrset.from_text_list(f"{name}.", 0, "IN", kind, [_text(kind, v) for v in values])


def _text(kind, value):
    if kind != "TXT":
        return value.removesuffix(".") + "." if kind in ("CNAME", "MX") else value
    data = value.encode()
    strings = (data[at : at + _TXT_STRING_BYTES] for at in range(0, len(data), _TXT_STRING_BYTES))
    return " ".join('"' + "".join(f"\\{byte:03}" for byte in each) + '"' for each in strings)


@contextmanager
def serving_dns():
    server = DnsServer()

    class Handler(socketserver.BaseRequestHandler):
        def handle(self):
            data, connection = self.request
            response = server.answer(dns.message.from_wire(data))
            connection.sendto(response.to_wire(max_size=65_000), self.client_address)

    with socketserver.UDPServer(("127.0.0.1", 0), Handler) as listener:
        server.address = f"127.0.0.1:{listener.server_address[1]}"
        thread = threading.Thread(target=listener.serve_forever, args=(0.02,), daemon=True)
        thread.start()
        try:
            yield server
        finally:
            listener.shutdown()
            thread.join()


@contextmanager
def service_dns():
    """A DNS server to which the service sends every look-up."""
    with serving_dns() as server, changed_settings(dns_servers=server.address):
        yield server
