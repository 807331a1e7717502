from datetime import date, timedelta

import pytest
from hypothesis import given
from hypothesis import strategies as st

from localagent.errors import InputError
from localagent.panel.read.dates import looks_like_date


def table(*days):
    return "date\tclose\n" + "".join(f"{day}\t{number}\n" for number, day in enumerate(days, 1))


@pytest.mark.parametrize(
    "spelling",
    [
        *(
            "20240102",
            "20240102.0",
            "2024/1/2",
            "2024.01.02",
            "2024年1月2日",
            "２０２４－０１－０２",
            "2024-01-02 星期二",
        ),
        *("02-Jan-2024", "2-Jan-24", "02JAN2024", "Jan 2, 2024", "Tuesday, January 2nd, 2024", "2. Januar 2024"),
        *("1704153600", "1704153600000", "1.7041536e+18", "45293", "20240102150000", "2024-01-02 4:00:00 PM"),
        *("2024-01-02T00:00:00Z", "2024-01-02 00:00:00+08:00", "2024-01-02 23:00:00-05:00", "2024-01-02 16:00 EST"),
    ],
)
def test_spellings(spelling, load):
    assert load(table(spelling)).frame["date"].to_list() == [date(2024, 1, 2)]


@given(st.dates(date(1970, 1, 1), date(2068, 1, 1)), st.sampled_from(["%Y%m%d", "%d/%m/%y", "%b %d %Y", "%Y-%m-%d"]))
def test_any_date_looks_like_one(day, layout):
    assert looks_like_date(day.strftime(layout))


@pytest.mark.parametrize("cell", ["600000", "10.5", "1.234.567", "45293", "20241340", "000001.SZ", "", "May"])
def test_other_cells_do_not(cell):
    assert not looks_like_date(cell)


def test_ambiguous_dates_are_asked_about(load):
    text = table("01/02/2024", "01/03/2024")
    with pytest.raises(InputError, match=r"row 2.*'01/02/2024' is ambiguous.*--date-format %d/%m/%Y for 2024-02-01"):
        load(text)
    assert load(text, date_format="%d/%m/%Y").frame["date"][0] == date(2024, 2, 1)
    assert load(text.replace("/", "."), date_format="%m/%d/%Y").frame["date"][0] == date(2024, 1, 2)


def test_one_day_past_twelve_settles_the_order(load):
    assert load(table("01/02/2024", "13/02/2024")).frame["date"][0] == date(2024, 2, 1)
    assert load(table("01/02/2024", "01/13/2024")).frame["date"][0] == date(2024, 1, 2)


@pytest.mark.parametrize("layout", ["%d.%m.%y", "%m/%d/%y", "%y-%m-%d"])
def test_two_digit_years(layout, load):
    days = [date(2024, 1, 8) + timedelta(step) for step in range(12)]
    assert load(table(*(day.strftime(layout) for day in days))).frame["date"].to_list() == days


@pytest.mark.parametrize(
    ("days", "options", "cause"),
    [
        (("13/01/2024", "14/01/2024", "01/15/2024"), {}, "row 4.*another order"),
        (("2024-01-02", "2024-02-30"), {}, "row 3: '2024-02-30' is not a date"),
        (("soon", "2024-01-02"), {}, "row 2: 'soon' is not a date"),
        (("2024-01-02", "", "2024-01-04"), {}, "row 3 has no date"),
        (("01/02/2024", "01/13/2024"), {"date_format": "%d/%m/%Y"}, "row 3.*in the form %d/%m/%Y"),
        (("240102", "240103"), {}, "--date-format"),
    ],
)
def test_bad_dates_name_their_row(days, options, cause, load):
    with pytest.raises(InputError, match=cause):
        load(table(*days), **options)


def test_midnight_in_shanghai_as_an_epoch_time_keeps_its_day(load):
    monday = 1704643200  # 2024-01-08 00:00 +08:00
    panel = load(table(*(monday + 86400 * day for day in range(5))))
    assert panel.frame["date"].to_list() == [date(2024, 1, day) for day in range(8, 13)]
    assert "evening" in panel.warnings[0]


@pytest.mark.parametrize(
    "cell",
    [
        "Tue Jan 02 2024 00:00:00 GMT+0800 (China Standard Time)",
        "Tue Jan  2 00:00:00 CST 2024",
        "2024/1/2 下午3:00:00",
        "20240102T090000Z",
    ],
)
def test_rarer_ways_to_write_a_time(cell, load):
    assert load(f"date,close\n{cell},1\n").frame["date"].to_list() == [date(2024, 1, 2)]


@pytest.mark.parametrize("clock", ["23:00:00", "16:00", "19:00:00-05:00"])
def test_evening_stamps_that_fall_on_sundays_belong_to_the_next_day(clock, load):
    text = "date,close\n" + "".join(f"2024-03-{day:02} {clock},1\n" for day in (3, 4, 5, 6, 7, 10))
    assert load(text).frame["date"].dt.day().to_list() == [4, 5, 6, 7, 8, 11]


def test_stamps_at_the_close_keep_their_day(load):
    text = "date,close\n" + "".join(f"2024-03-{day:02} 16:00,1\n" for day in (4, 5, 6, 7, 8))
    assert load(text).frame["date"].dt.day().to_list() == [4, 5, 6, 7, 8]
    sundays = load(text.replace("03-08", "03-03"), date_format="%Y-%m-%d %H:%M")
    assert sundays.frame["date"].dt.day().to_list() == [3, 4, 5, 6, 7]
    assert load("time,close\n1733529599999,1\n").frame["date"].dt.day().to_list() == [6]
