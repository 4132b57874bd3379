"""Recognises anti-CSRF tokens."""

import re

from proofscan.engine.parsing.markup import attributes_of, parse_html
from proofscan.engine.parsing.shapes import Field, Form
from proofscan.engine.parsing.words import words_of

_NAME = re.compile(
    r"csrf|xsrf|antiforgery|authenticitytoken|requestverification"
    r"|^(?:form|sec|security|request|synchronizer|user|edit|wpedit)tok(?:en)?$"
    r"|^(?:formkey|sesskey|crumb|jenkinscrumb|viewstate|eventvalidation|javaxfacesviewstate)$"
)
# The name of the action that it guards may follow. An "annonce" is an advertisement.
_AS_WRITTEN = re.compile(r"(?:^|\[)_token\]?$|(?<![aA]n)(?:[nN]once|NONCE)(?![a-z])")
_SUGGESTIVE_NAME = re.compile(r"tok|key|hash|state|sec|sig|check|verif|guard|auth", re.IGNORECASE)
_OPAQUE = re.compile(r"[\w+/=.:|$%-]{16,}", re.ASCII)
_HEX_NAME = re.compile(r"[0-9a-f]{32}")
_SHORT_HEX = re.compile(r"(?=.*\d)(?=.*[a-f])[0-9a-f]{8,64}")
_UUID = re.compile(r"[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}", re.IGNORECASE)
_NAMES_A_THING = re.compile(
    r"(?:\b(?:\w?id|guid|uuid|v|ver|version|rev|ref|sha|commit|q|data|file|path|name|url|next)"
    r"|cursor|after|before|page token|redirect\w*(?: to)?)$"
)
_KIND_CHANGE = re.compile(r"\d(?=[A-Za-z])|[A-Za-z](?=\d)|[a-z](?=[A-Z])")


def is_csrf_name(name: str) -> bool:
    letters = re.sub(r"[^a-z]", "", name.lower())
    return bool(_NAME.search(letters) or _AS_WRITTEN.search(name))


def looks_random(value: str) -> bool:
    return bool(_OPAQUE.fullmatch(value)) and len(_KIND_CHANGE.findall(value[:64])) >= 4


def looks_like_token(name: str, value: str) -> bool:
    """In an address, where a random value may also be an id, a hash or a place in a list."""
    if is_csrf_name(name):
        return bool(value)
    is_random = looks_random(value) or _SHORT_HEX.fullmatch(value)
    return bool(is_random) and not (_NAMES_A_THING.search(words_of(name)) or _UUID.fullmatch(value))


def csrf_fields(form: Form) -> list[Field]:
    return [field for field in form.fields if _is_token(field)]


def page_token(html: str) -> tuple[str, str] | None:
    """The header that the page's scripts would send, from its `<meta>` elements."""
    metas = {
        attributes["name"].lower(): attributes["content"]
        for attributes in map(attributes_of, parse_html(html).css("meta[name][content]"))
    }
    named = {name: value for name, value in metas.items() if is_csrf_name(name) and value}
    header = next((value for name, value in named.items() if "header" in name), "X-CSRF-Token")
    tokens = (value for name, value in named.items() if not re.search("header|param|nonce", name))
    token = next(tokens, None)
    return (header, token) if token and re.fullmatch(r"[\w-]+", header, re.ASCII) else None


def _is_token(field: Field) -> bool:
    if field.kind != "hidden":
        return False
    if is_csrf_name(field.name) or _HEX_NAME.fullmatch(field.name):
        return True
    return bool(_SUGGESTIVE_NAME.search(field.name)) and looks_random(field.value)
