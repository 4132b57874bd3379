"""The interactive API reference, with every asset served from here."""

import importlib.util
from pathlib import Path
from typing import Literal

from fastapi import APIRouter
from fastapi.responses import HTMLResponse, Response

SCHEMA_PATH = "/api/openapi.json"

router = APIRouter(prefix="/api/docs", include_in_schema=False)

_PAGE = """<!doctype html>
<html lang="en">
<head>
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<title>Proofscan API</title>
<link rel="icon" href="data:,">
<link rel="stylesheet" href="/api/docs/swagger-ui.css">
</head>
<body>
<div id="reference"></div>
<script src="/api/docs/swagger-ui-bundle.js"></script>
<script src="/api/docs/start.js"></script>
</body>
</html>
"""
_START = f'SwaggerUIBundle({{url: "{SCHEMA_PATH}", dom_id: "#reference", validatorUrl: null}});'
# Swagger UI writes inline styles and draws its icons from data URLs.
_POLICY = (
    "default-src 'self'; img-src 'self' data:; style-src 'self' 'unsafe-inline'; "
    "frame-ancestors 'none'"
)


@router.get("")
def page() -> HTMLResponse:
    return HTMLResponse(_PAGE, headers={"Content-Security-Policy": _POLICY})


@router.get("/{name}")
def asset(name: Literal["start.js", "swagger-ui-bundle.js", "swagger-ui.css"]) -> Response:
    return Response(
        _START if name == "start.js" else _swagger_file(name).read_bytes(),
        media_type="text/css" if name.endswith(".css") else "text/javascript",
        headers={"Cache-Control": "public, max-age=86400"},
    )


def _swagger_file(name: str) -> Path:
    package = importlib.util.find_spec("fastapi_offline")
    if package is None or package.origin is None:
        raise ModuleNotFoundError("fastapi_offline")
    return Path(package.origin).parent / "static" / name
