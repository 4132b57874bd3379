"""`proofscan admin check`: tells an operator whether a service works as its users will meet it."""

import os
import time
from collections.abc import Callable
from functools import partial
from typing import TYPE_CHECKING, Annotated
from urllib.parse import urlsplit

import typer

from proofscan.cli.admin_stores import DataDir, Stack, stores
from proofscan.model.errors import InvalidInputError, UnavailableError

if TYPE_CHECKING:
    import httpx

# The service sends its ticks half a second apart. Held back, they arrive within milliseconds.
_LEAST_SPREAD_SECONDS = 0.2
# Ten scans with a stream each take 20, and Lambda gives a new account as few as 10.
_LEAST_CONCURRENCY = 100
_AUTH = "/api/v1/auth"


class _FailedError(Exception):
    pass


class _SkippedError(Exception):
    pass


def check(
    url: Annotated[str | None, typer.Option(help="The service's address.")] = None,
    email: Annotated[
        str | None, typer.Option(help="Log in as this user, with PROOFSCAN_PASSWORD.")
    ] = None,
    data_dir: DataDir = None,
    stack: Stack = None,
) -> None:
    """Check health, cookie paths, streaming and Lambda concurrency. Exits 3 if one fails."""
    import httpx

    from proofscan.formats.terminal import plain

    password = os.environ.get("PROOFSCAN_PASSWORD")
    if email and not password:
        password = typer.prompt("Password", hide_input=True, err=True)
    address = _address(url, data_dir, stack)
    failed = []
    with httpx.Client(base_url=address, timeout=30) as client:
        checks: dict[str, Callable[[], str]] = {
            "health": partial(_health, client),
            "cookies": partial(_cookies, client, email, password),
            "streaming": partial(_streaming, client),
            "concurrency": partial(_concurrency, stack),
        }
        for name, run in checks.items():
            try:
                outcome, detail = "ok", run()
            except _SkippedError as reason:
                outcome, detail = "skipped", str(reason)
            except (_FailedError, httpx.HTTPError) as error:
                outcome, detail = "FAILED", str(error) or type(error).__name__
                failed.append(name)
            print(f"{outcome:8}{name:13}{plain(detail)}", flush=True)
    if failed:
        raise UnavailableError(f"{address} failed these checks: {', '.join(failed)}")


def _address(url: str | None, data_dir: DataDir, stack: Stack) -> str:
    if url:
        from proofscan.model.urls import origin_of

        try:
            origin_of(url)
        except ValueError as error:
            raise InvalidInputError("--url", str(error)) from None
        return url.rstrip("/")
    if not (data_dir or stack):
        raise InvalidInputError("--url", "give this, --stack or --data-dir")
    with stores(data_dir, stack):
        from proofscan.aws.parameters import public_url

        address = public_url()
    if data_dir:
        from proofscan.local.folder import DataFolder

        with DataFolder(data_dir).claim() as running:
            if not running:
                raise UnavailableError(f"Nothing is serving {data_dir}; start `proofscan serve`")
    return address


def _expect(answer: "httpx.Response", what: str) -> None:
    if not answer.is_success:
        raise _FailedError(f"{what} answered {answer.status_code}: {answer.read()[:200]!r}")


def _health(client: "httpx.Client") -> str:
    answer = client.get("/health")
    _expect(answer, "/health")
    try:
        version = answer.json()["version"]
    except (ValueError, LookupError, TypeError):
        raise _FailedError("/health was answered by something other than Proofscan") from None
    _expect(client.get("/api/openapi.json"), "/api/openapi.json")
    return f"version {version} at {client.base_url}"


def _cookies(client: "httpx.Client", email: str | None, password: str | None) -> str:
    address = urlsplit(str(client.base_url))
    if address.path.strip("/"):
        raise _FailedError(
            f"under {address.path} browsers never send the refresh cookie; "
            "use the stack's Url output, which is the root of its host"
        )
    if not email:
        raise _SkippedError("give --email to log in, refresh and log out by cookie")
    # As a browser would, so that a wrong PROOFSCAN_PUBLIC_URL shows too.
    post = partial(client.post, headers={"Origin": f"{address.scheme}://{address.netloc}"})
    _expect(post(f"{_AUTH}/login", json={"email": email, "password": password}), "login")
    paths = {cookie.name: cookie.path for cookie in client.cookies.jar}
    if (paths.get("svc_access"), paths.get("svc_refresh")) != ("/", _AUTH):
        raise _FailedError(f"login set these cookie paths: {paths}")
    _expect(client.get(f"{_AUTH}/me"), "a request with the access cookie")
    _expect(post(f"{_AUTH}/refresh"), "a refresh by cookie")
    _expect(post(f"{_AUTH}/logout"), "logout")
    return "logged in, refreshed and logged out by cookie"


def _streaming(client: "httpx.Client") -> str:
    # A stall on this machine bunches events too, but not every time.
    for _ in range(3):
        with client.stream("GET", "/health/stream") as answer:
            _expect(answer, "/health/stream")
            arrivals = [time.monotonic() for line in answer.iter_lines() if line == "event: tick"]
        if not arrivals:
            raise _FailedError("the stream had no events; is the route buffered?")
        if (spread := arrivals[-1] - arrivals[0]) >= _LEAST_SPREAD_SECONDS:
            return f"{len(arrivals)} events arrived one by one over {spread:.1f} s"
    raise _FailedError("the events arrived all at once: something on the way buffers them")


def _concurrency(stack: Stack) -> str:
    if not stack:
        raise _SkippedError("only a deployed stack has this limit; give --stack")
    with stores(None, stack):
        from proofscan.aws.clients import client

        limits = client("lambda").get_account_settings()["AccountLimit"]
    shared = limits["UnreservedConcurrentExecutions"]
    if shared < _LEAST_CONCURRENCY:
        raise _FailedError(
            f"the account allows {shared} unreserved Lambda executions at once, and each running "
            f"scan and open stream takes one; ask Service Quotas for at least {_LEAST_CONCURRENCY}"
        )
    return f"the account allows {shared} unreserved Lambda executions at once"
