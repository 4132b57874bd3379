"""How a scan logs in to its target."""

import re
from typing import Annotated, Self

from pydantic import AfterValidator, Field, StringConstraints, model_validator

from proofscan.model.inputs import Input, Name, single_line
from proofscan.model.urls import HttpUrl

_HEADER_NAME = re.compile(r"[!#$%&'*+.^_`|~0-9A-Za-z-]+")
_SCHEME = re.compile(r"^(?:bearer|token|basic|jwt) +", re.I)
_FRAMING_HEADERS = {"host", "content-length", "transfer-encoding", "connection", "upgrade"}


def without_scheme(credential: str) -> str:
    """The token of `Bearer token`."""
    return _SCHEME.sub("", credential)


def _header_name(name: str) -> str:
    if not _HEADER_NAME.fullmatch(name):
        raise ValueError("is not a valid header name")
    if name.lower() in _FRAMING_HEADERS:
        raise ValueError("is a header that the scanner sets itself")
    return name


HeaderName = Annotated[str, StringConstraints(max_length=200), AfterValidator(_header_name)]
HeaderValue = Annotated[
    str,
    StringConstraints(strip_whitespace=True, min_length=1, max_length=16_000),
    AfterValidator(single_line),
]

_REQUIRED = {
    "token": {"token"},
    "header": {"header_name", "header_value"},
    "login": {"login_url", "username", "password"},
}
_LOGIN_HINTS = {"username_field", "password_field", "token_path"}


class TargetAuth(Input):
    """One of: `token`; `header_name` and `header_value`; `login_url`, `username` and `password`."""

    token: HeaderValue | None = Field(None, repr=False)
    header_name: HeaderName | None = None
    header_value: HeaderValue | None = Field(None, repr=False)
    login_url: HttpUrl | None = None
    username: str | None = Field(None, min_length=1, max_length=500, repr=False)
    password: str | None = Field(None, min_length=1, max_length=2000, repr=False)
    username_field: Name | None = None
    password_field: Name | None = None
    token_path: Name | None = Field(None, description="Dotted path of the token in a JSON answer.")

    @model_validator(mode="after")
    def _one_whole_form(self) -> Self:
        given = {name for name, value in self if value is not None}
        forms = [form for form, fields in _REQUIRED.items() if fields & given]
        if len(forms) != 1 or (given & _LOGIN_HINTS and forms != ["login"]):
            raise ValueError(
                "give exactly one of: token; header_name and header_value; "
                "login_url, username and password"
            )
        if missing := _REQUIRED[forms[0]] - given:
            raise ValueError(f"also needs {' and '.join(sorted(missing))}")
        return self

    def is_same_user(self, other: "TargetAuth") -> bool:
        return self._identity() == other._identity()

    def _identity(self) -> tuple[str, str]:
        if self.login_url:
            return self.login_url, (self.username or "").strip().casefold()
        value = self.token or self.header_value or ""
        return (self.header_name or "authorization").lower(), without_scheme(value)

    def secrets(self) -> list[str]:
        return [value for value in (self.token, self.header_value, self.password) if value]
