"""A factor's scores in plain sentences."""

from collections.abc import Iterator

from localagent.report.words import Words
from localagent.scoring.analysis import Analysis
from localagent.scoring.figures import decimal, percent

CLEAR_T = 2
ALIKE = 0.5


def plain_summary(analysis: Analysis, _: Words, searched: bool) -> Iterator[str]:
    span = _("{count}-{period}", count=analysis.horizon, period=_(analysis.period))
    yield from _backtest(analysis, _)
    if (events := analysis.events) and events.at_horizon.signals:
        yield _(
            "It gave {signals} signals. Their {span} return was positive {hits} of the time, and averaged {excess} "
            "over the market's.",
            signals=f"{events.signals:,}",
            span=span,
            hits=percent(events.hit_rate),
            excess=percent(events.at_horizon.excess_return, 2),
        )
    if analysis.metrics.rank_ic is None:
        yield _("This factor has no rank IC. The warnings say why.")
        return
    yield from _link(analysis, _, span, searched)
    known = {**{_(name): value for name, value in analysis.style_correlations.items()}, **analysis.control_correlations}
    name, correlation = max(known.items(), key=lambda pair: abs(pair[1] or 0))
    if correlation is not None and abs(correlation) >= ALIKE:
        yield _("It has much in common with {name} (correlation {value}).", name=name, value=decimal(correlation, 2))
    yield from _quantile_portfolio(analysis, _)


def _backtest(analysis: Analysis, _: Words) -> Iterator[str]:
    if analysis.portfolios and (top := analysis.portfolios.top):
        yield _(
            "Holding the top {count}, rebalanced {often}, returned {net} a year after costs, against {market} for "
            "{benchmark} (information ratio {ratio}, worst drawdown {drawdown}).",
            count=analysis.options.top,
            often=_(analysis.rebalanced),
            net=percent(top.net.annual_return),
            market=percent(top.benchmark.annual_return),
            benchmark=_("the benchmark") if top.against == "benchmark" else _("all stocks in equal weights"),
            ratio=decimal(top.excess.information_ratio, 2),
            drawdown=percent(top.net.max_drawdown, 0),
        )


def _link(analysis: Analysis, _: Words, span: str, searched: bool) -> Iterator[str]:
    metrics = analysis.metrics
    facts = {
        "direction": _("higher") if (metrics.rank_ic or 0) > 0 else _("lower"),
        "span": span,
        "ic": decimal(metrics.rank_ic, 4),
        "t": decimal(metrics.rank_ic_t, 1),
        "dates": f"{metrics.dates:,}",
    }
    if searched:
        # The best of many trials always has a large t, so none is quoted.
        yield _(
            "In the search period, higher values were followed by {direction} {span} returns (rank IC {ic}). "
            "It was chosen there, which flatters every figure below.",
            **facts,
        )
        return
    if metrics.rank_ic_t is None:
        yield _(
            "On these {dates} dates, higher values were followed by {direction} {span} returns (rank IC {ic}), "
            "but that cannot be tested against chance.",
            **facts,
        )
    elif abs(metrics.rank_ic_t) < CLEAR_T:
        yield _("There is no clear link to later returns: rank IC {ic} (t {t}) could be chance.", **facts)
    else:
        yield _("Higher values were followed by {direction} {span} returns (rank IC {ic}, t {t}).", **facts)
    if metrics.residual_rank_ic_t is not None:
        yield _(
            "Beyond liquidity, reversal and volatility, its rank IC is {ic} (t {t}){doubt}.",
            ic=decimal(metrics.residual_rank_ic, 4),
            t=decimal(metrics.residual_rank_ic_t, 1),
            doubt="" if abs(metrics.residual_rank_ic_t) >= CLEAR_T else _(", which could be chance"),
        )


def _quantile_portfolio(analysis: Analysis, _: Words) -> Iterator[str]:
    portfolios = analysis.portfolios
    if not (portfolios and portfolios.long_short and portfolios.long_only) or portfolios.top:
        return
    portfolio = portfolios.long_only if analysis.a_shares else portfolios.long_short
    facts = {
        "often": _(analysis.rebalanced),
        "gross": percent(portfolio.gross.annual_return),
        "net": percent(portfolio.net.annual_return),
    }
    if analysis.a_shares:
        yield _(
            "Holding the top quantile, rebalanced {often}, returned {gross} a year over the universe before costs, "
            "and {net} after.",
            **facts,
        )
    else:
        yield _(
            "Buying the top quantile and shorting the bottom one, rebalanced {often}, returned {gross} a year before "
            "costs, and {net} after.",
            **facts,
        )
