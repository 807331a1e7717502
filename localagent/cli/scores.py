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

FLAGS = (
    click.option(
        "--rebalance",
        type=click.Choice(["daily", "weekly", "monthly"]),
        default="weekly",
        help="How often the portfolios trade.",
    ),
    click.option("--cost-bps", default=10.0, metavar="BPS", help="The cost of each purchase and each sale."),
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
            raise InputError(f"--{str(problem['loc'][0]).replace('_', '-')}: {problem['msg'].lower()}") from error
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
    metrics, options = analysis.metrics, analysis.options
    if metrics.rank_ic is not None:
        yield "Rank IC", f"{_with_t(metrics.rank_ic, metrics.rank_ic_t)}, IR {decimal(metrics.rank_icir, 2)}"
        yield "IC", _with_t(metrics.ic, metrics.ic_t)
        yield "Beyond styles", _with_t(metrics.residual_rank_ic, metrics.residual_rank_ic_t)
        if controlled := analysis.controlled_rank_ic:
            yield "Beyond controls", _with_t(controlled.mean, controlled.t)
        known = [*analysis.style_correlations.items(), *analysis.control_correlations.items()]
        yield "Correlations", ", ".join(f"{name} {decimal(value, 2)}" for name, value in known)
        excess = " ".join(percent(quantile.excess_return, 2) for quantile in analysis.quantiles)
        yield "Quantiles", f"{excess} (low to high, {analysis.horizon}-day excess)"
    if portfolios := analysis.portfolios:
        for label, portfolio in (("Long-short", portfolios.long_short), ("Long-only excess", portfolios.long_only)):
            net = portfolio.net
            earned = f"{percent(net.annual_return)} a year ({percent(portfolio.gross.annual_return)} gross)"
            yield label, f"{earned}, Sharpe {decimal(net.sharpe, 2)}, drawdown {percent(net.max_drawdown, 0)}"
        turnover = percent(portfolios.long_short.turnover, 0)
        yield "Trading", f"{options.rebalance} at {options.cost_bps:g} bps, turnover {turnover}"
    yield "Coverage", f"{percent(metrics.coverage)}; {analysis.scored_bars:,} bars scored on {metrics.dates:,} dates"


def _with_t(mean: float | None, t: float | None) -> str:
    return decimal(mean, 4) + ("" if t is None else f" (t {decimal(t, 1)})")
