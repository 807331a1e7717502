"""Rows that share a symbol and a date, and symbols that share a stock."""

import polars as pl
import pytest

from localagent.errors import InputError
from localagent.panel.log import Log
from localagent.panel.options import ReadOptions
from localagent.panel.read.bars import read_rows
from localagent.panel.symbols import spellings


@pytest.fixture
def read(write):
    def read(text, **options):
        log = Log()
        return read_rows(write("X.csv", text), ReadOptions(**options), log), log

    return read


def others(cells):
    return "".join(f"2024-01-02,S{number},5,{cells}\n" for number in range(120))


def test_rows_that_agree_in_every_price_are_one_bar(read):
    text = "date,symbol,close,distcd,divamt\n2024-01-02,A,7,1232,0.2\n2024-01-02,A,7.0000001,1272,1\n" + others(",")
    frame, log = read(text)
    assert frame.select("close", "distcd", "divamt").row(0) == (7, None, 1.2)
    assert len(frame) == 121 and not log.unusable


def test_a_repeated_row_fills_in_what_the_other_lacks(read):
    frame, _ = read("date,symbol,close,pe\n2024-01-02,A,,3\n2024-01-02,A,7,\n")
    assert frame.select("close", "pe").rows() == [(7, 3)]


def test_a_column_that_often_differs_is_unusable(read):
    _, log = read("date,symbol,close,theme\n2024-01-02,A,7,AI\n2024-01-02,A,7,Cars\n")
    assert "--where theme=AI" in log.unusable["theme"]


def test_an_exchanges_bonds_do_not_stand_in_for_the_shares(read):
    rows = ["01,A,EQ,10", "01,A,N3,997", "02,A,N3,998", "03,A,BE,11", "01,BOND,GS,100"]
    frame, log = read("date,symbol,series,close\n" + "".join(f"2024-03-{row}\n" for row in rows))
    assert frame["close"].to_list() == [10, 11, 100]
    assert "'N3'" in log.warnings[0]


@pytest.mark.parametrize(
    ("header", "main", "other"), [("BOARDID", "TQBR", "SMAL"), ("TPMERC", 10, 30), ("m", "a", "b")]
)
def test_the_series_that_holds_most_of_the_file_is_the_stock(header, main, other, read):
    frame, _ = read(f"date,symbol,close,{header}\n2024-01-02,S0,9,{other}\n2024-01-03,S0,9,{other}\n" + others(main))
    assert frame["close"].to_list() == [5] * 120


def test_two_exchanges_are_not_chosen_between(read):
    text = "date,symbol,close,Exchange\n2024-01-02,S0,9,SH\n" + others("SZ")
    with pytest.raises(InputError, match="--where Exchange=SH"):
        read(text)
    assert read(text, where={"Exchange": "SH"})[0]["close"].to_list() == [9]


def test_codes_that_lost_their_zeros_are_the_same_stocks(read):
    frame, log = read("date,symbol,close\n2024-01-02,000001,10\n2024-01-03,1,4\n2024-01-03,7,3\n2024-01-03,600000,2\n")
    assert frame["symbol"].to_list() == ["000001", "000001", "000007", "600000"]
    assert "'1' is '000001'" in log.warnings[0]


@pytest.mark.parametrize(
    ("rows", "stocks"),
    [
        ("02,600000.SH,10 03,sh600000,10.1", 1),
        ("02,BRK.B,10 02,BRK-B,10 03,BRK-B,11", 1),
        ("02,000700,10 02,700,300", 2),
        ("02,BCPC,10 03,BCpC,25", 2),
    ],
)
def test_prices_tell_whether_two_spellings_are_one_stock(rows, stocks, read):
    frame, _ = read("date,symbol,close\n" + "".join(f"2024-01-{row}\n" for row in rows.split()))
    assert frame["symbol"].n_unique() == stocks
    assert not frame.select(pl.struct("symbol", "date").is_duplicated().any()).item()


@pytest.mark.parametrize(
    "symbols",
    [("000001.SH", "000001.SZ"), ("000001.SH", "000001"), ("00700", "000700"), ("A_1", "B_1"), ("GE_23", "23")],
)
def test_codes_that_only_look_alike(symbols):
    assert spellings(symbols) == {}
