"""The standard indicators against TA-Lib, past the warm-up in which its recursive averages start differently."""

import numpy as np
import polars as pl
import pytest
from talib import abstract

from localagent.catalogue.entries import ENTRIES
from localagent.formula.checker import Scope
from localagent.formula.engine import Engine
from localagent.formula.parser import parse
from localagent.panel.panel import Panel
from localagent.panel.simulate import simulated_market

WARM_UP = 450
EMA = 1  # TA-Lib's code for the kind of average; 0 is the simple one.
KDJ = {"fastk_period": 9, "slowk_period": 5, "slowk_matype": EMA, "slowd_period": 5, "slowd_matype": EMA}
# Our bands are in sample deviations, and TA-Lib's in population ones.
BANDS = {"timeperiod": 20, "nbdevup": 2 * (20 / 19) ** 0.5, "nbdevdn": 2 * (20 / 19) ** 0.5}

# key: (TA-Lib's function, which of its outputs, its parameters)
PEERS = {
    "sma": ("SMA", 0, {"timeperiod": 20}),
    "ema": ("EMA", 0, {"timeperiod": 20}),
    "wma": ("WMA", 0, {"timeperiod": 20}),
    "dema": ("DEMA", 0, {"timeperiod": 20}),
    "tema": ("TEMA", 0, {"timeperiod": 20}),
    "momentum": ("ROCP", 0, {"timeperiod": 20}),
    "roc": ("ROC", 0, {"timeperiod": 12}),
    "mtm": ("MOM", 0, {"timeperiod": 12}),
    "dma": ("APO", 0, {"fastperiod": 10, "slowperiod": 50, "matype": 0}),
    "macd": ("MACD", 0, {}),
    "macd_signal": ("MACD", 1, {}),
    "macd_histogram": ("MACD", 2, {}),
    "ppo": ("PPO", 0, {"matype": EMA}),
    "trix": ("TRIX", 0, {"timeperiod": 12}),
    "trend_slope": ("LINEARREG_SLOPE", 0, {"timeperiod": 20}),
    "lsma": ("LINEARREG", 0, {"timeperiod": 20}),
    "aroon_down": ("AROON", 0, {"timeperiod": 25}),
    "aroon_up": ("AROON", 1, {"timeperiod": 25}),
    "aroon_oscillator": ("AROONOSC", 0, {"timeperiod": 25}),
    "plus_dm": ("PLUS_DM", 0, {"timeperiod": 1}),
    "minus_dm": ("MINUS_DM", 0, {"timeperiod": 1}),
    "plus_di": ("PLUS_DI", 0, {}),
    "minus_di": ("MINUS_DI", 0, {}),
    "adx": ("ADX", 0, {}),
    "rsi": ("RSI", 0, {}),
    "rsv": ("STOCHF", 0, {"fastk_period": 9}),
    "stochastic_d": ("STOCHF", 1, {"fastk_period": 14}),
    "kdj_k": ("STOCH", 0, KDJ),
    "kdj_d": ("STOCH", 1, KDJ),
    "williams_r": ("WILLR", 0, {}),
    "cci": ("CCI", 0, {"timeperiod": 20}),
    "ultimate_oscillator": ("ULTOSC", 0, {}),
    "bollinger_upper": ("BBANDS", 0, BANDS),
    "bollinger_lower": ("BBANDS", 2, BANDS),
    "donchian_middle": ("MIDPRICE", 0, {"timeperiod": 20}),
    "true_range": ("TRANGE", 0, {}),
    "atr": ("ATR", 0, {}),
    "natr": ("NATR", 0, {}),
    "ad_line": ("AD", 0, {}),
    "chaikin_oscillator": ("ADOSC", 0, {}),
    "mfi": ("MFI", 0, {}),
    "bop": ("BOP", 0, {}),
    "typical_price": ("TYPPRICE", 0, {}),
    "median_price": ("MEDPRICE", 0, {}),
    "weighted_close": ("WCLPRICE", 0, {}),
    "ohlc4": ("AVGPRICE", 0, {}),
}


@pytest.fixture(scope="module", params=["simulated", "real"])
def stock(request):
    """One stock's bars. Prices are in whole cents, so that a tie is a tie to TA-Lib too."""
    panel = request.getfixturevalue("us_panel") if request.param == "real" else simulated_market(stocks=20, days=900)
    frame = panel.frame.filter(pl.col("symbol") == pl.col("symbol").first())
    return Panel(frame.with_columns((pl.col("open", "high", "low", "close") * 100).round()))


def ours(key, stock):
    scope = Scope.of(stock)
    values = Engine(stock).values(parse(ENTRIES[key].formula_for(scope), scope)).to_numpy()[WARM_UP:]
    assert np.isfinite(values).sum() > 200
    return values


def theirs(stock, function, output=0, **parameters):
    bars = {name: stock.frame[name].to_numpy() for name in ("open", "high", "low", "close", "volume")}
    return np.atleast_2d(abstract.Function(function)(bars, **parameters))[output, WARM_UP:]


@pytest.mark.parametrize("key", PEERS)
def test_matches(key, stock):
    function, output, parameters = PEERS[key]
    # TA-Lib writes 0 where a bar has no range to divide by.
    np.testing.assert_allclose(
        np.nan_to_num(ours(key, stock)), theirs(stock, function, output, **parameters), 1e-7, 1e-7
    )


def test_obv_matches_but_for_the_first_volume_from_which_talib_starts(stock):
    np.testing.assert_allclose(ours("obv", stock) + stock.frame["volume"][0], theirs(stock, "OBV"), atol=1e-3)


def test_stochastic_rsi_matches_as_a_fraction(stock):
    np.testing.assert_allclose(
        100 * ours("stochastic_rsi", stock), theirs(stock, "STOCHRSI", fastk_period=14), atol=1e-6
    )


def test_entries_that_follow_from_talibs_outputs(stock):
    upper, middle, lower = (theirs(stock, "BBANDS", output, **BANDS) for output in range(3))
    k, d = (theirs(stock, "STOCH", output, **KDJ) for output in range(2))
    close = stock.frame["close"].to_numpy()[WARM_UP:]
    np.testing.assert_allclose(ours("bollinger_percent_b", stock), (close - lower) / (upper - lower), atol=1e-7)
    np.testing.assert_allclose(ours("bollinger_width", stock), (upper - lower) / middle, atol=1e-7)
    np.testing.assert_allclose(ours("kdj_j", stock), 3 * k - 2 * d, atol=1e-7)
