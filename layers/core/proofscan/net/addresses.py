"""Which addresses are public. An explicit table, since `ipaddress.is_global` lets too many by."""

from ipaddress import IPv4Address, IPv4Network, IPv6Address, IPv6Network, ip_address, ip_network

Address = IPv4Address | IPv6Address
Network = IPv4Network | IPv6Network


def _networks(text: str) -> tuple[Network, ...]:
    return tuple(ip_network(cidr) for cidr in text.split())


_NOT_PUBLIC = _networks(
    """
    0.0.0.0/8 10.0.0.0/8 100.64.0.0/10 127.0.0.0/8 169.254.0.0/16 172.16.0.0/12 192.0.0.0/24
    192.0.2.0/24 192.88.99.0/24 192.168.0.0/16 198.18.0.0/15 198.51.100.0/24 203.0.113.0/24
    224.0.0.0/4 240.0.0.0/4 2001::/23 2001:db8::/32 2002::/16 3fff::/20
    """
)
_GLOBAL_UNICAST_V6 = ip_network("2000::/3")
# Link-local and EC2's IPv6 metadata range; and "this host" and multicast, which name no server.
_NEVER = _networks("169.254.0.0/16 fe80::/10 fd00:ec2::/32 0.0.0.0/8 ::/128 224.0.0.0/4 ff00::/8")


def parse_address(text: str) -> Address | None:
    """The address, IPv4-mapped ones unwrapped; `None` for a name."""
    try:
        address = ip_address(text)
    except ValueError:
        return None
    if isinstance(address, IPv6Address) and address.ipv4_mapped:
        return address.ipv4_mapped
    return address


def is_public(address: Address) -> bool:
    if address.version == 6 and address not in _GLOBAL_UNICAST_V6:
        return False
    return not any(address in network for network in _NOT_PUBLIC)


def is_never_allowed(address: Address) -> bool:
    return any(address in network for network in _NEVER)
