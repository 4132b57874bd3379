"""Random values that a probe can recognise when they come back."""

import re
import secrets
import string

_PREFIX = "qz"
_ALPHABET = string.ascii_lowercase + string.digits
_MARKER = re.compile(rf"(?=({_PREFIX}[a-z][a-z0-9]{{7}}))", re.I)


def new_marker() -> str:
    tail = "".join(secrets.choice(_ALPHABET) for _ in range(7))
    return _PREFIX + secrets.choice(string.ascii_lowercase) + tail


def markers_in(text: str) -> set[str]:
    return {marker.lower() for marker in _MARKER.findall(text)}
