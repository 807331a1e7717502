"""The same two made-up bars, in the layout of one vendor after another."""

import json
from datetime import date

import polars as pl
import pytest

from localagent.panel.load import load_panel, load_with_log

DAYS = [date(2024, 1, 12), date(2024, 1, 15)]
BARS = {"open": [10.0, 10.5], "high": [11.0, 12.0], "low": [9.5, 10.25], "close": [10.5, 11.5], "volume": [1200, 34000]}
TWO = "2024-01-12,10,11,9.5,10.5,1200\n2024-01-15,10.5,12,10.25,11.5,34000\n"

# name: (the stock's symbol, the file's text, its encoding)
EXPORTS = {
    "wind": (
        "000001.SZ",
        "代码,名称,日期,开盘价(元),最高价(元),最低价(元),收盘价(元),成交量(股)\n"
        '000001.SZ,某银行,2024-01-12,10,11,9.5,10.5,"1,200"\n000001.SZ,某银行,2024-01-15,10.5,12,10.25,11.5,"34,000"\n'
        ",,,,,,,\n数据来源：Wind,,,,,,,\n",
        "gbk",
    ),
    "wind database": (
        "000001.SZ",
        "S_INFO_WINDCODE|TRADE_DT|S_DQ_OPEN|S_DQ_HIGH|S_DQ_LOW|S_DQ_CLOSE|S_DQ_VOLUME|S_DQ_TRADESTATUS\n"
        "000001.SZ|20240112|10|11|9.5|10.5|1200|交易\n000001.SZ|20240115|10.5|12|10.25|11.5|34000|交易\n"
        "000001.SZ|20240116|11.5|11.5|11.5|11.5||停牌\n",
        "utf-8",
    ),
    "two languages": ("X", "日期,开盘价,最高价,最低价,收盘价,成交量\nDate,open,high,low,close,volume\n" + TWO, "utf-8"),
    "resset": ("X", "日期_Date,开盘价_Oppr,最高价_Hipr,最低价_Lopr,收盘价_Clpr,成交量_Trdvol\n" + TWO, "gbk"),
    "choice": (
        "000001",
        "证券代码,证券名称,交易时间,开盘价,最高价,最低价,收盘价,涨跌幅%,成交量\n"
        '="000001",某银行,2024年1月12日,10,11,9.5,10.5,--,0.12万\n="000001",某银行,2024年1月15日,10.5,12,10.25,11.5,9.52,3.4万\n'
        "\n数据来源：东方财富Choice数据\n",
        "utf-8-sig",
    ),
    "tonghuashun": (
        "X",
        "时间\t开盘\t最高\t最低\t收盘\t涨幅\t总手\t\n"
        "2024-01-12,五\t10.00\t11.00\t9.50\t10.50\t--\t1,200\t\n2024-01-15,一\t10.50\t12.00\t10.25\t11.50\t+9.52%\t34,000\t\n",
        "gbk",
    ),
    "netease": (
        "600000",
        "日期,股票代码,名称,收盘价,最高价,最低价,开盘价,涨跌幅,成交量\r\n2024-01-16,'600000,某银行,0.0,0.0,0.0,0.0,None,0\r\n"
        "2024-01-15,'600000,某银行,11.5,12,10.25,10.5,9.52,34000\r\n2024-01-12,'600000,某银行,10.5,11,9.5,10,None,1200\r\n",
        "gbk",
    ),
    "tab before codes": (
        "000001",
        "代码,日期,开盘,最高,最低,收盘,成交量\n" + "".join(f"\t000001,{line}\n" for line in TWO.split()),
        "utf-8",
    ),
    "ricequant": (
        "000001.XSHE",
        "order_book_id,date,open,high,low,close,volume\n" + "".join(f"000001.XSHE,{line}\n" for line in TWO.split()),
        "utf-8",
    ),
    "crsp": (
        "10001",
        "PERMNO,date,TICKER,BIDLO,ASKHI,PRC,VOL,RET,CFACPR,OPENPRC\n"
        "10001,12JAN2024,AB,9.5,11,10.5,1200,C,1,10\n10001,15JAN2024,,10.25,12,-11.5,34000,0.095,1,10.5\n",
        "utf-8",
    ),
    "bloomberg": (
        "AB US Equity",
        "Security,AB US Equity\nStart Date,1/12/2024 0:00\nEnd Date,1/16/2024 0:00\nPeriod,D\n\n"
        "Date,PX_OPEN,PX_HIGH,PX_LOW,PX_LAST,PX_VOLUME\n1/12/2024,10,11,9.5,10.5,1200\n1/15/2024,10.5,12,10.25,11.5,34000\n"
        "1/16/2024,#N/A N/A,#N/A N/A,#N/A N/A,#N/A N/A,#N/A N/A\n",
        "utf-8",
    ),
    "stooq": (
        "AB.US",
        "<TICKER>,<PER>,<DATE>,<TIME>,<OPEN>,<HIGH>,<LOW>,<CLOSE>,<VOL>,<OPENINT>\n"
        "AB.US,D,20240112,000000,10,11,9.5,10.5,1200,0\nAB.US,D,20240115,000000,10.5,12,10.25,11.5,34000,0\n",
        "utf-8",
    ),
    "stooq in polish": ("X", "Data,Otwarcie,Najwyzszy,Najnizszy,Zamkniecie,Wolumen\n" + TWO, "utf-8"),
    "metastock": (
        "AB",
        "<TICKER>,<DTYYYYMMDD>,<OPEN>,<HIGH>,<LOW>,<CLOSE>,<VOL>\r"
        "AB,20240112,10,11,9.5,10.5,1200\rAB,20240115,10.5,12,10.25,11.5,34000\r",
        "utf-8",
    ),
    "alpha vantage": ("X", "date,1. open,2. high,3. low,4. close,5. volume\n" + TWO, "utf-8"),
    "tiingo": (
        "X",
        "date,close,high,low,open,volume,adjClose,adjHigh,adjLow,adjOpen,splitFactor\n"
        "2024-01-12T00:00:00.000Z,10.5,11,9.5,10,1200,10.5,11,9.5,10,1\n"
        "2024-01-15T00:00:00.000Z,11.5,12,10.25,10.5,34000,11.5,12,10.25,10.5,1\n",
        "utf-8",
    ),
    "polygon files": (
        "NA",
        "ticker,volume,open,close,high,low,window_start,transactions\n"
        "NA,1200,10,10.5,11,9.5,1705035600000000000,7\nNA,34000,10.5,11.5,12,10.25,1705294800000000000,9\n",
        "utf-8",
    ),
    "polygon api": (
        "AB",
        "T,v,o,c,h,l,t,n\nAB,1200,10,10.5,11,9.5,1705093200000,7\nAB,34000,10.5,11.5,12,10.25,1705352400000,9\n",
        "utf-8",
    ),
    "quantmod": (
        "AB",
        '"","AB.Open","AB.High","AB.Low","AB.Close","AB.Volume"\n' + TWO,
        "utf-8",
    ),
    "yahoo page": (
        "X",
        "Date\tOpen\tHigh\tLow\tClose*\tVolume\nJan 15, 2024\t10.50\t12.00\t10.25\t11.50\t34,000\n"
        "Jan 12, 2024\t10.00\t11.00\t9.50\t10.50\t1,200\n*Close price adjusted for splits.\n",
        "utf-16",
    ),
    "german": (
        "X",
        "sep=;\nDatum;Eröffnung;Hoch;Tief;Schlusskurs;Stücke\n12.01.2024;10,00 €;11,00 €;9,50 €;10,50 €;1.200\n"
        "15.01.2024;10,50 €;12,00 €;10,25 €;11,50 €;34.000\n",
        "cp1252",
    ),
    "french": (
        "X",
        "Date;Ouverture;Plus haut;Plus bas;Clôture;Volume\n12 janv. 2024;10;11;9,5;10,5;1\u202f200\n"
        "15 janv. 2024;10,5;12;10,25;11,5;34\xa0000\n",
        "utf-8",
    ),
    "spanish": (
        "X",
        '"Fecha","Último","Apertura","Máximo","Mínimo","Vol."\n"15.01.2024","11,50","10,50","12,00","10,25","34,00K"\n'
        '"12.01.2024","10,50","10,00","11,00","9,50","1,20K"\n',
        "utf-8",
    ),
    "korean": ("X", "날짜,시가,고가,저가,종가,거래량\n" + TWO, "utf-8"),
    "more titles than bars": (
        "X",
        '"Historical Data"\n"From 2024-01-02 to 2024-01-16"\nFR0000000001\nAs of 18:00\n'
        'Date;Open;High;Low;Close;"Number of Shares"\n' + TWO.replace(",", ";"),
        "utf-8",
    ),
    "a shared word": ("X", "date,day_open,day_high,day_low,day_close,day_volume\n" + TWO, "utf-8"),
    "a ticker row and a last empty column": (
        "M&M.NS",
        "Price,Open,High,Low,Close,Volume,\nTicker" + ",M&M.NS" * 5 + ",\nDate,,,,,,\n" + TWO.replace("\n", ",\n"),
        "utf-8",
    ),
    "lined up": (
        "X",
        "      Date  Open  High    Low  Close  Volume\n2024-01-12  10.0  11.0   9.50   10.5    1200\n"
        "2024-01-15  10.5  12.0  10.25   11.5   34000\n",
        "utf-8",
    ),
    "titles and totals": (
        "X",
        'Prices, daily\nExported,2024-02-01\n\n, Date ,OPEN,High,Low,"Close\n(USD)",Volume\n'
        "0,2024-01-12,10,11,9.5,10.5,1200\n\n,Date,OPEN,High,Low,Close,Volume\n1,2024-01-15,10.5,12,10.25,11.5,34000\n"
        ",Total,,,,,35200\n",
        "utf-8",
    ),
}


@pytest.mark.parametrize("name", EXPORTS)
def test_each_kind_of_export_gives_the_same_bars(name, write):
    symbol, text, encoding = EXPORTS[name]
    frame = load_panel(write("X.csv", text, encoding)).frame
    assert frame.select("date", "symbol", *BARS).to_dict(as_series=False) == {
        "date": DAYS,
        "symbol": [symbol] * 2,
        **BARS,
    }


BY_FIELD = "2024-01-12,1,,5,\n2024-01-15,2,3,6,7\n"
BY_STOCK = "2024-01-12,1,5,,\n2024-01-15,2,6,3,7\n"
SIDE_BY_SIDE = {
    "fields first": "Price,Close,Close,Volume,Volume\nTicker,C,LOW,C,LOW\nDate,,,,\n" + BY_FIELD,
    "stocks first": "Ticker,C,C,LOW,LOW\nPrice,Close,Volume,Close,Volume\nDate,,,,\n" + BY_STOCK,
    "no labels": ",Close,Close,Volume,Volume\n,C,LOW,C,LOW\nDate,,,,\n" + BY_FIELD,
    "merged fields": "Price,Close,,Volume,\nTicker,C,LOW,C,LOW\nDate,,,,\n" + BY_FIELD,
    "merged stocks": ",C,,LOW,\nDates,PX_LAST,PX_VOLUME,PX_LAST,PX_VOLUME\n" + BY_STOCK,
    "own dates": "C,,,,LOW,,\nDate,Close,Volume,,Date,Close,Volume\n"
    "2024-01-12,1,5,,2024-01-15,3,7\n2024-01-15,2,6,,,,\n",
    "flattened": "Date,Close_C,Close_LOW,Volume_C,Volume_LOW\n" + BY_FIELD,
    "wide": "Date,C,LOW\n2024-01-12,1,\n2024-01-15,2,3\n",
    "wide under a title": "Closing prices\n\n,C,LOW\n2024-01-12,1,\n2024-01-15,2,3\n",
    "wide under a field": "Price,Close,Close\nTicker,C,LOW\nDate,,\n2024-01-12,1,\n2024-01-15,2,3\n",
    "wide with names": ",收盘价,收盘价\n,C,LOW\n日期,花旗,劳氏\n2024-01-12,1,\n2024-01-15,2,3\n",
    "dates across": "Ticker,2024-01-12,2024-01-15\nC,1,2\nLOW,,3\n",
}


@pytest.mark.parametrize("name", SIDE_BY_SIDE)
def test_stocks_side_by_side(name, load):
    frame = load(SIDE_BY_SIDE[name]).frame
    assert frame.select("symbol", "date", "close").rows() == [("C", DAYS[0], 1), ("C", DAYS[1], 2), ("LOW", DAYS[1], 3)]
    if "volume" in SIDE_BY_SIDE[name].lower():
        assert frame["volume"].to_list() == [5, 6, 7]


def test_a_wide_table_keeps_numeric_codes_and_says_what_it_assumed(load):
    panel = load("日期,000001,600000\n20240112,1.5,2.5\n20240115,1.6,2.6\n")
    assert panel.frame["symbol"].to_list() == ["000001", "000001", "600000", "600000"]
    assert "wide table" in panel.warnings[0]


def test_a_wide_table_with_thousands_set_apart_by_any_space(load):
    assert load("date;A;B\n2024-01-12;1\xa0200,50;2\u202f300,25\n").frame["close"].to_list() == [1200.5, 2300.25]


def test_a_wide_table_reports_the_columns_that_are_no_stock(load):
    panel = load("date,A,B,C,remarks\n2024-01-12,1,2,,checked\n")
    assert panel.frame["symbol"].to_list() == ["A", "B"]
    assert "'remarks', 'C'" in panel.warnings[0]


def test_real_exports_match_their_expected_values(shared):
    folder = shared / "data/forms"
    for name, expected in json.loads((folder / "expected.json").read_text(encoding="utf-8")).items():
        panel, log = load_with_log(folder / name)
        frame, spot = panel.frame, expected["spot"]
        rows = frame["date"].n_unique() if name.startswith("wide") else len(frame) + log.halted_rows
        assert rows == expected["rows_in_file"], name
        found = frame.filter(pl.col("symbol") == spot["symbol"], pl.col("date") == date.fromisoformat(spot["date"]))
        assert found["close"].to_list() == [spot["close"]], name
        assert frame["symbol"].n_unique() == expected["symbols"], name
        assert [str(frame["date"].min()), str(frame["date"].max())] == [expected["first_date"], expected["last_date"]]
