"""Host patterns: where a playbook's stored credentials may go.

`[scheme://]host[:port]`. A `*` in the host stands for any part of one label. Without a scheme,
any scheme and port match; with one, the port is the scheme's unless it is given or is `*`.
"""

import re
from collections.abc import Iterable
from typing import Annotated

from pydantic import AfterValidator, StringConstraints

from proofscan.features.targets.domains import is_public_suffix
from proofscan.model.urls import origin_of

_PATTERN = re.compile(
    r"(?:(?P<scheme>https?)://)?(?P<host>[a-z0-9*_.-]+|\[[0-9a-f:]+\])(?::(?P<port>\d{1,5}|\*))?/?"
)


def _parts(pattern: str) -> tuple[str | None, str, str | None]:
    parts = _PATTERN.fullmatch(pattern)
    if parts is None:
        raise ValueError("must look like staging.example.com or https://*.preview.example.com")
    return parts["scheme"], parts["host"].strip("[]"), parts["port"]


def _narrow_enough(pattern: str) -> str:
    host = _parts(pattern)[1]
    if "*" in host:
        wild, _, fixed = host.partition(".")
        if wild.count("*") != 1 or "*" in fixed or "." not in fixed:
            raise ValueError("may have one *, in its first label and above a domain")
        if wild == "*" and is_public_suffix(fixed):
            raise ValueError("matches hosts that anyone can register")
    return pattern


HostPattern = Annotated[
    str,
    StringConstraints(strip_whitespace=True, to_lower=True, max_length=300),
    AfterValidator(_narrow_enough),
]


def any_matches(patterns: Iterable[str], url: str) -> bool:
    origin = origin_of(url)
    for scheme, host, port in map(_parts, patterns):
        usual_port = str(origin_of(f"{scheme}://host").port) if scheme else "*"
        if (
            scheme in (None, origin.scheme)
            and (port or usual_port) in ("*", str(origin.port))
            and re.fullmatch(re.escape(host).replace(r"\*", "[a-z0-9_-]*"), origin.host)
        ):
            return True
    return False
