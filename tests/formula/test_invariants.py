"""What holds for every operator, whatever it computes. Comparisons are exact unless they say otherwise."""

from datetime import date, timedelta

import polars as pl
import pytest

from localagent.panel.load import load_panel
from localagent.panel.panel import Panel
from tests.formula.reference import CALENDAR, CROSS
from tests.formula.reference_cases import NAMES, assert_agree, awkward_panel, call_of, computed

every_operator = pytest.mark.parametrize("name", NAMES)
PANEL = awkward_panel(seed=3, stocks=18, days=40)
YEARS = awkward_panel(seed=3, stocks=18, days=200, gaps=0.02, stride=5)


def assert_unaffected(formula, kept, universe=None):
    """The kept rows have the same values when all others are changed, and when they are removed."""
    panel = YEARS if formula.partition("(")[0] in CALENDAR else PANEL
    frame = panel.frame
    mask = frame.select(kept).to_series()
    expected = computed(formula, panel, universe).filter(mask).to_list()
    assert any(value is not None for value in expected)
    changed = frame.with_columns(
        pl.when(kept).then(column).otherwise(pl.col(column).reverse().abs() * 1e6 + 1).alias(column)
        for column in PANEL.numeric_columns
    )
    assert computed(formula, Panel(changed), universe).filter(mask).to_list() == expected
    assert computed(formula, Panel(frame.filter(mask)), universe).to_list() == expected


@pytest.mark.parametrize("name", CALENDAR)
def test_no_later_date_tells_that_a_period_has_ended(name):
    for days in range(0, 35, 5):
        assert_unaffected(call_of(name), pl.col("date") < date(2022, 5, 1) + timedelta(days))


@pytest.mark.parametrize("name", ["delay", "ts_mean", "ts_max", "ts_argmin", "smooth"])
def test_a_setting_that_varies_reads_no_later_bar_and_no_other_stock(name):
    assert_unaffected(f"{name}(x, y)", (pl.col("date") < date(2020, 1, 31)) & (pl.col("symbol") > "S04"))


@pytest.mark.parametrize("name", [name for name in NAMES if name not in CALENDAR])
@pytest.mark.parametrize("day", [date(2020, 1, 9), date(2020, 1, 31)], ids=str)
def test_later_rows_change_nothing_earlier(name, day):
    assert_unaffected(call_of(name), pl.col("date") < day)


@pytest.mark.parametrize("name", [name for name in NAMES if name not in CROSS])
def test_no_stock_leaks_into_another(name):
    assert_unaffected(call_of(name), pl.col("symbol").is_in(["S01", "S04", "S05", "S09", "S16"]))


@pytest.mark.parametrize("name", [name for name in CROSS if name != "market_return"])
def test_no_stock_outside_the_universe_leaks_into_it(name):
    inside = (pl.col("sector") != "oil").fill_null(False)
    assert_unaffected(call_of(name), inside, universe="sector != 'oil'")


@pytest.mark.parametrize("name", ["neutralize", *(name for name in CROSS if name.startswith("group_"))])
def test_no_group_leaks_into_another(name):
    assert_unaffected(call_of(name), (pl.col("sector") == "banks").fill_null(False))


@pytest.mark.parametrize("name", [name for name in CROSS if name != "market_return"])
def test_no_date_leaks_into_another(name):
    assert_unaffected(call_of(name), pl.col("date").dt.day() % 3 == 0)


@pytest.fixture(scope="module")
def loaded_in_two_orders():
    return load_panel(PANEL.frame), load_panel(PANEL.frame.sample(fraction=1, shuffle=True, seed=0))


@every_operator
def test_row_order_is_irrelevant(name, loaded_in_two_orders):
    ordered, shuffled = (computed(call_of(name), panel).to_list() for panel in loaded_in_two_orders)
    assert shuffled == ordered


@pytest.mark.parametrize("name", [name for name in NAMES if name not in ("top", "bottom")])
def test_the_order_of_symbols_changes_only_rounding(name):
    panel = awkward_panel(seed=4, x_styles=["ties", "noise"], y_styles=["ties"])
    renamed = panel.frame.with_row_index("row").with_columns(
        symbol=pl.format("S{}", 9 - pl.col("symbol").rank("dense"))
    )
    renamed = renamed.sort("symbol", "date")
    values = computed(call_of(name), Panel(renamed.drop("row"))).gather(renamed["row"].arg_sort())
    assert_agree(call_of(name), panel, values.to_list(), computed(call_of(name), panel).to_list())


@pytest.fixture(scope="module")
def extreme_panel():
    extremes = pl.Series([1.7e308, -1.7e308, 1e200, -1e160, 1e-200, 5e-324, 0.0, -0.0, 1.0, -1.0, None])
    columns = {
        name: extremes.sample(PANEL.frame.height, with_replacement=True, seed=seed) for seed, name in enumerate("xyc")
    }
    return Panel(PANEL.frame.with_columns(**columns))


@every_operator
@pytest.mark.filterwarnings("error")
def test_results_are_finite_or_missing(name, extreme_panel):
    for panel in (PANEL, extreme_panel):
        values = computed(call_of(name), panel)
        assert (values.dtype, values.len()) == (pl.Float64, panel.frame.height)
        assert values.drop_nulls().is_finite().all()
        # An infinity or NaN that is only cleaned at the end would not be filled here.
        filled = computed(f"fill_null({call_of(name)}, 7)", panel)
        assert filled.to_list() == values.fill_null(7).to_list()
