"""The report's charts as inline SVG. Only numbers, dates and our own words go into them."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from datetime import date
from decimal import Decimal
from itertools import accumulate
from xml.etree import ElementTree

import leather
from markupsafe import Markup

from localagent.scoring.analysis import Analysis, Score
from localagent.scoring.portfolios import Portfolio

WIDTH, HEIGHT, MARGIN = 560, 250, 16
MAX_POINTS = 300
MAX_LABELS = 10
BLUE, PALE, AMBER = "#2358a6", "#9db4d6", "#c9772b"


@dataclass(frozen=True)
class Chart:
    title: str
    note: str
    svg: Markup


Line = tuple[str, str, Mapping[date, float]]
"""A name, a colour and the points."""


def draw_charts(analysis: Analysis) -> list[Chart]:
    """Those for which there is something to draw."""
    days = f"{analysis.horizon}-day"
    running = [
        ("Rank IC", BLUE, _running_total(analysis.daily_rank_ic)),
        ("Beyond the styles", AMBER, _running_total(analysis.daily_residual_rank_ic)),
    ]
    excess = {f"Q{quantile.quantile}": quantile.excess_return for quantile in analysis.quantiles}
    charts = [
        _lines("Cumulative rank IC", "A steady slope means a steady factor.", running, "g"),
        _columns("Return by quantile", f"Mean {days} return over the day's average. Q1 is lowest.", excess, "%"),
    ]
    if portfolios := analysis.portfolios:

        def curves(portfolio: Portfolio) -> list[Line]:
            return [
                (name, colour, {day: worth - 1 for day, worth in zip(portfolios.dates, side.curve, strict=True)})
                for name, colour, side in (
                    ("Before costs", PALE, portfolio.gross),
                    ("After costs", BLUE, portfolio.net),
                )
            ]

        charts += [
            _lines("Long-short", "Top quantile less bottom, compounded.", curves(portfolios.long_short), "%"),
            _lines("Long-only", "Top quantile over the universe's mean.", curves(portfolios.long_only), "%"),
        ]
    charts += [
        _columns("Decay", "Rank IC by horizon, in days.", _means(analysis.rank_ic_by_horizon), "g"),
        _columns("Rank IC by year", f"Against the {days} forward return.", _means(analysis.rank_ic_by_year), "g"),
    ]
    return [chart for chart in charts if chart]


def _running_total(daily: Mapping[date, float]) -> dict[date, float]:
    return dict(zip(daily, accumulate(daily.values()), strict=True))


def _means(scores: Mapping[int, Score]) -> dict[str, float | None]:
    return {str(key): score.mean for key, score in scores.items()}


def _lines(title: str, note: str, lines: Sequence[Line], unit: str) -> Chart | None:
    chart = leather.Chart()
    drawn: list[tuple[int, float]] = []
    for name, colour, line in lines:
        points = [(day.toordinal(), value) for day, value in line.items() if abs(value) < 1e15]
        if len(points) > 1:
            points = [*points[: -1 : math.ceil(len(points) / MAX_POINTS)], points[-1]]
            chart.add_line(points, name=name, stroke_color=colour, width=1.8)
            drawn += points
    if not drawn:
        return None
    labels = _date_labels(min(drawn)[0], max(drawn)[0])
    chart.set_x_scale(_Exact(min(drawn)[0], max(drawn)[0]))
    chart.add_x_axis(list(labels), lambda day, *_: labels[day])
    return Chart(title, note, _svg(chart, title, [value for _, value in drawn], unit))


def _columns(title: str, note: str, heights: Mapping[str, float | None], unit: str) -> Chart | None:
    known = [(label, height) for label, height in heights.items() if height is not None]
    if not known:
        return None
    chart = leather.Chart()
    chart.add_columns(known, fill_color=lambda column: BLUE if column.y >= 0 else AMBER)
    chart.set_x_scale(leather.Ordinal(list(heights)))
    chart.add_x_axis(list(heights)[:: math.ceil(len(heights) / MAX_LABELS)])
    return Chart(title, note, _svg(chart, title, [height for _, height in known], unit))


def _date_labels(first: int, last: int) -> dict[int, str]:
    days = [date.fromordinal(day) for day in range(first, last + 1)]
    years = {day.toordinal(): str(day.year) for day in days if (day.month, day.day) == (1, 1)}
    months = {day.toordinal(): f"{day:%Y-%m}" for day in days if day.day == 1}
    labels = years if len(years) > 1 else months if len(months) > 2 else {day.toordinal(): str(day) for day in days}
    most = MAX_LABELS if labels is years else 5
    return dict(list(labels.items())[:: math.ceil(len(labels) / most)])


class _Exact(leather.Linear):  # type: ignore[misc]
    """leather's own scale widens its domain to round numbers, and writes coordinates with 28 digits."""

    def __init__(self, low: float, high: float) -> None:
        self.low, self.high = low, high

    def contains(self, value: float) -> bool:
        return self.low <= value <= self.high

    def project(self, value: float, start: float, end: float) -> Decimal:
        return Decimal(f"{start + (end - start) * (value - self.low) / (self.high - self.low):.1f}")


def _svg(chart: leather.Chart, title: str, values: Sequence[float], unit: str) -> Markup:
    low, high = min(0, *values) * 1.05, max(1e-6, *values) * 1.05
    rough = (high - low) / 6
    power = 10.0 ** math.floor(math.log10(rough))
    step = next(size * power for size in (1, 2, 5, 10) if size * power >= rough)
    ticks = [step * count for count in range(math.ceil(low / step), math.floor(high / step) + 1)]
    chart.set_y_scale(_Exact(low, high))
    chart.add_y_axis(ticks, lambda value, *_: f"{value * 100:g}%" if unit == "%" else f"{value:g}")

    inside_margins = f"{MARGIN} {MARGIN} {WIDTH - MARGIN} {HEIGHT - 1.5 * MARGIN}"
    svg = ElementTree.Element("svg", {"viewBox": inside_margins, "role": "img", "aria-label": title})
    svg.append(chart.to_svg_group(WIDTH, HEIGHT))
    return Markup(ElementTree.tostring(svg, encoding="unicode"))
