"""The flags that shape an analysis, and its summary in the terminal."""

from collections.abc import Callable, Iterable
from functools import wraps
from typing import TYPE_CHECKING, Any

import click

from localagent.cli.common import printable
from localagent.errors import InputError
from localagent.scoring.figures import decimal, percent

if TYPE_CHECKING:
    from rich.console import Console

    from localagent.scoring.analysis import Analysis
    from localagent.scoring.events import Events
    from localagent.scoring.performance import Portfolio
    from localagent.scoring.top import TopPortfolio

FLAGS = (
    click.option(
        "--rebalance",
        type=click.Choice(["daily", "weekly", "monthly"]),
        default="weekly",
        help="How often the portfolios trade.",
    ),
    click.option("--cost-bps", default=10.0, metavar="BPS", help="The cost of each purchase and each sale."),
    click.option("--sell-tax-bps", default=0.0, metavar="BPS", help="A tax on each sale, such as stamp duty."),
    click.option(
        "--trade-at",
        type=click.Choice(["close", "open"]),
        default="close",
        help="When on the entry day the portfolios trade.",
    ),
    click.option("--top", type=int, metavar="N", help="Backtest holding the N highest values in equal weights."),
    click.option("--keep", type=int, metavar="M", help="With --top: a holding stays while it is among the highest M."),
    click.option("--quantiles", default=5, metavar="N", help="How many groups stocks are sorted into, from 2 to 20."),
    click.option(
        "--control",
        "controls",
        multiple=True,
        metavar="FORMULA",
        help="Also score the factor beyond this formula or text column, such as log(cap) or industry. Repeatable.",
    ),
)


def analysis_options(command: Callable[..., Any]) -> Callable[..., Any]:
    """Add the flags to a command, which receives them together as `analysis`."""

    @wraps(command)
    def with_analysis(*arguments: Any, **flags: Any) -> Any:
        from pydantic import ValidationError

        from localagent.scoring.analysis import AnalysisOptions

        try:
            analysis = AnalysisOptions(**{name: flags.pop(name) for name in AnalysisOptions.model_fields})
        except ValidationError as error:
            problem = error.errors()[0]
            flag = "".join(f"--{str(name).replace('_', '-')}: " for name in problem["loc"])
            raise InputError(flag + problem["msg"].removeprefix("Value error, ").lower()) from error
        return command(*arguments, analysis=analysis, **flags)

    for flag in reversed(FLAGS):
        flag(with_analysis)
    return with_analysis


def show_analysis(console: "Console", analysis: "Analysis") -> None:
    """The figures only: the caller prints the warnings, together with the data's."""
    from rich.table import Table
    from rich.text import Text

    table = Table.grid(padding=(0, 2))
    table.add_column(style="bold", no_wrap=True)
    table.add_column(overflow="fold")
    for label, figures in _lines(analysis):
        table.add_row(label, Text(printable(figures)))
    console.print(table)


def _lines(analysis: "Analysis") -> Iterable[tuple[str, str]]:
    metrics, portfolios = analysis.metrics, analysis.portfolios
    if analysis.frequency != "daily":
        yield "Bars", f"{analysis.frequency}, so windows, --horizon and --delay count {analysis.period}s"
    if portfolios and portfolios.top:
        yield from _top_lines(portfolios.top, analysis)
    if analysis.events:
        yield from _event_lines(analysis.events, analysis.period)
    if metrics.rank_ic is not None:
        yield "Rank IC", f"{_with_t(metrics.rank_ic, metrics.rank_ic_t)}, IR {decimal(metrics.rank_icir, 2)}"
        yield "IC", _with_t(metrics.ic, metrics.ic_t)
        yield "Beyond styles", _with_t(metrics.residual_rank_ic, metrics.residual_rank_ic_t)
        if controlled := analysis.controlled_rank_ic:
            yield "Beyond controls", _with_t(controlled.mean, controlled.t)
        known = [*analysis.style_correlations.items(), *analysis.control_correlations.items()]
        yield "Correlations", ", ".join(f"{name} {decimal(value, 2)}" for name, value in known)
        excess = " ".join(percent(quantile.excess_return, 2) for quantile in analysis.quantiles)
        yield "Quantiles", f"{excess} (low to high, {analysis.horizon}-{analysis.period} excess)"
    if portfolios and portfolios.long_short and portfolios.long_only:
        sides = [("Long-short", portfolios.long_short), ("Long-only excess", portfolios.long_only)]
        sides = sides[::-1] if analysis.a_shares else sides
        for label, portfolio in sides:
            yield label, _earned(portfolio)
        yield "Trading", f"{_terms(analysis)}, turnover {percent(sides[0][1].turnover, 0)}"
    yield "Coverage", f"{percent(metrics.coverage)}; {analysis.scored_bars:,} bars scored on {metrics.dates:,} dates"


def _top_lines(top: "TopPortfolio", analysis: "Analysis") -> Iterable[tuple[str, str]]:
    options, excess = analysis.options, top.excess
    yield f"Top {options.top}", _earned(top)
    beyond = f"{percent(excess.annual_return)} a year over the {top.against}'s {percent(top.benchmark.annual_return)}"
    risk = f"information ratio {decimal(excess.information_ratio, 2)}, drawdown {percent(excess.max_drawdown, 0)}"
    yield "  Excess", f"{beyond}, {risk}"
    if (top.end - top.start).days < 365:
        totals = f"{percent(top.net.total_return)} against {percent(top.benchmark.total_return)}"
        yield "  In total", f"{totals}, {top.start} to {top.end}; the yearly rates are extrapolated"
    years = (f"{year} {percent(of.net)} ({percent(of.excess)})" for year, of in top.by_year.items())
    yield "  Years (excess)", ", ".join(year.replace(" ", "\N{NO-BREAK SPACE}") for year in years)
    kept = f", kept while in the top {options.keep}" if options.keep else ""
    yield "  Trading", f"{_terms(analysis)}{kept}, turnover {percent(top.turnover, 0)}"


def _event_lines(events: "Events", period: str) -> Iterable[tuple[str, str]]:
    outcome = events.at_horizon
    yield "Signals", f"{events.signals:,} in {events.stocks:,} stocks on {events.dates:,} dates"
    if outcome.signals:
        beat = f"{percent(outcome.beat_rate)} beat the {events.against}"
        yield "  Hit rate", f"{percent(outcome.hit_rate)} rose over {outcome.days} {period}s, and {beat}"
        steps = [step for step in events.path if step.days in (1, 2, 3, 5, 10, 20)]
        path = ", ".join(f"{step.days}: {percent(step.excess_return, 2)}" for step in steps)
        yield "  Excess path", f"{path} (by {period}s held)"


def _earned(portfolio: "Portfolio") -> str:
    net = portfolio.net
    earned = f"{percent(net.annual_return)} a year ({percent(portfolio.gross.annual_return)} gross)"
    return f"{earned}, Sharpe {decimal(net.sharpe, 2)}, drawdown {percent(net.max_drawdown, 0)}"


def _terms(analysis: "Analysis") -> str:
    options = analysis.options
    when = " at the open" if options.trade_at == "open" else ""
    tax = f" and {options.sell_tax_bps:g} more on sales" if options.sell_tax_bps else ""
    return f"{analysis.rebalanced}{when} at {options.cost_bps:g} bps{tax}"


def _with_t(mean: float | None, t: float | None) -> str:
    return decimal(mean, 4) + ("" if t is None else f" (t {decimal(t, 1)})")
