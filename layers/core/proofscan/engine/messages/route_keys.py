"""The keys by which requests count as the same."""

import re

from proofscan.engine.messages.endpoint import Endpoint
from proofscan.engine.messages.parameters import Location, Parameter, parameters_of
from proofscan.engine.parsing.route_templates import is_selector, sibling_group
from proofscan.model.urls import origin_text

# A list's form has fields for each of its rows, such as `files[17][title]`.
_ROW = re.compile(r"\[-?\d+\]")


def route_key(endpoint: Endpoint) -> str:
    """Equal for requests that reach one handler with the same inputs."""
    parameters = parameters_of(endpoint)
    selectors = sorted(f"{each.name}={each.value}" for each in selectors_among(parameters))
    return f"{_shape(endpoint, endpoint.path, parameters)} {'&'.join(selectors)}".rstrip()


def handler_of(endpoint: Endpoint) -> str:
    """Equal for requests that reach one handler, whatever their other inputs."""
    selectors = sorted(f"{p.name}={p.value}" for p in selectors_among(parameters_of(endpoint)))
    return _shape(endpoint, endpoint.path, []) + "&".join(selectors)


def family_of(endpoint: Endpoint) -> tuple[str, bool]:
    """What its look-alikes would share, and whether they differ by a name rather than an id."""
    parameters = parameters_of(endpoint)
    group = sibling_group(endpoint.url)
    named = group != endpoint.path or bool(selectors_among(parameters))
    return _shape(endpoint, group, parameters), named


def facets_of(endpoint: Endpoint) -> tuple[str, set[str]]:
    """The route without its inputs, and the inputs, with the value of any that picks a handler."""
    parameters = [each for each in parameters_of(endpoint) if each.location is not Location.PATH]
    selectors = selectors_among(parameters)
    facets = {f"{p.key}={p.value}" if p in selectors else p.key for p in parameters}
    return _shape(endpoint, endpoint.path, []).rstrip(), facets


def _shape(endpoint: Endpoint, route: str, parameters: list[Parameter]) -> str:
    names = (each.key for each in parameters if each.location is not Location.PATH)
    inputs = sorted(set(map(in_any_row, names)))
    return f"{endpoint.method} {origin_text(endpoint.url)}{route} {','.join(inputs)}"


def in_any_row(name: str) -> str:
    return _ROW.sub("[]", name)


def selectors_among(parameters: list[Parameter]) -> list[Parameter]:
    return [
        each
        for each in parameters
        if each.location is not Location.PATH and is_selector(each.name, each.value)
    ]
