"""What the PDFs are built from: tables, panels, badges, the chart and listings."""

from collections.abc import Iterable, Sequence
from typing import Any

from reportlab.lib.colors import Color, HexColor, white
from reportlab.platypus import Flowable, LongTable, Table

from proofscan.formats import wording
from proofscan.formats.pdf.document import WIDTH
from proofscan.formats.pdf.typography import (
    CELL,
    CELL_QUIET,
    GROUND,
    INK,
    LINE,
    MONO,
    QUIET,
    REGULAR,
    STRONG,
    TONES,
    drawable,
    paragraph,
    text_style,
)
from proofscan.formats.text import lines_of
from proofscan.model.finding import Totals
from proofscan.model.report import Report
from proofscan.model.vocabulary import Severity

Cell = Flowable | Sequence[Flowable]
LONGEST_CELL = 400

_CODE_SIZE = 7.2
_CODE_LEADING = 9.8
_CODE_ADVANCE = 0.6 * _CODE_SIZE
_CODE_PADDING = 6


class Badge(Flowable):
    def __init__(self, text: str, colour: Color, width: float = 48) -> None:
        super().__init__()
        self.text, self.colour = text.upper(), colour
        self.width, self.height = width, 12.5

    @classmethod
    def of(cls, severity: Severity) -> "Badge":
        return cls(severity, TONES[severity])

    def draw(self) -> None:
        self.canv.setFillColor(self.colour)
        self.canv.roundRect(0, 0, self.width, self.height, 2.5, stroke=0, fill=1)
        self.canv.setFillColor(white)
        self.canv.setFont(STRONG, 6.8)
        self.canv.drawCentredString(self.width / 2, 3.8, self.text)


class BarChart(Flowable):
    """One labelled bar a row, so that no value is told by colour alone."""

    _ROW = 15

    def __init__(self, bars: Sequence[tuple[str, int, Color]], width: float) -> None:
        super().__init__()
        self.bars = bars
        self.width, self.height = width, self._ROW * len(bars)

    @classmethod
    def of(cls, totals: Totals, width: float) -> "BarChart":
        counts = wording.severity_counts(totals)
        return cls([(each.title(), count, TONES[each]) for each, count in counts], width)

    def draw(self) -> None:
        most = max(count for _, count, _ in self.bars) or 1
        left = 8 + max(self.canv.stringWidth(label, REGULAR, 8.5) for label, _, _ in self.bars)
        track = self.width - left - 26
        for row, (label, count, colour) in enumerate(self.bars, 1):
            y = self.height - row * self._ROW + 3
            self.canv.setFillColor(INK)
            self.canv.setFont(REGULAR, 8.5)
            self.canv.drawString(0, y, label)
            self.canv.setFont(STRONG, 8.5)
            self.canv.drawRightString(self.width, y, f"{count:,}")
            self.canv.setFillColor(LINE)
            self.canv.roundRect(left, y, track, 6, 3, stroke=0, fill=1)
            if count:
                self.canv.setFillColor(colour)
                self.canv.roundRect(left, y, max(6, track * count / most), 6, 3, stroke=0, fill=1)


class Listing(Flowable):
    """Monospaced lines on a panel that may run over pages. A line is its text and marked span."""

    def __init__(self, lines: Sequence[tuple[str, int, int]], width: float) -> None:
        super().__init__()
        self.lines = lines
        self.width, self.height = width, len(lines) * _CODE_LEADING + 2 * _CODE_PADDING
        self.spaceAfter = 4

    @classmethod
    def of(cls, text: str, evidence: str | None = None, width: float = WIDTH) -> "Listing":
        shown, sought = (
            "\n".join(drawable(line, MONO) for line in lines_of(each))
            for each in (text, evidence or "")
        )
        start = shown.find(sought)
        end = start + len(sought) if start >= 0 else start
        columns = int((width - 2 * _CODE_PADDING) / _CODE_ADVANCE)
        lines, offset = [], 0
        for line in shown.split("\n"):
            for cut in range(0, len(line) or 1, columns):
                piece, at = line[cut : cut + columns], offset + cut
                lines.append((piece, max(0, start - at), min(len(piece), end - at)))
            offset += len(line) + 1
        return cls(lines, width)

    def split(self, _: float, height: float) -> list[Flowable]:
        fitting = int((height - 2 * _CODE_PADDING) / _CODE_LEADING)
        if not 3 <= fitting < len(self.lines):
            return []
        return [Listing(part, self.width) for part in (self.lines[:fitting], self.lines[fitting:])]

    def draw(self) -> None:
        self.canv.setFillColor(GROUND)
        self.canv.rect(0, 0, self.width, self.height, stroke=0, fill=1)
        first = self.height - _CODE_PADDING - _CODE_SIZE
        text = self.canv.beginText(_CODE_PADDING, first)
        text.setFont(MONO, _CODE_SIZE, _CODE_LEADING)
        text.setFillColor(INK)
        for row, (line, start, end) in enumerate(self.lines):
            if start < end:
                x, y = _CODE_PADDING + start * _CODE_ADVANCE, first - row * _CODE_LEADING - 2.4
                self.canv.setFillColor(HexColor("#ffe58a"))
                self.canv.rect(x, y, (end - start) * _CODE_ADVANCE, _CODE_LEADING, stroke=0, fill=1)
            text.textLine(line)
        self.canv.drawText(text)


def layout(rows: Sequence[list[Cell]], widths: Sequence[float], *commands: Any) -> Table:
    """Cells side by side with no padding or rules, but for what `commands` add."""
    bare = [(f"{side}PADDING", (0, 0), (-1, -1), 0) for side in ("LEFT", "RIGHT", "TOP", "BOTTOM")]
    common = [("VALIGN", (0, 0), (-1, -1), "TOP"), ("FONT", (0, 0), (-1, -1), REGULAR)]
    return Table(rows, list(widths), style=[*bare, *common, *commands], splitInRow=1)


def panels(cells: list[Cell], widths: Sequence[float], colour: Color = GROUND) -> Table:
    padded = [
        (f"{side}PADDING", (0, 0), (-1, -1), 10) for side in ("LEFT", "RIGHT", "TOP", "BOTTOM")
    ]
    gutters = ("INNERGRID", (0, 0), (-1, -1), 6, white)
    row = layout([cells], widths, *padded, ("BACKGROUND", (0, 0), (-1, -1), colour), gutters)
    row.spaceAfter = 10
    return row


def table(header: Sequence[str], rows: Iterable[Sequence[Cell]], widths: Sequence[float]) -> Table:
    """The last column takes the width that `widths` leaves."""
    style: list[Any] = [
        ("VALIGN", (0, 0), (-1, -1), "TOP"),
        ("FONT", (0, 0), (-1, -1), STRONG, 7.5),
        ("TEXTCOLOR", (0, 0), (-1, -1), QUIET),
        ("LINEBELOW", (0, 0), (-1, -1), 0.5, LINE),
        ("LEFTPADDING", (0, 0), (-1, -1), 0),
        ("TOPPADDING", (0, 0), (-1, -1), 4),
        ("BOTTOMPADDING", (0, 0), (-1, -1), 4),
    ]
    cells: list[list[Any]] = [list(row) for row in (header, *rows) if row]
    all_widths = [*widths, WIDTH - sum(widths)]
    return LongTable(cells, all_widths, style=style, repeatRows=1 if header else 0, spaceAfter=10)


def facts(pairs: Iterable[tuple[str, str]]) -> Table:
    rows = [
        [paragraph(name, CELL_QUIET), paragraph(value, CELL, limit=2100)] for name, value in pairs
    ]
    return table([], rows, [70])


def incomplete_warning(report: Report) -> list[Flowable]:
    notice = wording.incomplete_notice(report)
    if not notice:
        return []
    text = paragraph(notice, text_style(STRONG, 9.5, HexColor("#5c3a00")), limit=1500)
    return [panels([text], [WIDTH], HexColor("#fff4d6"))]
