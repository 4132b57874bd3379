"""`proofscan admin`: what an operator does to a service's tenants.

Each command imports the service's code when it runs, since the base install has none of its
dependencies.
"""

import os
from typing import Annotated

import typer

from proofscan.cli.admin_stores import DataDir, Stack, stores
from proofscan.cli.check import check
from proofscan.model.errors import InvalidInputError
from proofscan.model.vocabulary import Plan

app = typer.Typer(no_args_is_help=True, help="Manage the organizations of a service.")

_PASSWORD_VARIABLE = "PROOFSCAN_PASSWORD"

_Org = Annotated[int, typer.Option("--org", "--org-id", help="An id from `list-orgs`.")]
_Plan = Annotated[Plan, typer.Option(case_sensitive=False)]
_Network = Annotated[str, typer.Option(help="In CIDR form, such as 10.20.0.0/16.")]


@app.command()
def create_org(
    name: Annotated[str, typer.Option(help="The organization's name.")],
    plan: _Plan,
    email: Annotated[str, typer.Option(help="Its first admin's address.")],
    reuse_email: Annotated[
        bool, typer.Option("--reuse-email", help="Even if another organization has this address.")
    ] = False,
    data_dir: DataDir = None,
    stack: Stack = None,
) -> None:
    """Create an organization and its first admin. The password is PROOFSCAN_PASSWORD, or asked."""
    password = _new_password()
    with stores(data_dir, stack, create=True):
        from proofscan.features.orgs import admin

        org = admin.create_organization(name, plan, email, password, reuse_email=reuse_email)
    print(f"Created organization {org.id} ({org.name}) on the {org.plan} plan.")


@app.command()
def list_orgs(data_dir: DataDir = None, stack: Stack = None) -> None:
    """List organizations, one a line: id, plan, state, granted networks and name."""
    with stores(data_dir, stack):
        from proofscan.features.orgs import admin
        from proofscan.formats.terminal import plain

        for org in admin.all_organizations():
            state = "suspended" if org.suspended else "active"
            print(org.id, org.plan, state, ",".join(org.networks) or "-", plain(org.name), sep="\t")


@app.command()
def set_plan(org: _Org, plan: _Plan, data_dir: DataDir = None, stack: Stack = None) -> None:
    """Change an organization's plan, from its next request on."""
    with stores(data_dir, stack):
        from proofscan.features.orgs import admin

        admin.set_plan(org, plan)
    print(f"Organization {org} is on the {plan} plan.")


@app.command()
def suspend(org: _Org, data_dir: DataDir = None, stack: Stack = None) -> None:
    """Refuse an organization's users and keys, and cancel its scans."""
    with stores(data_dir, stack):
        from proofscan.features.orgs import admin

        cancelled = admin.suspend(org)
    print(f"Suspended organization {org}. Scans cancelled: {cancelled}.")


@app.command()
def resume(org: _Org, data_dir: DataDir = None, stack: Stack = None) -> None:
    """Lift a suspension. The organization's sessions and keys work again."""
    with stores(data_dir, stack):
        from proofscan.features.orgs import admin

        admin.resume(org)
    print(f"Resumed organization {org}.")


@app.command()
def reset_password(
    email: Annotated[str, typer.Option(help="The user's address.")],
    org: Annotated[
        int | None, typer.Option("--org", "--org-id", help="If several have this address.")
    ] = None,
    data_dir: DataDir = None,
    stack: Stack = None,
) -> None:
    """Set a user's password and end their sessions. It is PROOFSCAN_PASSWORD, or asked."""
    password = _new_password()
    with stores(data_dir, stack):
        from proofscan.features.orgs import admin

        user = admin.reset_password(email, password, org)
    print(f"Set the password of {user.email} in organization {user.org_id}.")


@app.command()
def grant_network(
    org: _Org, network: _Network, data_dir: DataDir = None, stack: Stack = None
) -> None:
    """Let one organization reach a private network. Its targets there still need proof."""
    with stores(data_dir, stack):
        from proofscan.features.orgs import admin

        _print_networks(org, admin.grant_network(org, network).networks)


@app.command()
def revoke_network(
    org: _Org, network: _Network, data_dir: DataDir = None, stack: Stack = None
) -> None:
    """Take back a granted network."""
    with stores(data_dir, stack):
        from proofscan.features.orgs import admin

        _print_networks(org, admin.revoke_network(org, network).networks)


@app.command()
def rotate_signing_secret(
    end_sessions: Annotated[
        bool, typer.Option("--end-sessions", help="After a leak: refuse the old secret too.")
    ] = False,
    data_dir: DataDir = None,
    stack: Stack = None,
) -> None:
    """Replace the secret that signs tokens. Nobody is logged out."""
    with stores(data_dir, stack):
        from proofscan.features.identity import rotation

        rotation.rotate_signing_secret(end_sessions=end_sessions)
    outcome = "All sessions end within five minutes" if end_sessions else "Sessions go on"
    print(f"Rotated the signing secret. {outcome}.")


app.command()(check)


def _print_networks(org_id: int, networks: list[str]) -> None:
    print(f"Networks granted to organization {org_id}: {', '.join(networks) or 'none'}.")


def _new_password() -> str:
    if password := os.environ.get(_PASSWORD_VARIABLE):
        return password
    try:
        return str(typer.prompt("Password", hide_input=True, confirmation_prompt=True, err=True))
    except typer.Abort:
        raise InvalidInputError("password", f"type it, or set {_PASSWORD_VARIABLE}") from None
