import json
import math
import statistics
from functools import reduce

import numpy as np
import polars as pl
import pytest
import talib

from localagent.formula.checker import FormulaError, Scope
from localagent.formula.detection import read_formula
from localagent.formula.engine import Engine
from localagent.formula.notations.tdx.notation import system_indicators
from localagent.formula.notations.tdx.words import FUNCTIONS, FUTURE
from localagent.formula.parser import parse
from localagent.formula.printer import to_text
from localagent.panel.panel import Panel
from localagent.runs.export import export
from localagent.runs.job import Setup
from localagent.runs.market import Market
from tests.formula.notations.panels import full_panel

BARS = Scope(("open", "high", "low", "close", "volume", "amount"))


def last(values, n):
    """The last n, or all for 0; an IndexError if there are too few."""
    values[-int(n)]
    return values[-int(n) :]


def recursive(values, weights):
    level = values[0]
    for value, weight in zip(values[1:], weights[1:], strict=False):
        level = weight * value + (1 - weight) * level
    return level


def filtered(signals, n):
    kept = []
    for signal in signals:
        kept.append(signal and not any(kept[-n:]))
    return kept[-1]


def line(values):
    return statistics.linear_regression(range(len(values)), values)


def stops(bars):
    return talib.SAR(np.array(bars.high), np.array(bars.low), 0.02, 0.2)


def since(signals):
    return signals[::-1].index(True)


# Each is written from TongDaXin's definition. It gets the bars so far: closes c, opens o, rises up, and k from 0 to 3.
REFERENCES = {
    "IF(UP,C,O)": lambda b: max(b.c[-1], b.o[-1]),
    "IFN(UP,C,O)": lambda b: min(b.c[-1], b.o[-1]),
    "NOT(UP)": lambda b: not b.up[-1],
    "ISVALID(REF(C,2))": lambda b: len(b.c) > 2,
    "BETWEEN(K,2,1)": lambda b: b.k[-1] in (1, 2),
    "RANGE(K,1,3)": lambda b: b.k[-1] == 2,
    "MAX(K,2)": lambda b: max(b.k[-1], 2),
    "MIN(C,O,L)": lambda b: b.low[-1],
    "ABS(X)": lambda b: abs(b.x[-1]),
    "SIGN(X)": lambda b: np.sign(b.x[-1]),
    "REVERSE(X)": lambda b: -b.x[-1],
    "SQRT(C)": lambda b: math.sqrt(b.c[-1]),
    "POW(X,3)": lambda b: b.x[-1] ** 3,
    "EXP(X)": lambda b: math.exp(b.x[-1]),
    "LN(C)": lambda b: math.log(b.c[-1]),
    "LOG(C)": lambda b: math.log10(b.c[-1]),
    **{f"{f.__name__.upper()}(X)": lambda b, f=f: f(b.x[-1]) for f in (math.sin, math.cos, math.tan, math.atan)},
    **{f"{f.__name__.upper()}(X)": lambda b, f=f: f(b.x[-1]) for f in (math.asin, math.acos, math.floor)},
    "CEILING(X)": lambda b: math.ceil(b.x[-1]),
    "INTPART(X)": lambda b: math.trunc(b.x[-1]),
    "FRACPART(X)": lambda b: math.modf(b.x[-1])[0],
    "ROUND(X)": lambda b: round(b.x[-1]),
    "ROUND2(X,1)": lambda b: round(b.x[-1], 1),
    "MOD(K,2)": lambda b: b.k[-1] % 2,
    "ZTPRICE(X+9,0.1)": lambda b: round((b.x[-1] + 9) * 1.1, 2),
    "DTPRICE(X+9,0.1)": lambda b: round((b.x[-1] + 9) * 0.9, 2),
    "REF(C,0)+REF(C,2.6)": lambda b: b.c[-1] + b.c[-3],
    "REF(C,K)": lambda b: b.c[-1 - int(b.k[-1])],
    **{
        f"{name}({series},{n})": lambda b, f=f, s=series, n=n: f(
            last(getattr(b, s.lower()), b.k[-1] if n == "K" else n)
        )
        for name, series, f in [
            ("MA", "C", statistics.mean),
            ("SUM", "C", sum),
            ("HHV", "C", max),
            ("LLV", "C", min),
            ("COUNT", "UP", sum),
            ("EVERY", "UP", all),
            ("EXIST", "UP", any),
            ("HHVBARS", "C", lambda w: w[::-1].index(max(w))),
            ("LLVBARS", "C", lambda w: w[::-1].index(min(w))),
        ]
        for n in (0, 4, "K")
    },
    "MULAR(X,0)": lambda b: math.prod(b.x),
    "MULAR(X,3)": lambda b: math.prod(last(b.x, 3)),
    "LAST(UP,3,2)": lambda b: all(last(b.up, 4)[:2]),
    "LAST(K<3,0,1)": lambda b: b.k[-2] < 3 and max(b.k[:-1]) < 3,
    "EXISTR(UP,3,2)": lambda b: any(last(b.up, 4)[:2]),
    "NDAY(C,O,2)": lambda b: all(last(b.up, 2)),
    "UPNDAY(C,2)": lambda b: b.c[-3] < b.c[-2] < b.c[-1],
    "DOWNNDAY(C,2)": lambda b: b.c[-3] > b.c[-2] > b.c[-1],
    "CROSS(K,1)": lambda b: b.k[-2] <= 1 < b.k[-1],
    "LONGCROSS(K,2,2)": lambda b: max(last(b.k, 3)[:2]) < 2 < b.k[-1],
    "BARSLAST(UP)": lambda b: since(b.up),
    "BARSLASTS(UP,2)": lambda b: [back for back, up in enumerate(reversed(b.up)) if up][1],
    "TMA(C,0.9,0.3)": lambda b: reduce(lambda level, close: 0.9 * level + 0.3 * close, b.c),
    "BARSLASTCOUNT(UP)": lambda b: [False, *b.up][::-1].index(False),
    "BARSSINCE(UP)": lambda b: len(b.up) - 1 - b.up.index(True),
    "BARSSINCEN(UP,4)": lambda b: 3 - last(b.up, 4).index(True),
    "BARSCOUNT(C)": lambda b: len(b.c) - 1,
    "VALUEWHEN(UP,C)": lambda b: b.c[-1 - since(b.up)],
    "FILTER(UP,3)": lambda b: filtered(b.up, 3),
    "SUMBARS(K,5)": lambda b: [sum(b.k[-n:]) >= 5 for n in range(1, len(b.k) + 1)].index(True) + 1,
    "TOPRANGE(K)": lambda b: since([True, *(k >= b.k[-1] for k in b.k[:-1])]),
    "LOWRANGE(C)": lambda b: since([True, *(c <= b.c[-1] for c in b.c[:-1])]),
    "SAR(4,2,20)": lambda b: b.c[4] and stops(b)[-1],
    "SARTURN(4,2,20)": lambda b: b.c[4] and np.diff(1.0 * (b.c > stops(b)))[-1],
    "EMA(C,5)": lambda b: recursive(b.c, [1 / 3] * 99),
    "EXPMEMA(C,4)": lambda b: b.c[3] and recursive([statistics.mean(b.c[:4]), *b.c[4:]], [0.4] * 99),
    "SMA(C,7,2)": lambda b: recursive(b.c, [2 / 7] * 99),
    "MEMA(C,4)": lambda b: recursive(b.c, [0.25] * 99),
    "DMA(C,K/4)": lambda b: recursive(b.c, [k / 4 for k in b.k]),
    "WMA(C,3)": lambda b: (b.c[-3] + 2 * b.c[-2] + 3 * b.c[-1]) / 6,
    "STD(C,5)": lambda b: statistics.stdev(last(b.c, 5)),
    "VAR(C,5)": lambda b: statistics.variance(last(b.c, 5)),
    "STDP(C,5)": lambda b: statistics.pstdev(last(b.c, 5)),
    "VARP(C,5)": lambda b: statistics.pvariance(last(b.c, 5)),
    "DEVSQ(C,5)": lambda b: 5 * statistics.pvariance(last(b.c, 5)),
    "AVEDEV(C,5)": lambda b: np.abs(last(b.c, 5) - np.mean(b.c[-5:])).mean(),
    "SLOPE(C,5)": lambda b: line(last(b.c, 5)).slope,
    "FORCAST(C,5)": lambda b: line(last(b.c, 5)).intercept + 4 * line(b.c[-5:]).slope,
    "COVAR(C,O,5)": lambda b: statistics.covariance(last(b.c, 5), b.o[-5:]),
    "RELATE(C,O,5)": lambda b: statistics.correlation(last(b.c, 5), b.o[-5:]),
    "BETAEX(C,O,5)": lambda b: statistics.linear_regression(last(b.o, 5), b.c[-5:]).slope,
    "FINDHIGH(C,2,5,1)": lambda b: max(last(b.c, 7)[:5]),
    "FINDHIGH(C,1,4,3)": lambda b: sorted(last(b.c, 5)[:4])[-3],
    "FINDLOW(C,2,3,1)": lambda b: min(last(b.c, 5)[:3]),
    "FINDLOW(C,0,7,2)": lambda b: sorted(last(b.c, 7))[1],
    "HOD(X,5)": lambda b: sum(x >= b.x[-1] for x in last(b.x, 5)),
    "LOD(X,4)": lambda b: sum(x <= b.x[-1] for x in last(b.x, 4)),
    "ISUP*4+ISDOWN*2+ISEQUAL": lambda b: 4 if b.up[-1] else 2 if b.c[-1] < b.o[-1] else 1,
    "VOL*100": lambda b: b.volume[-1],
    "DATE": lambda b: int(b.date[-1].strftime("%Y%m%d")) - 19_000_000,
}


class Bars:
    def __init__(self, frame):
        self.__dict__ = frame.to_dict(as_series=False)
        self.c, self.o, self.up = self.close, self.open, (frame["close"] > frame["open"]).to_list()


@pytest.fixture(scope="module")
def engine():
    frame, random = full_panel(stocks=10, days=60).frame, np.random.default_rng(1)
    frame = frame.filter(pl.col("symbol") == pl.col("symbol").first())
    extra = {"k": random.integers(0, 4, frame.height).astype(float), "x": random.normal(size=frame.height)}
    return Engine(Panel(frame.with_columns(**{name: pl.Series(values) for name, values in extra.items()})))


@pytest.mark.parametrize("formula", REFERENCES)
def test_equals_the_reference(formula, engine):
    def expected(bars):
        try:
            return float(REFERENCES[formula](Bars(engine.panel.frame.head(bars))))
        except (IndexError, ValueError):
            return math.nan

    values = engine.values(parse(f"UP:=C>O;{formula}", Scope.of(engine.panel), "tdx")).to_numpy()
    np.testing.assert_allclose(values, [expected(bars + 1) for bars in range(len(values))], 1e-8, 1e-12)


def test_every_function_has_a_reference():
    assert {signature.partition("(")[0] for signature in FUNCTIONS} <= {each.partition("(")[0] for each in REFERENCES}


def read(text, line=None, scope=BARS, **parameters):
    return read_formula(text, scope, "tdx", parameters, line)


@pytest.mark.parametrize(
    ("text", "native"),
    [
        ("{注释} a:=ma(c,5); // more\r均线%：A－1，COLORRED,,LINETHICK 2；", "ts_mean(close, 5) - 1"),
        ("C>O OR H=L AND C<>O", "close > open or high == low and close != open"),
        ("C>O=1 && NOT H>L", "(close > open) == 1 and not high > low"),
        ("NOT(C>O)+1", "(not close > open) + 1"),
        ("MA:MA(C,5)\nB:MA(MA,2);20;", "ts_mean(ts_mean(close, 5), 2)"),
        ("A:C; IF(C>O,C,DRAWNULL),COLORRED; DRAWICON(C>O,L,1); B:=O;", "close"),
        ("A:=C>O; DRAWICON(A,L,1); DRAWTEXT(ISLASTBAR,L,'{;'); DRAWKLINE(H,O,L,C);", "close > open"),
        ("INPUT:N(9,1,60);HHV(H,N)", "ts_max(high, 9)"),
        (
            '"EXPMA.EXP1"(3)-EXPMA(3,7).EXP2+"MA.MA1#DAY"',
            "smooth(close, 0.5) - smooth(close, 0.25) + ts_mean(close, 5)",
        ),
        ("MA.MA2+BOLL.UB(26)", "ts_mean(close, 10) + (ts_mean(close, 26) + 2 * ts_std(close, 26))"),
        ("IF C>O THEN A:1 ELSE A:0;", "where(close > open, 1, 0)"),
        ("A:=L; if (C>O) then A:=H; A*2;", "where(close > open, high, low) * 2"),
        ("A:IF C>O THEN H ELSE IF C<O THEN L ELSE C;", "where(close > open, high, where(close < open, low, close))"),
        (
            "A:=O; IF C>O THEN BEGIN A:=H; B:=A+1; END; ELSE IF C<O THEN BEGIN B:=A END B-A",
            "where(close > open, high + 1, where(close < open, open, 0 / 0)) - where(close > open, high, open)",
        ),
        ("IF 0 THEN A:=ZIG(3,5); ELSE A:=C; A", "close"),
        ("BEGIN:=C; END:=O; BEGIN-END", "close - open"),
        ("IF(PERIOD=5,C,ZIG(3,5))", "close"),
    ],
)
def test_reads(text, native):
    assert read(text).program.result == parse(native, BARS)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("IF ZIG(3,5)>C THEN A:=1 ELSE A:=0; A;", "ZIG reads the future"),
        ("IF C>O THEN BEGIN A:=1;", "expected END"),
        ("IF C THEN " * 900 + "C", "nested more than"),
        ("A:" + "IF C THEN " * 900 + "C", "nested more than"),
    ],
    ids=range(4),
)
def test_refuses_a_choice(text, cause):
    with pytest.raises(FormulaError, match=cause):
        read(text)


def test_parameters_and_lines():
    text = "M:=3; FAST:MA(C,N); SLOW:MA(C,N*M);"
    assert to_text(read(text, n=5).program.result) == "ts_mean(close, 15)"
    assert to_text(read(text, N=5, M=2).program.result) == "ts_mean(close, 10)"
    assert read(text, N=5).notes == ("the factor is the line SLOW; --line picks another: FAST",)
    assert to_text(read(text, "fast", N=5).program.result) == "ts_mean(close, 5)"
    assert "no parameter P" in read(text, "fast", N=5, P=1).notes[0]
    with pytest.raises(FormulaError, match="no line 'J'; it has FAST, SLOW"):
        read(text, "J", N=5)


@pytest.mark.parametrize("name", FUTURE)
def test_the_future_is_refused_only_where_it_matters(name):
    text = f"A:={name}(CAPITAL,5); BUY1:CAPITAL>1 AND REF(A,3)>0; SAFE:MA(C,5);"
    assert f"other lines read the future, through {name}: BUY1" in read(text).notes
    with pytest.raises(FormulaError, match=f"character 4.*{name} reads the future: it "):
        read(text, "BUY1")


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("REF(C,-1)", "REF reads the future"),
        ('"MACD.DIF#WEEK"', "#WEEK reads the future"),
        ("V/CAPITAL", "--join a table with the column float_shares"),
        ("FINANCE(30)>0", "the column finance_30"),
        ("O/DYNAINFO(3)", r"write REF\(C,1\)"),
        ("C/INDEXC", "--benchmark FILE"),
        ("NAMELIKE('*ST')", "the column is_st"),
        ("WINNER(C*1.1)", "holders' costs"),
        ("MA(C,N)", "--param N=9"),
        ("SMA(C,20)", r"wrong number of arguments \(2\) for SMA\(X, P, M\)"),
        ("KDJ.X", "KDJ.K, KDJ.D, KDJ.J"),
        ("BARLAST(C>O)", r"did you mean BARSLAST\(C\)"),
        ("A:C; {never closed\nB:O;", "character 6.*comment is never closed"),
        ("5<C<10", "cannot be chained"),
        ("A:C B:O", "expected an operator or ';'"),
        ("DRAWKLINE(H,O,L,C);", "only draws"),
    ],
)
def test_refuses(text, message):
    with pytest.raises(FormulaError, match=message):
        read(text)


@pytest.mark.parametrize(("text", "noted"), [("V>1000", 1), ("AMOUNT/V", 1), ("MA(V,5)", 1), ("V>2*MA(V,5)", 0)])
def test_says_where_lots_matter(text, noted):
    assert sum("in lots" in note for note in read(text).notes) == noted


@pytest.mark.parametrize("shares", [1, 100])
@pytest.mark.parametrize("money", [1, 1000, 10_000])
def test_lots_and_yuan_whatever_the_data_counts(shares, money):
    frame = full_panel(stocks=10, days=30).frame.with_columns(
        float_shares=1e8, amount=pl.col("volume") * pl.col("close")
    )
    panel = Panel(frame.with_columns(pl.col("volume") / shares, pl.col("amount") / money))
    for text, right in {"VOL": frame["volume"] / 100, "AMO": frame["amount"], "HSL": frame["volume"] / 1e6}.items():
        parsed = read(text, scope=Scope.of(panel))
        assert not parsed.notes
        np.testing.assert_allclose(Engine(panel).values(parsed.program.result), right)
    assert export(Market(Setup(), panel), "MA(VOL,5)>1000", "tdx").text.count("100") == (1 if shares == 100 else 3)


@pytest.mark.parametrize("error", [0.998, 1.003])
def test_a_limit_is_met_by_prices_whose_level_is_estimated(error):
    closes = np.array([10.05, 11.06, 12.16, 13.38, 12.04, 10.85])  # At the limit, a cent short, at it, and so down.
    frame = full_panel(stocks=10, days=6).frame.head(6).with_columns(close=closes * error, symbol=pl.lit("A"))
    panel = Panel(frame.with_columns(date=np.datetime64("2024-01-02") + np.arange(6)), estimated=("close",))
    text = "ZT:=ZTPRICE(REF(C,1),0.1); (C=ZT) + (ZT<=C) - (C<=DTPRICE(REF(C,1),0.1))"
    assert Engine(panel).values(read(text, scope=Scope.of(panel)).program.result).to_list() == [None, 2, 0, 2, -1, 0]


def test_reads_joined_columns():
    scope = Scope((*BARS.numeric, "float_shares", "finance_30", "winner_close", "benchmark_close"))
    node = read('V/CAPITAL+FINANCE(30)+WINNER(C)+"999999$C"', scope=scope).program.result
    assert to_text(node) == "volume / 100 / (float_shares / 100) + finance_30 + winner_close + benchmark_close"


def test_system_indicators_equal_their_published_source(shared):
    engine, compared = Engine(full_panel(stocks=10, days=150)), []
    for record in map(json.loads, (shared / "data/tdx.jsonl").read_text(encoding="utf-8").splitlines()):
        name = record["name"]
        # That source's DMI is the exponential variant.
        if name in system_indicators() and name not in (*compared, "DMI") and record["expect"] == "runs":
            compared.append(name)
            ours = read(system_indicators()[name]["lines"], **system_indicators()[name]["parameters"]).program.defined
            for line, theirs in read(record["text"], **record["params"]).program.defined.items():
                if line in ours:
                    difference = engine.values(parse(f"{name}.{line}", BARS, "tdx")) - engine.values(theirs)
                    assert difference.abs().max() < 1e-9 * engine.values(theirs).abs().max(), (name, line)
    assert len(compared) >= 20


def test_every_system_indicator_has_values(engine):
    for name, definition in system_indicators().items():
        short = {parameter: 3 + place for place, parameter in enumerate(definition["parameters"])}
        assert engine.values(read(definition["lines"], **short).program.result).n_unique() > 2, name
