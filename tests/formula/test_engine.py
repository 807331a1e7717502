import os
import subprocess
import sys
import tracemalloc
from dataclasses import replace
from datetime import date, timedelta

import numpy as np
import polars as pl
import pytest

from localagent.errors import InputError
from localagent.formula.checker import Scope
from localagent.formula.engine import Engine
from localagent.formula.engine.execution import Executor
from localagent.formula.parser import parse
from localagent.panel.panel import Panel
from localagent.panel.simulate import simulated_market

N = None


def day(number):
    return date(2024, 1, 1) + timedelta(number)


def panel_of(closes, **texts):
    """A list of closes for each stock, None on a day without a bar; and text columns, a value for each stock."""
    rows = [
        {"date": day(t), "symbol": f"S{stock:03}", "close": float(close), **{k: v[stock] for k, v in texts.items()}}
        for stock, series in enumerate(closes)
        for t, close in enumerate(series)
        if close is not None
    ]
    return Panel(pl.DataFrame(rows))


def node(text, panel):
    return parse(text, Scope.of(panel))


def values(text, panel, universe=None, **options):
    engine = Engine(panel, universe and node(universe, panel), **options)
    return engine.values(node(text, panel)).to_list()


@pytest.fixture
def applied(monkeypatch):
    """The name of each operator that is really computed."""
    names, run = [], Executor.run

    def recording(self, calls, columns):
        names.extend(call.operator for call in calls)
        return run(self, calls, columns)

    monkeypatch.setattr(Executor, "run", recording)
    return names


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("returns", [N, 2, 0, -1 / 3, 2]),
        ("wma(close, 3)", [N, N, 16 / 6, 15 / 6, 25 / 6]),
        ("ts_rank(close, 3)", [N, N, 2.5 / 3, 1 / 3, 1]),
        ("ts_argmax(close, 3)", [N, N, 0, 1, 0]),
        ("ts_argmin(close, 3)", [N, N, 2, 0, 1]),
        ("ts_var(close, 3)", [N, N, 4 / 3, 1 / 3, 13 / 3]),
        ("ts_mad(close, 3)", [N, N, 8 / 9, 4 / 9, 14 / 9]),
        ("ts_slope(close, 3)", [N, N, 1, -0.5, 1.5]),
        ("ts_resid(close, 3)", [N, N, -1 / 3, -1 / 6, 5 / 6]),
        ("ts_quantile(close, 3, 0.25)", [N, N, 2, 2.5, 2.5]),
        ("ts_mean_if(close, close < 3, 2)", [N, 1, N, 2, 2]),
        ("ema(close, 3)", [N, N, 2.5, 2.25, 4.125]),
        ("streak(close > 2)", [0, 1, 2, 0, 1]),
        ("bars_since(close == 3)", [N, 0, 0, 1, 2]),
        ("cumsum(1 / (close - 3))", [-0.5, N, N, -1.5, -7 / 6]),
        ("ts_sum(2, 2) + rank(7)", [N, 5, 5, 5, 5]),
        ("2 * 3", [6] * 5),
        ("1 / 0", [N] * 5),
        ("ts_mean(close, 6)", [N] * 5),
        ("fill_null(delay(close, 5), 9)", [9] * 5),
    ],
)
def test_worked_values_count_bars_and_not_days(text, expected):
    assert values(text, panel_of([[1, 3, N, 3, 2, N, 6]])) == pytest.approx(expected)


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("rank(close)", [0.25, 0.625, 0.625, 1]),
        ("cs_median(close)", [3] * 4),
        ("zscore(close)", np.array([-3, -1, -1, 5]) / 12**0.5),
        ("scale(close - 3)", [-0.25, 0, 0, 0.75]),
        ("winsorize_mad(close, 1)", [3 - 1.4826, 3, 3, 3 + 1.4826]),
        ("neutralize(close, industry)", [-1, 1, 0, N]),
        ("group_rank(close, industry)", [0.5, 1, 1, N]),
        ("residualize(close, industry, 5)", [-1, 1, 0, N]),
        ("industry == '银行'", [1, 1, 0, N]),
        ("'银行' != industry", [0, 0, 1, N]),
        ("industry == 'unheard of'", [0, 0, 0, N]),
    ],
)
def test_worked_values_across_stocks(text, expected):
    panel = panel_of([[1], [3], [3], [9]], industry=["银行", "银行", "保险", None])
    assert values(text, panel) == pytest.approx(list(expected))


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("ts_sum(rank(delta(close, 1)), 2)", [N, N, 1.75, N, N, 1.25]),  # a nested `.over` is silently wrong
        ("rank(log(close - 1))", [N, 0.5, 0.5, 1, 1, 1]),  # NaN ranks highest
        ("log(close - 2) > 0", [N, N, 1, 1, 1, 1]),  # NaN > 0 is true
        ("ema(sqrt(close - 2), 1) ** 2", [N, 0, 3, 47, 48, 49]),  # one NaN spoils `ewm_mean`
        ("wma(delay(close, 1), 2)", [N, N, 5 / 3, N, N, 149 / 3]),  # weights panic on nulls
        ("log(close - 2) ** 0", [N, N, 1, 1, 1, 1]),
        ("1 / (close * 1e307 * 100)", [N] * 6),
    ],
)
def test_traps_of_polars_and_of_nan(text, expected):
    assert values(text, panel_of([[1, 2, 5], [49, 50, 51]])) == pytest.approx(expected)


def test_dividing_by_a_constant_is_exact():
    assert values("close / 49", panel_of([[49, 49]])) == [1, 1]


@pytest.mark.parametrize("text", ["ts_mean", "wma", "ema", "rma"])
def test_the_average_of_a_flat_window_is_its_value(text):
    assert values(f"close - {text}(close, 7)", panel_of([[0.1] * 9]))[6:] == [0, 0, 0]


def test_a_window_is_flat_if_its_values_tie():
    panel = panel_of([[0.3, 0.1 + 0.2, 0.3, 0.1 + 0.2]])
    for text in ("ts_std(close, 4)", "ts_slope(close, 4)", "ts_cov(close, age(), 4)", "ts_argmin(close, 4)"):
        assert values(text, panel)[-1] == 0
    for text in ("ts_zscore(close, 4)", "ts_kurt(close, 4)", "ts_corr(age(), close, 4)", "ts_rsquare(close, 4)"):
        assert values(text, panel)[-1] is None


def test_a_large_level_or_a_past_spike_costs_no_digits():
    small, large = panel_of([[1, 1, 2, 4, 9, 3]]), panel_of([[1e30, *(1e12 + x for x in (1, 2, 4, 9, 3))]])
    for text in ("ts_std(close, 5)", "ts_skew(close, 5)", "ts_corr(close, age(), 5)", "ts_resid(close, 5)"):
        assert values(text, large)[-1] == values(text, small)[-1]


def test_a_correlation_stays_within_one():
    found = values("ts_corr(close, close * 0.1, 3)", simulated_market(stocks=5, days=200))
    assert max(value for value in found if value is not None) == 1


@pytest.mark.parametrize("window", [65, 130, 700])
def test_long_windows_take_other_paths_to_the_same_values(window):
    closes = np.random.default_rng(0).integers(1, 50, (2, 750))
    last = closes[1, -window:]
    rank = ((last < last[-1]).sum() + ((last == last[-1]).sum() + 1) / 2) / window
    for name, expected in (("ts_rank", rank), ("ts_mad", np.abs(last - last.mean()).mean())):
        found = values(f"{name}(close, {window})", panel_of(closes))
        assert found[-1] == pytest.approx(expected)
        assert found.count(None) == 2 * (window - 1)
    assert values(f"delay(close, {window})", panel_of(closes))[750:] == [N] * window + list(closes[1, :-window])


@pytest.mark.parametrize("name", ["ts_rank", "ts_mad", "ts_kurt", "wma", "ts_argmax"])
def test_memory_does_not_grow_with_the_window(name):
    panel = panel_of([np.random.default_rng(0).random(6000)])
    tracemalloc.start()
    found = values(f"{name}(close, 3000)", panel)
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert found.count(None) == 2999
    assert peak < 3000 * 3000 * 8 / 2


def test_a_sum_of_many_ranks_does_not_hold_them_all_at_once():
    panel = simulated_market(stocks=400, days=500)
    ranks = [f"rank(pct_change(close, {window}))" for window in range(1, 61)]
    engine = Engine(panel, cache_bytes=0)
    expected = sum(engine.array(node(rank, panel)) for rank in ranks)
    tracemalloc.start()
    found = Engine(panel, cache_bytes=0).array(node(" + ".join(ranks), panel))
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    np.testing.assert_array_equal(found, expected)
    assert peak < 30 * found.nbytes


class TestUniverse:
    panel = panel_of([[10, 11, 12, 13], [20, 21, 22, 23], [2, 4, 30, 40]])

    def test_it_limits_ranks_and_the_output(self):
        assert values("rank(close)", self.panel, "close > 5")[::4] == [0.5, 1, None]

    def test_windows_see_the_bars_before_a_stock_enters(self):
        assert values("ts_mean(close, 2)", self.panel, "close > 5")[8:] == [N, N, 17, 35]

    def test_a_stock_has_no_rank_before_it_enters(self):
        assert values("ts_mean(rank(close), 2)", self.panel, "close > 5")[8:] == [N, N, N, 1]

    def test_its_own_formula_ranks_all_stocks(self):
        assert values("rank(close)", self.panel, "rank(close) > 0.5")[::4] == [0.5, 1, None]

    def test_dates_limit_only_the_output(self):
        assert values("ts_sum(rank(close), 2)", self.panel, start=day(1), end=day(1))[4:8] == [N, 2, N, N]

    @pytest.mark.parametrize("universe", ["close > 99", "0", "delay(close, 9)"])
    def test_an_empty_one_is_refused(self, universe):
        with pytest.raises(InputError, match="universe is empty"):
            values("close", self.panel, universe)

    def test_dates_without_bars_are_refused(self):
        with pytest.raises(InputError, match="from 2024-01-01 to 2024-01-04"):
            values("close", self.panel, start=day(9))

    def test_the_table_has_the_included_rows_by_date(self):
        engine = Engine(self.panel, node("close > 11", self.panel), end=day(2))
        table = engine.table(engine.values(node("-(close - 20)", self.panel)))
        assert table.columns == ["date", "symbol", "factor"]
        assert table["symbol"].to_list() == ["S001", "S001", "S000", "S001", "S002"]
        assert table["factor"].cast(pl.String).to_list() == ["0.0", "-1.0", "8.0", "-2.0", "-10.0"]


class TestCache:
    panel = panel_of([range(1, 101)])

    def test_a_shared_step_is_computed_once(self, applied):
        values("a = ts_mean(returns, 5); b = a / abs(a); rank(b) * b * pct_change(close, 1)", self.panel)
        assert applied == ["pct_change", "ts_mean", "abs", "/", "rank", "*", "*"]

    def test_steps_that_keep_doubling_cost_no_more_than_their_number(self, applied):
        assert values("a = close; " + "a = a + a; " * 60 + "a", self.panel)[0] == 2**60
        assert len(applied) == 60

    def test_a_part_that_comes_up_again_is_kept(self, applied):
        engine = Engine(self.panel)
        for name in ("abs", "sign", "sqrt", "rank"):
            engine.values(node(f"{name}(ts_mean(close, 5))", self.panel))
        assert applied == ["ts_mean", "abs", "ts_mean", "sign", "sqrt", "rank"]

    def test_it_drops_the_least_recently_used_to_stay_in_bounds(self, applied):
        engine = Engine(self.panel, cache_bytes=2 * 800)
        for name in ("abs", "log", "abs", "sqrt", "abs", "log"):
            engine.values(node(f"{name}(close)", self.panel))
            assert engine.cache.size <= 2 * 800
        assert applied == ["abs", "log", "sqrt", "log"]

    def test_values_do_not_depend_on_it(self):
        text = "ts_sum(returns, 1) + delay(ts_max(returns, 1), 1) * returns"
        assert values(text, self.panel, cache_bytes=0) == values(text, self.panel)

    @pytest.mark.parametrize("inner", ["(1 / 2)", "ts_mean(returns, 3)", "(delay(close, 2) > 9)"])
    def test_no_bit_depends_on_whether_a_part_was_kept(self, inner):
        engine, text = Engine(self.panel), f"log(close) ** {inner}"
        for other in ("close + ", "close * ", "close - "):
            engine.values(node(other + inner, self.panel))
        assert engine.values(node(text, self.panel)).to_list() == values(text, self.panel)

    def test_a_caller_cannot_spoil_it(self):
        with pytest.raises(ValueError, match="read-only"):
            Engine(self.panel).array(node("returns", self.panel))[1] = 0


def test_the_layout_places_rows_among_dates_and_stocks():
    panel = panel_of([[1, N, N, 2], [N, N, 3, 4]])
    layout = Engine(panel).layout
    assert layout.calendar.to_list() == [day(0), day(2), day(3)]
    np.testing.assert_array_equal(layout.to_matrix(panel.frame["close"]), [[1, np.nan], [np.nan, 3], [2, 4]])


def test_an_unusable_column_is_refused_even_inside_a_shorthand():
    panel = replace(panel_of([[1, 2]]), unusable={"close": "It is on another basis."})
    with pytest.raises(InputError, match="another basis"):
        values("weekly_return()", panel)


def test_a_sparse_panel_needs_no_table_of_dates_by_stocks():
    number = np.arange(20_000)
    days = pl.Series(np.where(number % 2, number, 0).astype(np.int32)).cast(pl.Date)
    symbols = [f"S{each:05}" for each in number]
    panel = Panel(pl.DataFrame({"date": days, "symbol": symbols, "close": number + 1.0, "name": symbols}))
    tracemalloc.start()
    found = values("rank(close) + neutralize(close, name)", panel)
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert found[:3] == [1e-4, 1, 2e-4]
    assert peak < 100e6


def test_too_many_dummies_are_refused():
    names = [str(number) for number in range(300)]
    with pytest.raises(InputError, match="200 labels"):
        values("residualize(close, name, code)", panel_of([[1]] * 300, name=names, code=names))


def test_no_bit_depends_on_threads_or_on_where_blocks_are_cut():
    program = """if True:
        import hashlib, sys
        from localagent.formula.kernels import blocks
        blocks.BLOCK_SIZE = int(sys.argv[1])
        from localagent.formula.checker import Scope
        from localagent.formula.engine import Engine
        from localagent.formula.parser import parse
        from localagent.panel.simulate import simulated_market
        panel = simulated_market(stocks=70, days=150)
        text = "residualize(zscore(ts_corr(rank(close), volume, 7)), sector, ema(close, 5)) + ts_mad(cumsum(low), 70)"
        print(hashlib.sha256(Engine(panel).values(parse(text, Scope.of(panel))).fill_null(0).to_numpy()).hexdigest())
    """
    digests = {
        subprocess.check_output([sys.executable, "-c", program, size], env=os.environ | {"POLARS_MAX_THREADS": threads})
        for threads, size in (("1", "65536"), ("4", "300"))
    }
    assert len(digests) == 1
