"""The Jinja settings that the HTML report and the console share."""

from collections.abc import Callable

from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup

from proofscan.formats.text import many_lines


def highlighted(text: str, evidence: str | None = None) -> Markup:
    """An HTTP message as escaped HTML, with the first occurrence of the evidence marked."""
    before, found, after = many_lines(text).partition(many_lines(evidence or "") or "\0")
    marked = Markup("<mark>{}</mark>").format(found) if found else ""
    return Markup().join([before, marked, after])


def html_environment(package: str, finalize: Callable[[object], object]) -> Environment:
    """`finalize` is applied to everything that a template prints, before it is escaped."""
    environment = Environment(
        loader=PackageLoader(package),
        autoescape=True,
        undefined=StrictUndefined,
        finalize=finalize,
        trim_blocks=True,
        lstrip_blocks=True,
        auto_reload=False,
    )
    environment.filters["highlighted"] = highlighted
    return environment
