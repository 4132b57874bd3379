"""The application that the api and stream functions both serve."""

import importlib
import importlib.util
import pkgutil
from collections.abc import Iterator
from typing import Any, Literal

from fastapi import APIRouter, FastAPI
from pydantic import BaseModel

from proofscan import __version__, features
from proofscan.api import docs
from proofscan.api.body_limit import BodyLimit
from proofscan.api.envelope import Envelope
from proofscan.api.errors import install_error_handlers
from proofscan.model.errors import ErrorBody

API_PREFIX = "/api/v1"

_DESCRIPTION = """
Scans your own staging systems, proves what it finds, and gates builds on the result.

People send the token from `POST /api/v1/auth/login` as a Bearer credential.
Pipelines send an organization API key in `X-Service-Key`.
"""
_ERRORS: dict[int | str, dict[str, Any]] = {
    "4XX": {"model": ErrorBody, "description": "Refused; `detail` and `code` say why."},
    "5XX": {"model": ErrorBody, "description": "The service could not answer; try again."},
}


class Health(BaseModel):
    status: Literal["ok"] = "ok"
    version: str = __version__


def health() -> Health:
    """Liveness. It touches no store."""
    return Health()


def _feature_routers() -> Iterator[APIRouter]:
    for feature in pkgutil.iter_modules(features.__path__, f"{features.__name__}."):
        if importlib.util.find_spec(f"{feature.name}.routes"):
            yield importlib.import_module(f"{feature.name}.routes").router


def create_app() -> FastAPI:
    app = FastAPI(
        title="Proofscan",
        version=__version__,
        description=_DESCRIPTION,
        openapi_url=docs.SCHEMA_PATH,
        docs_url=None,
        redoc_url=None,
        # The redirect would be built from the Host header.
        redirect_slashes=False,
    )
    install_error_handlers(app)
    app.add_middleware(BodyLimit)
    app.add_middleware(Envelope)
    app.add_api_route("/health", health, tags=["service"])
    app.include_router(docs.router)
    for router in _feature_routers():
        app.include_router(router, prefix=API_PREFIX, responses=_ERRORS)
    if importlib.util.find_spec("proofscan.console.routes"):
        app.include_router(importlib.import_module("proofscan.console.routes").router)
    return app
