"""One HTML file that needs no other and runs no script."""

from functools import cache

from jinja2 import Environment, PackageLoader, StrictUndefined, Template
from markupsafe import Markup

from proofscan import __version__
from proofscan.formats import wording
from proofscan.formats.text import many_lines, one_line
from proofscan.model.report import Report


def write(report: Report) -> bytes:
    page = _template().render(
        report=report,
        wording=wording,
        version=__version__,
        blocking={finding.id for finding in report.blocking_findings},
        numbers={finding.id: number for number, finding in enumerate(report.findings, 1)},
    )
    return page.encode()


def highlighted(text: str, evidence: str | None = None) -> Markup:
    """An HTTP message as escaped HTML, with the first occurrence of the evidence marked."""
    before, found, after = many_lines(text).partition(many_lines(evidence or "") or "\0")
    marked = Markup("<mark>{}</mark>").format(found) if found else ""
    return Markup().join([before, marked, after])


def _shown(value: object) -> object:
    return value if isinstance(value, Markup) else one_line(str(value))


@cache
def _template() -> Template:
    environment = Environment(
        loader=PackageLoader("proofscan.formats"),
        autoescape=True,
        undefined=StrictUndefined,
        finalize=_shown,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters["highlighted"] = highlighted
    return environment.get_template("report.html")
