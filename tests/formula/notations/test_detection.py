import csv
import json
from contextlib import suppress

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from localagent.catalogue.entries import indicator
from localagent.formula.checker import FormulaError, Scope
from localagent.formula.detection import pasted, read_formula
from localagent.formula.engine import Engine
from localagent.formula.parser import DIALECTS, parse
from localagent.formula.printer import to_text
from tests.formula.notations.panels import full_panel

SCOPE = Scope(("open", "high", "low", "close", "volume", "amount", "vwap", "pe"), ("sector",), indicators=indicator)


@pytest.mark.parametrize(
    ("text", "dialect", "native"),
    [
        ("max(close, 5)", "native", "max(close, 5)"),
        ("RSI(6)", "native", "rsi(6)"),
        ("MA(CLOSE,5)", "tdx", "ts_mean(close, 5)"),
        ("SUM(CLOSE,5)*(-1*1)", "tdx", "ts_sum(close, 5) * -1"),
        ("MA(VOL,5)", "tdx", "ts_mean(volume / 100, 5)"),
        ("STD(VOLUME,5)", "gtja", "ts_std(volume, 5)"),
        ("RANK(MAX(VWAP-CLOSE,3))", "gtja", "rank(ts_max(vwap - close, 3))"),
        ("Rank($close, 5)", "qlib", "ts_rank(close, 5)"),
        ("correlation(open, volume, 10)", "wq", "ts_corr(open, volume, 10)"),
        ("rank(ts_delta(close, 5))", "brain", "rank(delta(close, 5))"),
        ("winsorize(close, std=4)", "brain", "winsorize(close, 4)"),
        ("scale(close, scale=2)", "brain", "scale(close) * 2"),
        ("max(close, open, vwap)", "brain", "max(max(close, open), vwap)"),
        ('"MA.MA1"(7)>5', "tdx", "ts_mean(close, 7) > 5"),
        ("Alpha#6: (-1 * correlation(open, volume, 10))", "wq", "-1 * ts_corr(open, volume, 10)"),
    ],
)
def test_tells_the_notation(text, dialect, native):
    parsed = read_formula(text, SCOPE)
    assert (parsed.dialect, parsed.program.result) == (dialect, parse(native, SCOPE))


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("LOG(CLOSE)", r"--dialect tdx gives log\(close\) / 2.30.*; --dialect gtja or wq gives log\(close\)"),
        ("MAX(CLOSE,5)", r"tdx gives max\(close, 5\); .*gives ts_max"),
        ("rank(adv20)", "--dialect wq .*amount.*--dialect brain .*volume"),
        ("ts_mean(clse, 5)", "^at character 9.*did you mean close"),
        ("ZIG(3,5)", r"read as TongDaXin \(--dialect tdx\).*reads the future"),
        ("CLOSE#WEEK>OPEN", "#WEEK reads the future"),
        ("hump(close, hump=0.01)", "hump has no translation"),
        ("A:=MA(C,5);B:CROSS(C,A", "read as TongDaXin.*expected ',' or"),
        ("Mean($clse, 5)", "read as Qlib.*did you mean close"),
        ("delay(close, -1)", "^at character 1.*no formula can read the future"),
    ],
)
def test_refuses(text, message):
    with pytest.raises(FormulaError, match=message):
        read_formula(text, SCOPE)


@pytest.mark.parametrize(
    "text", ["close // 2", "delay(close, 0)", "a = 2.5; delay(close, a)", "close; open", "ts_rank(close, 5, 1)"]
)
def test_a_slip_in_our_own_words_is_not_another_notation(text):
    with pytest.raises(FormulaError, match=r"^at character"):
        read_formula(text, SCOPE)


def test_parameters_and_steps_in_our_own_notation():
    parsed = read_formula("a = ts_mean(close, n); close / a", SCOPE, parameters={"n": 7}, line="a")
    assert to_text(parsed.program.result) == "ts_mean(close, 7)"
    with pytest.raises(FormulaError, match="n is a step"):
        read_formula("n = 5; ts_mean(close, n)", SCOPE, parameters={"n": 7})


@pytest.mark.parametrize(
    "words",
    [
        *("momentum", "volume", "20日均线", "high-volume", "low-pe", "high and low", "12-1", "capital", "P/E", "1/2"),
        *("MA(5)上穿MA(10)", "price above $5", "close > its 20-day mean", "volatility (annualised)", "time (days)"),
        *("note: buy when RSI(6) is low", "mkt cap between $300M and $2B", "V/CAPITAL大于5%", "capital > its mean"),
        *(
            "df.close > df.close.shift(20)",
            "ta.ema(close,12)",
            "Std($close, 25) as a feature",
            "30日中点：(最高+最低)/2",
        ),
    ],
)
def test_words_are_not_a_formula(words):
    assert pasted(words, SCOPE) is None


@pytest.mark.parametrize(
    "text", ["close/open", "high-low", "-volume", "RSI（6）", "XG:CROSS(C,MA(C,5));", "age()", "5日线:MA(C,5)"]
)
def test_a_pasted_formula(text):
    assert pasted(text, SCOPE) == read_formula(text, SCOPE)


@pytest.mark.parametrize("text", ["ZIG(3,5)", "V/CAPITAL", "A:=MA(C,N);", "LOG(CLOSE)", "Foo($close)"])
def test_a_pasted_formula_that_is_refused(text):
    with pytest.raises(FormulaError):
        pasted(text, SCOPE)


@pytest.mark.parametrize("dialect", ["tdx", "gtja", "brain", "auto"])
@pytest.mark.parametrize("text", ["(" * 9000, "-" * 9000 + "1", "ABS(" * 2000, "CLOSE+" * 1600 + "1", "{" * 9000])
def test_refuses_huge_formulas(text, dialect):
    with pytest.raises(FormulaError, match=r"nested more than|never closed|expected a value"):
        read_formula(text, SCOPE, dialect)


WORDS = """C CLOSE close sector market A N REF( MA( HHV( IF( NOT MAX( SUM( ZIG( FINANCE( STICKLINE( REGBETA( SEQUENCE
FILTER( rank( bucket( group_rank( std= range= '0,1,.5' KDJ.J "MACD.DIF" #WEEK INPUT: ,COLORRED := : ; = <> AND && ? ^
( ) ) ) , , , + - * / 0 1 2.5 1e308 { } /* */ // $ % . 买"""


@settings(max_examples=400)
@given(st.lists(st.sampled_from(WORDS.split()) | st.characters(), max_size=12), st.sampled_from([*DIALECTS, "auto"]))
def test_any_text_is_a_program_that_prints_or_a_one_line_error(pieces, dialect):
    try:
        program = read_formula(" ".join(pieces), SCOPE, dialect).program
    except FormulaError as error:
        assert str(error).isprintable()
    else:
        assert parse(to_text(program), SCOPE) == parse(to_text(program.result), SCOPE) == program.result


def test_the_collections_run_and_never_look_ahead(shared):
    panel = full_panel(stocks=10, days=280)
    cut, scope = panel.frame["date"].unique().sort()[265], Scope.of(panel)
    whole, early = Engine(panel), Engine(panel.before(cut))
    records = map(json.loads, (shared / "data/tdx.jsonl").read_text(encoding="utf-8").splitlines())
    formulas = [(record["expect"], record["text"], "tdx", record["params"]) for record in records]
    with (shared / "data/gtja191.tsv").open(encoding="utf-8") as file:
        formulas += [("gtja", row["formula"], "gtja", {}) for row in csv.DictReader(file, delimiter="\t")]
    ran = []
    for kind, text, dialect, parameters in formulas:
        with suppress(FormulaError):
            node = read_formula(text, scope, dialect, parameters).program.result
            ran.append(kind)
            assert whole.values(node).filter(panel.frame["date"] < cut).equals(early.values(node)), text
    assert (ran.count("runs"), ran.count("gtja")) == (156, 183)
