"""However a vendor states the adjustment, the panel holds the traded prices and the true returns."""

import numpy as np
import polars as pl
import pytest
from numpy.testing import assert_allclose

from localagent.errors import InputError
from localagent.panel.load import load_panel
from localagent.panel.options import ReadOptions
from tests.panel.vendors import ACTIONS, BARS, KEYS, OHLC, at, forward, scaled, true_market, true_returns, values

TRUE = true_market(symbol="US{}")
SPLITS = true_market(actions={0: {20: (2, 0)}, 1: {60: (3, 0)}, 2: {41: (0.2, 0)}, 3: {12: (4, 0)}}, symbol="US{}")
DIVIDENDS = true_market(actions={n: {15 + n: (1, 0.02), 50 + n: (1, 0.015)} for n in range(6)}, symbol="US{}")
f, s, step, close, volume = (pl.col(name) for name in ("f", "s", "step", "close", "volume"))
RETURN = close / pl.col("pre_close") - 1
WITH_AMOUNT = [*BARS, "amount"]


def adjusted_volume(market, by):
    return market.with_columns(volume / by)


FORMS = {
    "a factor": lambda m: m.select(*BARS, adj_factor=f * 7.3),
    "a forward factor": lambda m: m.select(*BARS, adj_factor=forward()),
    "a divisor": lambda m: m.select(*BARS, CFACPR=1 / forward(), CFACSHR=1 / forward("s")),
    "a divisor called a factor": lambda m: m.select(*BARS, adj_factor=1 / forward()),
    "each event's ratio": lambda m: m.select(*BARS, adj_factor=step),
    "each event's inverse": lambda m: m.select(*BARS, AdjustmentFactor=1 / step),
    "each event's ratio, 0 between": lambda m: m.select(*BARS, adj_factor=pl.when(step != 1).then(step).otherwise(0)),
    "each event's ratio, blank between": lambda m: m.select(*BARS, adj_factor=pl.when(step != 1).then(step)),
    "a factor on its days of change": lambda m: m.select(
        *BARS, adj_factor=pl.when(f.ne_missing(f.shift().over("symbol"))).then(f)
    ),
    "an adjusted close": lambda m: m.select(*BARS, adj_close=(close * forward()).round(2)),
    "a previous close": lambda m: m.select(*BARS, "pre_close"),
    "a return": lambda m: m.select(*BARS, RET=RETURN.round(6)),
    "a percentage": lambda m: m.select(*BARS, 涨跌幅=(100 * RETURN).round(2)),
    "a change in money": lambda m: m.select(*BARS, 涨跌额=(close - pl.col("pre_close")).round(2)),
    "a factor for splits, and returns with dividends": lambda m: m.select(*BARS, CFACPR=1 / s, RET=RETURN.round(6)),
    "a factor for splits, and one for dividends": lambda m: m.select(*BARS, ajexdi=1 / forward("s"), trfd=1.3 * f / s),
    "a factor of 1, and a previous close": lambda m: m.select(*BARS, "pre_close", adj_factor=1.0),
    "a factor with placeholders": lambda m: m.select(
        *BARS,
        adj_factor=pl.when(at(0, 30, 32) | at(1, 77, 79) | at(4, 0, 2)).then(1).when(at(2, 9)).then(0).otherwise(f * 3),
    ),
    "a factor with codes": lambda m: m.select(
        *BARS, adj_factor=pl.when(at(4, 30, 32) | at(4, 40) | at(5, 7)).then(999).otherwise(f * 3)
    ),
    "a factor that is a day late": lambda m: m.select(*BARS, adj_factor=(s.shift(fill_value=1) * f / s).over("symbol")),
    "a factor beside returns worked out from the closes": lambda m: m.select(
        *BARS, adj_factor=f, pct_chg=close.pct_change().over("symbol")
    ),
    "all of them": lambda m: m.select(*WITH_AMOUNT, "pre_close", adj_factor=f, adj_close=close * f, ret=RETURN),
    "only the close as traded": lambda m: scaled(m, forward(), 4, OHLC[:3]).select(*BARS, adj_close=close * forward()),
    "forward-adjusted, with the factor": lambda m: scaled(m, forward(), 3).select(*WITH_AMOUNT, adj_factor=f * 3),
    "back-adjusted, with the factor": lambda m: scaled(m, f * 3).select(*WITH_AMOUNT, adj_factor=f * 3),
    "adjusted, with the traded close": lambda m: scaled(m.with_columns(raw=close), forward(), 4).select(
        *WITH_AMOUNT, closeunadj="raw"
    ),
    "Qlib": lambda m: adjusted_volume(scaled(m, f / 40, 7), f / 40).select(*BARS, (f / 40).alias("$factor")),
    "JoinQuant": lambda m: adjusted_volume(scaled(m, forward(), 3), forward()).select(
        *BARS, money="amount", paused=0, factor=forward()
    ),
}
# These need a large step, or a stated return, to be told from their opposites.
BY_LARGE_STEPS = {
    "forward-adjusted, no amount": lambda m: scaled(m, forward(), 3).select(*BARS, adj_factor=f * 3),
    "back-adjusted, no amount": lambda m: scaled(m, f * 3).select(*BARS, adj_factor=f * 3),
    "Yahoo, with its splits": lambda m: adjusted_volume(scaled(m, forward("s"), 6), forward("s")).select(
        *BARS,
        (close * forward() / forward("s")).alias("Adj Close"),
        pl.col("shares").replace(1, 0).alias("Stock Splits"),
    ),
}


def check(panel, market, level=1e-3, returns=1e-3):
    for name in (*OHLC, "volume"):
        assert_allclose(panel.frame[name], market[name], rtol=level, err_msg=name)
    assert_allclose(values("returns", panel), true_returns(market), atol=returns)


@pytest.mark.parametrize("form", [*FORMS, *BY_LARGE_STEPS])
def test_every_form_gives_the_traded_prices_and_true_returns(form):
    panel = load_panel((FORMS | BY_LARGE_STEPS)[form](TRUE))
    check(panel, TRUE)
    assert_allclose(panel.adjusted("volume"), TRUE["volume"] / TRUE["s"], rtol=2e-3)
    assert panel.has_traded_levels and not panel.estimated
    assert any("--no-adjust" in warning for warning in panel.warnings)


@pytest.mark.parametrize("form", FORMS)
def test_so_it_does_with_dividends_alone(form):
    check(load_panel(FORMS[form](DIVIDENDS)), DIVIDENDS)


def test_no_adjust_leaves_everything_as_written():
    written = FORMS["forward-adjusted, with the factor"](TRUE)
    panel = load_panel(written, ReadOptions(adjust=False))
    assert panel.frame.select(written.columns).equals(written)
    assert panel.price_factor is None and panel.price_basis == "as written"


def test_the_user_can_say_whether_the_factor_is_included():
    market = true_market(stocks=2, actions={0: {20: (1, 0.01)}})
    written = scaled(market, forward(), 4).select(*BARS, adj_factor=f)
    assert_allclose(load_panel(written).frame["close"], written["close"])
    check(load_panel(written, ReadOptions(prices="adjusted")), market)


def test_a_split_on_a_halted_day_counts():
    halted = SPLITS.with_columns(volume=pl.when(at(0, 19, 21)).then(0).otherwise(volume))
    panel = load_panel(halted.select(*BARS, split_ratio=step))
    check(panel, SPLITS.filter(~at(0, 19, 21)))


def test_missing_days_are_no_dividends():
    kept = TRUE.filter(~at(4, 10) & ~at(4, 30) & ~at(5, 20, 22) & ~at(5, 40) & ~at(5, 60))
    check(load_panel(kept.select(*BARS, "pre_close")), kept)


@pytest.mark.parametrize("ratio", [step, f])
@pytest.mark.parametrize("market", [TRUE, DIVIDENDS], ids=["splits", "dividends"])
def test_a_joined_table_of_events(market, ratio):
    options = ReadOptions(joins=[market.filter(step != 1).select(*KEYS, adj_factor=ratio)])
    check(load_panel(market.select(BARS), options), market)
    check(load_panel(load_panel(market.select(BARS), ReadOptions(adjust=False)), options), market)


@pytest.mark.parametrize("second", [(2, 0), (1, 0.03)])
def test_a_factor_that_is_not_filled_in_for_the_last_days(second):
    actions = {n: {10 + n: (1.5, 0), 40: second} if n < 2 else {30 + n: second} for n in range(6)}
    market = true_market(actions=actions, symbol="US{}")
    late = pl.col("date").rank("dense") > 76
    check(load_panel(market.select(*BARS, adj_factor=pl.when(late).then(1).otherwise(f))), market)


def test_a_factor_that_ends_in_nines():
    check(
        load_panel(TRUE.select(*BARS, adj_factor=pl.when(pl.col("date").rank("dense") > 76).then(999).otherwise(f))),
        TRUE,
    )


def test_a_traded_previous_close_beside_adjusted_prices_tells_of_no_action():
    market = true_market(actions={0: {20: (1.15, 0)}, 1: {30: (1.3, 0)}}, symbol="US{}")
    panel = load_panel(scaled(market, forward()).select(*BARS, "pre_close"))
    assert_allclose(values("returns", panel), true_returns(market), atol=1e-3)


def test_a_gap_is_read_so_that_the_day_keeps_its_limit():
    market = true_market(actions={0: {20: (2.2, 0)}})
    before = close.shift() / 2.2
    market = market.with_columns(
        pl.when(at(0, 20)).then(before * move).otherwise(name).alias(name)
        for name, move in {"open": 0.9, "low": 0.9, "high": 1.1, "close": 1.1}.items()
    )
    assert values("returns", load_panel(market.select(BARS)))[20] == pytest.approx(0.1)


def test_a_forward_factor_from_two_downloads():
    market = true_market(actions={n: {10 + n: (2, 0), 60 + n: (2, 0) if n < 4 else (1, 0.05)} for n in range(6)})
    early = pl.col("date").rank("dense") <= 40
    factor = pl.when(early).then(f / f.filter(early).last().over("symbol")).otherwise(forward())
    check(load_panel(market.select(*BARS, adj_factor=factor)), market)


def test_an_action_counts_from_its_ex_date_and_not_its_announcement():
    announced = pl.col("date") - pl.duration(days=7)
    events = TRUE.filter(step != 1).select("symbol", announcement_date=announced, ex_date="date", ex_cum_factor=f)
    check(load_panel(TRUE.select(BARS), ReadOptions(joins=[events])), TRUE)


@pytest.mark.parametrize(
    "ratios",
    [
        {"split_ratio": [2.0, 2.0, 1.25]},
        {"Stock Splits": ["2:1", "2-for-1", "5/4"]},
        {"split_from": [1, 1, 4], "split_to": [2, 2, 5]},
    ],
)
def test_a_table_of_splits_in_which_one_repeats_the_last(ratios):
    market = true_market(actions={0: {20: (2, 0), 50: (2, 0)}, 1: {33: (1.25, 0)}}, symbol="US{}")
    events = market.filter(step != 1).select("symbol", execution_date="date").hstack(pl.DataFrame(ratios))
    check(load_panel(market.select(BARS), ReadOptions(joins=[events])), market)


def test_other_prices_follow_the_close_whichever_basis_they_come_on():
    others = TRUE.select(*KEYS, up_limit=pl.col("pre_close") * 1.1, bid=close - 0.01)
    written = scaled(TRUE, forward(), 4).select(*BARS, adj_factor=f, ma2=(close + pl.col("open")) / 2, pe=close * 0 + 9)
    panel = load_panel(written, ReadOptions(joins=[others]))
    assert_allclose(panel.frame["up_limit"], others["up_limit"])
    assert_allclose(panel.frame["ma2"], (TRUE["close"] + TRUE["open"]) / 2, rtol=1e-4)
    assert set(panel.prices) - {*OHLC, "vwap"} == {"up_limit", "bid", "ma2"}
    assert np.nanmax(np.abs(values("pct_change(bid, 1)", panel))) < 0.1


def test_a_vendors_other_factors_cannot_be_read():
    panel = load_panel(TRUE.select(*BARS, backAdjustFactor=f, foreAdjustFactor=forward()))
    with pytest.raises(InputError, match="splits after its date"):
        values("fore_adjust_factor", panel)


def test_a_users_own_factor_column_is_left_alone():
    monthly = (pl.col("date").dt.month() * 7 + pl.col("symbol").rank("dense")) % 5 + 1.0
    written = true_market(actions={}).select(*BARS, factor=monthly)
    assert load_panel(written).frame.equals(written)


def test_winsorised_returns_erase_no_crash():
    market = scaled(true_market(actions={}, symbol="US{}"), pl.when(at(2, 40, 99)).then(0.55).otherwise(1))
    check(load_panel(market.select(*BARS, ret=close.pct_change().over("symbol").clip(-0.04, 0.04))), market)


class TestWithoutAFactor:
    def test_two_downloads_end_to_end_leave_no_jump(self):
        market = true_market(actions={}, symbol="US{}")
        written = scaled(market, pl.when(at(2, 40, 99)).then(0.4).otherwise(1), 4)
        check(load_panel(written.select(WITH_AMOUNT)), market, level=6e-3, returns=5e-3)

    def test_a_rough_amount_changes_no_price(self):
        market = true_market(days=400, actions={})
        noise = np.random.default_rng(0).normal(1, 0.02, len(market))
        check(load_panel(market.select(*BARS, amount=close * volume * noise)), market, level=0)

    def test_with_closes_alone_an_average_price_that_lags_is_no_subtraction(self):
        market = true_market(days=400)
        written = scaled(market.with_columns(amount=(pl.col("open") + close) * volume / 2), forward(), 4)
        panel = load_panel(written.select(*KEYS, "close", "volume", "amount"))
        assert_allclose(values("returns", panel), true_returns(market), atol=1e-4)
        assert_allclose(panel.frame["close"], market["close"], rtol=0.05)

    @pytest.mark.parametrize(("by", "lot"), [(forward(), 1), (forward(), 100), (f, 1)])
    def test_levels_come_from_amount_over_volume(self, by, lot):
        panel = load_panel(scaled(TRUE, by, 4).select(*BARS, amount=pl.col("amount") * lot))
        check(panel, TRUE, level=6e-3, returns=1e-4)
        assert panel.price_basis.startswith("as traded (estimated)") and "vwap" not in panel.frame.columns

    @pytest.mark.parametrize(
        "formula", ["amount / volume / close", "amount / (close * volume)", "ts_mean(high - amount / volume, 5)"]
    )
    def test_an_estimate_is_not_set_against_an_exact_price(self, formula):
        with pytest.raises(InputError, match=r"amount.*--join"):
            values(formula, load_panel(scaled(TRUE, forward(), 4).select(WITH_AMOUNT)))

    @pytest.mark.parametrize(
        "formula", ["abs(returns) / amount", "(close - open) * volume / amount", "ts_corr(amount / volume, close, 9)"]
    )
    def test_other_uses_of_both_are_computed(self, formula):
        exact = values(formula, load_panel(FORMS["all of them"](TRUE)))
        assert_allclose(values(formula, load_panel(scaled(TRUE, forward(), 5).select(WITH_AMOUNT))), exact, 0.02, 0.06)

    def test_an_adjusted_vwap_beside_the_amount_gives_exact_levels(self):
        written = scaled(TRUE.with_columns(vwap=pl.col("amount") / volume), forward(), 5, [*OHLC, "vwap"])
        panel = load_panel(written.select(*WITH_AMOUNT, "vwap"))
        check(panel, TRUE, level=1e-4)
        assert_allclose(values("amount / volume / vwap", panel), 1, rtol=1e-5)

    def test_a_traded_vwap_stays_and_gives_the_levels(self):
        panel = load_panel(scaled(TRUE, forward(), 4).select(*BARS, vwap=pl.col("amount") / volume))
        check(panel, TRUE, level=6e-3)
        assert_allclose(panel.frame["vwap"], TRUE["amount"] / TRUE["volume"])
        with pytest.raises(InputError, match="vwap against close"):
            values("vwap / close", panel)

    def test_an_adjusted_close_among_traded_prices(self):
        panel = load_panel(TRUE.select(*KEYS, *OHLC[:3], "volume", adj_close=close * forward()))
        assert_allclose(panel.frame["close"], TRUE["close"], rtol=0.04)
        assert_allclose(values("high / low", panel), TRUE["high"] / TRUE["low"])
        with pytest.raises(InputError, match="open against close"):
            values("open / close", panel)

    def test_an_amount_in_another_currency_changes_no_price(self):
        market = true_market(actions={})
        panel = load_panel(market.select(*BARS, amount=pl.col("amount") / 7.1))
        check(panel, market, level=0)
        assert panel.amount_matches_prices is False

    def test_an_a_share_that_falls_beyond_its_limit_has_split(self):
        market = true_market(actions={0: {20: (2, 0)}, 1: {60: (1.3, 0)}})
        check(load_panel(market.select(BARS)), market)

    def test_a_share_count_gives_a_split_away(self):
        check(load_panel(SPLITS.select(*KEYS, *OHLC, "volume", SHROUT=s * 5000).filter(at(0, 0, 99))), SPLITS[:80])

    def test_many_jumps_by_round_ratios_are_splits(self):
        check(load_panel(SPLITS.select(BARS)), SPLITS)

    @pytest.mark.parametrize(
        ("symbol", "move", "halt"), [("US{}", 0.5, 0), ("US{}", 0.1, 0), ("US{}", 2, 0), ("60000{}.SH", 0.4, 260)]
    )
    def test_a_crash_a_takeover_and_a_relisting_stay(self, symbol, move, halt):
        market = true_market(days=300, actions={}, symbol=symbol)
        market = scaled(market, pl.when(at(2, 280, 300)).then(move).otherwise(1)).filter(~at(2, 280 - halt, 279))
        check(load_panel(market.select(BARS)), market, level=0)


class TestSubtraction:
    MARKET = true_market(days=120, actions={0: {40: (1, 0.05), 80: (1, 0.05)}, 1: {50: (2, 0), 90: (1, 0.06)}})

    def subtracted(self, later):
        """As the terminals do it, with `later` paid out after the last bar as a part of the first price."""
        cash = close.shift() / pl.col("shares") - pl.col("pre_close")
        cash = (pl.when(step != pl.col("shares")).then(cash).otherwise(0) * forward("s")).over("symbol")
        owed = (cash.sum() - cash.cum_sum() + later * (close * forward("s")).mean()).over("symbol")
        return self.MARKET.with_columns((pl.col(OHLC) * forward("s") - owed).round(2))

    @pytest.mark.parametrize("later", [0.3, 0.95])
    def test_it_is_undone_from_the_amount(self, later):
        panel = load_panel(self.subtracted(later).select(WITH_AMOUNT))
        check(panel, self.MARKET, level=0.015, returns=0.005)
        assert any("subtracting" in warning for warning in panel.warnings)

    def test_it_is_refused_without_one(self):
        with pytest.raises(InputError, match=r"subtracting.*--no-adjust"):
            load_panel(self.subtracted(0.95).select(BARS))

    def test_an_adjusted_close_of_this_kind_gives_true_returns(self):
        written = self.MARKET.select(BARS).with_columns(adj_close=self.subtracted(0.5)["close"])
        check(load_panel(written), self.MARKET, returns=0.005)


@pytest.mark.parametrize("seed", range(8))
def test_cutting_at_any_date_changes_no_earlier_value(seed):
    """The cut file is what the vendor would have sent that day: its adjustment ends at its own last bar."""
    random = np.random.default_rng(seed)
    actions = {
        stock: {
            int(bar): ((2, 0), (1.5, 0.01), (1, 0.03), (0.1, 0))[random.integers(4)]
            for bar in random.integers(1, 80, 2)
        }
        for stock in range(5)
    }
    market = true_market(seed, actions=actions | {5: ACTIONS[3]}, symbol="US{}").with_columns(eps=2 / s)
    forms = [
        lambda m: m.select(*WITH_AMOUNT, "eps", adj_factor=forward()),
        lambda m: m.select(*WITH_AMOUNT, "eps", adj_close=close * forward()),
        lambda m: m.select(*WITH_AMOUNT, "eps", "pre_close"),
        lambda m: scaled(m, forward(), 12).select(*WITH_AMOUNT, "eps", adj_factor=forward()),
    ]
    formulas = [
        "-close",
        " ts_mean(eps / close, 5)",
        " ts_corr(rank(open), rank(volume), 6)",
        " ema(log(volume + 1), 4)",
        "\n        delta(log(close), 3)",
        " count(close > 40, 9)",
        " ts_sum(amount, 5) / ts_sum(volume, 5) - vwap",
        " cummax(high)",
        "\n        ts_std(zscore(low), 4)",
    ]
    for form in forms:
        earlier = market["date"] <= market["date"][int(random.integers(13, 79))]
        whole, cut = load_panel(form(market)), load_panel(form(market.filter(earlier)))
        for formula in formulas:
            assert_allclose(
                values(formula, cut),
                values(formula, whole)[earlier],
                1e-8,
                1e-9,
                err_msg=f"{formula}, form {forms.index(form)}",
            )
