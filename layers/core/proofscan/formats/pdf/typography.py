"""Fonts, colours and text styles, and the only way in which text enters a PDF."""

import re
import unicodedata
from functools import cache
from importlib.resources import files
from io import BytesIO
from xml.sax.saxutils import escape

from reportlab.lib.colors import Color, HexColor
from reportlab.lib.styles import ParagraphStyle
from reportlab.pdfbase.pdfmetrics import registerFont, registerFontFamily
from reportlab.pdfbase.ttfonts import TTFont
from reportlab.platypus import Paragraph

from proofscan.formats.text import escape_code, one_line, shortened
from proofscan.model.vocabulary import Severity

REGULAR, STRONG, MONO = "OpenSans-Regular", "OpenSans-Semibold", "JetBrainsMono-Regular"

INK = HexColor("#16202e")
QUIET = HexColor("#566274")
LINE = HexColor("#dfe4ec")
GROUND = HexColor("#f4f6f9")
NAVY = HexColor("#101c30")
ACCENT = HexColor("#5fd6c4")
GOOD = HexColor("#15733f")
BAD = HexColor("#c0281c")
TONES = {
    Severity.CRITICAL: HexColor("#8b1a5c"),
    Severity.HIGH: BAD,
    Severity.MEDIUM: HexColor("#a15c00"),
    Severity.LOW: HexColor("#1d63b5"),
    Severity.INFO: QUIET,
}

_NOT_ASCII = re.compile(r"[^\x00-\x7f]")
# No cell may outgrow a page, and the time to break one unbroken word grows with its square.
_LONGEST_PARAGRAPH = 4000


@cache
def _characters_of(font_name: str) -> frozenset[int]:
    font = TTFont(font_name, BytesIO((files(__package__) / f"fonts/{font_name}.ttf").read_bytes()))
    registerFont(font)
    # ReportLab draws characters past the first plane, but they cannot be copied back out.
    return frozenset(
        code for code, glyph in font.face.charToGlyph.items() if glyph and code < 2**16
    )


def register_fonts() -> None:
    for font_name in (REGULAR, STRONG, MONO):
        _characters_of(font_name)
    registerFontFamily(REGULAR, normal=REGULAR, bold=STRONG)


def drawable(text: str, font_name: str) -> str:
    """One line in which each character that the font lacks is spelt out: `\\u65e5`."""
    known = _characters_of(font_name)
    return _NOT_ASCII.sub(
        lambda match: match[0] if ord(match[0]) in known else escape_code(match[0]),
        unicodedata.normalize("NFC", one_line(text)),
    )


def text_style(
    font_name: str, size: float, colour: Color = INK, after: float = 0
) -> ParagraphStyle:
    return ParagraphStyle(
        f"{font_name}-{size}",
        fontName=font_name,
        fontSize=size,
        leading=size * 1.42,
        textColor=colour,
        spaceAfter=after,
    )


BODY = text_style(REGULAR, 9.5, after=5)
NOTE = text_style(REGULAR, 8.5, QUIET, after=4)
CELL = text_style(REGULAR, 8.5)
CELL_STRONG = text_style(STRONG, 8.5)
CELL_QUIET = text_style(REGULAR, 8, QUIET)
CELL_MONO = text_style(MONO, 7.5)
LABEL = ParagraphStyle("label", text_style(STRONG, 9.5, after=3), spaceBefore=5, keepWithNext=True)
SUBHEADING = ParagraphStyle("subheading", text_style(STRONG, 12, after=4), spaceBefore=20)


def paragraph(
    text: str, style: ParagraphStyle = BODY, *, link: str = "", limit: int = _LONGEST_PARAGRAPH
) -> Paragraph:
    """`link` is a URL of ours, or `#name` for a place in the document."""
    markup = escape(shortened(drawable(text, style.fontName), limit))
    if link:
        address = escape(link, {'"': "&quot;"})
        markup = f'<a href="{address}" color="#0f62a8">{markup}</a>'
    return Paragraph(markup, style)
