"""Which certificates an outbound connection trusts."""

import ssl
from dataclasses import dataclass
from functools import lru_cache


@dataclass(frozen=True, slots=True)
class TlsOptions:
    verify: bool = True
    # Trusted in addition to the system's authorities.
    ca_certificate: str | None = None

    def context(self) -> ssl.SSLContext:
        return _context(self)


@lru_cache(maxsize=16)
def _context(options: TlsOptions) -> ssl.SSLContext:
    if not options.verify:
        context = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
        context.check_hostname = False
        context.verify_mode = ssl.CERT_NONE
        return context
    context = ssl.create_default_context()
    # Python 3.13 turns strict checking on, which refuses many a staging system's own authority.
    context.verify_flags &= ~ssl.VERIFY_X509_STRICT
    context.verify_flags |= ssl.VERIFY_X509_PARTIAL_CHAIN
    if options.ca_certificate:
        context.load_verify_locations(cadata=options.ca_certificate)
    return context
