import pytest

from localagent.request.numbers import quantities_in


@pytest.mark.parametrize(
    ("text", "likeliest"),
    [
        ("20-day mean over 60 bars", [20, 60]),
        ("twenty-one sessions", [21]),
        ("one hundred and twenty days", [120]),
        ("二十日均线除以一百二十日均线", [20, 120]),
        ("一百二天", [120]),
        ("２０日", [20]),
        ("above 5%", [0.05]),
        ("百分之三", [0.03]),
        ("the 95th percentile", [0.95]),
        ("50 bps", [0.005]),
        ("volume over 1,000,000", [1e6]),
        ("成交额超过5亿", [5e8]),
        ("二点五倍", [2.5]),
        ("no numbers here", []),
    ],
)
def test_numbers_are_read_however_they_are_written(text, likeliest):
    assert [quantity.readings[0] for quantity in quantities_in(text)] == likeliest


@pytest.mark.parametrize(
    ("text", "bars"), [("a month", {20, 21}), ("52 weeks", {250, 252}), ("半年", {125, 126}), ("三个月", {60, 63})]
)
def test_a_calendar_span_has_each_usual_count_of_bars(text, bars):
    (quantity,) = quantities_in(text)
    assert quantity.unit == "period"
    assert bars <= set(quantity.readings)


def test_an_implied_number_is_not_counted():
    assert [quantity.counted for quantity in quantities_in("twice the 5-day mean")] == [False, True]
