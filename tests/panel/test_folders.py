"""Many files as one panel: folders, archives, and the data folders of Qlib and TongDaXin."""

import gzip
import struct
import zipfile
from datetime import date

import numpy as np
import polars as pl
import pyarrow
import pytest
from polars.testing import assert_frame_equal

from localagent.errors import InputError
from localagent.panel.load import load_panel
from localagent.panel.log import PLACE, Log
from localagent.panel.options import ReadOptions
from localagent.panel.read import alike
from localagent.panel.read.bars import read_rows
from localagent.panel.saved import save_panel

TEXT = "date,close\n2024-01-02,1\n"


def read(source, **options):
    log = Log()
    return read_rows(source, ReadOptions(**options), log), log


def symbols(source):
    return read(source)[0]["symbol"].unique(maintain_order=True).to_list()


@pytest.mark.parametrize(
    "name",
    [
        "{s}-1d-{d:%Y-%m}.csv",
        "{s}_{d:%Y}.csv",
        "{d:%Y%m}_{s}.csv",
        "{s} {d:%b %Y}.csv",
        "{s}_daily_{d:%Y%m%d}_to_{d:%Y%m}28.csv",
        "{s}/{d:%Y-%m}.csv",
        "{s}/{d:%Y}/prices.csv",
        "{d:%Y}/{s}.csv",
    ],
)
def test_a_file_for_each_stock_and_period(name, tmp_path, write):
    for symbol in ("AAQ", "2002"):
        for day in (date(2023, 12, 1), date(2024, 1, 2)):
            write(name.format(s=symbol, d=day), f"date,close\n{day},1\n")
    assert symbols(tmp_path) == ["2002", "AAQ"]


def test_a_code_that_looks_like_a_year_stays(tmp_path, write):
    for code in ("2023", "2024"):
        write(f"TW_{code}.csv", "date,close\n2022-12-30,1\n2024-01-02,2\n")
    assert symbols(tmp_path) == ["TW_2023", "TW_2024"]


def test_a_second_download_is_no_second_stock(tmp_path, write):
    write("A.csv", TEXT)
    write("A (1).csv", TEXT + "2024-01-03,2\n")
    assert read(tmp_path)[0].select("symbol", "close").rows() == [("A", 1), ("A", 2)]


def test_several_sources_are_one_panel(write):
    first, second = write("old/A.csv", TEXT), write("new/A.csv", "Date,Close\n2024-01-03,2\n")
    write("more/B.csv", TEXT)
    frame, _ = read([first, second, first, first.parent.parent / "more"])
    assert frame.select("symbol", "close").rows() == [("A", 1), ("A", 2), ("B", 1)]


def test_every_kind_of_file_in_a_folder_is_read_or_named(tmp_path, write):
    write("A.csv", TEXT)
    write("600000.SH", TEXT)
    (tmp_path / "B.csv.gz").write_bytes(gzip.compress(TEXT.encode()))
    (tmp_path / "C.csv.zst").write_bytes(pyarrow.compress(TEXT.encode(), "zstd", asbytes=True))
    with zipfile.ZipFile(tmp_path / "more.zip", "w") as archive:
        for name in ("x/D.csv", "x/E.txt", "__MACOSX/x/._D.csv", "terms.pdf"):
            archive.writestr(name, TEXT)
    for name in ("A.csv.bak", "LICENSE", "EMPTY.csv"):
        write(name, 'It is "free.\n' * (name != "EMPTY.csv"))
    frame, log = read(tmp_path)
    assert frame["symbol"].to_list() == ["600000.SH", *"ABCDE"]
    assert all(name in " ".join(log.warnings) for name in ("A.csv.bak", "LICENSE", "EMPTY.csv", "terms.pdf"))
    write("F.csv.7z", "7z")
    with pytest.raises(InputError, match=r"F\.csv\.7z is named like the tables beside it"):
        read(tmp_path)


def test_our_own_outputs_are_not_data(tmp_path, write):
    write("A.csv", TEXT)
    before = load_panel(tmp_path)
    write("output.csv", "date,symbol,factor,expression\n2024-01-02,A,1,close\n")
    write("table.csv", "name,expression,rank_ic,rank_icir,closest\nrsi,close,0.1,1,macd\n")
    write("report.html", '<meta name="generator" content="localagent">')
    for name in ("manifest.json", "transcript.jsonl", "factor.csv"):
        write(f"runs/1/{name}", TEXT)
    save_panel(before, tmp_path / "clean.parquet")
    after = load_panel(tmp_path)
    assert (after.fingerprint, after.warnings) == (before.fingerprint, before.warnings)


ROWS = "".join(f"2024-01-{day:02},{day}.5,{day}00\n" for day in range(1, 29)) * 2


@pytest.mark.parametrize(
    ("text", "encoding"),
    [
        ("date,close,volume\n" + ROWS.rstrip(), "utf-8"),
        ("date,close,volume\r\n" + ROWS.replace("\n", "\r\n") + "\r\n", "utf-8-sig"),
        ("日期\t收盘\t成交量\n" + ROWS.replace(",", "\t"), "utf-16"),
        ("{0} 浦发{0} 日线 前复权\n  日期\t  收盘\t  成交量\n" + ROWS + "数据来源:通达信\n", "gbk"),
        ("Price,Close,Volume\nTicker,X{0},X{0}\nDate,,\n" + ROWS, "utf-8"),
        ('date,close,note\n2024-01-02,1,"two\nlines"\n', "utf-8"),
    ],
    ids=["plain", "windows", "utf-16", "TongDaXin", "yfinance", "line break"],
)
def test_files_read_together_are_as_if_read_one_by_one(text, encoding, tmp_path, write, monkeypatch):
    for code in ("600000", "600001", "600002"):
        write(f"{code}.csv", text.format(code), encoding)
    sizes, original = [], alike.read_alike
    monkeypatch.setattr(alike, "read_alike", lambda *given: sizes.append(len(found := original(*given))) or found)
    together, log = read(tmp_path)
    monkeypatch.setattr(alike, "read_alike", lambda *_: {})
    apart, other_log = read(tmp_path)
    assert_frame_equal(together.drop(PLACE), apart.drop(PLACE))
    assert list(map(log.where, together[PLACE])) == list(map(other_log.where, apart[PLACE]))
    assert together["symbol"].n_unique() == 3 and sizes == [0 if "note" in text else 3]
    assert "通达信" not in text or together["name"][-1] == "浦发600002"


@pytest.mark.parametrize(("row", "cause"), [("ask,5", "B.csv, row 58: 'ask'"), ("1,2,3", "B.csv: row 58 has more")])
def test_an_error_among_many_files_names_its_own(row, cause, tmp_path, write):
    for name in "ABC":
        write(f"{name}.csv", "date,close,volume\n" + ROWS + f"2024-02-01,{row}\n" * (name == "B"))
    with pytest.raises(InputError, match=cause):
        read(tmp_path)


@pytest.fixture
def qlib(tmp_path, write):
    write("calendars/day.txt", "2024-01-02\n2024-01-03\n2024-01-04\n2024-01-05\n")
    write("instruments/all.txt", "SH600000\t2024-01-02\t2024-01-05\nSZ000001\t2024-01-03\t2024-01-05\n")
    write("instruments/csi300.txt", "SH600000\t2024-01-02\t2024-01-02\nSH600000\t2024-01-05\t2024-01-05\n")
    features = {
        "sh600000/close": [0, 1, 1.5, np.nan, 2],
        "sh600000/factor": [1, 0.5, np.nan, 0.25],
        "SZ000001/close": [2, 7, 8],
        "sh000300/close": [0, 3000, 3001, 3002, 3003],
    }
    for name, values in features.items():
        write(f"features/{name}.day.bin", "").write_bytes(np.array(values, "<f4").tobytes())
    return tmp_path


def test_qlibs_folder(qlib):
    frame, log = read(qlib)
    assert frame.select("symbol", pl.col("date").dt.day(), "close", "factor", "csi300").rows() == [
        ("SH600000", 2, 1, None, 1),
        ("SH600000", 3, 1.5, 0.5, 0),
        ("SH600000", 5, 2, 0.25, 1),
        ("SZ000001", 4, 7, None, 0),
        ("SZ000001", 5, 8, None, 0),
    ]
    assert log.warnings == ["Skipped indices: 'sh000300'."]
    panel = load_panel(qlib, ReadOptions(benchmark=qlib / "features/sh000300"))
    assert panel.frame["benchmark_close"].to_list() == [3000, 3001, 3003, 3002, 3003]


def test_qlibs_features_must_fit_its_calendar(qlib, write):
    write("calendars/day.txt", "2024-01-02\n")
    with pytest.raises(InputError, match=r"close\.day\.bin is damaged, or runs past"):
        read(qlib)


def test_tongdaxins_folder(tmp_path, write):
    record = struct.pack("<5IfI4x", 20240102, 1001, 1099, 990, 1057, 3.2e10, 3_000_000_000)
    for name in ("sh/lday/sh600000", "sh/lday/sh000001", "sh/lday/sh510300", "sz/lday/sz000001", "bj/lday/bj830799"):
        write(f"vipdoc/{name}.day", "").write_bytes(record)
    write("vipdoc/cw/gpcw20231231.dat", "\0")
    frame, log = read(tmp_path / "vipdoc")
    assert frame["symbol"].to_list() == ["bj830799", "sh600000", "sz000001"]
    bar = frame.select("date", "open", "high", "low", "close", "volume", "amount").row(0)
    assert bar == (date(2024, 1, 2), 10.01, 10.99, 9.9, 10.57, 3e9, 3.2e10)
    assert "'sh000001', 'sh510300'" in log.warnings[1]
    assert symbols(tmp_path / "vipdoc/sh/lday/sh000001.day") == ["sh000001"]
    (tmp_path / "vipdoc/sz/lday/sz000001.day").write_bytes(record[:20])
    with pytest.raises(InputError, match=r"sz000001\.day: it is cut short"):
        read(tmp_path / "vipdoc")
