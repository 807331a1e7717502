from collections import Counter
from dataclasses import replace

import polars as pl
import pytest

from localagent.catalogue.entries import CATALOGUE, ENTRIES, FULL_SCOPE, lookup, named_in, words_of
from localagent.catalogue.on_demand import called, indicator
from localagent.formula.checker import FormulaError, Scope
from localagent.formula.engine import Engine
from localagent.formula.parser import parse
from localagent.formula.printer import to_text
from localagent.panel.panel import Panel
from localagent.panel.simulate import simulated_market

PLAIN = Scope(("open", "high", "low", "close", "volume"), ("industry",))


def expand_entry(text, scope):
    return to_text(parse(called(text, scope), replace(scope, indicators=indicator)))


def keys(entries):
    return [entry.key for entry in entries]


def test_every_entry_varies_on_a_panel():
    extra = {name: pl.col("amount") / 1e6 for name in ("turnover", "cap", "pe", "pb", "ps")}
    engine = Engine(Panel(simulated_market(stocks=20, days=1400).frame.with_columns(**extra)))
    values = {entry.key: engine.values(parse(entry.formula(), FULL_SCOPE)) for entry in CATALOGUE}
    assert len(values) >= 100
    assert [key for key, series in values.items() if series.drop_nulls().n_unique() < 2] == []


def test_every_parameter_matters():
    for entry in CATALOGUE:
        for name, value in entry.defaults.items():
            for_another_line = (entry.key, name) in {("macd", "signal"), ("kdj_k", "signal")}
            assert (entry.formula(**{name: value * 2}) == entry.formula()) == for_another_line, (entry.key, name)


def test_a_name_means_one_entry_and_finds_it():
    owners = Counter(name for entry in CATALOGUE for name in set(map(words_of, entry.names)))
    assert [name for name, count in owners.items() if count > 1] == []
    for entry in CATALOGUE:
        assert entry.english and entry.chinese
        assert all(named_in(name, FULL_SCOPE) == [entry] for name in entry.names), entry.key


def test_keys_hide_no_column_or_parameter():
    parameters = {name for entry in CATALOGUE for name in entry.defaults}
    assert [key for key in ENTRIES if key in FULL_SCOPE or key in parameters] == []


def test_adapts_to_the_panel():
    assert ENTRIES["amihud"].formula(d=5) == "ts_mean(abs(returns) / amount, 5)"
    assert ENTRIES["amihud"].formula_for(PLAIN, d=5) == "ts_mean(abs(returns) / (close * volume), 5)"
    assert ENTRIES["sector_neutral_momentum"].formula_for(PLAIN) == "neutralize(pct_change(close, 20), industry)"
    assert ENTRIES["size"].formula_for(PLAIN) is None
    with pytest.raises(FormulaError, match=r"rsi\(d=14\): .* not 0"):
        ENTRIES["rsi"].formula_for(PLAIN, d=0)


@pytest.mark.parametrize(
    ("request_", "expected"),
    [
        ("rank of RSI14", ["rsi"]),
        ("６日ｒｓｉ", ["rsi"]),
        ("the MACD histogram over the ATR", ["macd_histogram", "atr"]),
        ("Wilder's +DI minus the -DI", ["plus_di", "minus_di"]),
        ("Keltner channels", ["keltner_upper"]),
        ("a new version of the matrix", []),
        ("成交量比昨天大", []),
        ("量比的排名", ["volume_ratio"]),
        ("earnings yield", []),
    ],
)
def test_finds_only_names_that_are_there(request_, expected):
    assert keys(named_in(request_, PLAIN)) == expected


def test_looks_up_near_names():
    assert keys(lookup("KDJ", PLAIN)) == ["kdj_k", "kdj_d", "kdj_j"]
    assert keys(lookup("bolinger width", PLAIN, limit=1)) == ["bollinger_width"]
    assert keys(lookup("乖离", PLAIN, limit=1)) == ["bias"]
    assert lookup("pizza recipe", PLAIN) == lookup("", PLAIN) == []


@pytest.mark.parametrize("text", ["bias(6)", " BIAS(d=6) ", "乖离率（6）", "bias(d = 6.0,)"])
def test_expands_an_entry(text):
    assert expand_entry(text, PLAIN) == "100 * (close / ts_mean(close, 6) - 1)"


@pytest.mark.parametrize(
    ("text", "expanded"),
    [
        ("-rank(乖离率(2 * 3))", "-rank(100 * (close / ts_mean(close, 6) - 1))"),
        ("1 / BIAS()", "1 / (100 * (close / ts_mean(close, 20) - 1))"),
        ("ema(5) - ema(open, 5)", "ema(close, 5) - ema(open, 5)"),
    ],
)
def test_expands_entries_inside_a_formula(text, expanded):
    assert expand_entry(text, PLAIN) == expanded


@pytest.mark.parametrize(
    ("text", "same"),
    [
        ("MACD(12,26,9)", "ema(close, 12) - ema(close, 26)"),
        ("MACD(6,13,5).DEA", "ema(ema(close, 6) - ema(close, 13), 5)"),
        ("MACD.MACD", "2 * macd_histogram()"),
        ("KDJ(9,3,4).J", "k = rma(rsv(9), 3); 3 * k - 2 * rma(k, 4)"),
        ("kdj_d(9, 5)", "rma(rma(rsv(9), 5), 5)"),
        ("BOLL(26,1.5).UPPER", "ts_mean(close, 26) + 1.5 * ts_std(close, 26)"),
        ("rank(macd(slow=30))", "rank(ema(close, 12) - ema(close, 30))"),
        ("roc(volume, 5)", "100 * pct_change(volume, 5)"),
    ],
)
def test_takes_the_usual_parameters_and_lines(text, same):
    assert expand_entry(text, PLAIN) == expand_entry(same, PLAIN)


@pytest.mark.parametrize(
    "text", ["close", "beta", "ema(close, 5)", "ema(1, 5)", "rank(beta)", "rank(close > 1)", "age()"]
)
def test_leaves_columns_and_formulas_alone(text):
    assert expand_entry(text, Scope(("close", "beta"))) == text


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("atr(close, 14)", r"write it as atr\(d=14\)"),
        ("volatility(returns, 20)", "reads returns itself"),
        ("MACD(12, 26, 9).K", "it has DIF, DEA"),
        ("rsi(6).K", "one line only"),
        ("rsi(6, d=7)", "once each"),
        ("rsi(6, 7)", "only its own numbers"),
        ("bollinger_upper(k=close)", "only its own numbers"),
        ("rsi(n=6)", "no parameter 'n'"),
        ("ema(close)", "takes 2 arguments"),
        ("1 + rsi(0)", "at character 5.*from 1 to"),
        ("rank(rsi)", "no column 'rsi'"),
        ("size", "no column 'cap'"),
    ],
)
def test_refuses_a_bad_call(text, message):
    with pytest.raises(FormulaError, match=message):
        expand_entry(text, PLAIN)
