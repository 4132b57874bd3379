"""A provider of our own, which says whatever a test tells it to."""

import base64
import hashlib
import secrets
import time
from contextlib import contextmanager
from functools import cache

import httpx
import jwt
from aiohttp import web
from cryptography.hazmat.primitives.asymmetric import ec, rsa

from tests.support.servers import serving

CLIENT_ID = "proofscan"
CLIENT_SECRET = "a secret: with+odd/characters and enough of them"


@cache
def signing_key(kid):
    if kid.startswith("ec"):
        return ec.generate_private_key(ec.SECP256R1())
    return rsa.generate_private_key(65537, 2048)


def algorithm_of(kid):
    return "ES256" if kid.startswith("ec") else "RS256"


def public_jwk(kid):
    algorithm = jwt.get_algorithm_by_name(algorithm_of(kid))
    return algorithm.to_jwk(signing_key(kid).public_key(), as_dict=True) | {"kid": kid}


def signed(claims, key="rsa-1", **header):
    return jwt.encode(claims, signing_key(key), algorithm_of(key), headers={"kid": key} | header)


class ForgingProvider:
    def __init__(self):
        self.issuer = ""
        self.metadata = {}
        self.keys = [public_jwk("rsa-1")]
        self.user_info = {}
        self.token_requests = []
        self._grants = {}

    def connect(self, tenant, **settings):
        client = {"issuer": self.issuer, "client_id": CLIENT_ID, "client_secret": CLIENT_SECRET}
        return tenant.client.put(f"/orgs/{tenant.org_id}/sso", json=client | settings)

    def approve(self, authorization_url, sign=signed, **changes):
        """The callback's URL. A claim changed to `None` is left out."""
        asked = httpx.URL(authorization_url).params
        claims = {
            "iss": self.issuer,
            "sub": "subject-1",
            "aud": CLIENT_ID,
            "iat": int(time.time()),
            "exp": int(time.time()) + 300,
            "nonce": asked["nonce"],
            "email": "sso-user@example.com",
        } | changes
        code = secrets.token_hex(8)
        token = sign({name: value for name, value in claims.items() if value is not None})
        self._grants[code] = asked["code_challenge"], token
        return httpx.URL(asked["redirect_uri"], params={"code": code, "state": asked["state"]})

    def log_in(self, client, tenant, **changes):
        start = client.get(f"/auth/sso/{tenant.org_id}/start")
        return client.get(self.approve(start.headers["location"], **changes))

    async def handle(self, request):
        if request.path == "/token":
            return await self._token(request)
        names = ("authorization_endpoint", "token_endpoint", "jwks_uri", "userinfo_endpoint")
        endpoints = {name: f"{self.issuer}/{name.partition('_')[0]}" for name in names}
        documents = {
            "/.well-known/openid-configuration": {"issuer": self.issuer}
            | endpoints
            | self.metadata,
            "/jwks": {"keys": self.keys},
            "/userinfo": self.user_info,
        }
        if request.path not in documents:
            raise web.HTTPNotFound
        return web.json_response(documents[request.path])

    async def _token(self, request):
        form = dict(await request.post())
        self.token_requests.append((request.headers.get("Authorization"), form))
        challenge, token = self._grants.get(form["code"], (None, None))
        digest = hashlib.sha256(form["code_verifier"].encode()).digest()
        if base64.urlsafe_b64encode(digest).decode().rstrip("=") != challenge:
            return web.json_response({"error": "invalid_grant"}, status=400)
        return web.json_response({"id_token": token, "access_token": "opaque"})


@contextmanager
def forging_provider(ssl_context=None):
    provider = ForgingProvider()
    with serving(provider.handle, ssl_context) as provider.issuer:
        yield provider
