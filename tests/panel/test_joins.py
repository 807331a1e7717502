from datetime import date, timedelta

import pandas as pd
import polars as pl
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from localagent.errors import InputError
from localagent.panel.join.joins import with_joins
from localagent.panel.load import load_panel
from localagent.panel.log import Log
from localagent.panel.options import ReadOptions
from localagent.panel.read.bars import read_rows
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
def test_periods_in_other_forms_wait(text, join):
    panel = join(text, "roe.csv")
    assert 4 not in panel.frame["roe"].to_list() and "dated by period" in " ".join(panel.warnings)
    assert join(text, "roe.csv", join_lag=0).frame["roe"].to_list() == [4] * 5 + NONE


def test_the_column_of_codes_that_matches_is_used(join):
    assert join("permno,ticker,date,cap\n14593,600000,2024-04-01,5\n").frame["cap"].to_list() == NONE + [5] * 5


def test_a_stocks_adjustment_leaves_a_joined_index_alone(write):
    index = write("index.csv", "date,pre_close\n2024-04-01,7\n")
    frame = load_panel(BARS.with_columns(adj_factor=2.0), ReadOptions(joins=(str(index),))).frame
    assert frame["pre_close"].unique().to_list() == [7]


def test_a_date_of_unknown_meaning_is_pointed_out(join):
    text = "code,period_end,seen,eps\n000001,2024-03-31,2024-04-03,1\n"
    assert "--column announced='seen'" in join(text).warnings[0]
    assert join(text, columns={"announced": "seen"}).frame["eps"].to_list() == [None, None, None, 1, 1, *NONE]


def test_a_daily_value_applies_on_its_own_day(join):
    panel = join("date,code,cap\n2024-04-02,sz.000001,5\n2024-04-08,sz.000001,6\n2024-04-02,sh.600001,7\n")
    assert panel.frame["cap"].to_list() == [None, 5, 5, 6, 6, *NONE]
    assert "'sh.600001'" in panel.warnings[0] and "'600000.SH'" in panel.warnings[1]


@pytest.mark.parametrize("header", ["date", "报告期"])
def test_period_ends_wait_as_long_as_the_user_says(header, join):
    text = f"{header},code,roe\n2023-12-31,1,8\n2024-03-31,1,2\n2023-12-31,600000,7\n"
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


def joined(bars, *tables, **options):
    """What the joins add, before prices are settled."""
    options, log = ReadOptions(joins=tables, **options), Log()
    return with_joins(read_rows(bars, options, log), options, log), log


def test_join_lag_delays_neither_a_factor_nor_daily_figures_nor_members():
    factor = pl.DataFrame({"code": "000001", "date": [DAYS[0], DAYS[3]], "adj_factor": [1, 2], "roe": [5, 6]})
    daily = BARS.select("date", "symbol", pe=pl.col("date").dt.day())
    weights = pl.DataFrame({"code": "000001", "date": [date(2024, 2, 29), date(2024, 3, 31)], "weight": [1, 2]})
    frame, _ = joined(BARS, factor, daily, weights, join_lag=2)
    assert frame.head(5).select("adj_factor", "roe", "pe", "weight").to_dict(as_series=False) == {
        "adj_factor": [1, 1, 1, 2, 2],
        "roe": [None, None, 5, 5, 5],
        "pe": [1, 2, 3, 8, 9],
        "weight": [2] * 5,
    }


def test_baostocks_cumulative_factor_is_the_one_taken(write):
    text = "code,dividOperateDate,foreAdjustFactor,backAdjustFactor,adjustFactor\nsz.000001,2024-04-03,1,2.5,1.25\n"
    assert joined(BARS, write("adjust.csv", text))[0]["adj_factor"].to_list() == [None, None, 2.5, 2.5, 2.5, *NONE]


YEARS = pl.date_range(date(2022, 1, 1), date(2023, 12, 31), eager=True).to_frame("date")
LONG = YEARS.filter(pl.col("date").dt.weekday() < 6).join(
    pl.DataFrame({"symbol": list("ABCDE"), "close": 10.0}), how="cross"
)
QUARTERS = (
    LONG.group_by("symbol", start=pl.col("date").dt.truncate("1q"))
    .agg(last_bar=pl.col("date").max())
    .with_columns(end=pl.col("last_bar").dt.month_end())
    .with_columns(growth=pl.col("end").to_physical() + 0.5)
    .sort("symbol", "start")
)
FILLED_IN = LONG.sort("date").join_asof(
    QUARTERS.sort("last_bar"), left_on="date", right_on="last_bar", by="symbol", check_sortedness=False
)


def waits(frame):
    """Days from the end of the quarter that each value is about."""
    return (frame["date"].to_physical() - frame["growth"].floor()).drop_nulls()


@pytest.mark.parametrize(
    "dates",
    [
        {"end_date": "end"},
        {"date": "end"},
        {"trade_date": "last_bar"},
        {"date": "start"},
        {"start_date": "start"},
        {"start_date": "start", "end_date": "end"},
        {"from": "start", "to": pl.col("end") + timedelta(1)},
        {"period_start": "start", "period_end": "end"},
        {"ann_date": "end", "end_date": "end"},
        {"ann_date": pl.lit(None, pl.Date), "end_date": "end"},
        {
            "date": "end",
            "fillingDate": pl.when(pl.col("end").dt.year() < 2023)
            .then("end")
            .otherwise(pl.col("end") + timedelta(121)),
        },
        {"报告期": pl.format("{}年第{}季度", pl.col("end").dt.year(), pl.col("end").dt.quarter())},
        {"period": pl.format("Q{} {}", pl.col("end").dt.quarter(), pl.col("end").dt.year())},
        {"year": pl.col("end").dt.year(), "month": pl.col("end").dt.month()},
        {"quarter": pl.format("{}Q{}", pl.col("end").dt.year(), pl.col("end").dt.quarter())},
    ],
    ids=lambda dates: "+".join(dates),
)
def test_a_quarters_figure_waits_four_months_however_it_is_dated(dates):
    frame, log = joined(LONG, QUARTERS.select("symbol", "growth", **dates))
    assert 118 <= waits(frame).min() <= 124
    assert "4 months" in log.warnings[0]


def test_a_quarters_figure_that_was_filled_in_daily_waits_too():
    daily = FILLED_IN.select("date", "symbol", "growth")
    for frame, log in (joined(LONG, daily), joined(daily.with_columns(close=10.0))):
        assert 118 <= waits(frame).min() <= 124
        assert "growth changes only as quarters end" in log.warnings[0]
    assert waits(joined(LONG, daily, join_lag=0)[0]).min() <= 0


def test_the_markets_own_figures_do_not_wait():
    months = LONG.group_by("symbol", pl.col("date").dt.month().alias("m"), pl.col("date").dt.year().alias("y"))
    months = months.agg(pl.col("date").max()).select("symbol", "date", score=pl.col("date").to_physical())
    frame, log = joined(LONG, months, QUARTERS.select("symbol", date="end", market_cap="growth"))
    assert [waits(frame.with_columns(growth=name)).min() for name in ("score", "market_cap")] == [0, 0]
    assert not log.warnings
    assert waits(joined(LONG, months.rename({"score": "growth"}))[0]).min() == 46


def test_a_monthly_series_dated_by_its_first_day_waits_for_the_month_to_end():
    months = YEARS.filter(pl.col("date").dt.day() == 1).with_columns(growth=pl.col("date").dt.month_end().to_physical())
    assert waits(joined(LONG, months)[0]).min() == 46


def test_a_folder_of_one_file_a_quarter(tmp_path):
    for (end,), rows in QUARTERS.group_by("end"):
        rows.select("symbol", "growth").write_csv(tmp_path / f"results_{end:%Y%m%d}.csv")
    assert waits(joined(LONG, tmp_path)[0]).min() >= 120


def test_undated_numbers_are_unusable_unless_the_user_says_so(join):
    text = "code,sector,cap,list_date\n000001,Banks,5,19910403\n"
    panel = join(text)
    assert list(panel.unusable) == ["cap"] and "--undated" in panel.unusable["cap"]
    assert panel.frame["sector"][0] == "Banks"
    assert "is_st" in join("code,is_st\n000001,1\n").unusable
    assert join("code\n000001\n", "mine.csv").frame["mine"].to_list() == [1] * 5 + [0] * 5
    assert join(text, undated=True).frame["cap"].to_list() == [5] * 5 + NONE


@pytest.mark.parametrize(
    ("header", "original", "revised"),
    [("update_flag", 0, 1), ("Typrep", "A", "B"), ("is_restated", "no", "yes"), ("form", "10-K", "10-K/A")],
)
def test_of_a_statement_and_its_revision_the_original_counts(header, original, revised, join):
    rows = f"1,20240401,2023,9,{revised}\n1,20240401,2023,8,{original}\n1,20240403,2023,7,{revised}\n"
    assert join(f"code,ann_date,period,eps,{header}\n" + rows).frame["eps"].to_list() == [None, 8, 8, 7, 7, *NONE]


def test_a_conflict_blocks_only_its_column_and_where_settles_it(join):
    text = "ticker,datekey,dimension,eps,assets\n1,2024-04-01,ARQ,1,50\n1,2024-04-01,ART,4,50\n"
    panel = join(text)
    assert "--where dimension=ARQ" in panel.unusable["eps"] and panel.frame["assets"][1] == 50
    assert join(text, where={"dimension": "ART"}).frame["eps"][1] == 4
    with pytest.raises(InputError, match="--where dimension=MRQ: no row"):
        join(text, where={"dimension": "MRQ"})


WEIGHTS = "index_code,con_code,trade_date,weight\n300,000001.SZ,20240401,60\n905,600000.SH,20240403,70\n"


def test_one_indexs_list_does_not_replace_anothers(join):
    frame = join(WEIGHTS + "300,000002.SZ,20240409,1\n").frame
    assert frame["weight"].to_list() == [60, 60, 60, 60, 0, 0, 0, 70, 70, 70]
    assert frame["weight_905"].to_list() == [0] * 7 + [70] * 3


def test_indices_are_told_apart_by_weights_that_add_up(join):
    rows = "a,1,20240401,100\nb,600000,20240401,100\nb,600000,20240403,99\n"
    assert join("basket,code,date,weight\n" + rows).frame["weight"].to_list() == [100] * 7 + [99] * 3


def test_a_stock_in_two_indices_has_no_one_weight(join):
    text = WEIGHTS + "905,000001.SZ,20240403,30\n"
    assert "'weight_300', 'weight_905'" in join(text).unusable["weight"]
    assert join(text, where={"index_code": "905"}).frame["weight"].to_list() == [0, 0, 30, 30, 30, 0, 0, 70, 70, 70]


def test_two_indices_prices_in_one_table(join):
    frame = join("ts_code,trade_date,close\n000300.SH,20240401,7\n000905.SH,20240401,9\n").frame
    assert frame.select("close_000300_sh", "close_000905_sh").unique().rows() == [(7, 9)]


def test_qlibs_spells_have_no_header_and_include_their_last_day(join):
    text = "SZ000001\t2024-04-01\t2024-04-02\nSH600000\t2024-04-03\t2024-04-08\nSZ000001\t2024-04-09\t2099-12-31\n"
    assert join(text, "csi300.txt").frame["csi300"].to_list() == [1, 1, 0, 0, 1, 0, 0, 1, 1, 0]


def test_a_spell_inside_another_ends_when_it_says(join):
    text = "code,in_date,out_date,industry\n1,20200101,20300101,Banks\n1,20240402,20240408,Brokers\n"
    assert join(text).frame["industry"].to_list() == ["Banks", "Brokers", "Brokers", "Banks", "Banks", *NONE]


def test_a_days_limit_price_is_not_carried_to_the_next():
    limits = BARS.select("date", "symbol", up_limit=11.0, pe=5.0).filter(pl.col("date") != DAYS[4])
    assert joined(BARS, limits)[0].select("up_limit", "pe").row(4) == (None, 5)


def test_a_delisting_after_the_last_bar_reaches_that_bar(write):
    bars = BARS.filter((pl.col("symbol") != "000001.SZ") | (pl.col("date") < DAYS[2]))
    table = write("delist.csv", "code,DLSTDT,DLRET\n1,2024-04-08,-0.3\n600000,2025-01-01,-1\n")
    assert joined(bars, table)[0]["dlret"].to_list() == [None, -0.3, *NONE]


def test_frames_join_as_files_do():
    members = pd.DataFrame({"code": ["600000"], "in_date": pd.to_datetime(["2024-04-03"])})
    rates = pd.Series([1.5, 2.5], pd.to_datetime(["2024-04-02", "2024-04-08"]), name="rate")
    frame, _ = joined(BARS, ("csi300", members), rates)
    assert frame["csi300"].to_list() == [0] * 7 + [1] * 3
    assert frame["rate"].to_list() == [None, 1.5, 1.5, 2.5, 2.5] * 2


@pytest.mark.parametrize(
    "text",
    [
        "date,close\n2024-04-02,100\n2024-04-03,110\n2024-04-09,121\n",
        "observation_date,SP500\n2024-04-02,100\n2024-04-03,110\n2024-04-08,.\n2024-04-09,121\n",
        "日期,单位净值,涨跌幅\n2024-04-02,100,0\n2024-04-03,110,10\n2024-04-09,121,10\n",
        "Date,Close,Adj Close\n2024-04-02,200,100\n2024-04-03,110,110\n2024-04-09,121,121\n",
        "code,date,close,pre_close\n1,2024-04-02,100,99\n1,2024-04-03,55,50\n1,2024-04-09,60.5,58\n",
        "date,close,adj_factor\n2024-04-02,100,1\n2024-04-03,110,2\n2024-04-09,121,2\n",
    ],
    ids=["plain", "FRED", "a fund's value", "adjusted close", "pre_close", "adjusted already"],
)
def test_a_benchmark_is_one_continuous_series_for_every_stock(text, write):
    frame, log = joined(BARS, benchmark=write("index.csv", text))
    assert frame["benchmark_close"].to_list() == pytest.approx([None, 100, 110, 110, 121] * 2)
    assert "no value on 1 date" in " ".join(log.warnings) and "lacks 1 date" in " ".join(log.warnings)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("ts_code,date,close\nA,2024-04-02,1\nB,2024-04-02,2\n", "--where ts_code=A"),
        ("date,close\n2020-01-02,1\n", "runs from 2020-01-02"),
        ("date,ret\n2024-04-02,0.01\n", "prices, not returns"),
    ],
)
def test_benchmarks_that_are_refused(text, cause, write):
    with pytest.raises(InputError, match=cause):
        joined(BARS, benchmark=write("index.csv", text))


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("date,code,pe\n2024-04-02,AAPL,1\n", "no symbol in extra.csv"),
        ("date,code,pe\n2024-04-02,600000,1\n2024-04-02,600000,2\n", "row 2 and extra.csv, row 3 are conflicting"),
        ("600000,2023-12-31,2024-04-02,5\n1,2023-12-31,2024-04-03,6\n", "no header row"),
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


@pytest.mark.parametrize(("length", "opening"), [("1w", 0), ("1w", -1), ("1mo", 0), ("1q", 0)])
def test_a_bar_dated_by_its_first_day_waits_for_its_last(length, opening):
    days = LONG.select("date").unique()
    periods = days.group_by(start=pl.col("date").dt.truncate(length)).agg(close=pl.col("date").max().to_physical())
    index = periods.select(date=pl.col("start") + timedelta(opening), close="close").sort("date")
    frame, _ = joined(LONG, ("index", index), benchmark=index)
    for name in ("index_close", "benchmark_close"):
        assert (frame["date"].to_physical() - frame[name]).min() == 0


def test_bars_that_are_dated_by_first_days_themselves_meet_their_like():
    weeks = LONG.filter(pl.col("date").dt.weekday() == 1)
    frame, _ = joined(weeks, benchmark=weeks.select("date", close=pl.col("date").to_physical()).unique())
    assert (frame["date"].to_physical() == frame["benchmark_close"]).all()


@pytest.mark.parametrize("length", ["1q", "1y"])
def test_a_statement_merged_on_its_year_or_quarter_waits_for_that_to_end(length):
    days = pl.date_range(date(2019, 1, 1), date(2022, 12, 31), eager=True).to_frame("date")
    bars = days.filter(pl.col("date").dt.weekday() < 6).join(LONG.select("symbol", "close").unique(), how="cross")
    end = pl.col("date").dt.truncate(length).dt.offset_by(length) - timedelta(1)
    assert 120 <= waits(joined(bars.with_columns(growth=end.to_physical() + 0.5))[0]).min() <= 125


def test_an_announcement_before_the_period_ends_is_a_slip_unless_many_are():
    table = QUARTERS.select("symbol", "growth", end_date="end", ann_date=pl.col("end") + timedelta(20))
    early = table["end_date"] - timedelta(60)
    assert waits(joined(LONG, table.with_columns(table["ann_date"].scatter(2, early[2])))[0]).min() == 21
    assert waits(joined(LONG, table.with_columns(ann_date=early))[0]).min() == -59


def test_an_undated_listing_status_is_unusable(join):
    assert list(join("ts_code,industry,list_status\n000001.SZ,Banks,D\n").unusable) == ["list_status"]


@pytest.mark.parametrize("headers", ["SECUCODE,REPORT_DATE,NOTICE_DATE", "order_book_id,quarter,info_date"])
def test_eastmoneys_and_ricequants_statements(headers, join):
    panel = join(f"{headers},eps\n000001.SZ,2023-12-31,2024-04-03,1\n600000.SH,2023-12-31,2024-04-08,2\n")
    assert panel.frame["eps"].to_list() == [None, None, None, 1, 1, None, None, None, None, 2]
