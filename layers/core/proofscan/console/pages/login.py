"""The login page."""

from fastapi import Request, Response
from pydantic import ValidationError

from proofscan.aws.parameters import public_url
from proofscan.console.rendering import render
from proofscan.console.visit import page_router
from proofscan.features.sso.models import SsoReturn

router = page_router()


@router.get("/login")
def login(request: Request, org: str = "") -> Response:
    try:
        onward = SsoReturn(next=request.query_params.get("next", "/")).next
    except ValidationError:
        onward = "/"
    number = org if org.isascii() and org.isdigit() else None
    return render("login.html", onward=onward, org=number, home=public_url())
