"""Identifiers: random ones that sort by creation time, and ones derived from what they name."""

import hashlib
import json
import secrets
import time

_as_json = json.JSONEncoder(default=str, sort_keys=True).encode


def new_id(prefix: str) -> str:
    return f"{prefix}_{int(time.time() * 1000):012x}{secrets.token_hex(7)}"


def digest(*parts: object) -> str:
    return hashlib.sha256(_as_json(parts).encode()).hexdigest()[:32]


def derived_id(prefix: str, *parts: object) -> str:
    """The same id each time, so that repeated work writes the same record."""
    return f"{prefix}_{digest(*parts)[:26]}"
