"""`proofscan scan`: the engine on this machine, with no service."""

import asyncio
import signal
from typing import TYPE_CHECKING, Annotated

import typer

from proofscan.cli import options
from proofscan.cli.authority import covers_twin, policy_for
from proofscan.cli.output import EXIT_INCOMPLETE, Destination, exit_code
from proofscan.cli.progress import Progress
from proofscan.engine.environment import DEFAULT_CONCURRENCY, Environment
from proofscan.model.clock import now
from proofscan.model.errors import InvalidInputError
from proofscan.model.events import Start, ToolStatus
from proofscan.model.ids import new_id
from proofscan.model.report import Report, build_report
from proofscan.model.request import ScanRequest
from proofscan.model.urls import origin_of
from proofscan.model.vocabulary import Phase, ScanStatus
from proofscan.net.errors import AddressRefusedError, NetError

if TYPE_CHECKING:
    from proofscan.engine.scanner import Scanner


def scan(
    url: options.TargetArgument,
    authorized: Annotated[
        bool,
        typer.Option(
            "--authorized",
            help="You may test the named origins. Needed for any host but loopback.",
            rich_help_panel="What to scan",
        ),
    ] = False,
    depth: options.DepthOption = None,
    openapi: options.OpenApiOption = None,
    origin: options.OriginOption = None,
    exclude: options.ExcludeOption = None,
    check: options.CheckOption = None,
    read_only: options.ReadOnlyOption = False,
    auth: options.AuthOption = None,
    second_auth: options.SecondAuthOption = None,
    logged_in_url: options.LoggedInUrlOption = None,
    header: options.HeaderOption = None,
    ca_cert: options.CaCertOption = None,
    insecure: options.InsecureOption = False,
    time_budget: options.TimeBudgetOption = None,
    rate: options.RateOption = None,
    concurrency: Annotated[
        int,
        typer.Option(min=1, max=256, metavar="N", help="Requests at once.", rich_help_panel="Pace"),
    ] = DEFAULT_CONCURRENCY,
    fail_on: options.FailOnOption = None,
    on_incomplete: options.OnIncompleteOption = None,
    report_format: options.FormatOption = None,
    output: options.OutputOption = None,
) -> None:
    """Scan a site or API from this machine. It submits forms unless --read-only is given.

    Exits 0 on a pass, 1 on findings at the threshold, 2 on bad input, 3 if incomplete.
    """
    request = options.build_request(
        url,
        auth=auth,
        second_auth=second_auth,
        openapi=openapi,
        header=header,
        ca_cert=ca_cert,
        insecure=insecure,
        depth=depth,
        extra_origins=origin,
        exclude=exclude,
        checks=check,
        read_only=read_only,
        logged_in_url=logged_in_url,
        time_budget_seconds=time_budget,
        rate_limit=rate,
        fail_on=fail_on,
        on_incomplete=on_incomplete,
    )

    async def may_adopt(twin: str) -> bool:
        return covers_twin(request, twin)

    environment = Environment(
        policy=policy_for(request, authorized=authorized),
        namespace=request.project_name,
        concurrency=concurrency,
        may_adopt=may_adopt,
        spec_path=options.spec_file(openapi),
    )
    destination = Destination.of(report_format, output)
    report = asyncio.run(_scan(request, environment))
    destination.write(report)
    raise typer.Exit(
        EXIT_INCOMPLETE if report.status is ScanStatus.CANCELLED else exit_code(report)
    )


async def _scan(request: ScanRequest, environment: Environment) -> Report:
    # The engine takes half a second to import, which `--help` should not wait for.
    from proofscan.engine.scanner import Scanner

    scanner = Scanner(request, environment)
    await _vet(request, environment)
    scan_id, started_at = new_id("scan"), now()
    with Progress() as progress:
        progress.show(
            Start(scan_id=scan_id, target=request.target, depth=request.depth, phases=list(Phase))
        )
        await _drive(scanner, progress)
    if scanner.phase is None:
        return build_report(scan_id, request, scanner.result(), started_at)
    scanner.give_up("The scan was interrupted before it finished.")
    return build_report(scan_id, request, scanner.result(), started_at, ScanStatus.CANCELLED)


async def _vet(request: ScanRequest, environment: Environment) -> None:
    """What the user can put right is refused before anything is sent."""
    from proofscan.engine.openapi.sources import from_file, site_of

    if environment.spec_path:
        await from_file(environment.spec_path, site_of(request))
    target = origin_of(request.target)
    try:
        await environment.policy.vet(target.host, target.port)
    except AddressRefusedError as error:
        raise InvalidInputError("URL", str(error)) from None
    except NetError:
        # A name that does not resolve is an unreachable target, which the scan reports.
        return


async def _drive(scanner: "Scanner", progress: Progress) -> None:
    """An interrupt ends the scan in good order, so that what it found is still reported."""
    interrupts: list[int] = []

    def interrupt(number: int, _frame: object) -> None:
        interrupts.append(number)
        signal.signal(number, signal.SIG_DFL)

    before = {
        number: signal.signal(number, interrupt) for number in (signal.SIGINT, signal.SIGTERM)
    }
    try:
        while scanner.phase and not interrupts:
            async for event in scanner.advance(lambda: bool(interrupts)):
                if isinstance(event, ToolStatus):
                    progress.show(event)
                else:
                    progress.found([event.finding])
    finally:
        for number, handler in before.items():
            signal.signal(number, handler)
