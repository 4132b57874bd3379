"""Requests to an OpenID Connect provider. They obey the organization's address policy."""

import asyncio
import base64
import json
from dataclasses import dataclass
from typing import Annotated, Any
from urllib.parse import quote_plus, urlencode

from pydantic import AfterValidator, BaseModel, Field, ValidationError

from proofscan.model.errors import InvalidInputError
from proofscan.model.settings import settings
from proofscan.model.urls import HttpUrl, canonical_url
from proofscan.net.errors import NetError
from proofscan.net.messages import HeaderPairs, Request, Response
from proofscan.net.policy import AddressPolicy
from proofscan.net.tls import TlsOptions

# A login makes up to three requests, and the gateway waits 29 s.
_REQUEST_SECONDS = 8
_ANSWER_BYTES = 512 * 1024
_ACCEPT_JSON = ("Accept", "application/json")
_OAUTH_ERRORS = (
    "access_denied",
    "invalid_client",
    "invalid_grant",
    "invalid_request",
    "invalid_scope",
    "server_error",
    "temporarily_unavailable",
    "unauthorized_client",
)


class ProviderError(Exception):
    """The provider could not be asked, or its answer cannot be used. Safe to show."""


def require_tls(url: str) -> str:
    if settings().deployed and not url.startswith("https://"):
        raise ValueError("must be an https:// URL")
    return url


_Endpoint = Annotated[HttpUrl, AfterValidator(require_tls)]


class Metadata(BaseModel):
    """What we use of the discovery document."""

    issuer: str
    authorization_endpoint: _Endpoint
    token_endpoint: _Endpoint
    jwks_uri: _Endpoint
    userinfo_endpoint: _Endpoint | None = None
    token_endpoint_auth_methods_supported: list[Annotated[str, Field(max_length=200)]] = Field(
        ["client_secret_basic"], max_length=50
    )
    authorization_response_iss_parameter_supported: bool = False


def error_code(said: object) -> str:
    """Only a standard word is passed on: anyone can put text in a callback's address."""
    return next((code for code in _OAUTH_ERRORS if code == said), "an error")


@dataclass(frozen=True)
class Provider:
    policy: AddressPolicy
    tls: TlsOptions

    def discover(self, issuer: str) -> Metadata:
        url = canonical_url(issuer.rstrip("/") + "/.well-known/openid-configuration")
        try:
            metadata = Metadata.model_validate(self._get("discovery document", url))
        except ValidationError as error:
            cause = InvalidInputError.from_validation(error.errors()).detail
            raise ProviderError(f"its discovery document is not usable: {cause}") from None
        if metadata.issuer != issuer:
            slash = metadata.issuer.rstrip("/") == issuer.rstrip("/")
            hint = " (they differ in the closing slash)" if slash else ""
            raise ProviderError(f"its discovery document names another issuer{hint}")
        return metadata

    def exchange(
        self, metadata: Metadata, client_id: str, client_secret: str | None, grant: dict[str, str]
    ) -> dict[str, Any]:
        """Trade an authorization code for tokens."""
        form = {"grant_type": "authorization_code", **grant}
        headers = [_ACCEPT_JSON, ("Content-Type", "application/x-www-form-urlencoded")]
        if client_secret is None:
            form["client_id"] = client_id
        elif "client_secret_basic" in metadata.token_endpoint_auth_methods_supported:
            pair = f"{quote_plus(client_id)}:{quote_plus(client_secret)}"
            headers.append(("Authorization", f"Basic {base64.b64encode(pair.encode()).decode()}"))
        else:
            form |= {"client_id": client_id, "client_secret": client_secret}
        request = Request("POST", metadata.token_endpoint, tuple(headers), urlencode(form).encode())
        return self._ask("token endpoint", request)

    def key_set(self, metadata: Metadata) -> dict[str, Any]:
        return self._get("key set", metadata.jwks_uri)

    def user_info(self, url: str, access_token: str) -> dict[str, Any]:
        return self._get("userinfo endpoint", url, (("Authorization", f"Bearer {access_token}"),))

    def _get(self, what: str, url: str, headers: HeaderPairs = ()) -> dict[str, Any]:
        return self._ask(what, Request("GET", url, (_ACCEPT_JSON, *headers)))

    def _ask(self, what: str, request: Request) -> dict[str, Any]:
        try:
            response = asyncio.run(self._send(request))
        except NetError as error:
            raise ProviderError(f"its {what} could not be reached: {error}") from None
        try:
            document = json.loads(response.body)
        except (ValueError, RecursionError):
            document = None
        if response.status != 200:
            said = document.get("error") if isinstance(document, dict) else None
            cause = f" with {error_code(said)}" if said else ""
            raise ProviderError(f"its {what} answered {response.status}{cause}")
        if not isinstance(document, dict):
            raise ProviderError(f"its {what} is not a JSON object")
        return document

    async def _send(self, request: Request) -> Response:
        from proofscan.net.client import HttpClient

        async with HttpClient(self.policy, self.tls) as client:
            return await client.send(request, _REQUEST_SECONDS, _ANSWER_BYTES)
