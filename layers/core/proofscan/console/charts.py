"""The geometry of charts, in percent of the plot from its top left, so that they fit any width."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from datetime import date
from typing import NamedTuple

_GRID_STEPS = 4
_BAR_SHARE = 0.7


class Tick(NamedTuple):
    at: float
    text: str


class Bar(NamedTuple):
    series: str
    y: float
    height: float


@dataclass(frozen=True)
class Column:
    day: date
    values: Mapping[str, int]
    middle: float
    bars: list[Bar]


@dataclass(frozen=True)
class Chart:
    columns: list[Column]
    bar_width: float
    levels: list[Tick]
    dates: list[Tick]

    @property
    def tops(self) -> list[tuple[float, float]]:
        """The highest point of each column, through which a line is drawn."""
        return [(each.middle, each.bars[-1].y if each.bars else 100) for each in self.columns]


def _round_ceiling(most: int) -> int:
    """The least top of the axis that holds `most` and puts every grid line on a round number."""
    step = max(1, math.ceil(most / _GRID_STEPS))
    magnitude = 10 ** (len(str(step)) - 1)
    return int(math.ceil(step / magnitude) * magnitude * _GRID_STEPS)


def chart(days: Mapping[date, Mapping[str, int]], top: int | None = None) -> Chart:
    """One column a day, with its series stacked from the bottom in the order given."""
    top = top or _round_ceiling(max(sum(values.values()) for values in days.values()))
    width = 100 / len(days)
    columns = [
        Column(day, values, round((number + 0.5) * width, 2), _stack(values, top))
        for number, (day, values) in enumerate(days.items())
    ]
    levels = [
        Tick(100 - 100 * step / _GRID_STEPS, f"{top * step // _GRID_STEPS:,}")
        for step in range(_GRID_STEPS + 1)
    ]
    return Chart(columns, round(width * _BAR_SHARE, 2), levels, _dates(columns))


def _stack(values: Mapping[str, int], top: int) -> list[Bar]:
    bars, below = [], 0
    for series, value in values.items():
        below += value
        if value:
            bars.append(Bar(series, round(100 - 100 * below / top, 2), round(100 * value / top, 2)))
    return bars


def _dates(columns: Sequence[Column]) -> list[Tick]:
    every = math.ceil(len(columns) / 5)
    return [Tick(each.middle, f"{each.day.day} {each.day:%b}") for each in columns[::-every]]
