"""Six stocks in three quantiles, traded weekly at the signal's close, worked by hand."""

import statistics
from datetime import date

import polars as pl
import pytest

from localagent.panel.panel import Panel
from tests.scoring.markets import analysed

FRIDAYS_AND_MONDAYS = [date(2024, 1, day) for day in (5, 8, 12, 15)]
#        closes                    signal on the first Friday, and on the second
STOCKS = {
    "A": ([100, 110, 120, 132], 6, 6),
    "B": ([100, 100, 80, 80], 5, 3),
    "C": ([100, 100, 100, 120], 4, 5),
    "D": ([100, 100, 100, 100], 3, 4),
    "E": ([100, 90, 90, 81], 2, 2),
    "F": ([100, 100, 110, 110], 1, 1),
}
FRAME = pl.DataFrame(
    {"date": day, "symbol": symbol, "close": float(close), "signal": float(signal)}
    for symbol, (closes, first, second) in STOCKS.items()
    for day, close, signal in zip(FRIDAYS_AND_MONDAYS, closes, (first, first, second, second), strict=True)
)
# A and B are worth 105, then 100; A and C then gain 10% and 20%. E and F are worth 95, then 100, then lose 10% and 0%.
TOP = [0.05, 100 / 105 - 1, 0.15]
BOTTOM = [-0.05, 100 / 95 - 1, -0.05]
EVERYONE = [0, 0, 0.2 / 6]


def portfolios(frame=FRAME, **options):
    return analysed("signal", Panel(frame), **{"horizon": 1, "delay": 0, "quantiles": 3, **options}).portfolios


def returns_of(performance):
    return [after / before - 1 for before, after in zip(performance.curve, performance.curve[1:], strict=False)]


def test_long_short():
    portfolio = portfolios(cost_bps=100).long_short
    gross = [top - bottom for top, bottom in zip(TOP, BOTTOM, strict=True)]
    growth, dates_a_year = 1.1 * (1 + gross[1]) * 1.2, 3 / 10 * 365.25
    assert returns_of(portfolio.gross) == pytest.approx(gross)
    assert portfolio.gross.model_dump() == pytest.approx(
        {
            "total_return": growth - 1,
            "annual_return": growth ** (365.25 / 10) - 1,
            "sharpe": statistics.mean(gross) / statistics.stdev(gross) * dates_a_year**0.5,
            "volatility": statistics.stdev(gross) * dates_a_year**0.5,
            "max_drawdown": 100 / 95 - 100 / 105,
        }
    )
    # The top has drifted to 60% A and 40% B: sell 0.1 and 0.4, buy 0.5 of C. The bottom, at 45% and 55%, trades 0.1.
    assert portfolio.turnover == pytest.approx((0.5 + 0.05) / 2)
    assert returns_of(portfolio.net) == pytest.approx([gross[0] - 0.02, gross[1], gross[2] - 0.011])


def test_long_only_over_the_universe():
    portfolio = portfolios(cost_bps=100).long_only
    gross = [top - everyone for top, everyone in zip(TOP, EVERYONE, strict=True)]
    assert returns_of(portfolio.gross) == pytest.approx(gross)
    assert returns_of(portfolio.net) == pytest.approx([gross[0] - 0.01, gross[1], gross[2] - 0.01])
    assert portfolio.turnover == pytest.approx(0.5)


def test_daily_rebalancing_restores_equal_weights():
    daily = portfolios(rebalance="daily")
    assert daily.rebalances == 3
    assert returns_of(daily.long_short.gross)[1] == pytest.approx((120 / 110 + 0.8) / 2 - (1 + 1.1) / 2)


def test_monthly_rebalancing_reads_the_months_last_signal():
    assert portfolios(rebalance="monthly") is None
    monthly = portfolios(FRAME.with_columns(pl.col("date") + pl.duration(days=21)), rebalance="monthly")
    assert (monthly.rebalances, monthly.dates[0]) == (1, date(2024, 1, 29))


def test_a_delay_buys_at_a_later_close():
    late = portfolios(delay=1)
    assert late.dates[0] == date(2024, 1, 8)
    assert returns_of(late.long_short.gross)[0] == pytest.approx((120 / 110 + 0.8) / 2 - (1 + 1.1) / 2)


def test_a_holding_that_stops_trading_keeps_its_last_price():
    delisted = FRAME.remove(symbol="C", date=date(2024, 1, 15))
    assert returns_of(portfolios(delisted).long_short.gross)[2] == pytest.approx(0.05 + 0.05)


def test_a_signal_that_does_not_vary_goes_to_cash():
    flat = FRAME.with_columns(signal=pl.col("signal") * (pl.col("date") < date(2024, 1, 12)))
    portfolio = portfolios(flat, cost_bps=100).long_only
    assert returns_of(portfolio.gross)[2] == 0
    assert returns_of(portfolio.net)[2] == pytest.approx(-0.01)


def test_a_short_that_soars_wipes_the_portfolio_out():
    soars = (pl.col("symbol") == "E") & (pl.col("date") > date(2024, 1, 5))
    ruined = portfolios(FRAME.with_columns(close=pl.when(soars).then(900.0).otherwise("close"))).long_short.net
    assert (ruined.total_return, ruined.annual_return, ruined.max_drawdown) == (-1, -1, 1)


def test_a_tax_falls_on_sales_and_on_opening_a_short():
    gross = [top - bottom for top, bottom in zip(TOP, BOTTOM, strict=True)]
    net = returns_of(portfolios(cost_bps=0, sell_tax_bps=100).long_short.net)
    assert net == pytest.approx([gross[0] - 0.01, gross[1], gross[2] - 0.005 - 0.0005])


def locked(symbol, day):
    flat = (pl.col("symbol") == symbol) & (pl.col("date") == date(2024, 1, day))
    return FRAME.with_columns(high="close", low=pl.col("close") * pl.when(flat).then(1).otherwise(0.9))


def test_a_holding_at_limit_down_is_not_sold():
    # B stays at its 40%, and earns nothing. A and C share the rest.
    assert returns_of(portfolios(locked("B", 12)).long_short.gross)[2] == pytest.approx(0.3 * 0.1 + 0.3 * 0.2 + 0.05)


def test_a_stock_at_limit_down_is_not_shorted():
    late = portfolios(locked("E", 8), delay=1)
    assert returns_of(late.long_short.gross)[0] == pytest.approx((120 / 110 + 0.8) / 2 - 1.1)


def test_a_holding_at_limit_up_stays_while_it_is_in_the_top():
    # A keeps its 60% and gains 10%. C and D, the top of the other five, share the rest.
    held = portfolios(locked("A", 12)).long_only
    assert returns_of(held.gross)[2] == pytest.approx(0.6 * 0.1 + 0.2 * 0.2 - (0.2 * 0.1 + 0.16 * 0.1))


def test_a_stock_at_limit_up_is_not_bought():
    # B and C are the top of the other five.
    late = portfolios(locked("A", 8), delay=1)
    assert returns_of(late.long_short.gross)[0] == pytest.approx((0.8 + 1) / 2 - (1 + 1.1) / 2)
