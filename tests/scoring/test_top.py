import math
import statistics
from dataclasses import replace
from datetime import date

import numpy as np
import polars as pl
import pytest

from localagent.errors import InputError
from tests.scoring.markets import a_share_market, analysed
from tests.scoring.reference_backtest import backtest

PANEL = a_share_market()
NO_INDEX = replace(PANEL, frame=PANEL.frame.drop("benchmark_open", "benchmark_close"))


@pytest.mark.parametrize(
    ("seed", "rules"),
    [
        (1, {"top": 5}),
        (2, {"top": 5, "keep": 12, "sell_tax_bps": 10}),
        (3, {"top": 8, "keep": 10, "rebalance": "daily", "delay": 0, "cost_bps": 3}),
        (4, {"top": 6, "rebalance": "daily", "trade_at": "open", "sell_tax_bps": 5}),
        (5, {"top": 4, "keep": 20, "rebalance": "monthly", "delay": 3}),
        (6, {"top": 10, "keep": 15, "trade_at": "open", "delay": 2}),
        (7, {"top": 100}),
    ],
)
def test_the_backtest_equals_a_day_by_day_reference(seed, rules):
    panel = a_share_market(seed, days=90)
    panel = replace(panel, frame=panel.frame.drop("benchmark_open", "benchmark_close"))
    top = analysed("signal", panel, **rules).portfolios.top
    days, holdings = backtest(panel, **rules)
    everyone, _ = backtest(panel, **rules | {"top": None, "keep": None})
    dates, gross, net = zip(*days, strict=True)
    assert tuple(top.daily["date"]) == dates
    expected = np.array([gross, net, [day[1] for day in everyone]]).T
    np.testing.assert_allclose(top.daily.select("gross", "net", "benchmark"), expected, rtol=0, atol=1e-12)
    weights = {(day, symbol): weight for day, held in holdings.items() for symbol, weight in held.items()}
    assert {(day, symbol): weight for day, symbol, weight in top.holdings.rows()} == pytest.approx(weights, abs=1e-12)
    assert top.net.total_return == pytest.approx(math.prod(1 + each for each in net) - 1, abs=1e-12)


def test_excess_years_and_turnover_follow_from_the_tables():
    top = analysed("signal", PANEL, top=5).portfolios.top
    index = dict(PANEL.frame.select("date", "benchmark_close").rows())
    assert top.against == "benchmark"
    assert top.benchmark.total_return == pytest.approx(index[top.end] / index[top.start] - 1)
    excess = (top.daily["net"] - top.daily["benchmark"]).to_list()
    dates_a_year = (len(index) - 1) * 365.25 / (max(index) - min(index)).days
    ratio = statistics.mean(excess) / statistics.stdev(excess) * dates_a_year**0.5
    assert top.excess.information_ratio == pytest.approx(ratio)
    year = top.by_year[2021]
    assert year.benchmark == pytest.approx(index[top.end] / index[date(2020, 12, 31)] - 1)
    assert (1 + top.by_year[2020].net) * (1 + year.net) == pytest.approx(top.daily["value"][-1])
    assert year.excess == pytest.approx(year.net - year.benchmark)
    later = top.trades.filter(pl.col("date") > top.start)
    assert top.turnover == pytest.approx(later["weight"].sum() / 2 / (top.rebalances - 1))


def test_trading_at_the_open_starts_the_benchmark_there():
    top = analysed("signal", PANEL, top=5, trade_at="open").portfolios.top
    first = PANEL.frame.filter(date=top.daily["date"][0]).row(0, named=True)
    assert top.daily["benchmark"][0] == pytest.approx(first["benchmark_close"] / first["benchmark_open"] - 1)


def test_a_short_benchmark_is_compared_on_its_own_dates():
    def ending(day):
        return replace(PANEL, frame=PANEL.frame.with_columns(pl.when(pl.col("date") <= day).then("benchmark_close")))

    analysis = analysed("signal", ending(date(2020, 12, 31)), top=5)
    whole = analysed("signal", PANEL, top=5).portfolios.top
    assert analysis.portfolios.top.by_year[2020] == whole.by_year[2020]
    assert analysis.portfolios.top.by_year[2021].excess is None
    assert "to 2020-12-31" in str(analysis.warnings)
    with pytest.raises(InputError, match="--benchmark has no prices"):
        analysed("signal", ending(date(2020, 10, 6)), top=5)


def test_ties_go_by_symbol_and_a_screen_holds_only_its_yeses():
    tied = analysed("2 + 0 * close", NO_INDEX, top=2).portfolios.top
    assert tied.orders.head(2)["symbol"].to_list() == ["000004.SZ", "000007.SZ"]
    orders = analysed("signal > 2", NO_INDEX, top=20).portfolios.top.orders.filter(side="buy")
    assert orders.join(PANEL.frame, on=["date", "symbol"])["signal"].min() > 2


def test_two_stocks_are_enough():
    pair = NO_INDEX.filter(PANEL.frame["symbol"] < "000005")
    portfolios = analysed("signal", pair, top=1).portfolios
    assert portfolios.long_short is None
    assert portfolios.top.daily["net"].to_list() == pytest.approx([day[2] for day in backtest(pair, 1)[0]])


def test_an_open_cannot_be_traded_before_its_signal_or_without_opens():
    with pytest.raises(InputError, match="--delay of at least 1"):
        analysed("signal", PANEL, delay=0, trade_at="open")
    with pytest.raises(InputError, match="no open column"):
        analysed("signal", replace(PANEL, frame=PANEL.frame.drop("open")), trade_at="open")


def test_signals_that_fall_between_rebalances_are_pointed_out():
    crossing = "cross_above(close, ts_mean(close, 10))"
    assert "--rebalance daily" in str(analysed(crossing, PANEL, top=3).warnings)
    assert "never trades" not in str(analysed(crossing, PANEL, top=3, rebalance="daily").warnings)
    assert "never trades" not in str(analysed("close > ts_mean(close, 30)", PANEL, top=3).warnings)
