"""An attack chain, drawn as steps down a line."""

from collections.abc import Iterator, Mapping

from reportlab.lib.colors import Color, white
from reportlab.platypus import Flowable, KeepTogether, Spacer

from proofscan.formats.pdf.blocks import LONGEST_CELL, Badge, layout
from proofscan.formats.pdf.document import WIDTH
from proofscan.formats.pdf.typography import (
    CELL,
    NAVY,
    NOTE,
    QUIET,
    STRONG,
    TONES,
    paragraph,
    text_style,
)
from proofscan.model.finding import AttackChain

_RADIUS = 8.5
_INDENT = 28
_GAP = 12


class _Step(Flowable):
    def __init__(self, mark: str, colour: Color, title: Flowable, text: str, last: bool) -> None:
        super().__init__()
        self.mark, self.colour, self.last = mark, colour, last
        self.words = layout([[[title, paragraph(text, CELL, limit=1500)]]], [WIDTH - _INDENT])

    def wrap(self, width: float, height: float) -> tuple[float, float]:
        self.width, self.height = WIDTH, self.words.wrap(width - _INDENT, height)[1] + _GAP
        return self.width, self.height

    def draw(self) -> None:
        canvas, centre = self.canv, self.height - _RADIUS
        if not self.last:
            canvas.setStrokeColor(QUIET)
            canvas.setLineWidth(1.2)
            tip = (_RADIUS, 2)
            ends = [(_RADIUS, centre), (_RADIUS - 3, 6), (_RADIUS + 3, 6)]
            canvas.lines([(*end, *tip) for end in ends])
        canvas.setFillColor(self.colour)
        canvas.circle(_RADIUS, centre, _RADIUS, stroke=0, fill=1)
        canvas.setFillColor(white)
        canvas.setFont(STRONG, 9)
        canvas.drawCentredString(_RADIUS, centre - 3.2, self.mark)
        self.words.drawOn(canvas, _INDENT, _GAP)


def chain_diagram(chain: AttackChain, links: Mapping[str, str]) -> Flowable:
    """`links` gives, by finding id, the place in the document to which a step leads."""
    title = paragraph(chain.title, text_style(STRONG, 11), limit=LONGEST_CELL)
    heading = layout(
        [[Badge.of(chain.severity), title]], [56, WIDTH - 56], ("TOPPADDING", (0, 0), (0, 0), 1)
    )
    basis = paragraph(chain.basis, NOTE)
    return KeepTogether([heading, Spacer(0, 9), *_steps(chain, links), basis, Spacer(0, 14)])


def _steps(chain: AttackChain, links: Mapping[str, str]) -> Iterator[Flowable]:
    style, tone = text_style(STRONG, 9.5), TONES[chain.severity]
    for number, step in enumerate(chain.steps, 1):
        link = links.get(step.finding_id, "")
        title = paragraph(step.title, style, link=link, limit=LONGEST_CELL)
        yield _Step(str(number), NAVY, title, step.description, last=False)
    impact = paragraph("Impact", text_style(STRONG, 9.5, tone))
    yield _Step("!", tone, impact, chain.impact, last=True)
