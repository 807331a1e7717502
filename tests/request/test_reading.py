import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from localagent.formula.checker import Scope
from localagent.request.quantities import Unit
from localagent.request.reading import MAX_PARTS, read_request

BARS = ("open", "high", "low", "close", "volume")
SCOPE = Scope(BARS, ("sector",))


def read(text, *columns):
    return read_request(text, Scope((*BARS, *columns), ("sector",)))


@pytest.mark.parametrize(
    ("text", "spelt"),
    [
        ("20-day mean over 60 bars", "20d 60d"),
        ("twenty-one sessions", "21d"),
        ("one hundred and twenty days", "120d"),
        ("二十日均线除以一百二十日均线", "20d 120d"),
        ("一百二天", "120d"),
        ("一个半月", "32d"),
        ("２０日", "20d"),
        ("[8]日高點下跌[6]%", "8d 0.06"),
        ("百分之三", "0.03"),
        ("the 95th percentile", "0.95"),
        ("between 3 and 5%", "0.03 0.05"),
        ("50 bps", "0.005"),
        ("volume over 1,250,000", "1250000"),
        ("volume above 3m shares", "3000000"),
        ("3m momentum", "63d"),
        ("market cap above $2B", "2000000000"),
        ("成交额超过5亿", "500000000"),
        ("市值30到80亿", "3000000000 8000000000"),
        ("二点五倍", "2.5"),
        ("price above 15 and 6 month return", "15 126d"),
        ("returns in months t-9 to t-2", "189d 42d"),
        ("M天内的均值，M=15", "15d"),
        ("mean of x over n days (n=7)", "7d"),
        ("1. close above 5 2. volume above 100", "5 100"),
        ("cap over 750M", "750000000"),
        ("float under 20M", "20000000"),
        ("volume of 2M or more", "2000000"),
        ("at least 1M traded", "1000000"),
        ("volume over its 3m average", "63d"),
        ("up half a percent", "0.005"),
        ("a quarter million shares", "250000"),
        ("第10日到第二十天", "10d 20d"),
        ("t-8周到t-3周的收益", "40d 15d"),
        ("成交额大于U，U=6亿", "600000000"),
        ("RPS120大于90", "120 90"),
        ("“三天跌掉15%以上”", "3d 0.15"),
        ("万一跌破5日线，万分感谢", "5d"),
        ("两者七三开", "70 30"),
        ("no numbers here", ""),
    ],
)
def test_quantities_are_read_however_they_are_written(text, spelt):
    reading = read(text)
    assert " ".join(map(str, reading.quantities)) == spelt
    assert all(str(quantity) in reading.words for quantity in reading.quantities)


@pytest.mark.parametrize(
    ("text", "bars"), [("a month", {20, 21}), ("52 weeks", {250, 252}), ("半年", {125, 126}), ("三个月", {60, 63})]
)
def test_a_calendar_span_has_each_usual_count_of_bars(text, bars):
    (quantity,) = read(text).quantities
    assert quantity.unit is Unit.BARS and bars <= {quantity.value, *quantity.others}


@pytest.mark.parametrize(
    ("text", "clauses"),
    [
        ("1、股价低于8元 2、放量 3、收阳", ["股价低于8元", "放量", "收阳"]),
        ("开盘在5、10、30日均线下面，收阳", ["开盘在5、10、30日均线下面", "收阳"]),
        ("close above 5, 20-day return above 0", ["close above 5", "20-day return above 0"]),
        ("①涨停②换手率高", ["涨停", "换手率高"]),
        ("close above 7.5 and volume above 1,000", ["close above 7.5", "volume above 1,000"]),
        ("correlation between open and close, ranked", ["correlation between open and close", "ranked"]),
        ("rank of ts_mean(close, 5); negate it", ["rank of ts_mean(close, 5)", "negate it"]),
    ],
)
def test_a_request_is_cut_into_its_clauses(text, clauses):
    assert [part.text for part in read(text).parts] == clauses


def test_a_long_list_keeps_all_its_words():
    reading = read(", ".join(f"close above {level}" for level in range(10, 40)))
    assert len(reading.parts) == MAX_PARTS and len(reading.quantities) == 30


def test_a_real_word_is_not_taken_for_a_typo():
    assert read("dividend, divdied").words == "dividend, divided"


@pytest.mark.parametrize(
    ("request_", "columns", "missing"),
    [
        ("rank by P/E", (), ["pe"]),
        ("市盈率的倒数", (), ["pe"]),
        ("20日反转，市值行业中性化", (), ["market cap"]),
        ("rank by P/E", ("pe_ttm",), []),
        ("20日平均换手率", ("turn",), []),
        ("20-day momentum, ignore market cap", (), []),
        ("dollar volume as a proxy for market cap", (), []),
        ("turnover ratio, meaning volume over its 20-day average", (), []),
    ],
)
def test_data_is_missing_only_when_no_column_could_be_it(request_, columns, missing):
    assert read(request_, *columns).missing_data(Scope((*BARS, *columns), ())) == missing


@pytest.mark.parametrize(
    ("request_", "future"),
    [
        ("tomorrow's close over today's", True),
        ("the next 5 days' return", True),
        ("未来10日收益率", True),
        ("明天涨停的股票", True),
        ("20-day volatility, to predict the next 5 days' return", False),
        ("5-day mean, then 10-day return of that", False),
    ],
)
def test_asking_for_the_future_is_told_from_hoping_to_predict_it(request_, future):
    assert bool(read(request_).about_the_future) is future


@settings(max_examples=200)
@given(
    st.lists(st.sampled_from([*"0159.%|'\"\n\\ ([)=N,一十百万亿个半月前点", "week", "t-", "m"]) | st.characters()).map(
        "".join
    )
)
def test_any_text_is_read_into_clauses_that_a_json_string_can_hold(text):
    for part in read(text.encode(errors="replace").decode()).parts:
        assert set('"\\\n\t\0').isdisjoint(part.text + part.words)
