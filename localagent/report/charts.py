"""Which charts a report has."""

from collections.abc import Mapping
from functools import partial
from itertools import accumulate

from localagent.report.plot import Chart, Line, Unit, column_chart, line_chart
from localagent.report.words import Words
from localagent.scoring.analysis import Analysis
from localagent.scoring.events import Events
from localagent.scoring.figures import decimal, percent
from localagent.scoring.performance import Performance
from localagent.scoring.significance import Score
from localagent.scoring.top import TopPortfolio

BLUE, PALE, AMBER = "#2358a6", "#9db4d6", "#c9772b"
PERCENT = Unit(lambda value: f"{value * 100:g}%", partial(percent, places=2))
PLAIN = Unit(lambda value: f"{value:g}", partial(decimal, places=4))


def draw_charts(analysis: Analysis, _: Words) -> dict[str, list[Chart]]:
    """Those for which there is something to draw, by the part of the page that they belong to."""
    top = analysis.portfolios.top if analysis.portfolios else None
    charts = {
        "backtest": _backtest(top, _) if top else [],
        "events": [_path(analysis.events, analysis.period, _)] if analysis.events else [],
        "scores": _scores(analysis, _),
    }
    return {part: [chart for chart in drawn if chart] for part, drawn in charts.items()}


def _backtest(top: TopPortfolio, _: Words) -> list[Chart | None]:
    dates = [top.start, *top.daily["date"]]
    returns = [
        Line(_("Before costs"), PALE, _gains(top.gross)),
        Line(_("After costs"), BLUE, _gains(top.net)),
        Line(_("Benchmark"), AMBER, _gains(top.benchmark)),
    ]
    excess = [Line(_("Excess"), BLUE, _gains(top.excess))]
    return [
        line_chart(_("Return"), _("Compounded, beside the benchmark."), dates, returns, PERCENT),
        line_chart(_("Excess return"), _("After costs, less the benchmark, compounded."), dates, excess, PERCENT),
    ]


def _path(events: Events, period: str, _: Words) -> Chart | None:
    lines = [
        Line(_("Signals"), BLUE, [0, *(step.mean_return for step in events.path)]),
        Line(_("Market"), AMBER, [0, *(step.market_return for step in events.path)]),
    ]
    note = _("Mean return since the entry, by {period}s held.", period=_(period))
    return line_chart(_("After a signal"), note, range(len(events.path) + 1), lines, PERCENT)


def _scores(analysis: Analysis, _: Words) -> list[Chart | None]:
    period, dates = _(analysis.period), list(analysis.daily_rank_ic)
    span = _("{count}-{period}", count=analysis.horizon, period=period)
    running = [
        Line(name, colour, list(accumulate(daily.get(day, 0.0) for day in dates)))
        for name, colour, daily in (
            (_("Rank IC"), BLUE, analysis.daily_rank_ic),
            (_("Beyond the styles"), AMBER, analysis.daily_residual_rank_ic),
        )
        if daily
    ]
    excess = {f"Q{quantile.quantile}": quantile.excess_return for quantile in analysis.quantiles}
    by_quantile = _("Mean {span} return over the date's average. Q1 is lowest.", span=span)
    by_horizon, by_year = _means(analysis.rank_ic_by_horizon), _means(analysis.rank_ic_by_year)
    return [
        line_chart(_("Cumulative rank IC"), _("A steady slope means a steady factor."), dates, running, PLAIN),
        column_chart(_("Return by quantile"), by_quantile, excess, PERCENT),
        *_quantile_portfolios(analysis, _),
        column_chart(_("Decay"), _("Rank IC by horizon, in {period}s.", period=period), by_horizon, PLAIN),
        column_chart(_("Rank IC by year"), _("Against the {span} forward return.", span=span), by_year, PLAIN),
    ]


def _quantile_portfolios(analysis: Analysis, _: Words) -> list[Chart | None]:
    portfolios = analysis.portfolios
    if not (portfolios and portfolios.long_short and portfolios.long_only):
        return []
    sides = [
        (_("Long-short"), _("Top quantile less bottom, compounded."), portfolios.long_short),
        (_("Long-only excess"), _("Top quantile over the universe's mean."), portfolios.long_only),
    ]
    charts = []
    for title, note, side in reversed(sides) if analysis.a_shares else sides:
        lines = [Line(_("Before costs"), PALE, _gains(side.gross)), Line(_("After costs"), BLUE, _gains(side.net))]
        charts.append(line_chart(title, note, portfolios.dates, lines, PERCENT))
    return charts


def _gains(performance: Performance) -> list[float]:
    return [worth - 1 for worth in performance.curve]


def _means(scores: Mapping[int, Score]) -> dict[str, float | None]:
    return {str(key): score.mean for key, score in scores.items()}
