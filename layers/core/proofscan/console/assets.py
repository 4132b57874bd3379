"""The stylesheet, scripts and font, under an address that changes whenever one of them does."""

import hashlib
from functools import cache
from importlib.resources import files
from pathlib import PurePath

from fastapi import APIRouter, Response

from proofscan.model.errors import NotFoundError

_MEDIA_TYPES = {
    ".css": "text/css",
    ".js": "text/javascript",
    ".svg": "image/svg+xml",
    ".txt": "text/plain",
    ".woff2": "font/woff2",
}
_STYLES = ("base", "shell", "controls", "content", "figures")

router = APIRouter(include_in_schema=False)


@cache
def _contents() -> dict[str, bytes]:
    console = files("proofscan.console")
    sheets = [
        files("proofscan.formats") / "templates" / "palette.css",
        *(console / "styles" / f"{name}.css" for name in _STYLES),
    ]
    static = {
        each.name: each.read_bytes()
        for each in (console / "static").iterdir()
        if PurePath(each.name).suffix in _MEDIA_TYPES
    }
    return static | {"console.css": b"\n".join(sheet.read_bytes() for sheet in sheets)}


@cache
def _version() -> str:
    everything = b"".join(content for _, content in sorted(_contents().items()))
    return hashlib.sha256(everything).hexdigest()[:12]


def url_of(name: str) -> str:
    return f"/static/{_version()}/{name}"


@router.get("/static/{version}/{name}")
def asset(version: str, name: str) -> Response:
    if (content := _contents().get(name)) is None:
        raise NotFoundError("No such file")
    # During a deployment a page of one version may ask a function of another.
    keep = "public, max-age=31536000, immutable" if version == _version() else "no-cache"
    return Response(
        content, media_type=_MEDIA_TYPES[PurePath(name).suffix], headers={"Cache-Control": keep}
    )
