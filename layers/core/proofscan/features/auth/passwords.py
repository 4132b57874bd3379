"""Argon2id password hashes."""

import base64
import hmac
import os
import unicodedata
from collections.abc import Sequence
from typing import Annotated

from argon2 import PasswordHasher, extract_parameters
from pydantic import Field

SHORTEST_PASSWORD = 15
_LONGEST_PASSWORD = 1024
# OWASP's recommended cost.
_HASHER = PasswordHasher(time_cost=2, memory_cost=19 * 1024, parallelism=1)

Password = Annotated[str, Field(min_length=1, max_length=_LONGEST_PASSWORD, repr=False)]
NewPassword = Annotated[
    str, Field(min_length=SHORTEST_PASSWORD, max_length=_LONGEST_PASSWORD, repr=False)
]


def hash_password(password: str, siblings: Sequence[str] = ()) -> str:
    """`siblings` are the hashes of the same address in other organizations.

    Sharing their salt lets a login try them all with one hash, so that its time does not tell
    how many accounts the address has.
    """
    salt = _salt(siblings[0]) if siblings else os.urandom(_HASHER.salt_len)
    return _HASHER.hash(_normalized(password), salt=salt)


def first_match(password: str, hashes: Sequence[str]) -> int | None:
    """The position of the first hash made from `password`. It takes as long with no hashes."""
    if not hashes:
        hash_password(password)
    computed: dict[str, str] = {}
    for position, stored in enumerate(hashes):
        recipe = stored.rpartition("$")[0]
        if recipe not in computed:
            hasher = PasswordHasher.from_parameters(extract_parameters(stored))
            computed[recipe] = hasher.hash(_normalized(password), salt=_salt(stored))
        if hmac.compare_digest(computed[recipe], stored):
            return position
    return None


def _salt(stored: str) -> bytes:
    return base64.b64decode(stored.split("$")[-2] + "==")


def _normalized(password: str) -> str:
    # Keyboards differ in how they spell an accented letter.
    return unicodedata.normalize("NFKC", password)
