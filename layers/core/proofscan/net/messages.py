"""HTTP requests and responses as plain values."""

from dataclasses import dataclass

HeaderPairs = tuple[tuple[str, str], ...]


def _first_value(headers: HeaderPairs, name: str) -> str | None:
    wanted = name.lower()
    for key, value in headers:
        if key.lower() == wanted:
            return value
    return None


@dataclass(frozen=True, slots=True)
class Request:
    """The URL's path and query are sent exactly as written, so they must be percent-encoded."""

    method: str
    url: str
    headers: HeaderPairs = ()
    body: bytes | None = None

    def header(self, name: str) -> str | None:
        return _first_value(self.headers, name)


@dataclass(frozen=True, slots=True)
class Response:
    status: int
    headers: HeaderPairs
    body: bytes
    elapsed: float
    # Why the body is not whole, if it is not.
    cut: str | None = None

    def header(self, name: str) -> str | None:
        return _first_value(self.headers, name)

    def header_values(self, name: str) -> list[str]:
        wanted = name.lower()
        return [value for key, value in self.headers if key.lower() == wanted]

    @property
    def ok(self) -> bool:
        return 200 <= self.status < 300

    @property
    def media_type(self) -> str:
        return (self.header("content-type") or "").partition(";")[0].strip().lower()
