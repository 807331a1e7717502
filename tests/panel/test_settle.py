"""Bad ticks, units, the calendar, delistings and saved panels."""

import datetime as dt
import json
from pathlib import Path

import numpy as np
import polars as pl
import pytest
from numpy.testing import assert_allclose

from localagent.errors import InputError
from localagent.panel.load import load_panel
from localagent.panel.options import ReadOptions
from localagent.panel.saved import save_panel
from tests.panel.vendors import BARS, KEYS, OHLC, at, forward, scaled, true_market, true_returns, values

CALM = true_market(actions={}, symbol="US{}")
PLAIN = CALM.select(BARS)
close, volume, amount = pl.col("close"), pl.col("volume"), pl.col("amount")


def times(rows, factor):
    return pl.when(rows).then(factor).otherwise(1)


def test_a_clean_panel_is_untouched_and_unremarked():
    panel = load_panel(PLAIN)
    assert panel.frame.equals(PLAIN) and not panel.warnings and not panel.row_fields


@pytest.mark.parametrize(
    ("rows", "factor", "names"),
    [
        (at(1, 30, 33), 100, OHLC),
        (at(1, 30, 60), 0.01, OHLC),
        (at(1, 0, 2), 100, OHLC),
        (at(1, 78, 79), 0.001, OHLC),
        (at(1, 30), 10, OHLC),
        (at(1, 30), 0.01, ["close"]),
    ],
)
def test_prices_in_other_units_are_rescaled(rows, factor, names):
    panel = load_panel(scaled(PLAIN, times(rows, factor), 8, names))
    assert_allclose(panel.frame.select(OHLC), PLAIN.select(OHLC))
    assert len(panel.warnings) == 1 and "US1 on" in panel.warnings[0]


@pytest.mark.parametrize("names", [OHLC, [*OHLC, "amount"]])
def test_the_amount_follows_only_if_it_was_off_too(names):
    written = CALM.select(*BARS, "amount")
    panel = load_panel(scaled(written, times(at(1, 30, 33), 100), 8, names))
    assert_allclose(panel.frame.select("close", "volume", "amount"), written.select("close", "volume", "amount"))


def test_a_lasting_change_of_units_is_no_return():
    panel = load_panel(scaled(PLAIN, times(at(1, 40, 79), 100)))
    assert_allclose(values("returns", panel), true_returns(CALM), atol=1e-9)


def test_a_close_outside_its_range_is_replaced_from_its_own_bar():
    panel = load_panel(scaled(PLAIN, times(at(1, 30), 0.6), names=["close"]))
    assert_allclose(panel.frame["close"], PLAIN["close"], rtol=0.03)
    assert panel.suspect.arg_true().to_list() == [110]


def test_a_large_spike_is_no_bar_and_a_smaller_one_is_kept_out_of_the_scores():
    written = scaled(PLAIN, times(at(1, 30), 3) * times(at(2, 30), 1.45))
    panel = load_panel(written)
    assert panel.frame.equals(written.filter(~at(1, 30)))
    assert panel.frame.filter(panel.suspect).equals(written.filter(at(2, 30)))


def test_a_spike_on_heavy_volume_is_true():
    written = scaled(PLAIN, times(at(1, 30), 2)).with_columns(volume * times(at(1, 30), 20))
    panel = load_panel(written)
    assert panel.frame.equals(written) and panel.suspect is None


@pytest.mark.parametrize("rows", [at(0, 0, 99) | at(3, 0, 99), ~at(0, 0, 99), at(2, 40, 99), at(2, 7, 9)])
@pytest.mark.parametrize(("name", "factor"), [("volume", 0.01), ("amount", 0.001)])
def test_mixed_units_become_shares_and_money(rows, name, factor):
    panel = load_panel(CALM.select(*BARS, "amount").with_columns(pl.col(name) * times(rows, factor)))
    assert_allclose(panel.frame.select("close", "volume", "amount"), CALM.select("close", "volume", "amount"))
    assert_allclose(panel.frame["vwap"], CALM["amount"] / CALM["volume"])


def test_lots_are_found_beside_adjusted_prices():
    market = true_market()
    panel = load_panel(
        scaled(market, forward(), 4).select(*BARS, "amount").with_columns(volume / times(at(3, 0, 99), 100))
    )
    assert_allclose(panel.frame.select("close", "volume"), market.select("close", "volume"), rtol=6e-3)


def test_lots_throughout_stay_and_give_a_vwap_in_the_prices_unit():
    panel = load_panel(CALM.select(*BARS, "amount").with_columns(volume / 100))
    assert_allclose(panel.frame.select("volume", "vwap"), CALM.select(volume / 100, amount / volume))


@pytest.mark.parametrize("unit", [1, 1e5])
def test_a_turnover_in_money_is_the_amount_and_no_rate(unit):
    written = CALM.select(*KEYS, "high", "low", close=amount / volume, volume=volume, Turnover=amount / unit)
    panel = load_panel(written)
    assert_allclose(panel.frame["amount"], written["Turnover"])
    with pytest.raises(InputError, match="--column turnover=Turnover"):
        values("ts_mean(turnover, 5)", panel)
    assert not load_panel(written, ReadOptions(columns={"turnover": "Turnover"})).unusable
    assert "amount" not in load_panel(PLAIN.with_columns(Turnover=volume / 1e7)).frame.columns


def test_crsps_codes_are_no_returns():
    panel = load_panel(PLAIN.with_columns(RET=pl.when(at(1, 5)).then(-66).otherwise(close.pct_change().over("symbol"))))
    assert panel.frame["ret"][85] is None and panel.price_factor is None


@pytest.mark.parametrize("priced", [True, False])
def test_a_delisting_return_goes_to_the_last_bar_and_to_no_formula(priced):
    written = PLAIN.filter(~at(1, 31, 99)).with_columns(DLRET=pl.when(at(1, 30)).then(-0.55))
    panel = load_panel(written.with_columns(close=pl.when(~at(1, 30) | priced).then(close)))
    assert panel.delisting_returns.drop_nulls().to_list() == [-0.55]
    assert panel.delisting_returns[109 + priced] == -0.55
    assert "dlret" in panel.unusable or "dlret" not in panel.frame.columns


class TestCalendar:
    HOLIDAY = dt.date(2023, 2, 20)
    MARKET = PLAIN.filter(pl.col("date") != HOLIDAY)

    @pytest.mark.parametrize("day", [HOLIDAY, dt.date(2023, 2, 4), dt.date(2023, 4, 22), dt.date(1970, 1, 1)])
    def test_a_stray_row_makes_no_market_day(self, day):
        written = pl.concat([self.MARKET, self.MARKET[30].with_columns(date=day)])
        assert load_panel(written).frame.equals(self.MARKET)
        assert len(load_panel(written, ReadOptions(all_dates=True)).frame) == len(written)

    @pytest.mark.parametrize("coins", [1, 4])
    def test_nor_do_series_that_trade_every_day(self, coins):
        days = pl.date_range(dt.date(2022, 12, 1), dt.date(2023, 5, 30), eager=True)
        others = [pl.DataFrame({"date": days, "symbol": f"COIN{n}", "close": 5.0}) for n in range(coins)]
        panel = load_panel(pl.concat([self.MARKET, *others], how="diagonal"))
        assert set(panel.frame["date"]) == set(self.MARKET["date"])

    def test_nor_does_a_forward_fill(self):
        filled = self.MARKET.upsample("date", every="1d", group_by="symbol", maintain_order=True)
        assert load_panel(filled.fill_null(strategy="forward")).frame.equals(self.MARKET)

    def test_a_market_that_opens_on_a_saturday_keeps_it(self):
        written = PLAIN.with_columns(pl.col("date").replace(self.HOLIDAY, dt.date(2023, 2, 18)))
        assert load_panel(written).frame.equals(written)

    def test_one_stocks_longer_history_stays(self):
        written = PLAIN.filter(at(0, 0, 99) | (pl.col("date") > self.HOLIDAY))
        assert load_panel(written).frame.equals(written)

    @pytest.mark.parametrize(("every", "frequency"), [("1w", "weekly"), ("1mo", "monthly")])
    def test_longer_bars_are_labelled_and_share_their_dates(self, every, frequency):
        daily = true_market(days=400, actions={}).filter(~at(2, 63, 64))  # Halted at the end of a week and a month.
        written = daily.group_by("symbol", period=pl.col("date").dt.truncate(every), maintain_order=True).last()
        panel = load_panel(written.select(*KEYS, "close"))
        assert panel.frequency == frequency and len(panel.frame) == len(written)
        assert panel.frame["date"].n_unique() == written["period"].n_unique() < written["date"].n_unique()

    def test_a_partial_last_day(self):
        panel = load_panel(PLAIN.filter(at(0, 0, 99) | (pl.col("date") < pl.col("date").max())))
        assert panel.partial_last_day and "1 of the usual 6" in panel.warnings[0]
        assert not panel.before(panel.frame["date"].max()).partial_last_day

    def test_survivors(self):
        market = true_market(stocks=50, days=530, actions={}, symbol="US{:02}").select(*KEYS, "close")
        assert load_panel(market).survivors_only
        assert not load_panel(market.filter(~at(7, 200, 999))).survivors_only


class TestSaved:
    def test_all_that_was_settled_is_kept(self, tmp_path):
        written = scaled(true_market(), forward() * times(at(4, 30), 1.45), 4).select(*BARS, "amount")
        panel = load_panel(written.with_columns(DLRET=pl.when(at(1, 79)).then(-0.3)))
        save_panel(panel, tmp_path / "panel.parquet")
        back = load_panel(tmp_path / "panel.parquet")
        assert len(panel.row_fields) == 4 and back.fingerprint == panel.fingerprint
        for name in ("warnings", "estimated", "prices", "price_basis", "unusable"):
            assert getattr(back, name) == getattr(panel, name)

    def test_one_that_another_tool_cut_keeps_its_adjustment(self, tmp_path):
        market = true_market()
        save_panel(load_panel(market.select(*BARS, adj_factor="f")), path := tmp_path / "panel.parquet")
        pl.read_parquet(path).head(160).write_parquet(path)
        assert_allclose(values("returns", load_panel(path)), true_returns(market)[:160])

    def test_the_first_version_opens_whole(self):
        """2940aa4 wrote it from true_market() with its amount, adj_factor=f and an industry."""
        path, market = Path(__file__).with_name("panel-v1.parquet"), true_market()
        stored, saved = pl.read_parquet(path), json.loads(pl.read_parquet_metadata(path)["localagent.panel"])
        assert load_panel(path, ReadOptions(adjust=False)).fingerprint == saved["fingerprint"]
        panel = load_panel(path)
        assert saved["version"] == 1 and set(saved["warnings"]) < set(panel.warnings)
        assert not panel.estimated
        assert panel.frame.drop(*OHLC, "vwap").equals(stored.drop(*OHLC, "vwap"))
        assert_allclose(panel.frame["close"], market["close"])
        assert_allclose(values("returns", panel), true_returns(market), atol=1e-12)


def test_the_real_panels(us_panel, cn_panel):
    assert us_panel.price_factor is None and us_panel.survivors_only and us_panel.suspect.sum() == 3
    paid = values("amount / volume", cn_panel) / values("(high + low + close) / 3", cn_panel)
    assert cn_panel.has_traded_levels and np.mean(np.abs(paid - 1) < 0.02) > 0.98
