from datetime import date, timedelta

import polars as pl
import pytest

from localagent.panel.panel import Panel
from localagent.panel.price_limits import boards, price_limits


def limit(symbol, close, day=date(2021, 3, 2), at="close", **columns):
    """+1, -1 or 0 for a bar that follows a close of 10."""
    bars = {name: [value if isinstance(value, str) else float(value)] * 2 for name, value in columns.items()}
    frame = pl.DataFrame({"date": [day - timedelta(1), day], "symbol": symbol, "close": [10.0, float(close)], **bars})
    up, down = price_limits(Panel(frame), at)
    return int(up[1]) - int(down[1])


@pytest.mark.parametrize(
    ("symbol", "close", "columns", "expected"),
    [
        ("AAPL", 10.45, {"high": 10.45, "low": 10.45}, 1),
        ("AAPL", 9.55, {"high": 9.55, "low": 9.55}, -1),
        ("AAPL", 10.44, {"high": 10.44, "low": 10.44}, 0),
        ("AAPL", 11, {"high": 11, "low": 10}, 0),
        ("600000.SH", 10.95, {"high": 10.95, "low": 10}, 1),
        ("600000.SH", 10.94, {"high": 10.94, "low": 10}, 0),
        ("600000.SH", 10.98, {"high": 11, "low": 10}, 0),
        ("600000.SH", 9, {"high": 10, "low": 9}, -1),
        ("600000.SH", 11, {}, 1),
        ("600000.SH", 10.5, {"is_st": 1}, 1),
        ("600000.SH", 10.5, {"is_st": 0}, 0),
        ("000001", 9.5, {"name": "*ST平安"}, -1),
        ("000001", 9.5, {"name": "STAR Co"}, 0),
        ("300001.SZ", 11, {}, 0),
        ("300001.SZ", 10.5, {"is_st": 1}, 0),
        ("300001.SZ", 12, {}, 1),
        ("300001.SZ", 11, {"day": date(2020, 8, 21)}, 1),
        ("sh688001", 11, {}, 0),
        ("sh688001", 8, {}, -1),
        ("830799.BJ", 12, {}, 0),
        ("830799.BJ", 13, {}, 1),
        ("600000.SH", 10.3, {"up_limit": 10.3, "down_limit": 9.7}, 1),
        ("600000.SH", 11, {"high_limit": 14.4, "low_limit": 6.4}, 0),
        ("600000.SH", 11, {"up_limit": 22, "down_limit": 18}, 1),
        ("600000.SH", 11, {"limit_up": 1}, 1),
        ("600000.SH", 10.5, {"at": "open", "open": 11, "high": 11, "low": 10}, 1),
        ("600000.SH", 11, {"at": "open", "open": 10, "high": 11, "low": 10}, 0),
    ],
)
def test_a_bar_at_its_limit(symbol, close, columns, expected):
    assert limit(symbol, close, **columns) == expected


def test_a_stocks_first_bar_has_no_move():
    frame = pl.DataFrame({"date": date(2021, 3, 1), "symbol": ["600000", "600001"], "close": [10.0, 11.0]})
    assert not price_limits(Panel(frame))[0].any()


def test_boards_under_every_spelling():
    spellings = ["600000.SH", "sh.600000", "SH600000", "600000.XSHG", "600000.SS", "SHSE.600000", "600000 CH Equity"]
    assert set(boards(spellings)) == {"main"}
    assert boards(["1", "300750", "688981", "920002"]) == ["main", "chinext", "star", "beijing"]


@pytest.mark.parametrize(
    "symbols",
    [["000660", "005930", "035420"], ["1301", "2502"], ["000300.SH", "399001.SZ"], ["0700.HK", "000660.KS", "10001"]],
)
def test_other_markets_numbers_are_not_a_shares(symbols):
    assert set(boards(symbols)) == {None}
