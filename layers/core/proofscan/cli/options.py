"""The options that `scan` and `ci` share, and the scan request that they make."""

from pathlib import Path
from typing import Annotated, Any

import typer
from pydantic import ValidationError

from proofscan.cli.input_files import read_auth, read_certificates
from proofscan.formats.kinds import ReportFormat
from proofscan.model.errors import InvalidInputError
from proofscan.model.request import ScanRequest
from proofscan.model.vocabulary import Depth, FailOn, Verdict

_SCOPE, _ACCESS, _PACE, _RESULT = "What to scan", "Getting in", "Pace", "Result"


def _option(name: str, panel: str, text: str, metavar: str | None = None) -> Any:
    return typer.Option(name, help=text, metavar=metavar, rich_help_panel=panel, show_default=False)


TargetArgument = Annotated[
    str, typer.Argument(metavar="URL", help="Where to start. Its origin and path are the scope.")
]
DepthOption = Annotated[
    Depth | None, _option("--depth", _SCOPE, "How far to go. Default: standard.")
]
OpenApiOption = Annotated[
    str | None, _option("--openapi", _SCOPE, "An OpenAPI or Swagger document.", "FILE_OR_URL")
]
OriginOption = Annotated[
    list[str] | None,
    _option(
        "--origin", _SCOPE, "One more origin in scope; it gets the credentials. Repeatable.", "URL"
    ),
]
ExcludeOption = Annotated[
    list[str] | None,
    _option(
        "--exclude",
        _SCOPE,
        "Paths to leave alone, as /admin or '*/export*'. Repeatable.",
        "PATTERN",
    ),
]
CheckOption = Annotated[
    list[str] | None, _option("--check", _SCOPE, "Run only this check. Repeatable.", "ID")
]
ReadOnlyOption = Annotated[bool, _option("--read-only", _SCOPE, "Send GET, HEAD and OPTIONS only.")]
AuthOption = Annotated[
    Path | None, _option("--auth", _ACCESS, "How to log in: a JSON auth object.", "FILE")
]
SecondAuthOption = Annotated[
    Path | None, _option("--second-auth", _ACCESS, "A second user, for access checks.", "FILE")
]
LoggedInUrlOption = Annotated[
    str | None,
    _option("--logged-in-url", _ACCESS, "A page that shows whether the login holds.", "URL"),
]
HeaderOption = Annotated[
    list[str] | None,
    _option("--header", _ACCESS, "Sent on every in-scope request. Repeatable.", "'NAME: VALUE'"),
]
CaCertOption = Annotated[
    Path | None, _option("--ca-cert", _ACCESS, "One more authority to trust.", "FILE")
]
InsecureOption = Annotated[bool, _option("--insecure", _ACCESS, "Accept any certificate.")]
TimeBudgetOption = Annotated[
    int | None, _option("--time-budget", _PACE, "Stop after this long, as incomplete.", "SECONDS")
]
RateOption = Annotated[
    int | None, _option("--rate", _PACE, "Requests a second; 0: no limit. Default: 100.", "N")
]
FailOnOption = Annotated[
    FailOn | None, _option("--fail-on", _RESULT, "The least severity that fails. Default: high.")
]
OnIncompleteOption = Annotated[
    Verdict | None,
    _option("--on-incomplete", _RESULT, "The verdict of an incomplete scan. Default: fail."),
]
FormatOption = Annotated[
    ReportFormat | None,
    _option("--format", _RESULT, "Default: by the name of --output, or else a summary to read."),
]
OutputOption = Annotated[
    Path | None, _option("--output", _RESULT, "Where to write the report.", "FILE")
]

_OPTION_OF_FIELD = {
    "target": "URL",
    "spec_url": "--openapi",
    "extra_origins": "--origin",
    "headers": "--header",
    "ca_certificate": "--ca-cert",
    "time_budget_seconds": "--time-budget",
    "rate_limit": "--rate",
    "checks": "--check",
    "labels": "--label",
}


def spec_file(openapi: str | None) -> Path | None:
    """The file that `--openapi` names, unless it names a URL."""
    return None if openapi is None or "://" in openapi else Path(openapi)


def build_request(
    target: str,
    *,
    auth: Path | None = None,
    second_auth: Path | None = None,
    openapi: str | None = None,
    header: list[str] | None = None,
    ca_cert: Path | None = None,
    insecure: bool = False,
    **fields: object,
) -> ScanRequest:
    """`fields` go by the request's own names. What was not given stays unset in the request."""
    fields |= {
        "target": target,
        "auth": auth and read_auth(auth, "--auth"),
        "second_auth": second_auth and read_auth(second_auth, "--second-auth"),
        "spec_url": None if spec_file(openapi) else openapi,
        "headers": header and _headers(header),
        "ca_certificate": ca_cert and read_certificates(ca_cert, "--ca-cert"),
    }
    if second_auth and not auth:
        raise InvalidInputError("--second-auth", "needs --auth as well")
    given = {k: v for k, v in fields.items() if not (v is None or v is False or v == [])}
    try:
        return ScanRequest.model_validate(given | ({"verify_tls": False} if insecure else {}))
    except ValidationError as error:
        problems = [{**each, "loc": _option_of(each["loc"])} for each in error.errors()]
        raise InvalidInputError.from_validation(problems) from None


def _option_of(location: tuple[int | str, ...]) -> list[str]:
    # Only the option is named: a mistyped header has its secret where the name should be.
    field = str(location[0]) if location else "options"
    return [_OPTION_OF_FIELD.get(field, f"--{field.replace('_', '-')}")]


def _headers(lines: list[str]) -> dict[str, str]:
    headers: dict[str, str] = {}
    for line in lines:
        name, colon, value = (part.strip() for part in line.partition(":"))
        if not (name and colon):
            raise InvalidInputError("--header", "must be written as 'NAME: VALUE'")
        if not value:
            raise InvalidInputError(
                "--header", "has no value after the colon; is a variable unset?"
            )
        name = next((known for known in headers if known.lower() == name.lower()), name)
        separator = "; " if name.lower() == "cookie" else ", "
        headers[name] = f"{headers[name]}{separator}{value}" if name in headers else value
    return headers
