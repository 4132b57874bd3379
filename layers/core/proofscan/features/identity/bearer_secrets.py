"""Secrets that name their own record: API keys and invitations. Only their hash is stored."""

import hashlib
import hmac
import re
import secrets
from typing import NamedTuple

_SHAPE = re.compile(r"([a-z]+)_([0-9]{1,15})_([0-9a-f]{26})_[0-9a-f]{48}")


class Locator(NamedTuple):
    org_id: int
    record_id: str


def new_secret(prefix: str, org_id: int, record_id: str) -> str:
    return f"{prefix}_{org_id}_{record_id.partition('_')[2]}_{secrets.token_hex(24)}"


def locate(secret: str, prefix: str, id_prefix: str) -> Locator | None:
    match = _SHAPE.fullmatch(secret)
    if match is None or match[1] != prefix:
        return None
    return Locator(int(match[2]), f"{id_prefix}_{match[3]}")


def hash_secret(secret: str) -> str:
    # 192 random bits need no slow hash.
    return hashlib.sha256(secret.encode()).hexdigest()


def matches(secret: str, stored_hash: str) -> bool:
    return hmac.compare_digest(hash_secret(secret), stored_hash)
