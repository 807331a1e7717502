import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st

from localagent.errors import InputError
from localagent.panel.read.numbers import parse_numbers

SPELLINGS = {
    "$318.89": 318.89, " 1,234 ": 1234, "1,23,456.5": 123456.5, "51.34M": 51_340_000, "3.2亿": 3.2e8,
    "(12.5)": -12.5, "−3": -3, "-$3": -3, "3.5-": -3.5, "+0.96%": 0.0096, "1'234.5": 1234.5, "1.2E+3": 1200,
    "１２": 12, "12.5 USD": 12.5,
    "1,5": None, "1.2.3": None, "12abc": None, "M": None, "2024-01-02": None, "10 11": None,
}  # fmt: skip


def test_spellings():
    assert dict(zip(SPELLINGS, parse_numbers(pl.Series(list(SPELLINGS)), "."), strict=True)) == SPELLINGS


@given(st.integers(-(10**13), 10**13))
def test_either_convention_gives_the_number_back(cents):
    english = f"{cents / 100:,.2f}"
    german = english.translate(str.maketrans(",.", ".,"))
    assert parse_numbers(pl.Series([english]), ".")[0] == parse_numbers(pl.Series([german]), ",")[0] == cents / 100


def test_an_ambiguous_mark_is_asked_about(load):
    text = "date;close\n2024-01-02;1.234\n"
    with pytest.raises(InputError, match=r"row 2: '1\.234'.*--decimal"):
        load(text)
    assert [load(text, decimal=mark).frame["close"][0] for mark in ".,"] == [1.234, 1234]


def test_another_column_settles_the_mark(load):
    assert load("date;close;open\n2024-01-02;1,234;1,25\n").frame["close"][0] == 1.234
    assert load("date;close;open\n2024-01-02;1,234;1.25\n").frame["close"][0] == 1234
