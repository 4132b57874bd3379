"""Forgiving readers for the values of a document, any of which may have the wrong type."""

import math
from typing import Any

Node = dict[str, Any]


def mapping(value: object) -> Node:
    return value if isinstance(value, dict) else {}


def sequence(value: object) -> list[Any]:
    return value if isinstance(value, list) else []


def text(value: object, longest: int = 300) -> str:
    """Scalars as text that can be stored: JSON escapes can spell lone surrogates."""
    if isinstance(value, bool):
        return "true" if value else "false"
    if not isinstance(value, str | int | float):
        return ""
    return str(value)[:longest].encode(errors="replace").decode()


def flag(value: object) -> bool:
    """Writers used to YAML 1.1 spell true as `yes` or `on`."""
    return text(value).lower() in ("true", "yes", "on")


def number(value: object) -> int | float | None:
    if isinstance(value, str):
        try:
            value = int(value) if value.lstrip("-").isdigit() else float(value)
        except ValueError:
            return None
    if isinstance(value, bool) or not isinstance(value, int | float):
        return None
    return value if abs(value) < 1e300 and math.isfinite(value) else None


def count(value: object, default: int) -> int:
    found = number(value)
    return default if found is None else max(0, int(found))
