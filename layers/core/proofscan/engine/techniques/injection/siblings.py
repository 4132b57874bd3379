"""Probes that change other parameters of the endpoint than the subject's own."""

from collections.abc import Sequence
from copy import copy
from functools import lru_cache

from proofscan.engine.messages.answer import Answer
from proofscan.engine.messages.mutation import Value, mutate
from proofscan.engine.messages.parameters import Parameter
from proofscan.engine.runtime.controls import open_to_probes
from proofscan.engine.runtime.probes import ParameterProbe
from proofscan.model.ids import digest

# Among an endpoint's extras: the other page whose answers stand for its own.
SHOWN_ON = "shown on"
_key = lru_cache(maxsize=256)(digest)


def endpoint_key(probe: ParameterProbe) -> str:
    endpoint = probe.endpoint
    return _key(endpoint.method, endpoint.url, endpoint.body, str(endpoint.extra.get(SHOWN_ON)))


def siblings_of(probe: ParameterProbe) -> list[Parameter]:
    """The endpoint's declared parameters that are probed on this route."""
    return [each for each in open_to_probes(probe.endpoint) if each.key not in probe.covered]


async def send_together(
    probe: ParameterProbe, changes: Sequence[tuple[Parameter, Value]], follow: bool = True
) -> Answer:
    """One request with all the changes. Unlike `fetch`, the runner treats it as a probe."""
    twin = copy(probe)
    *others, (twin.parameter, value) = changes
    for parameter, other in others:
        twin.endpoint = mutate(twin.endpoint, parameter, other)
    return await twin.send(value, follow=follow)
