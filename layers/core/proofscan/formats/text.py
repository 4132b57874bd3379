"""Text from targets and users, made harmless without losing any of it."""

import re

# Controls, what reorders or hides text, and what UTF-8 or XML cannot hold.
_UNSAFE = re.compile(
    "[\x00-\x1f\x7f-\x9f\u061c\u200b\u200e\u200f\u2028-\u202e\u2060-\u2069\ufeff"
    "\ud800-\udfff\ufffe\uffff]"
)
_LINE_END = re.compile(r"\r?\n")


def escape_code(character: str) -> str:
    code = ord(character)
    if code < 0x100:
        return f"\\x{code:02x}"
    return f"\\u{code:04x}" if code < 0x10000 else f"\\U{code:08x}"


def one_line(text: str) -> str:
    """Control characters, line breaks among them, are spelt out: `\\x1b`."""
    return _UNSAFE.sub(lambda match: escape_code(match[0]), text)


def lines_of(text: str) -> list[str]:
    """For text that is meant to have lines, such as an HTTP message."""
    return [one_line(line.expandtabs(4)) for line in _LINE_END.split(text.rstrip("\r\n"))]


def many_lines(text: str) -> str:
    return "\n".join(lines_of(text))


def shortened(text: str, limit: int) -> str:
    return text if len(text) <= limit else text[: limit - 1] + "…"
