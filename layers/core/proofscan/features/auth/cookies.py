"""The session cookies."""

from typing import Literal

from fastapi import Response

from proofscan.features.identity.access import ACCESS_COOKIE
from proofscan.features.identity.sessions import Grant
from proofscan.model.settings import settings

REFRESH_COOKIE = "svc_refresh"
AUTH_PATH = "/api/v1/auth"


def set_cookie(
    response: Response,
    name: str,
    value: str,
    seconds: int,
    path: str,
    same_site: Literal["Strict", "Lax"] = "Strict",
) -> None:
    response.set_cookie(
        name,
        value,
        seconds,
        path=path,
        secure=settings().deployed,
        httponly=True,
        # Starlette sends the spelling that it is given, though its types know only lower case.
        samesite=same_site,  # type: ignore[arg-type]
    )
    response.headers["Cache-Control"] = "no-store"


def set_session_cookies(response: Response, grant: Grant) -> None:
    set_cookie(response, ACCESS_COOKIE, grant.access.text, grant.access.seconds, "/")
    set_cookie(response, REFRESH_COOKIE, grant.refresh.text, grant.refresh.seconds, AUTH_PATH)


def clear_session_cookies(response: Response) -> None:
    set_cookie(response, ACCESS_COOKIE, "", 0, "/")
    set_cookie(response, REFRESH_COOKIE, "", 0, AUTH_PATH)
