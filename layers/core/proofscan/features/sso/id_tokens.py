"""Verifying an ID token against its provider's keys."""

from collections.abc import Iterator, Mapping
from typing import Any

import jwt

from proofscan.features.sso.provider import ProviderError

# Asymmetric only: with HS256, whoever knows the public key or the client secret could sign.
_KEY_TYPES = {
    **dict.fromkeys(("RS256", "RS384", "RS512", "PS256", "PS384", "PS512"), "RSA"),
    **dict.fromkeys(("ES256", "ES384", "ES512"), "EC"),
    "EdDSA": "OKP",
}
_CLOCK_SKEW_SECONDS = 60


def verify_id_token(
    token: object, key_set: Mapping[str, Any], *, issuer: str, client_id: str, nonce: str
) -> dict[str, Any]:
    """The token's claims. Keys come from `key_set` alone, never from the token's header."""
    if not isinstance(token, str):
        raise ProviderError("it gave no ID token")
    try:
        claims = _signed_claims(token, key_set, issuer, client_id)
    except jwt.ExpiredSignatureError:
        raise _refusal("has expired") from None
    except jwt.ImmatureSignatureError:
        raise _refusal("is not valid yet") from None
    except jwt.InvalidIssuerError:
        raise _refusal("is from another issuer") from None
    except jwt.InvalidAudienceError:
        raise _refusal("is meant for another client") from None
    except jwt.MissingRequiredClaimError as error:
        raise _refusal(f"lacks the claim {error.claim}") from None
    except (jwt.PyJWTError, ValueError, TypeError, OverflowError, RecursionError):
        raise _refusal("is malformed") from None
    if claims["aud"] not in (client_id, [client_id]) or claims.get("azp", client_id) != client_id:
        raise _refusal("is meant for another client")
    if claims["nonce"] != nonce:
        raise _refusal("belongs to another login")
    if not claims["sub"]:
        raise _refusal("lacks the claim sub")
    return claims


def _signed_claims(
    token: str, key_set: Mapping[str, Any], issuer: str, client_id: str
) -> dict[str, Any]:
    header = jwt.get_unverified_header(token)
    if (algorithm := header.get("alg")) not in _KEY_TYPES:
        raise _refusal("is not signed with an asymmetric algorithm")
    for key in _fitting_keys(key_set, algorithm, header.get("kid")):
        try:
            return jwt.decode(
                token,
                key,
                [algorithm],
                audience=client_id,
                issuer=issuer,
                leeway=_CLOCK_SKEW_SECONDS,
                options={"require": ["iss", "sub", "aud", "exp", "iat", "nonce"]},
            )
        except jwt.InvalidSignatureError:
            continue
    raise _refusal("is not signed with any of its published keys")


def _fitting_keys(key_set: Mapping[str, Any], algorithm: str, kid: object) -> Iterator[jwt.PyJWK]:
    keys = key_set.get("keys")
    for key in keys if isinstance(keys, list) else ():
        if (
            isinstance(key, dict)
            and kid in (None, key.get("kid"))
            and key.get("kty") == _KEY_TYPES[algorithm]
            and key.get("use", "sig") == "sig"
            and key.get("alg", algorithm) == algorithm
        ):
            try:
                yield jwt.PyJWK(key, algorithm)
            except (jwt.PyJWTError, ValueError, TypeError, KeyError):
                # One unusable key must not hide the others.
                continue


def _refusal(why: str) -> ProviderError:
    return ProviderError(f"its ID token {why}")
