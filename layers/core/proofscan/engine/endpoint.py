"""A request that the target understands, and from which probes are made."""

from typing import Literal, Self
from urllib.parse import urlsplit

from pydantic import BaseModel, Field, JsonValue

from proofscan.net.messages import HeaderPairs

SAFE_METHODS = frozenset({"GET", "HEAD", "OPTIONS"})


class Endpoint(BaseModel, frozen=True):
    method: str = "GET"
    url: str
    # Lines up with the URL's path, segment by segment. Each `{name}` is a path parameter.
    route: str
    headers: HeaderPairs = ()
    cookies: HeaderPairs = ()
    content_type: str | None = None
    body: str | None = None
    source: Literal["link", "form", "script", "spec"] = "link"
    # Where it was found, and where its anti-CSRF tokens are renewed.
    page: str | None = None
    token_fields: tuple[str, ...] = ()
    # Parameters and headers whose very name is what a visitor typed.
    typed_names: tuple[str, ...] = ()
    # Parameters that are not to be probed, each with the reason.
    fixed: dict[str, str] = Field(default_factory=dict)
    # Random texts in it that the target accepts only once; each send swaps them for new ones.
    unique: tuple[str, ...] = ()
    # Why it is never sent, if it is not.
    skip: str | None = None
    # It takes a password, so it could replace the scan's own session.
    signs_in: bool = False
    extra: dict[str, JsonValue] = Field(default_factory=dict)

    @classmethod
    def at(cls, url: str) -> Self:
        """A plain GET."""
        return cls(url=url, route=urlsplit(url).path)

    @property
    def media_type(self) -> str:
        return (self.content_type or "").partition(";")[0].strip().lower()

    def with_url(self, url: str) -> Self:
        return self.model_copy(update={"url": url})

    def with_body(self, body: str | None, content_type: str | None = None) -> Self:
        return self.model_copy(
            update={"body": body, "content_type": content_type or self.content_type}
        )
