"""Which domains can vouch for a host, by the Public Suffix List."""

from functools import cache
from typing import TYPE_CHECKING

from proofscan.net.addresses import parse_address

if TYPE_CHECKING:
    from publicsuffixlist import PublicSuffixList

_MOST_DOMAINS = 8


@cache
def _suffixes() -> "PublicSuffixList":
    # Reading the list takes a while, and most requests never need it.
    from publicsuffixlist import PublicSuffixList

    return PublicSuffixList()


def is_public_suffix(host: str) -> bool:
    """`co.uk` and `github.io` are; `localhost` and other names off the list are not."""
    return not parse_address(host) and _suffixes().publicsuffix(host, accept_unknown=False) == host


def can_be_public(host: str) -> bool:
    """False under `.test`, `.invalid` and other endings that the public DNS does not have."""
    return _suffixes().publicsuffix(host, accept_unknown=False) is not None


def covering_domains(host: str) -> list[str]:
    """From the registered domain down to the host itself; never a public suffix."""
    registered = None if parse_address(host) else _suffixes().privatesuffix(host)
    if registered is None:
        return []
    labels = host.split(".")
    sizes = range(registered.count(".") + 1, len(labels))
    return [*(".".join(labels[-size:]) for size in sizes[: _MOST_DOMAINS - 1]), host]
