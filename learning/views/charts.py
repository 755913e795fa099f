"""Charts as SVG. Positions are percentages, so a chart takes any width while its text keeps its size."""

import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from datetime import date
from itertools import pairwise

from learning.text.formatting import day

Values = Sequence[float | None]  # None is a gap
DATES_SHOWN = 4


@dataclass(frozen=True)
class Chart:
    """Stacked bars, or lines."""

    title: str
    days: Sequence[date]
    series: dict[str, Values]
    format_value: Callable[[float], str]
    lines: bool = False
    figure: str = ""  # the one number to take away
    note: str = ""

    @property
    def rows(self) -> list[tuple[str, list[str]]]:
        """Each day's name and formatted values."""
        columns = [
            ["–" if one is None else self.format_value(one) for one in values] for values in self.series.values()
        ]
        return [(day(start), list(row)) for start, *row in zip(self.days, *columns, strict=True)]

    @property
    def is_blank(self) -> bool:
        return not any(any(values) for values in self.series.values())

    @property
    def top(self) -> float:
        """A round number at or above the highest mark, whose half is round too."""
        days = ([value or 0 for value in values] for values in zip(*self.series.values(), strict=True))
        heights = [max(values) if self.lines else sum(values) for values in days]
        peak = max(heights, default=0) or 1
        unit = 10 ** math.floor(math.log10(peak))
        top = next(step * unit for step in (1, 2, 3, 4, 6, 8, 10) if step * unit >= peak)
        return float(top if self.lines or top not in (1, 3) else top + 1)  # bars show counts, which have no halves

    def ticks(self) -> list[tuple[float, str]]:
        """Return the position and text of each label on the vertical axis."""
        return [(100 - share * 100, self.format_value(share * self.top)) for share in (0, 0.5, 1)]

    def dates(self) -> list[tuple[float, str]]:
        """Return the position and text of each label on the horizontal axis."""
        has_years = any(len(name) > len("28 Feb") for name, _ in self.rows)  # then fewer fit on a phone
        every = math.ceil(len(self.days) / (DATES_SHOWN - has_years)) or 1
        return [(self._x(at), name) for at, (name, _) in enumerate(self.rows)][every // 2 :: every]

    def tips(self) -> Iterator[tuple[float, float, str]]:
        """Yield the left edge, width and text of each day's tooltip."""
        for at, (name, values) in enumerate(self.rows):
            said = ", ".join(f"{series} {value}" for series, value in zip(self.series, values, strict=True))
            yield round(100 * at / len(self.days), 2), round(100 / len(self.days), 2), f"{name}: {said}"

    def bars(self) -> Iterator[tuple[int, float, float, float, float]]:
        """Yield each bar's series number, left, top, width and height."""
        top = self.top
        width = round(min(70 / len(self.days), 9), 2)
        floors = [100.0] * len(self.days)  # where each day's next bar starts
        for number, values in enumerate(self.series.values()):
            for at, value in enumerate(values):
                if value:
                    height = 100 * value / top
                    floors[at] -= height
                    yield number, round(self._x(at) - width / 2, 2), round(floors[at], 2), width, round(height, 2)

    def strokes(self) -> Iterator[tuple[int, float, float, float, float]]:
        """Yield each line segment's series number and its two ends. The first series comes last, to be on top."""
        top = self.top
        for number, values in reversed(list(enumerate(self.series.values()))):
            points = [
                (self._x(at), round(100 - 100 * one / top, 2)) for at, one in enumerate(values) if one is not None
            ]
            if len(points) == 1:
                points *= 2  # a stroke of no length, which is drawn as a dot
            for start, end in pairwise(points):
                yield number, *start, *end

    def _x(self, at: int) -> float:
        return round(100 * (at + 0.5) / len(self.days), 2)
