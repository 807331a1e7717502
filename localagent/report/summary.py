"""A factor's scores in plain sentences."""

from collections.abc import Iterator

from localagent.scoring.analysis import Analysis
from localagent.scoring.figures import decimal, percent

CLEAR_T = 2
ALIKE = 0.5


def plain_summary(analysis: Analysis, searched: bool) -> Iterator[str]:
    metrics = analysis.metrics
    if metrics.rank_ic is None:
        yield "This factor could not be scored. The warnings say why."
        return
    figure = f"rank IC {decimal(metrics.rank_ic, 4)}"
    direction = "higher" if metrics.rank_ic > 0 else "lower"
    link = f"higher values were followed by {direction} {analysis.horizon}-day returns"
    if searched:
        # The best of many trials always has a large t, so none is quoted.
        yield f"In the search period, {link} ({figure}). It was chosen there, which flatters every figure below."
    elif metrics.rank_ic_t is None:
        yield f"On these {metrics.dates:,} dates, {link} ({figure}), but that cannot be tested against chance."
    elif abs(metrics.rank_ic_t) < CLEAR_T:
        yield f"There is no clear link to later returns: {figure} (t {metrics.rank_ic_t:z.1f}) could be chance."
    else:
        yield f"{link.capitalize()} ({figure}, t {metrics.rank_ic_t:.1f})."

    if metrics.residual_rank_ic_t is not None and not searched:
        left = f"{decimal(metrics.residual_rank_ic, 4)} (t {metrics.residual_rank_ic_t:z.1f})"
        doubt = "" if abs(metrics.residual_rank_ic_t) >= CLEAR_T else ", which could be chance"
        yield f"Beyond liquidity, reversal and volatility, its rank IC is {left}{doubt}."

    known = {**analysis.style_correlations, **analysis.control_correlations}
    name, correlation = max(known.items(), key=lambda pair: abs(pair[1] or 0))
    if correlation is not None and abs(correlation) >= ALIKE:
        yield f"It has much in common with {name} (correlation {correlation:.2f})."

    if analysis.portfolios:
        portfolio, options = analysis.portfolios.long_short, analysis.options
        yield (
            f"Buying the top quantile and shorting the bottom one, rebalanced {options.rebalance}, returned "
            f"{percent(portfolio.gross.annual_return)} a year before costs and {percent(portfolio.net.annual_return)} "
            f"after {options.cost_bps:g} bps a trade."
        )
