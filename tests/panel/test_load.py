import gzip
import keyword
from datetime import date, datetime

import pandas as pd
import polars as pl
import pytest
import xlsxwriter
from hypothesis import given
from hypothesis import strategies as st
from polars.testing import assert_frame_equal

from localagent.errors import InputError
from localagent.panel import limits
from localagent.panel.aliases import vendor_column
from localagent.panel.load import load_panel
from localagent.panel.options import ReadOptions
from localagent.panel.read import delimited, sources
from localagent.panel.read.names import identifier
from localagent.panel.saved import save_panel
from localagent.panel.simulate import simulated_market

MARKET = simulated_market(stocks=6, days=40)
FRAME = MARKET.frame
HEADER = "date,symbol,close,volume\n"


def assert_is_market(source, columns=FRAME.columns):
    assert_frame_equal(load_panel(source).frame, FRAME.select(columns), check_exact=True)


@pytest.mark.parametrize("writer", ["write_csv", "write_parquet", "write_ipc"])
def test_shuffled_rows_come_back_in_order(writer, tmp_path):
    getattr(FRAME.sample(fraction=1, shuffle=True, seed=0), writer)(tmp_path / "prices [1].dat")
    panel = load_panel(tmp_path / "prices [1].dat")
    assert (panel.fingerprint, panel.warnings, panel.simulated) == (MARKET.fingerprint, (), False)


def test_fingerprint_follows_the_content():
    changed = (
        pl.col("close").shift(fill_value=1),
        pl.col("sector").str.to_uppercase(),
        pl.col("date").dt.offset_by("7d"),
    )
    prints = {load_panel(FRAME.with_columns(change)).fingerprint for change in changed}
    assert len(prints | {MARKET.fingerprint}) == 4


def test_a_folder_or_glob_of_one_file_a_stock(tmp_path, write):
    for (symbol,), rows in FRAME.group_by("symbol"):
        (tmp_path / f"{symbol}.csv.gz").write_bytes(gzip.compress(rows.drop("symbol").write_csv().encode()))
    write("README.txt", "Prices from my broker.\nDo not share.\n")
    write(".hidden/old.csv", "date,close\n2024-01-02,1\n")
    assert_is_market(tmp_path)
    assert_is_market(f"{tmp_path}/*.gz")
    assert "README.txt" in load_panel(tmp_path).warnings[0]


def test_a_folder_of_one_file_a_day(tmp_path):
    for (day,), rows in FRAME.group_by("date"):
        rows.drop("date").write_csv(tmp_path / f"bars_{day:%Y%m%d}.csv")
    assert_is_market(tmp_path)


def test_a_folder_of_one_file_a_field(tmp_path):
    for field in ("close", "volume"):
        FRAME.pivot("symbol", index="date", values=field).write_csv(tmp_path / f"{field}.csv")
    assert_is_market(tmp_path, ["date", "symbol", "close", "volume"])


def test_partitioned_parquet(tmp_path):
    FRAME.to_pandas().to_parquet(tmp_path, partition_cols=["symbol"])
    assert_is_market(tmp_path)


def test_one_file_settles_the_date_order_of_its_folder(tmp_path, write):
    write("A.csv", "date,close\n01/02/2024,1\n")
    write("B.csv", "date,close\n13/02/2024,1\n")
    assert load_panel(tmp_path).frame["date"].to_list() == [date(2024, 2, 1), date(2024, 2, 13)]


def test_a_workbook_with_titles_and_one_sheet_a_stock(tmp_path):
    with xlsxwriter.Workbook(tmp_path / "book.xlsx", {"default_date_format": "yyyy-mm-dd"}) as book:
        book.add_worksheet("Notes").write(0, 0, "From the terminal")
        for symbol in ("000001", "000002"):
            sheet = book.add_worksheet(symbol)
            sheet.write(1, 1, "Daily prices")
            for row, cells in enumerate([["日期", "收盘价"], [datetime(2024, 1, 2), 1 / 3], ["数据来源：终端"]], 3):
                sheet.write_row(row, 1, cells)
    rows = [(date(2024, 1, 2), symbol, 1 / 3) for symbol in ("000001", "000002")]
    assert load_panel(tmp_path / "book.xlsx").frame.rows() == rows
    assert load_panel(tmp_path / "book.xlsx", ReadOptions(sheet="000002")).frame.rows() == rows[1:]


def test_a_failed_formula_in_a_workbook_is_not_an_empty_cell(tmp_path):
    with xlsxwriter.Workbook(tmp_path / "book.xlsx") as book:
        sheet = book.add_worksheet()
        for row, cells in enumerate([["date", "close"], *([f"2024-01-0{day}", 1.5] for day in (2, 3, 4))]):
            sheet.write_row(row, 0, cells)
        sheet.write_formula("B3", "=NA()", None, "#N/A")
        sheet.write_formula("B4", "=1/0", None, "#DIV/0!")
    with pytest.raises(InputError, match="row 4: '#DIV0!' in 'close' is not a number"):
        load_panel(tmp_path / "book.xlsx")


def test_pandas_frames_in_their_usual_shapes():
    frame = FRAME.to_pandas()
    indexed = frame.rename(columns={"symbol": "asset"}).set_index(["date", "asset"])
    assert_is_market(frame.iloc[::-1].astype({"sector": "category"}))
    assert_is_market(indexed)
    assert_is_market(indexed.rename_axis([None, None]).swaplevel())
    assert_is_market(frame.set_index("date", drop=False).tz_localize("Asia/Shanghai").drop(columns="date"))
    assert_is_market(indexed["close"].unstack(), ["date", "symbol", "close"])
    assert_is_market(indexed[["close", "volume"]].unstack(), ["date", "symbol", "close", "volume"])
    one = pd.DataFrame({"Close": ["$1.5", 2]}, index=pd.period_range("2024-01-02", periods=2))
    assert load_panel(one).frame["close"].to_list() == [1.5, 2]


def test_extra_columns_become_inputs_and_groups(load):
    panel = load(
        "date,code,close,peTTM,Change %,returns,yield,52w High,市盈率（动）,Sector,board,isST,blank\n"
        "2024-01-02,000001,1,--,1%,1,1,1,1,10,01,False,\n2024-01-03,000001,1,inf,2%,1,1,1,1,20,02,True,\n"
        "2024-01-04,000001,1,7,2%,1,1,1,1,20,02,True,\n"
    )
    assert panel.numeric_columns == (
        *("close", "pe_ttm", "change_pct", "returns_", "yield_", "x52w_high", "市盈率_动", "is_st"),
    )
    assert panel.frame.select(*panel.text_columns, "symbol", "is_st").row(0) == ("10", "01", "000001", 0)
    assert panel.frame["pe_ttm"].to_list() == [None, None, 7]
    assert "infinite" in panel.warnings[0] and "'blank'" in panel.warnings[1]


def test_digits_that_a_frame_stores_as_text_stay_text():
    assert "board" in load_panel(FRAME.with_columns(board=pl.lit("1"))).text_columns


def test_a_key_written_once_for_a_run_of_rows(load):
    panel = load("symbol,date,close\nA,2024-01-02,1\n,2024-01-03,2\nB,2024-01-02,3\n,2024-01-03,4\n")
    assert panel.frame["symbol"].to_list() == ["A", "A", "B", "B"]
    assert "blank" in panel.warnings[0]


@given(st.text(max_size=12))
def test_any_header_gives_a_usable_name_that_stays_the_same(header):
    name = identifier(header)
    assert name.isidentifier() and not keyword.iskeyword(name)
    assert identifier(name) == name != identifier(header, {name})


def test_stray_text_in_an_extra_column_is_reported(load):
    panel = load("date,close,pe\n2024-01-02,1,5\n2024-01-03,1,亏损\n2024-01-04,1,6\n")
    assert panel.frame["pe"].to_list() == [5, None, 6]
    assert "'亏损'" in panel.warnings[0] and "row 3" in panel.warnings[0]


def test_columns_can_be_named(load):
    assert load("when,what,close,Mid\n2024-01-02,A,1,2\n", columns={"close": "mid", "symbol": "what"}).frame.rows(
        named=True
    ) == [{"date": date(2024, 1, 2), "symbol": "A", "close": 2, "close_2": 1}]
    assert load("2024-01-02,1,2\n2024-01-03,3,4\n", columns={"close": "3"}).frame["close"].to_list() == [2, 4]


@pytest.mark.parametrize("label", ["Ruë Gügâ-Neçbîfé", "\N{MINUS SIGN}x", "银行"])
def test_a_little_utf8_among_digits_is_not_taken_for_another_encoding(label, load):
    rows = "".join(f"2024-01-02,S{number},1.5,{label}\n" for number in range(60))
    assert set(load("date,symbol,close,sector\n" + rows).frame["sector"]) == {label}


def test_labels_that_differ_only_in_spelling_are_one_group(load):
    panel = load(
        "date,symbol,close,sector\n2024-01-02,000001,1,Banks\n2024-01-03,1,1,BANKS\n"
        "2024-01-02,A,1,Caf\xe9\n2024-01-03,A,1,Cafe\u0301\n"
    )
    assert panel.frame["sector"].n_unique() == 2
    assert "'BANKS', 'Banks'" in panel.warnings[0]


def test_encoding_can_be_named(write):
    path = write("X.csv", "日期,收盤價\n2024-01-02,1\n", "big5")
    assert load_panel(path, ReadOptions(encoding="big5")).frame["close"][0] == 1


def test_halted_days_are_not_bars(load):
    panel = load(
        HEADER + "2024-01-02,A,1,5\n2024-01-03,A,1,0\n2024-01-04,A,,5\n2024-01-05,A,1,\n2024-01-02,INDEX,9,0\n"
    )
    assert panel.frame.select("symbol", pl.col("date").dt.day()).rows() == [("A", 2), ("A", 5), ("INDEX", 2)]
    assert panel.warnings == (
        "Left out 1 row with no close, as halted days (X.csv, row 4).",
        "Left out 1 row with no volume or a halt flag, as halted days (X.csv, row 3).",
    )


def test_exact_duplicates_collapse_with_a_notice(load):
    panel = load("id," + HEADER + "1,2024-01-02,A,1,5\n2,2024/1/2,A,1.0,5\n")
    assert len(panel.frame) == 1
    assert "duplicates" in panel.warnings[0]


def test_a_totals_row_is_no_bar_even_if_its_dates_add_up_to_one(load):
    panel = load("code,date,close\nSUM,20240102,1\nA,20240103,2\nTotal,789000000,3\n")
    assert panel.frame["symbol"].to_list() == ["A", "SUM"]


def test_a_short_row_is_reported(load):
    assert "row 3" in load(HEADER + "2024-01-02,A,1,5\n2024-01-03,A,5\n").warnings[0]


LONG = HEADER + "".join(f"2024-01-02,S{number},1.5,5\n" for number in range(300))


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (
            HEADER + "2024-01-02,A,1,5\n2024-01-02,A,2,5\n",
            "row 2 and X.csv, row 3 are conflicting.*close is 1.0 and 2.0",
        ),
        (HEADER + "2024-01-02 09:30,A,1,5\n2024-01-02 09:31,A,1,5\n", "row 2 and X.csv, row 3 are intraday"),
        ("date,time,close\n20240102,093000,1\n20240102,093100,2\n", "intraday"),
        ("date,firm,close\n20240102,A,1\n20240102,B,2\n", "--column symbol=firm"),
        ("Title\n\n" + HEADER + "2024-01-02,A,1,5\n\n2024-01-03,A,ask,5\n", "row 6: 'ask' in 'close' is not a number"),
        (LONG + "2024-01-03,A,1.2.3,5\n", "row 302: '1.2.3'"),
        (LONG + "2024-02-30,A,1,5\n", "row 302: '2024-02-30' is not a date"),
        (LONG + "01/02/2024,A,1,5\n", "row 302: the date '01/02/2024' is ambiguous"),
        (LONG + "0224-01-03,A,1,5\n", "row 302: '0224-01-03' is not a date"),
        (LONG + "2024-01-03,A,1,234.5,5\n", "row 302 has more cells"),
        (LONG + '2024-01-03,"A,1,5\n2024-01-04,A,1,5\n', "row 302 has a quotation mark"),
        (HEADER + "2024-01-02,A,1,234.5,5\n", "row 2 has more cells"),
        (HEADER + "2024-01-02,,1,5\n2024-01-03,A,1,5\n", "row 2 has no symbol"),
        ("date,open,high,low\n2024-01-02,1,2,1\n", "no close column among 'date', 'open'.*--column close="),
        ("symbol,close\nA,1\n", "no date column"),
        ("date,Close (USD),Close (EUR)\n2024-01-02,1,2\n", "could each be the close"),
        ("date,A,B\n2024-01-02,0.01,-0.02\n2024-01-03,-0.01,0.03\n", "negative"),
        ("date,A,B\n2024-01-02,1,2\n2024-01-03,1,x\n", "row 3: 'x' in 'close' of 'B' is not a number"),
        ("2024-01-02,1,2\n2024-01-03,1,2\n", "no header row"),
        (HEADER, "no rows"),
        ("", "empty"),
        ('{"close": [1, 2]}', "not a table"),
        ("PAR1 cut short", "cannot read"),
        ("PK\x03\x04 cut short", "not a readable workbook"),
    ],
    ids=lambda value: value[-30:],
)
def test_refusals_name_the_row_and_cause(text, cause, load):
    with pytest.raises(InputError, match=cause):
        load(text)


def test_bad_options_and_sources_are_refused(load):
    with pytest.raises(InputError, match="close=nope"):
        load(LONG, columns={"close": "nope"})
    with pytest.raises(InputError, match="--encoding"):
        load(LONG, encoding="nope")
    with pytest.raises(InputError, match="does not exist"):
        load_panel("nowhere.csv")
    with pytest.raises(InputError, match="not list"):
        load_panel([1, 2])


@pytest.mark.parametrize(("module", "limit"), [(sources, "MAX_BYTES"), (sources, "MAX_ROWS"), (limits, "MAX_CELLS")])
def test_size_limits(module, limit, load, monkeypatch):
    monkeypatch.setattr(module, limit, 100)
    with pytest.raises(InputError, match=r"too large.*limit is 100"):
        load(LONG)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_a_long_file_is_read_from_the_disk_to_the_same_result(encoding, write, monkeypatch):
    monkeypatch.setattr(sources, "LONG_BYTES", 0)
    monkeypatch.setattr(delimited, "SAMPLE_BYTES", 1000)
    assert_is_market(write("bars [1].csv", FRAME.write_csv(), encoding))
    with pytest.raises(InputError, match="row 302 has more cells"):
        load_panel(write("X.csv", LONG + "2024-01-03,A,1,234.5,5\n", encoding))


def test_a_sparse_panel_is_refused_before_it_takes_gigabytes():
    frame = pl.select(date=pl.int_range(4000).cast(pl.Date), symbol=pl.format("S{}", pl.int_range(4000)), close=1.0)
    with pytest.raises(InputError, match="too sparse: 4,000 rows"):
        load_panel(frame)


@pytest.mark.parametrize("cell", ["XFD1048576", "A1048576", "XFD3"])
def test_a_far_off_cell_is_left_out_of_a_workbook(cell, tmp_path):
    with xlsxwriter.Workbook(tmp_path / "book.xlsx") as book:
        sheet = book.add_worksheet()
        for row, cells in enumerate([["date", "close"], *([f"2024-01-{day:02}", day] for day in range(1, 21))]):
            sheet.write_row(row, 0, cells)
        sheet.write(cell, 7)
        sheet.write_blank("XFC1048575", None, book.add_format({"bold": True}))
    panel = load_panel(tmp_path / "book.xlsx")
    assert panel.frame["close"].to_list() == list(range(1, 21))
    assert cell in panel.warnings[0]


@pytest.mark.parametrize("ending", ["\r", "\r\r\n"])
def test_rows_may_end_in_any_way(ending, load):
    text = ending.join(["date,close", "2024-01-02,1", "2024-01-03,2"]) + "\r\n"
    assert load(text).frame["close"].to_list() == [1, 2]


def test_an_unnamed_column_of_whole_numbers_is_kept_unless_it_counts_rows(load):
    panel = load("2024-01-02,1.5,5300,1\n2024-01-03,1.6,3700,2\n2024-01-04,1.7,4100,3\n", columns={"close": "2"})
    assert panel.frame.drop("date", "symbol", "close").to_dict(as_series=False) == {"column_3": [5300, 3700, 4100]}


@pytest.mark.parametrize(
    ("header", "name"),
    [("pbMRQ", "pb"), ("psTTM", "ps"), ("市盈率(TTM)", "pe"), ("总市值(万元)", "cap"), ("circ_mv", "float_cap")],
)
def test_vendors_columns_are_found_by_what_formulas_call_them(header, name, load):
    panel = load(f"date,close,other,{header}\n2024-01-02,1,2,3\n")
    assert panel.frame[vendor_column(name, panel.numeric_columns)][0] == 3


def test_a_saved_panel_loads_back_the_same(load, tmp_path):
    unadjusted = load("date,close,adj close\n2024-01-02,2,1\n2024-01-03,,\n", adjust=False)
    for panel in (MARKET, unadjusted):
        save_panel(panel, tmp_path / "clean.parquet")
        again = load_panel(tmp_path / "clean.parquet")
        assert_frame_equal(again.frame, panel.frame, check_exact=True)
        assert (again.warnings, again.simulated) == (panel.warnings, panel.simulated)


def test_a_saved_panel_that_was_edited_is_checked_again(tmp_path):
    path = tmp_path / "clean.parquet"
    save_panel(MARKET, path)
    FRAME.reverse().write_parquet(
        path, metadata={"localagent.panel": pl.read_parquet_metadata(path)["localagent.panel"]}
    )
    assert_is_market(path)
