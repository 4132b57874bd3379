"""The frame of both PDFs: cover, contents, bookmarks, running footer and page numbers."""

import threading
from collections.abc import Iterator
from io import BytesIO
from typing import Any

from reportlab import rl_config
from reportlab.lib.colors import HexColor, white
from reportlab.lib.pagesizes import A4
from reportlab.pdfgen.canvas import Canvas
from reportlab.platypus import (
    BaseDocTemplate,
    CondPageBreak,
    Flowable,
    Frame,
    NextPageTemplate,
    PageBreak,
    PageTemplate,
)

from proofscan import __version__
from proofscan.formats import wording
from proofscan.formats.pdf.typography import (
    ACCENT,
    INK,
    LINE,
    NAVY,
    QUIET,
    REGULAR,
    STRONG,
    SUBHEADING,
    drawable,
    paragraph,
    register_fonts,
    text_style,
)
from proofscan.formats.text import shortened
from proofscan.model.report import Report

_PAGE_WIDTH, _PAGE_HEIGHT = A4
_MARGIN = 48
_FOOT = 54
_BANNER = 170
WIDTH = _PAGE_WIDTH - 2 * _MARGIN

# Spelling every stream in ASCII85 would cost time and a quarter more bytes.
rl_config.useA85 = 0

# ReportLab keeps one read position per font for the whole process.
_building = threading.Lock()


class Anchor(Flowable):
    """A place that links and bookmarks lead to. Those of level 0 make the contents."""

    def __init__(self, name: str, title: str, level: int = 0) -> None:
        super().__init__()
        self.name, self.title, self.level = name, title, level
        self.page = 0

    def draw(self) -> None:
        self.page = self.canv.getPageNumber()
        self.canv.bookmarkHorizontal(self.name, 0, 12)
        self.canv.addOutlineEntry(shortened(self.title, 120), self.name, self.level, closed=True)


class _ContentsLine(Flowable):
    def __init__(self, anchor: Anchor) -> None:
        super().__init__()
        self.anchor = anchor
        self.width, self.height = WIDTH, 19

    def draw(self) -> None:
        self.canv.setFont(REGULAR, 9.5)
        self.canv.setFillColor(INK)
        self.canv.drawString(0, 6, self.anchor.title)
        self.canv.setStrokeColor(LINE)
        self.canv.setLineWidth(0.5)
        self.canv.line(0, 0, WIDTH, 0)
        self.canv.linkRect("", self.anchor.name, (0, 0, WIDTH, self.height), relative=1)
        _place_form(self.canv, f"page-of-{self.anchor.name}", WIDTH, 6)


def section(name: str, title: str) -> list[Flowable]:
    style = text_style(STRONG, 16, after=8)
    style.spaceBefore = 20
    return [CondPageBreak(190), Anchor(name, title), paragraph(title, style)]


def build(report: Report, title: str, cover: Iterator[Flowable], rest: Iterator[Flowable]) -> bytes:
    """`cover` stands above the contents. Both are lazy, since flowables need the fonts loaded."""
    with _building:
        register_fonts()
        body = list(rest)
        sections = [each for each in body if isinstance(each, Anchor) and each.level == 0]
        contents = [paragraph("Contents", SUBHEADING), *map(_ContentsLine, sections)]
        file = BytesIO()
        document = _Document(file, report, title, sections)
        document.build([NextPageTemplate("body"), *cover, *contents, PageBreak(), *body])
        return file.getvalue()


def _place_form(canvas: Canvas, name: str, x: float, y: float) -> None:
    canvas.saveState()
    canvas.translate(x, y)
    canvas.doForm(name)
    canvas.restoreState()


class _Document(BaseDocTemplate):
    """Page numbers are forms, filled in at the end: that saves laying everything out twice."""

    def __init__(self, file: BytesIO, report: Report, title: str, sections: list[Anchor]) -> None:
        super().__init__(
            file,
            pagesize=A4,
            title=f"{title}: {shortened(report.target, 200)}",
            subject=report.scan_id,
            author=wording.PRODUCT,
            creator=f"{wording.PRODUCT} {__version__}",
            lang="en",
            initialFontName=REGULAR,
        )
        self.report, self.kind, self.sections = report, title, sections
        self.addPageTemplates(
            [
                PageTemplate("cover", [_frame(_BANNER + 22)], onPage=self._draw_cover),
                PageTemplate("body", [_frame(_MARGIN)], onPage=self._draw_footer),
            ]
        )

    def build(self, flowables: list[Flowable], *_: Any, **__: Any) -> None:
        self._doSave = False
        super().build(flowables)
        canvas = self.canv
        pages = canvas.getPageNumber() - 1
        for anchor in self.sections:
            _define_form(canvas, f"page-of-{anchor.name}", str(anchor.page), 9.5)
        for page in range(1, pages + 1):
            _define_form(canvas, f"number-{page}", f"Page {page} of {pages}", 7.5)
        canvas.save()

    def _draw_cover(self, canvas: Canvas, document: BaseDocTemplate) -> None:
        canvas.saveState()
        canvas.setFillColor(NAVY)
        canvas.rect(0, _PAGE_HEIGHT - _BANNER, _PAGE_WIDTH, _BANNER, stroke=0, fill=1)
        started = f"{wording.moment(self.report.started_at)} · {self.report.depth} depth"
        for text, font_name, size, colour, drop in (
            (wording.PRODUCT, STRONG, 13, ACCENT, 48),
            (self.kind, STRONG, 26, white, 100),
            (self.report.target, REGULAR, 12, white, 124),
            (started, REGULAR, 9.5, HexColor("#b9c6da"), 143),
        ):
            canvas.setFont(font_name, size)
            canvas.setFillColor(colour)
            canvas.drawString(_MARGIN, _PAGE_HEIGHT - drop, _fitted(canvas, text, WIDTH))
        canvas.restoreState()
        self._draw_footer(canvas, document)

    def _draw_footer(self, canvas: Canvas, _: BaseDocTemplate) -> None:
        incomplete = ["Incomplete scan"] if wording.incomplete_notice(self.report) else []
        line = " · ".join([*incomplete, self.kind, self.report.scan_id])
        canvas.saveState()
        canvas.setFont(REGULAR, 7.5)
        canvas.setFillColor(QUIET)
        canvas.drawString(_MARGIN, 30, _fitted(canvas, line, WIDTH - 80))
        canvas.restoreState()
        _place_form(canvas, f"number-{canvas.getPageNumber()}", _MARGIN + WIDTH, 30)


def _frame(top: float) -> Frame:
    return Frame(_MARGIN, _FOOT, WIDTH, _PAGE_HEIGHT - _FOOT - top, 0, 0, 0, 0)


def _fitted(canvas: Canvas, text: str, width: float) -> str:
    fitted = shortened(drawable(text, REGULAR), 200)
    while canvas.stringWidth(fitted) > width:
        fitted = shortened(fitted, len(fitted) - 1)
    return fitted


def _define_form(canvas: Canvas, name: str, text: str, size: float) -> None:
    canvas.beginForm(name, -120, -6, 2, 16)
    canvas.setFont(REGULAR, size)
    canvas.setFillColor(QUIET)
    canvas.drawRightString(0, 0, text)
    canvas.endForm()
