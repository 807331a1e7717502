from collections import Counter
from importlib.resources import files

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from localagent.request.reading import paraphrase
from localagent.request.vocabulary import UNKNOWN


@pytest.mark.parametrize(
    "span", ["20-day", "twenty sessions", "20 trading days", "the last 20 bars", "four weeks", "二十日", "20个交易日"]
)
def test_a_span_has_one_spelling(span):
    assert paraphrase(span) == "20d"


@pytest.mark.parametrize(
    ("request_", "words"),
    [
        ("Please compute the standard deviation of daily returns.", "std of daily return"),
        ("收盘价除以60日均线", "close divided by 60d ma"),
        ("過去二十天成交量的變異係數", "20d volume's coefficient of variation"),
        ("high-low z-score", "high - low zscore"),
        ("volatilty of the clsoe", "volatility of close"),
        ("|return| above 5%", "abs(return) above 0.05"),
        ("returns²", "return^2"),
        ("涨幅超过百分之五", "return above 0.05"),
        ("3天前的收盘价", "3d ago's close"),
        ("截断到正负3", "clip to ± 3"),
    ],
)
def test_words_are_restated_in_their_own_order(request_, words):
    assert paraphrase(request_) == words


@pytest.mark.parametrize(
    ("request_", "words"),
    [("其中位数", "its median"), ("当前收盘价", "current close"), ("当日收益率", "today return"), ("十字星", "doji")],
)
def test_chinese_is_cut_between_words(request_, words):
    assert paraphrase(request_) == words


@pytest.mark.parametrize(
    ("request_", "words"),
    [
        ("one-month return", "21d return"),
        ("one-month (20 days) return", "20d return"),
        ("半年动量（120日）", "120d momentum (120d)"),
        ("one-month return over 60 days", "21d return over 60d"),
        ("52-week high", "252d high"),
    ],
)
def test_a_calendar_span_is_counted_as_the_request_counts_it(request_, words):
    assert paraphrase(request_) == words


@pytest.mark.parametrize(
    ("request_", "words"),
    [
        ("1q momo", "63d momentum"),
        ("mkt ret, last qtr", "market return, 63d"),
        ("close vs 100dma", "close relative to 100d ma"),
        ("$vol north of 5mm", "dollar volume above 5000000"),
        ("pearson skew, I mean", "pearson skew, that is"),
        ("上市不满60天的新股", "listing below 60d's new stock"),
        ("涨了3个点", "up 0.03"),
        ("跌了三成", "down 0.3"),
        ("收盘价打97折", "close 0.97 times"),
        ("ma5成交量", "ma 5 volume"),
        ("千万别碰", "exclude"),
    ],
)
def test_shorthand_and_slang_are_spelled_out(request_, words):
    assert paraphrase(request_) == words


@pytest.mark.parametrize(
    ("request_", "words"),
    [
        ("trades $25 million a day", "trades 25000000 daily"),
        ("cap over 2.5 billion, volume half a million", "cap over 2500000000, volume 500000"),
        ("成交额过3个亿", "amount above 300000000"),
        ("up 15%+ on 500k+ shares", "up at least 0.15 on at least 500000 shares"),
        ("(C-L)/(H-L)", "(close - low)/(high - low)"),
        ("open_t / close_{t-1}", "open / yesterday close"),
        ("收盘比昨天高，量比前天小", "close above yesterday, volume below 2d ago"),
        ("收盘价比均线高多少", "close relative to ma high how many"),
        ("量比大于2", "volume ratio above 2"),
        ("涨幅前20%", "return top 0.2"),
        ("3, 6 and 12 month returns", "63d, 126d and 252d return"),
        ("(i) close above 5 (ii) volume above 9", "close above 5, volume above 9"),
        ("a) gap up b) gap down", "gap up, gap down"),
        ("ema(fast) over the long run, fast=9", "ema(9) over long run"),
        ("a mean(close, a), a=10", "average(close, 10)"),
        ("turn it into a rank of turn", "turns it into rank of turnover rate"),
        ("hi all, 20d hi", "20d high"),
    ],
)
def test_idioms_are_put_plainly(request_, words):
    assert paraphrase(request_) == words


def test_column_names_and_quoted_text_are_left_alone():
    assert paraphrase("行业是“银行”的换手率", verbatim=["换手率"]) == "industry is '银行''s 换手率"
    assert paraphrase("mean of net_flow_1m", verbatim=["Net_Flow_1M"]) == "average of Net_Flow_1M"


def test_unknown_chinese_leaves_one_mark():
    assert paraphrase("饕餮收盘价") == f"{UNKNOWN} close"


def test_no_term_has_two_meanings():
    lines = files("localagent.request").joinpath("vocabulary.txt").read_text(encoding="utf-8").splitlines()
    entries = (line.partition("= ") for line in lines if line and not line.startswith("#"))
    meanings = {(term, meaning) for meaning, _, terms in entries for term in terms.split("|")}
    assert [term for term, count in Counter(term for term, _ in meanings).items() if count > 1] == []


@settings(max_examples=150, derandomize=True, deadline=None)
@given(
    st.lists(st.sampled_from([*"0159.%|'\"\n ([一十百万亿个月前分之", "week", "hundred", "ma"]) | st.characters()).map(
        "".join
    )
)
def test_any_text_becomes_one_line(text):
    assert "\n" not in paraphrase(text)
