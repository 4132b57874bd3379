"""Setting up single sign-on, and logging in with it."""

from collections.abc import Callable
from typing import Annotated

from fastapi import APIRouter, Path, Query, Request, Response
from fastapi.responses import HTMLResponse, RedirectResponse

from proofscan.features.auth.cookies import set_cookie, set_session_cookies
from proofscan.features.identity.access import ORG_IN_PATH, Admin, OwnSession, requires
from proofscan.features.identity.caller import Caller
from proofscan.features.identity.organizations import get_organization
from proofscan.features.identity.plans import Feature
from proofscan.features.identity.requests import client_address, require_own_origin
from proofscan.features.sso import connections, flow, pages
from proofscan.features.sso.attempts import ATTEMPT_LIFETIME, Attempt, Intent
from proofscan.features.sso.models import (
    OwnPath,
    SsoRedirect,
    SsoReturn,
    SsoSettings,
    SsoStart,
    SsoView,
)
from proofscan.model.errors import ProofscanError
from proofscan.model.vocabulary import Role

_ATTEMPT_COOKIE = "svc_sso"

_SsoAdmin = Annotated[Caller, requires(Role.ADMIN, feature=Feature.SSO)]
_OrgId = Annotated[int, Path(ge=1)]

_setup = APIRouter(prefix="/orgs/{org_id}/sso", tags=["orgs"], dependencies=[ORG_IN_PATH])
_login = APIRouter(prefix="/auth/sso", tags=["auth"])


@_setup.get("")
def get_sso_settings(caller: _SsoAdmin) -> SsoView:
    return connections.describe(caller.org)


@_setup.put("")
def put_sso_settings(body: SsoSettings, caller: _SsoAdmin) -> SsoView:
    """Reads the provider's discovery document before it saves anything."""
    connections.configure(caller, body)
    return connections.describe(get_organization(caller.org_id))


@_setup.delete("", status_code=204)
def delete_sso_settings(caller: Admin) -> None:
    """Allowed on any plan, so that a downgraded organization can erase its client secret."""
    connections.disconnect(caller)


@_login.get("/{org_id}/start", status_code=302, response_class=RedirectResponse)
def start_sso(
    org_id: _OrgId, request: Request, next_path: Annotated[OwnPath, Query(alias="next")] = "/"
) -> Response:
    """Sends the browser to the organization's provider."""

    def leave() -> Response:
        attempt, url = flow.begin(org_id, flow.intent_to_log_in(org_id, next_path))
        response = RedirectResponse(url, 302)
        _keep(attempt, response)
        return response

    return _for_browser(request, leave)


@_login.post("/{org_id}/start")
def start_sso_from_script(
    org_id: _OrgId, body: SsoStart, request: Request, response: Response
) -> SsoRedirect:
    """The same, for a page that navigates by itself. An invitation stays out of the URL."""
    require_own_origin(request)
    return _begin(org_id, flow.intent_to_log_in(org_id, body.next, body.invitation), response)


@_login.post("/link")
def link_sso_identity(
    standing: OwnSession, response: Response, body: SsoReturn | None = None
) -> SsoRedirect:
    """Begins a login at the provider whose identity will then open your account."""
    intent = flow.intent_to_link(standing.user, (body or SsoReturn()).next)
    return _begin(standing.org.id, intent, response)


@_login.get("/{org_id}/callback", response_class=HTMLResponse)
def finish_sso(
    org_id: _OrgId, callback: Annotated[flow.Callback, Query()], request: Request
) -> Response:
    """Where the provider sends the browser back. Sets the session cookies."""

    def arrive() -> Response:
        attempt = Attempt(org_id, request.cookies.get(_ATTEMPT_COOKIE, ""))
        grant, next_path = flow.finish(attempt, callback, client_address(request))
        response = pages.onward_page(next_path)
        set_session_cookies(response, grant)
        set_cookie(response, _ATTEMPT_COOKIE, "", 0, connections.flow_path(org_id), "Lax")
        return response

    return _for_browser(request, arrive)


def _begin(org_id: int, intent: Intent, response: Response) -> SsoRedirect:
    attempt, url = flow.begin(org_id, intent)
    _keep(attempt, response)
    return SsoRedirect(authorization_url=url)


def _keep(attempt: Attempt, response: Response) -> None:
    # Lax, since the browser comes back from another site.
    path = connections.flow_path(attempt.org_id)
    set_cookie(response, _ATTEMPT_COOKIE, attempt.secret, ATTEMPT_LIFETIME.seconds, path, "Lax")


def _for_browser(request: Request, step: Callable[[], Response]) -> Response:
    try:
        return step()
    except ProofscanError as error:
        if "text/html" not in request.headers.get("accept", ""):
            raise
        return pages.refusal_page(error)


router = APIRouter()
router.include_router(_setup)
router.include_router(_login)
