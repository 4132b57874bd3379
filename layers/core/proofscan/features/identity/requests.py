"""Where a request comes from: its site and its address."""

import hmac

from fastapi import Request

from proofscan.aws import parameters
from proofscan.model.errors import ForbiddenError
from proofscan.model.settings import settings
from proofscan.model.urls import origin_of
from proofscan.net.addresses import parse_address

_SAFE_METHODS = {"GET", "HEAD", "OPTIONS"}


def require_own_origin(request: Request) -> None:
    """Refuse a change that a browser makes from another origin.

    Browsers name the origin of every change, so a request that names none is not theirs.
    """
    if request.method in _SAFE_METHODS:
        return
    ours = origin_of(parameters.public_url())
    source = request.headers.get("origin", request.headers.get("referer"))
    try:
        foreign = source is not None and origin_of(source) != ours
    except ValueError:
        foreign = True
    if foreign or request.headers.get("sec-fetch-site", "none") not in ("same-origin", "none"):
        raise ForbiddenError(f"This request must come from {ours}", code="cross_origin")


def client_address(request: Request) -> str:
    """The gateway's peer, or the viewer when that peer is our own CloudFront distribution."""
    viewer = request.headers.get("cloudfront-viewer-address", "").rpartition(":")[0]
    if (address := parse_address(viewer.strip("[]"))) and _through_our_distribution(request):
        return str(address)
    # Mangum fills this from the event's `requestContext.identity.sourceIp`.
    return request.client.host if request.client and request.client.host else "unknown"


def _through_our_distribution(request: Request) -> bool:
    offered = request.headers.get("x-proofscan-origin")
    if not (offered and settings().origin_secret_id):
        return False
    expected = parameters.secret(settings().origin_secret_id)
    return hmac.compare_digest(offered.encode(), expected.encode())
