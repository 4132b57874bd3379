"""What a parameter's name and value suggest that it is for, and what an answer lets on."""

import re
from enum import Enum, auto
from functools import lru_cache
from urllib.parse import urlsplit

from proofscan.engine.messages.answer import Answer
from proofscan.engine.messages.parameters import Parameter
from proofscan.engine.objects.records import has_items
from proofscan.engine.parsing.clues import surroundings
from proofscan.engine.parsing.markup import parse_html
from proofscan.engine.parsing.words import words_of

_NUMBER = re.compile(r"-?\d+(\.\d+)?")
_URL = re.compile(r"(https?:)?//\S", re.IGNORECASE)
_HOST = re.compile(r"localhost|\d+(\.\d+){3}|([\w-]+\.)+(com|org|net|io|test|local)(:\d+)?(/|$)")
_FILE_VALUE = re.compile(r"[/\\]|^[^@]+\.[A-Za-z]\w{0,4}$")
_FILE_NAME = re.compile(
    r"file|path|\b(dir\w*|folder|doc\w*|template|tpl|include|download|attachment)\b"
)
_POSSIBLE_FILE_NAME = re.compile(
    r"\b(page|view|lang\w*|theme|image|img|report|log|resource|load|read|name)\b"
)
_ADDRESS_NAME = re.compile(
    r"ur[li]s?\b|link|hook|\b(href|src|source|site|website|feed|rss|endpoint|callback|host|server"
    r"|domain|proxy|remote|fetch|import|image|img|avatar|target|dest\w*|resource|location)\b"
)
_DESTINATION_NAME = re.compile(
    r"redir|return|ur[li]\b|\b(next|to|goto|go|continue|dest\w*|target|forward|back|callback"
    r"|out|link|location)\b"
)
_ARGUMENT_NAME = re.compile(
    r"host|file|\b(ip|addr|domain|target|cmd|command|exec|args?|path|dir)\b"
)
_PASSWORD_NAME = re.compile(r"passw|\b(pass|pwd?)\b")
_SEARCH_NAME = re.compile(r"search|query|keyword|filter|\b(q|s|terms?|find|name|title|text)\b")
_ORDER_NAME = re.compile(r"sort|order|\b(by|col|column|field|dir|direction|group)\b")
_NOTHING_FOUND = re.compile(
    r"\b(?:not found|no such|(?:does not|doesn.t) exist|nothing (?:was )?found|(?:no|0) results"
    r"|no match|no \w+ (?:was |were )?found|(?:cannot|could not|couldn.t) (?:be found|find|open))"
)
_NOTHING_CLUES = ("found", "no such", "t exist", " results", "no match", "t find", "t open")
# In the server's name, a cookie's name or the extension of a path.
_SOFTWARE = {
    "Python": re.compile("python|gunicorn|uvicorn|waitress|tornado"),
    "JavaScript": re.compile(r"express|next\.js|connect\.sid"),
    "PHP": re.compile("php"),
    "Ruby": re.compile("ruby|puma"),
}
_EXTENSION = re.compile(r"\.(?:php|aspx?|jsp)\b")
_SQL_SERVER_HOSTS = re.compile(r"iis|asp\.?net|kestrel|\.aspx?\b|jsessionid|\.jsp\b")


class Shape(Enum):
    NUMBER = auto()
    EMAIL = auto()
    URL = auto()
    TEXT = auto()


def shape_of(value: str) -> Shape:
    if _NUMBER.fullmatch(value):
        return Shape.NUMBER
    if _URL.match(value):
        return Shape.URL
    return Shape.EMAIL if "@" in value else Shape.TEXT


def names_a_file(parameter: Parameter) -> bool:
    return bool(_FILE_VALUE.search(parameter.value)) or _is_named(parameter, _FILE_NAME)


def may_name_a_file(parameter: Parameter) -> bool:
    return names_a_file(parameter) or _is_named(parameter, _POSSIBLE_FILE_NAME)


def names_an_address(parameter: Parameter) -> bool:
    value = parameter.value
    return bool(_URL.match(value) or _HOST.match(value)) or _is_named(parameter, _ADDRESS_NAME)


def names_a_destination(parameter: Parameter) -> bool:
    return parameter.value.startswith(("/", "http")) or _is_named(parameter, _DESTINATION_NAME)


def names_an_argument(parameter: Parameter) -> bool:
    return _is_named(parameter, _ARGUMENT_NAME)


def names_a_password(parameter: Parameter) -> bool:
    return _is_named(parameter, _PASSWORD_NAME)


def names_a_search(parameter: Parameter) -> bool:
    return _is_named(parameter, _SEARCH_NAME)


def names_a_column(parameter: Parameter) -> bool:
    return _is_named(parameter, _ORDER_NAME)


def announced_languages(answer: Answer) -> set[str]:
    """What the server lets on that it runs; nothing if it does not."""
    signs = _signs_of_software(answer.first)
    return {language for language, sign in _SOFTWARE.items() if sign.search(signs)}


def may_use_sql_server(answer: Answer) -> bool:
    return bool(_SQL_SERVER_HOSTS.search(_signs_of_software(answer.first)))


def _signs_of_software(answer: Answer) -> str:
    cookies = (answer.request.header("cookie") or "").split(";")
    names = " ".join(cookie.partition("=")[0] for cookie in cookies)
    extensions = " ".join(_EXTENSION.findall(urlsplit(answer.url).path))
    return f"{answer.header('server')} {answer.header('x-powered-by')} {names} {extensions}".lower()


def reports_nothing_found(answer: Answer) -> bool:
    """Whether something was looked for in vain, so that a better value may get another page."""
    if answer.status == 404 or not has_items(answer):
        return True
    return _says_nothing_found(answer.text, answer.is_html)


@lru_cache(maxsize=16)
def _says_nothing_found(text: str, is_html: bool) -> bool:
    lowered = text.lower()
    if not any(map(_NOTHING_FOUND.search, surroundings(lowered, _NOTHING_CLUES, reach=60))):
        return False
    return not is_html or bool(_NOTHING_FOUND.search(visible_text(lowered)))


def visible_text(html: str) -> str:
    page = parse_html(html)
    page.strip_tags(["script", "style", "template"])
    return page.text(separator=" ")


def _is_named(parameter: Parameter, pattern: re.Pattern[str]) -> bool:
    return bool(pattern.search(words_of(parameter.name)))
