import polars as pl
import pytest
from polars.testing import assert_series_equal

from localagent.panel.load import load_panel
from localagent.panel.simulate import simulated_market

FRAME = simulated_market(stocks=6, days=40).frame
SPLIT = "date,open,close,pre_close,{}\n2024-01-02,18,20,19,{}\n2024-01-03,11,10,10,{}\n"


@pytest.mark.parametrize("column", [("Adj Close", 10, 10), ("adj_factor", 0.5, 1), ("CFACPR", 2, 1)])
def test_an_adjustment_is_applied_to_every_price_and_told(column, load):
    panel = load(SPLIT.format(*column))
    assert panel.frame.drop("date", "symbol").rows() == [(9, 10, 9.5), (11, 10, 10)]
    assert panel.warnings == (f"All prices were adjusted with {column[0]!r}; --no-adjust leaves them as written.",)
    assert load(SPLIT.format(*column), adjust=False).frame["close"].to_list() == [20, 10]


def test_a_bare_factor_is_applied_only_on_request(load):
    text = SPLIT.format("factor", 1, 2)
    assert load(text).frame["close"].to_list() == [20, 10]
    assert "--column adj_factor=factor" in load(text).warnings[0]
    assert load(text, columns={"adj_factor": "factor"}).frame["close"].to_list() == [20, 20]


def test_a_gap_in_the_factor_takes_the_bar_before(load):
    assert load(SPLIT.format("adj_factor", 3, "")).frame["close"].to_list() == [60, 30]


def test_adjusting_twice_is_noticed(load):
    assert "adjusted already" in load("date,close,adj_factor\n2024-01-02,10,1\n2024-01-03,10,2\n").warnings[-1]


@pytest.mark.parametrize("lot", [1, 100])
def test_vwap_is_derived_in_the_unit_of_prices(lot):
    panel = load_panel(FRAME.drop("vwap").with_columns(pl.col("volume") / lot))
    assert_series_equal(panel.frame["vwap"], FRAME["vwap"])
    assert panel.amount_matches_prices is True


def test_one_stock_on_another_basis_rules_vwap_out():
    early = (pl.col("symbol") == "SIM0001") & (pl.col("date") < pl.date(2020, 1, 10))
    panel = load_panel(FRAME.drop("vwap").with_columns(pl.col("amount") * (1 + early)))
    assert "vwap" not in panel.numeric_columns
    assert panel.amount_matches_prices is False


def test_vwap_is_adjusted_with_the_prices_and_amount_then_disagrees():
    panel = load_panel(FRAME.drop("vwap").with_columns(adj_factor=2))
    assert_series_equal(panel.frame["vwap"], FRAME["vwap"] * 2)
    assert panel.amount_matches_prices is False


def test_real_panels(us_panel, cn_panel):
    assert (us_panel.amount_matches_prices, cn_panel.amount_matches_prices) == (None, False)
    assert "vwap" not in cn_panel.numeric_columns


def test_a_price_given_only_as_adjusted_is_kept_and_others_follow(load):
    frame = load("日期,开盘价(前复权),收盘价(前复权),收盘价(不复权),前收盘价(元)\n2024-01-02,4,5,10,12\n").frame
    assert frame.select("open", "close", "前收盘价_元").row(0) == (4, 5, 6)


def test_a_factor_that_only_marks_the_day_of_a_split_is_not_applied(load):
    panel = load("date,close,AdjustmentFactor\n2024-01-02,20,1\n2024-01-03,10,0.5\n2024-01-04,10,1\n")
    assert panel.frame["close"].to_list() == [20, 10, 10]
    assert "not applied" in panel.warnings[0]


def test_a_turnover_is_the_amount_only_if_it_is_volume_times_price(load):
    assert load("date,close,volume,Turnover\n2024-01-02,10,100,1010\n").frame["amount"].to_list() == [1010]
    assert "amount" not in load("date,close,volume,Turnover\n2024-01-02,10,100,0.4\n").frame.columns
