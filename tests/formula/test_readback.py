import pytest

from localagent.formula.checker import Scope
from localagent.formula.limits import MAX_DEPTH
from localagent.formula.operators import OPERATORS
from localagent.formula.parser import parse
from localagent.formula.readback import read_back
from localagent.formula.tree import Call, Name

SCOPE = Scope(("open", "close", "volume", "pe"), ("industry",))


@pytest.mark.parametrize(
    ("formula", "english", "chinese"),
    [
        (
            "-ts_corr(rank(open), volume, 10)",
            "the negative of the 10-day correlation between the cross-sectional rank of the open and volume",
            "开盘价的截面排名与成交量的10日相关系数的相反数",
        ),
        ("ts_mean(close - open, 5)", "the 5-day mean of (the close minus the open)", "（收盘价减开盘价）的5日均值"),
        ("ts_mean(close, 5) - open", "(the 5-day mean of the close) minus the open", "（收盘价的5日均值）减开盘价"),
        ("(close - open) / pe", "(the close minus the open) divided by pe", "（收盘价减开盘价）除以pe"),
        ("delay(pe, 1)", "the previous day's value of pe", "pe的前一日值"),
        (
            "where(industry == '{x}', pe, 0)",
            "pe if industry equals '{x}', otherwise 0",
            "若行业等于'{x}'则取pe，否则取0",
        ),
        ("pe or pe > 1 and pe < 9", "pe or (pe is above 1 and pe is below 9)", "pe或（pe大于1且pe小于9）"),
        (
            "(pe * pe + pe * 2) / abs(pe * pe + pe * 2)",
            "A divided by (the absolute value of A), where A is pe times pe plus pe times 2",
            "A除以（A的绝对值），其中A为pe乘以pe加pe乘以2",
        ),
    ],
)
def test_reads_back(formula, english, chinese):
    tree = parse(formula, SCOPE)
    assert (read_back(tree, "en"), read_back(tree, "zh")) == (english, chinese)


@pytest.mark.parametrize("language", ["en", "zh"])
def test_every_operator_has_words_of_its_own_that_mention_every_argument(language):
    phrases = set()
    for operator in OPERATORS.values():
        names = [f"argument{place}" for place in range(len(operator.parameters))]
        phrase = read_back(Call(operator.name, tuple(map(Name, names))), language)
        assert all(phrase.count(name) == 1 for name in names), operator.name
        phrases.add(phrase)
    assert len(phrases) == len(OPERATORS)


def test_reads_back_the_deepest_formula():
    tree = parse("abs(" * MAX_DEPTH + "pe" + ")" * MAX_DEPTH, SCOPE)
    assert read_back(tree, "zh").count("的绝对值") == MAX_DEPTH


@pytest.mark.parametrize(
    ("frequency", "english", "chinese"),
    [
        ("weekly", "the 6-week mean of the weekly return", "周收益率的6周均值"),
        ("monthly", "the 6-month mean of the monthly return", "月收益率的6个月均值"),
    ],
)
def test_windows_are_said_in_the_panels_own_periods(frequency, english, chinese):
    tree = parse("ts_mean(returns, 6)", SCOPE)
    assert (read_back(tree, "en", frequency), read_back(tree, "zh", frequency)) == (english, chinese)
