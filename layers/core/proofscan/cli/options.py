"""The options that `scan` and `ci` share, and the scan request that they make."""

import functools
import inspect
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any

import typer
from pydantic import ValidationError

from proofscan.cli.input_files import read_auth, read_certificates
from proofscan.formats.kinds import ReportFormat
from proofscan.formats.option_names import option_of
from proofscan.model.errors import InvalidInputError
from proofscan.model.request import ScanRequest
from proofscan.model.vocabulary import Depth, FailOn, Verdict


def option(name: str, text: str, metavar: str | None = None, **limits: Any) -> Any:
    return typer.Option(name, help=text, metavar=metavar, show_default=False, **limits)


@dataclass(frozen=True, kw_only=True, repr=False)
class SharedOptions:
    depth: Annotated[Depth | None, option("--depth", "How far to go. Default: standard.")] = None
    openapi: Annotated[
        str | None, option("--openapi", "An OpenAPI or Swagger document.", "FILE_OR_URL")
    ] = None
    origins: Annotated[
        list[str] | None,
        option("--origin", "One more origin in scope; it gets the credentials. Repeatable.", "URL"),
    ] = None
    exclude: Annotated[
        list[str] | None,
        option("--exclude", "Paths to leave alone, as /admin or '*.pdf'. Repeatable.", "PATTERN"),
    ] = None
    checks: Annotated[
        list[str] | None, option("--check", "Run only this check. Repeatable.", "ID")
    ] = None
    read_only: Annotated[bool, option("--read-only", "Send GET, HEAD and OPTIONS only.")] = False
    auth: Annotated[Path | None, option("--auth", "How to log in: a JSON auth object.", "FILE")] = (
        None
    )
    second_auth: Annotated[
        Path | None, option("--second-auth", "A second user, for access checks.", "FILE")
    ] = None
    logged_in_url: Annotated[
        str | None, option("--logged-in-url", "A page that shows whether the login holds.", "URL")
    ] = None
    headers: Annotated[
        list[str] | None,
        option("--header", "Sent on every in-scope request. Repeatable.", "'NAME: VALUE'"),
    ] = None
    ca_cert: Annotated[Path | None, option("--ca-cert", "One more authority to trust.", "FILE")] = (
        None
    )
    insecure: Annotated[bool, option("--insecure", "Accept any certificate.")] = False
    time_budget: Annotated[
        int | None, option("--time-budget", "Stop after this long, as incomplete.", "SECONDS")
    ] = None
    rate: Annotated[
        int | None, option("--rate", "Requests a second; 0: no limit. Default: 100.", "N")
    ] = None
    fail_on: Annotated[
        FailOn | None, option("--fail-on", "The least severity that fails. Default: high.")
    ] = None
    on_incomplete: Annotated[
        Verdict | None,
        option("--on-incomplete", "The verdict of an incomplete scan. Default: fail."),
    ] = None
    report_format: Annotated[
        ReportFormat | None,
        option("--format", "Default: by the name of --output, or else a summary to read."),
    ] = None
    output: Annotated[Path | None, option("--output", "Where to write the report.", "FILE")] = None

    @property
    def spec_file(self) -> Path | None:
        """The file that `--openapi` names, unless it names a URL."""
        return None if self.openapi is None or "://" in self.openapi else Path(self.openapi)

    def request(self, target: str, **more: object) -> ScanRequest:
        """`more` are further fields of the request. What was not given stays unset in it."""
        if self.second_auth and not self.auth:
            raise InvalidInputError("--second-auth", "needs --auth as well")
        fields = more | {
            "target": target,
            "depth": self.depth,
            "spec_url": None if self.spec_file else self.openapi,
            "extra_origins": self.origins or None,
            "exclude": self.exclude or None,
            "checks": self.checks or None,
            "read_only": self.read_only or None,
            "auth": self.auth and read_auth(self.auth, "--auth"),
            "second_auth": self.second_auth and read_auth(self.second_auth, "--second-auth"),
            "logged_in_url": self.logged_in_url,
            "headers": _headers(self.headers) if self.headers else None,
            "ca_certificate": self.ca_cert and read_certificates(self.ca_cert, "--ca-cert"),
            "verify_tls": False if self.insecure else None,
            "time_budget_seconds": self.time_budget,
            "rate_limit": self.rate,
            "fail_on": self.fail_on,
            "on_incomplete": self.on_incomplete,
        }
        try:
            return ScanRequest.model_validate({k: v for k, v in fields.items() if v is not None})
        except ValidationError as error:
            problems = [{**each, "loc": _option_of(each["loc"])} for each in error.errors()]
            raise InvalidInputError.from_validation(problems) from None


def with_shared_options(command: Callable[..., None]) -> Callable[..., None]:
    """Typer sees each shared option; the command gets them together, as its first argument."""
    shared = inspect.signature(SharedOptions).parameters
    _, *own = inspect.signature(command).parameters.values()

    @functools.wraps(command)
    def run(**given: Any) -> None:
        command(SharedOptions(**{name: given.pop(name) for name in shared}), **given)

    run.__signature__ = inspect.Signature([*own, *shared.values()])  # type: ignore[attr-defined]
    return run


def _option_of(location: tuple[int | str, ...]) -> list[str]:
    # Only the option is named: a mistyped header has its secret where the name should be.
    return [option_of(str(location[0]) if location else "options")]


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
