import re

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from localagent.formula.checker import FormulaError, Invocation, Scope, check
from localagent.formula.limits import MAX_DEPTH, MAX_LENGTH, MAX_WINDOW
from localagent.formula.parser import DIALECTS, parse, parse_program
from localagent.formula.printer import to_text
from localagent.formula.readback import read_back
from localagent.formula.tree import Call, Name, Number, Text

SCOPE = Scope(("open", "close", "volume", "市盈率", "rank", "order"), ("sector", "行业"))


def test_builds_the_tree():
    ranked = Call("rank", (Name("open"),))
    assert parse("-ts_corr(rank(open), -2, 10)", SCOPE) == Call(
        "neg", (Call("ts_corr", (ranked, Number(-2), Number(10))),)
    )


@pytest.mark.parametrize(
    ("typed", "canonical"),
    [
        ("  close\n\t/ open \r\n", "close / open"),
        ("\ufeffclose\u00a0+\u3000\\\n1", "close + 1"),
        ("ts_mean（市盈率，２０）＊２", "ts_mean(市盈率, 20) * 2"),
        ("ｃｌｏｓｅ≥open×1。5−1", "close >= open * 1.5 - 1"),
        ("行业＝＝“银行（Ａ）”", "行业 == '银行（Ａ）'"),
        ("‘银行’!=行业", "'银行' != 行业"),
        ('sector == "Moody\'s"', 'sector == "Moody\'s"'),
        ("sector == 'Moody’s'", "sector == 'Moody’s'"),
        ("收盘价 / 开盘 * 成交量", "close / open * volume"),
        ("+close - -.5 + 1_000 + 2. + 1E3", "close - -0.5 + 1000 + 2 + 1000"),
        ("--2 + -0", "2 + 0"),
        ("ts_mean(close, 20.0,)", "ts_mean(close, 20)"),
        ("delay(close, 12 * 21 - 2)", "delay(close, 250)"),
        ("rank(rank) + order", "rank(rank) + order"),
        ("residualize(close, sector, log(volume))", "residualize(close, sector, log(volume))"),
        ("1 + 2", "1 + 2"),
        ("(close < open) < 1", "(close < open) < 1"),
    ],
)
def test_reads_what_people_type(typed, canonical):
    assert to_text(parse(typed, SCOPE)) == canonical


@pytest.mark.parametrize(
    ("formula", "message"),
    [
        (" ", "the formula is empty"),
        ("rank(clsoe)", "at character 6, 'clsoe)': the data has no column 'clsoe'; did you mean close?"),
        ("Close", "did you mean close?"),
        ("vwap", "no column 'vwap'; it has open, close, volume"),
        (
            "1 + MEAN(close, 5)",
            "at character 5, 'MEAN(close, 5)': there is no operator 'MEAN'; did you mean ts_mean(x, d) or cs_mean(x)?",
        ),
        ("shift(close, 1)", "did you mean delay(x, d)?"),
        ("ts_delta(close, 1)", "did you mean delta(x, d)?"),
        ("cs_rank(close)", "did you mean rank(x)?"),
        ("ts_stddev(close, 5)", "did you mean ts_std(x, d)?"),
        ("pow(close, 2)", "write x ** y"),
        ("最高价", "no column 'high'"),
        ("symbol == 'A'", "only labels the bars"),
        ("sector in ('a', 'b')", "write (x == 'a') or"),
        ("ts_mena(close, 5)", "did you mean ts_mean(x, d)?"),
        ("__import__('os')", "there is no operator '__import__'"),
        ("age", "age is an operator: write age()"),
        ("ts_corr(close, 5)", "ts_corr(x, y, d) takes 3 arguments, not 2"),
        ("rank(close, 5)", "over time it is ts_rank(x, d)"),
        ("residualize(close)", "at least 2 arguments"),
        ("delay(close, -1)", "no formula can read the future"),
        ("delay(close, 0)", "from 1 to"),
        ("delay(close, 2.5)", "whole number"),
        ("delay(close, 1 / 0)", "whole number"),
        ("delay(close, 1e300 * 1e300)", "whole number"),
        ("ts_max(close, open)", "no price or volume in its unit, not open"),
        ("ts_std(close, age())", "whole number"),
        ("ts_top_mean(close, 5, 6)", "at most d"),
        ("ts_coef(close, open, volume, 2)", "more than the number of regressors"),
        ("ts_coef(close, sector, 9)", "must be a number"),
        ("weekly_std(close, 1)", "from 2 to"),
        ("smooth(close, 20)", "from 0 to 1"),
        ("benchmark_return()", "--benchmark FILE"),
        (f"delay(close, {MAX_WINDOW + 1})", f"to {MAX_WINDOW}"),
        ("ts_std(close, 1)", "from 2 to"),
        ("ts_skew(close, 2)", "from 3 to"),
        ("ts_kurt(close, 3)", "from 4 to"),
        ("ts_quantile(close, 5, 80)", "q in ts_quantile(x, d, q) must be a number from 0 to 1, not 80"),
        ("winsorize(close, 0)", "a number above 0"),
        ("neutralize(close, open)", "a text column (sector, 行业)"),
        ("residualize(close, 'a')", "a formula or a text column"),
        ("sector", "is text, not a number"),
        ("'a'", "is text, not a number"),
        ("rank(sector)", "must be a number, not sector"),
        ("sector < 'a'", "must be a number"),
        ("sector == 行业", "must be a number"),
        ("close == 'a'", "must be a number"),
        ("sector == 'a", "never closed"),
        (r"sector == '\ud800'", "not valid text"),
        ("1 < close < 2", "cannot be chained"),
        ("1 + not close", "put parentheses"),
        ("close ^ 2", "a power is written **"),
        ("(close > 1) & (open > 1)", "write and"),
        ("1 if close else 0", "write where(c, a, b)"),
        ("close.shift(1)", "operators are functions"),
        ("close[-1]", "delay(x, d)"),
        ("ts_mean(close, d=5)", "by position"),
        ("$close", "--dialect qlib"),
        ("rank(close", "at character 11: expected ',' or ')', found the end of the formula"),
        ("close)", "it closes nothing"),
        ("close open", "expected an operator"),
        ("1e999", "too large"),
    ],
)
def test_says_what_is_wrong(formula, message):
    with pytest.raises(FormulaError) as error:
        parse(formula, SCOPE)
    assert message in str(error.value)


@pytest.mark.parametrize(
    ("name", "meant"),
    [
        ("MA", "ts_mean"),
        ("TSMAX", "ts_max"),
        ("CSRank", "rank"),
        ("rolling_min", "ts_min"),
        ("ts_arg_max", "ts_argmax"),
        ("rnak", "rank"),
        ("winsorise", "winsorize"),
        ("Sum", "ts_sum cs_sum"),
        *((name, "") for name in ("ma5", "macd", "sinh", "group_max", "cummean", "stdp", "ts_scale", "cs_skew")),
    ],
)
def test_suggests_only_what_means_the_same(name, meant):
    with pytest.raises(FormulaError) as error:
        parse(f"{name}(close, 5)", SCOPE)
    assert re.findall(r"(\w+)\(", error.value.cause) == meant.split()


def test_a_usual_name_finds_the_vendors_column():
    assert to_text(parse("1 / pe", SCOPE)) == "1 / 市盈率"


def test_expands_defined_names():
    scope = Scope(SCOPE.numeric, defined={"f1": parse("close - open", SCOPE)})
    assert to_text(parse("f1 * f1", scope)) == "(close - open) * (close - open)"


@pytest.mark.parametrize("wrap", ["abs({})", "1 - ({})", "({}) + 1", "-({})", "2 ** ({})"])
def test_depth_limit_is_exact(wrap):
    formula = "close"
    for _ in range(MAX_DEPTH):
        formula = wrap.format(formula)
    deepest = parse(formula, SCOPE)
    assert parse(f"({to_text(deepest)})", SCOPE) == deepest
    with pytest.raises(FormulaError, match="nested more than"):
        parse(wrap.format(formula), SCOPE)


@pytest.mark.parametrize("dialect", ["native", "qlib", "wq"])
@pytest.mark.parametrize(
    "formula",
    ["(" * 9000, "-" * 9000 + "1", "abs(" * 2000, "1+" * 4000 + "1", "1**" * 3000 + "1", "1" * (MAX_LENGTH + 1)],
    ids=lambda formula: formula[:4],
)
def test_refuses_huge_formulas(formula, dialect):
    with pytest.raises(FormulaError, match=r"nested more than|longer than"):
        parse(formula, SCOPE, dialect)


def test_steps_that_keep_doubling_are_checked_printed_and_read_back_as_steps():
    text = "s0 = close; " + "; ".join(f"s{n + 1} = s{n} + abs(s{n})" for n in range(45))
    huge = parse(text, SCOPE)
    assert huge.size > 2**45
    assert parse(to_text(huge), SCOPE) is huge
    assert len(to_text(huge)) < 1000
    assert len(read_back(huge, "en")) < 3000


@pytest.mark.parametrize(
    ("typed", "whole"),
    [
        ("a = close - open; a / a", "(close - open) / (close - open)"),
        ("a = close\nb = open\n\na / b;\n", "close / open"),
        ("差 ＝ close - open；因子 = rank(差)", "rank(close - open)"),
        ("a = close\n-a", "-close"),
        ("a = close\n    -a", "-close"),
        ("a = close\nb = open\n-a", "-close"),
        ("a = close\n    - open\n    * 2\nabs(a)", "abs(close - open * 2)"),
        ("a = (close\n- open)\n(a + 1) * 2", "(close - open + 1) * 2"),
        ("a = close\r\n(a + 1) * 2", "(close + 1) * 2"),
        ("close\n- open", "close - open"),
        ("# gap\nn = 5 * 4  # a month\nts_mean(close, n)", "ts_mean(close, 20)"),
        ("x = abs(close); close = log(open); x = x + close; -x", "-(abs(close) + log(open))"),
        ("g = sector; neutralize(close, g)", "neutralize(close, sector)"),
    ],
)
def test_reads_steps(typed, whole):
    program = parse_program(typed, SCOPE)
    assert to_text(program.result) == whole
    assert parse(to_text(program), SCOPE) == program.result


@pytest.mark.parametrize(
    ("formula", "message"),
    [
        ("close; open", "only the last step"),
        ("a = b; b = close; a", "no column 'b'"),
        ("gap = close; gpa", "did you mean gap?"),
        ("a = close a", "expected an operator"),
        ("a = ; a", "expected a value"),
        ("a = open; close = a", "compare with =="),
        ("close = open", "compare with =="),
        ("sector = 'a'", "compare with =="),
    ],
)
def test_says_what_is_wrong_with_steps(formula, message):
    with pytest.raises(FormulaError, match=message):
        parse(formula, SCOPE)


def test_calls_that_no_operator_takes_go_to_the_indicators():
    seen = []
    scope = Scope(SCOPE.numeric, indicators=lambda typed, _: seen.append(typed) or Name("open"))
    assert to_text(parse("ema(close, 3) + ema(3) * MACD(12, slow=26).DEA", scope)) == "ema(close, 3) + open * open"
    assert seen == [Invocation("ema", (Number(3),)), Invocation("MACD", (Number(12),), {"slow": Number(26)}, "DEA")]
    with pytest.raises(FormulaError, match=r"entry is written rsi\(\)"):
        parse("rank(rsi)", scope)


@pytest.mark.parametrize(
    "tree", [Name("pe"), Number(float("nan")), Call("abs", (Call("delay", (Name("close"), Number(0))),)), Text("a")]
)
def test_checks_a_tree_that_was_never_text(tree):
    with pytest.raises(FormulaError):
        check(tree, SCOPE)


PIECES = [
    "close",
    "$close",
    "sector",
    "ts_mean(",
    "Ref(",
    "min(",
    "adv5",
    "a = ",
    "a",
    ";",
    " # ",
    "not ",
    " and ",
    "**",
    *"()(),+-<=?:'\\.15e“\n\0",
]


@settings(max_examples=300)
@given(st.lists(st.sampled_from(PIECES) | st.characters(), max_size=10), st.sampled_from(list(DIALECTS)))
def test_any_text_is_a_formula_or_a_one_line_error(pieces, dialect):
    try:
        tree = parse("".join(pieces), SCOPE, dialect)
    except FormulaError as error:
        assert str(error).isprintable()
    else:
        assert parse(to_text(tree), SCOPE) == tree
