"""Where the names of a domain's hosts come from."""

import asyncio
import json
import re
from collections.abc import Iterable
from urllib.parse import urlencode

from proofscan.net.client import HttpClient
from proofscan.net.dns import DnsClient
from proofscan.net.errors import NetError
from proofscan.net.messages import Request
from proofscan.net.policy import AddressPolicy

_USUAL_LABELS = """
    www app api admin auth login sso portal dashboard console internal intranet vpn mail webmail
    dev test qa uat stage staging preprod preview sandbox demo beta old new
    docs status static cdn assets files shop blog support git ci jenkins grafana kibana
    """
_LOG_SECONDS = 40
_LOG_BYTES = 20 * 1024 * 1024


def usual_names(domain: str) -> list[str]:
    return [f"{label}.{domain}" for label in _USUAL_LABELS.split()]


def is_within(name: str, domain: str) -> bool:
    return name == domain or name.endswith(f".{domain}")


def names_within(domain: str, texts: Iterable[str]) -> set[str]:
    words = (word for text in texts for word in re.findall(r"[a-z0-9_.-]+", text.lower()))
    names = (word.strip(".") for word in words if len(word) <= 253)
    return {
        name
        for name in names
        if is_within(name, domain) and re.fullmatch(r"(?:[a-z0-9-]{1,63}\.)+[a-z0-9-]+", name)
    }


async def names_in_records(dns: DnsClient, domain: str) -> set[str]:
    """Raises `UnresolvedError` if DNS does not answer."""
    answers = await asyncio.gather(*(dns.records(domain, kind) for kind in ("MX", "NS", "TXT")))
    return names_within(domain, (record for answer in answers for record in answer))


async def names_in_certificate_logs(
    policy: AddressPolicy, search_url: str, domain: str
) -> set[str]:
    """Asks a search service with crt.sh's interface. Raises a `NetError` if it is down."""
    url = f"{search_url}?{urlencode({'q': f'%.{domain}', 'output': 'json'})}"
    async with HttpClient(policy) as client:
        answer = await client.send(Request("GET", url), _LOG_SECONDS, _LOG_BYTES)
    if not answer.ok or answer.cut:
        raise NetError(f"its answer was {answer.cut or f'HTTP {answer.status}'}")
    try:
        return names_within(domain, (entry["name_value"] for entry in json.loads(answer.body)))
    except (ValueError, KeyError, TypeError, AttributeError):
        raise NetError("its answer was not a list of certificates") from None
