"""Checks AWS Signature Version 4, so that only a holder of this run's key can use the endpoint."""

import hashlib
import hmac
import re
from collections.abc import Mapping
from datetime import UTC, datetime, timedelta
from urllib.parse import parse_qsl, urlsplit

from botocore.auth import S3SigV4Auth, S3SigV4QueryAuth, SigV4Auth
from botocore.awsrequest import AWSRequest
from botocore.credentials import Credentials

_AUTHORIZATION = re.compile(
    r"AWS4-HMAC-SHA256 Credential=(?P<Credential>\S+), "
    r"SignedHeaders=(?P<SignedHeaders>\S+), Signature=(?P<Signature>\w+)"
)


def signed_service(
    secret: str, method: str, url: str, headers: Mapping[str, str], body: bytes
) -> str | None:
    """The service that a correctly signed request is for, else None."""
    try:
        if found := _AUTHORIZATION.fullmatch(headers.get("authorization", "")):
            claim = found.groupdict() | {"Date": headers["x-amz-date"]}
            digest = hashlib.sha256(body).hexdigest()
            if headers.get("x-amz-content-sha256", digest) != digest:
                return None
        else:
            claim = {n.removeprefix("X-Amz-"): value for n, value in parse_qsl(urlsplit(url).query)}
            url = re.sub(r"&X-Amz-Signature=\w+", "", url)
            signed_at = datetime.strptime(claim["Date"], "%Y%m%dT%H%M%SZ").replace(tzinfo=UTC)
            if datetime.now(UTC) > signed_at + timedelta(seconds=int(claim["Expires"])):
                return None
        key_id, _, region, service, _ = claim["Credential"].split("/")
        signed = {name: headers[name] for name in claim["SignedHeaders"].split(";")}
        request = AWSRequest(method, url, signed, body)
        request.context["timestamp"] = claim["Date"]
        kind = (S3SigV4Auth if service == "s3" else SigV4Auth) if found else S3SigV4QueryAuth
        signer = kind(Credentials(key_id, secret), service, region)
        text = signer.string_to_sign(request, signer.canonical_request(request))
        expected = signer.signature(text, request)
        return (
            service if hmac.compare_digest(expected.encode(), claim["Signature"].encode()) else None
        )
    except (KeyError, ValueError, OverflowError):
        return None
