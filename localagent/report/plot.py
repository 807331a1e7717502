"""Lays out line and column charts. Positions are percentages of the plot, so labels keep their size at any width."""

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from datetime import date
from itertools import groupby

MAX_POINTS = 240
MAX_LABELS = 6
LARGEST = 1e15

Values = Sequence[float | None]
Tick = tuple[float, str]


@dataclass(frozen=True)
class Line:
    name: str
    colour: str
    values: Values


@dataclass(frozen=True)
class Chart:
    title: str
    note: str
    x_ticks: list[Tick]
    y_ticks: list[Tick]
    readouts: list[str]
    """What each of the plot's equal strips shows when the pointer is on it."""
    lines: list[tuple[Line, str]] = field(default_factory=list)
    """With their points."""
    columns: list[tuple[float, float, float, float, bool]] = field(default_factory=list)
    """Left, top, width, height, and whether it rises."""


@dataclass(frozen=True)
class Unit:
    tick: Callable[[float], str]
    exact: Callable[[float | None], str]


class _Scale:
    """The vertical axis, which always holds zero."""

    def __init__(self, values: Sequence[float]) -> None:
        self._low, self._high = min(0, *values) * 1.05, max(1e-6, *values) * 1.05

    def place(self, value: float) -> float:
        return round(100 * (self._high - value) / (self._high - self._low), 2)

    def ticks(self, unit: Unit) -> list[Tick]:
        rough = (self._high - self._low) / 6
        power = 10.0 ** math.floor(math.log10(rough))
        step = next(size * power for size in (1, 2, 5, 10) if size * power >= rough)
        counts = range(math.ceil(self._low / step), math.floor(self._high / step) + 1)
        return [(self.place(step * count), unit.tick(step * count)) for count in counts]


def line_chart(
    title: str, note: str, x: Sequence[date] | Sequence[int], lines: Sequence[Line], unit: Unit
) -> Chart | None:
    """None if no line has two points."""
    kept = [*range(0, len(x) - 1, math.ceil(len(x) / MAX_POINTS) or 1), len(x) - 1] if x else []
    lines = [Line(line.name, line.colour, [_drawable(line.values[at]) for at in kept]) for line in lines]
    lines = [line for line in lines if sum(value is not None for value in line.values) > 1]
    if not lines:
        return None
    scale = _Scale([value for line in lines for value in line.values if value is not None])

    def points(line: Line) -> str:
        known = ((at, value) for at, value in enumerate(line.values) if value is not None)
        return " ".join(f"{_middle(at, len(kept))},{scale.place(value)}" for at, value in known)

    readouts = [
        "\n".join([str(x[source]), *(f"{line.name}  {unit.exact(line.values[at])}" for line in lines)])
        for at, source in enumerate(kept)
    ]
    ticks = _thinned(_labels([x[at] for at in kept]), len(kept))
    return Chart(title, note, ticks, scale.ticks(unit), readouts, [(line, points(line)) for line in lines])


def column_chart(title: str, note: str, heights: Mapping[str, float | None], unit: Unit) -> Chart | None:
    known = {at: height for at, height in enumerate(map(_drawable, heights.values())) if height is not None}
    if not known:
        return None
    scale, width = _Scale(list(known.values())), round(70 / len(heights), 2)
    columns = []
    for at, height in known.items():
        top, bottom = sorted((scale.place(height), scale.place(0)))
        columns.append(
            (round(_middle(at, len(heights)) - width / 2, 2), top, width, round(bottom - top, 2), height >= 0)
        )
    readouts = [f"{label}  {unit.exact(height)}" for label, height in heights.items()]
    return Chart(
        title, note, _thinned(list(enumerate(heights)), len(heights)), scale.ticks(unit), readouts, [], columns
    )


def _drawable(value: float | None) -> float | None:
    return value if value is not None and abs(value) < LARGEST else None


def _middle(at: int, count: int) -> float:
    return round(100 * (at + 0.5) / count, 2)


def _labels(x: Sequence[date | int]) -> list[tuple[int, str]]:
    """Dates are labelled where the year changes, or else the month, or else the day."""
    for pattern in ("%Y", "%Y-%m") if isinstance(x[0], date) else ():
        runs = groupby(enumerate(f"{day:{pattern}}" for day in x), key=lambda pair: pair[1])
        if len(changes := [next(run) for _, run in runs][1:]) > 1:
            return changes
    return [(at, f"{each:%m-%d}" if isinstance(each, date) else str(each)) for at, each in enumerate(x)]


def _thinned(labels: list[tuple[int, str]], count: int) -> list[Tick]:
    most = MAX_LABELS if len(labels[0][1]) < 5 else MAX_LABELS - 2
    return [(_middle(at, count), label) for at, label in labels[:: math.ceil(len(labels) / most)]]
