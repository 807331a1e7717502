from datetime import date, timedelta

import polars as pl
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from localagent.errors import InputError
from localagent.panel.load import load_panel
from localagent.panel.options import ReadOptions
from localagent.panel.symbols import match_symbols

DAYS = [date(2024, 4, day) for day in (1, 2, 3, 8, 9)]
BARS = pl.DataFrame({"date": DAYS * 2, "symbol": ["000001.SZ"] * 5 + ["600000.SH"] * 5, "close": 10.0})
NONE = [None] * 5


@pytest.fixture
def join(write):
    def join(text, name="extra.csv", **options):
        return load_panel(BARS, ReadOptions(joins=(str(write(name, text)),), **options))

    return join


@settings(suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(st.sets(st.tuples(st.sampled_from(["000001", "600000"]), st.integers(-3, 10)), min_size=1))
def test_no_value_appears_early_or_late(join, announcements):
    rows = "".join(f"{code},{DAYS[0] + timedelta(day)},{day + 0.5}\n" for code, day in sorted(announcements))
    for day, symbol, eps in join("code,ann_date,eps\n" + rows).frame.select("date", "symbol", "eps").rows():
        known = [at + 0.5 for code, at in announcements if code in symbol and DAYS[0] + timedelta(at) < day]
        assert eps == max(known, default=None)


def test_the_latest_period_wins_over_a_restatement(join):
    panel = join(
        "ts_code,ann_date,end_date,roe\n000001.SZ,20240401,20240331,2\n000001.SZ,20240401,20231231,8\n"
        "000001.SZ,20240403,20231231,9\n000001.SZ,,20240630,3\n"
    )
    assert panel.frame["roe"].to_list() == [None, 2, 2, 2, 2, *NONE]
    assert any("no announcement date" in warning for warning in panel.warnings)


@pytest.mark.parametrize(
    "header", ["公告日期", "pubDate", "report_date", "Date Announced", "known_from", "earnings_date"]
)
def test_an_announcement_date_under_any_name_wins_over_the_period(header, join):
    panel = join(f"code,period_end,{header},eps\n000001,2024Q1,2024-04-03,1\n")
    assert panel.frame["eps"].to_list() == [None, None, None, 1, 1, *NONE]


def test_of_two_announcement_dates_the_later_counts(join):
    panel = join("code,ann_date,f_ann_date,period,eps\n000001,20240403,20240401,2023,1\n600000,20240401,,2023,2\n")
    assert panel.frame["eps"].to_list() == [None, None, None, 1, 1, None, 2, 2, 2, 2]


def test_a_report_date_inside_a_month_is_an_announcement(join):
    assert join("code,report_date,eps\n000001,2024-04-02,1\n").frame["eps"].to_list() == [None, None, 1, 1, 1, *NONE]


@pytest.mark.parametrize(
    "text",
    [
        "date,code,roe\n2023-07-01,1,1\n2023-09-30,1,2\n2023-12-30,1,3\n2024-03-30,1,4\n",
        "year,quarter,code,roe\n2023,Q4,1,3\n2024,Q1,1,4\n2024,Q2,1,5\n",
        "month,code,roe\n202402,1,3\n202403,1,4\n202404,1,5\n",
        "code,20231231,20240331,20240630\n000001,3,4,5\n",
    ],
    ids=["fiscal weeks", "year and quarter", "months", "dates across"],
)
def test_periods_in_other_forms_are_warned_about(text, join):
    panel = join(text, "roe.csv")
    assert panel.frame["roe"].to_list() == [4] * 5 + NONE
    assert any("period end" in warning for warning in panel.warnings)


def test_the_column_of_codes_that_matches_is_used(join):
    assert join("permno,ticker,date,cap\n14593,600000,2024-04-01,5\n").frame["cap"].to_list() == NONE + [5] * 5


def test_a_stocks_adjustment_leaves_a_joined_index_alone(write):
    index = write("index.csv", "date,pre_close\n2024-04-01,7\n")
    frame = load_panel(BARS.with_columns(adj_factor=2.0), ReadOptions(joins=(str(index),))).frame
    assert frame.select("close", "pre_close").unique().rows() == [(20, 7)]


def test_a_date_of_unknown_meaning_is_pointed_out(join):
    text = "code,period_end,seen,eps\n000001,2024-03-31,2024-04-03,1\n"
    assert "--column announced='seen'" in join(text).warnings[0]
    assert join(text, columns={"announced": "seen"}).frame["eps"].to_list() == [None, None, None, 1, 1, *NONE]


def test_a_daily_value_applies_on_its_own_day(join):
    panel = join("date,code,cap\n2024-04-02,sz.000001,5\n2024-04-08,sz.000001,6\n2024-04-02,sh.600001,7\n")
    assert panel.frame["cap"].to_list() == [None, 5, 5, 6, 6, *NONE]
    assert "'sh.600001'" in panel.warnings[0] and "'600000.SH'" in panel.warnings[1]


@pytest.mark.parametrize("header", ["date", "报告期"])
def test_period_ends_are_warned_about_and_can_be_lagged(header, join):
    text = f"{header},code,roe\n2023-12-31,1,8\n2024-03-31,1,2\n2023-12-31,600000,7\n"
    assert "period end" in join(text).warnings[0]
    lagged = join(text, join_lag=5)
    assert (lagged.frame["roe"].to_list(), lagged.warnings) == ([8, 8, 8, 2, 2, 7, 7, 7, 7, 7], ())


def test_a_table_without_dates(join):
    panel = join("证券代码,行业,list_date\n000001,银行,1991-04-03\n600000,券商,1999-11-10\n")
    assert panel.frame["行业"].to_list() == ["银行"] * 5 + ["券商"] * 5
    assert "no dates" in panel.warnings[0]
    assert join("symbol,sector\n000001.SZ,Banks\n").frame["sector"].to_list() == ["Banks"] * 5 + NONE


@pytest.mark.parametrize("text", ["date,close\n2024-04-02,7\n", "ts_code,trade_date,close\n000300.SH,20240402,7\n"])
def test_a_market_series_reaches_every_stock(text, join):
    assert join(text, "index.csv").frame["index_close"].to_list() == [None, 7, 7, 7, 7] * 2


def test_a_wide_table_takes_its_name_from_the_file(join):
    panel = join("date,000001,600000\n2024-04-01,1,2\n2024-04-08,3,4\n", "cap.csv")
    assert panel.frame["cap"].to_list() == [1, 1, 1, 3, 3, 2, 2, 2, 4, 4]


@pytest.mark.parametrize(
    "text",
    [
        "code,in_date,out_date\n000001,20240402,20240408\n600000,20240408,\n",
        "code,start_date,end_date\n000001,2024-04-02,2024-04-03\n600000,2024-04-08,9999-12-31\n",
        "date,code\n2024-04-02,000001\n2024-04-08,600000\n",
        "updateDate,code,code_name\n2024-04-02,000001,甲\n2024-04-08,600000,乙\n",
        "date,code,member\n2024-04-02,000001,1\n2024-04-08,600000,1\n",
    ],
)
def test_membership_ends_when_a_stock_leaves(text, join):
    assert join(text, "member.csv").frame["member"].to_list() == [0, 1, 1, 0, 0, 0, 0, 0, 1, 1]


def test_a_joined_adjustment_factor_is_applied(join):
    panel = join("ts_code,trade_date,adj_factor\n000001.SZ,20240401,1\n000001.SZ,20240408,2\n")
    assert panel.frame["close"].to_list() == [10, 10, 10, 20, 20, 10, 10, 10, 10, 10]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("date,code,pe\n2024-04-02,AAPL,1\n", "no symbol in extra.csv"),
        ("date,code,pe\n2024-04-02,600000,1\n2024-04-02,600000,2\n", "row 2 and extra.csv, row 3 are conflicting"),
        ("code,pe\n600000,1\n600000,2\n", "conflicting"),
        ("code,ann_date,end_date,pe\n600000,soon,20231231,1\n", "row 2: 'soon' is not a date"),
        ("a,b\n1,2\n", "neither symbols nor dates"),
    ],
)
def test_refusals(text, cause, join):
    with pytest.raises(InputError, match=cause):
        join(text)


def test_symbols_match_across_notations_but_not_across_exchanges():
    ours = ["600000.SH", "000001.SZ", "BRK-B", "tdx_SH#600004"]
    same = {"sh.600000": ours[0], "600000": ours[0], "SH600000": ours[0], "600000.XSHG": ours[0], "1": ours[1]}
    same |= {"BRK/B US Equity": "BRK-B", "brk b": "BRK-B", "600004.SS": ours[3]}
    assert match_symbols([*same, "000001.SH", "BRK-A"], ours) == same
    assert match_symbols(["000001.SH", "000001.SZ"], ["000001"]) == {"000001.SZ": "000001"}
    assert match_symbols(["600000.SH", "600000.SZ"], ["600000"]) == {}
