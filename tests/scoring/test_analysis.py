import json
from dataclasses import replace
from datetime import date

import numpy as np
import polars as pl
import pytest

from localagent.errors import InputError
from localagent.formula.checker import Scope
from localagent.formula.engine import Engine
from localagent.formula.parser import parse
from localagent.panel.panel import Panel
from localagent.scoring.analysis import AnalysisOptions, analyse
from localagent.scoring.quantiles import assign_quantiles
from localagent.scoring.scorer import Scorer
from tests.scoring import reference
from tests.scoring.markets import a_share_market, analysed, rough_market

PANEL = rough_market()
FORWARD = reference.forward_returns(PANEL, 5, 1)
STYLES = reference.styles(PANEL)
EVERY_BAR = [True] * PANEL.frame.height


def mean_over_dates(score, *columns):
    return np.nanmean([score(rows) for rows in reference.by_date(PANEL, EVERY_BAR, *columns)])


@pytest.mark.parametrize(
    ("values", "expected"),
    [
        ([9, 8, 7, 6, 5, 4, 3, 2, 1, 0], [5, 5, 4, 4, 3, 3, 2, 2, 1, 1]),
        ([0, 1, 1, 1, 1, 2, 3, 4, 5, 6], [1, 2, 2, 2, 2, 3, 4, 4, 5, 5]),
        ([0, 0, 0, 0, 0, 0, 1], [1, 1, 1, 1, 1, 1, 5]),
        ([0, 1, 1, 1, 1, 1, np.nan], [1, 5, 5, 5, 5, 5, 0]),
        ([3, 3, 3, 3, 3], [0, 0, 0, 0, 0]),
        ([1, 2, 3, 4, np.nan], [0, 0, 0, 0, 0]),
    ],
)
def test_ties_share_a_quantile_and_the_extremes_take_the_ends(values, expected):
    factor = np.array([values], dtype=float)
    assert assign_quantiles(factor, ~np.isnan(factor), 5).tolist() == [expected]


def test_a_yes_no_factor_compares_yes_with_no():
    def yes_less_no(rows):
        yes, no = ([forward for flag, forward in rows if flag == side] for side in (True, False))
        return np.mean(yes) - np.mean(no) if yes and no else np.nan

    analysis = analysed("noise > 1", PANEL)
    assert [quantile.mean_return is None for quantile in analysis.quantiles] == [False, True, True, True, False]
    assert analysis.spread.mean == pytest.approx(mean_over_dates(yes_less_no, PANEL.frame["noise"] > 1, FORWARD))


def test_years_and_horizons_agree_with_separate_runs():
    analysis = analysed("noise", PANEL, horizon=3)
    assert list(analysis.rank_ic_by_horizon) == [1, 2, 3, 5, 10, 20]
    for horizon, score in analysis.rank_ic_by_horizon.items():
        metrics = Scorer(Engine(PANEL), horizon).metrics(PANEL.frame["noise"])
        assert (score.mean, score.t) == (metrics.rank_ic, metrics.rank_ic_t)
    in_2020 = Scorer(Engine(PANEL, end=date(2020, 12, 31)), 3).rank_ic(PANEL.frame["noise"])
    assert analysis.rank_ic_by_year[2020].mean == in_2020
    assert analysis.metrics == Scorer(Engine(PANEL), 3).metrics(PANEL.frame["noise"])


def test_style_correlations():
    correlations = analysed("close", PANEL).style_correlations
    for place, style in enumerate(("liquidity", "reversal", "volatility"), start=2):

        def correlation(rows, place=place):
            return reference.rank_ic([(row[0], row[place]) for row in rows]) if len(rows) >= 10 else np.nan

        assert correlations[style] == pytest.approx(
            mean_over_dates(correlation, PANEL.frame["close"], FORWARD, *STYLES)
        )


@pytest.mark.parametrize("controls", [("close",), ("sector",), ("close", "sector", "board")])
def test_controls_join_the_styles(controls):
    frame = PANEL.frame.with_columns(board=pl.col("sector") + pl.col("board"))
    columns = [frame[name] for name in controls]
    expected = mean_over_dates(reference.residual_rank_ic, frame["noise"], FORWARD, *STYLES, *columns)
    analysis = analysed("noise", PANEL, controls=controls)
    assert analysis.controlled_rank_ic.mean == pytest.approx(expected)
    assert analysis.metrics == analysed("noise", PANEL).metrics


def test_a_control_unmasks_its_own_factor():
    by_sector = analysed("sector == 'a'", PANEL, controls=("sector", "board"))
    assert by_sector.control_correlations == {"sector": 1, "board": pytest.approx(0, abs=0.1)}
    assert by_sector.controlled_rank_ic.mean is None
    assert analysed("-close", PANEL, controls=("log(close)",)).control_correlations == {"log(close)": -1}


def test_an_unknown_control_is_named():
    with pytest.raises(InputError, match=r"--control.*size"):
        analysed("noise", PANEL, controls=("size",))


def test_every_bar_is_scored_or_left_out_for_one_reason():
    engine = Engine(PANEL, start=date(2020, 12, 5))
    analysis = analyse(Scorer(engine), parse("noise", Scope.of(PANEL)), AnalysisOptions())
    left_out, frame = analysis.left_out, PANEL.frame.with_columns(forward=pl.Series(FORWARD))
    frame = frame.with_columns(gap=pl.col("date").diff(-1).over("symbol").dt.total_days().ne_missing(-1))
    included = frame.filter(engine.included)
    valued = included.drop_nulls("noise")
    early = valued.filter(pl.col("date") < frame["date"].unique().sort()[-6])
    assert left_out.model_dump() == {
        "not_included": frame.height - included.height,
        "suspect": 0,
        "no_value": included.height - valued.height,
        "no_future": valued.height - early.height,
        "halted": early["gap"].sum(),
        "limit_locked": early.filter(~pl.col("gap"))["forward"].null_count(),
        "date_skipped": 0,
    }
    assert analysis.scored_bars == early["forward"].count()


@pytest.mark.parametrize(
    ("frame", "formula", "reason"),
    [
        (PANEL.frame.filter(symbol="000"), "close", "no date has more than 1"),
        (PANEL.frame.head(1), "close", "no date has more than 1"),
        (PANEL.frame.filter(pl.col("date") < date(2020, 12, 6)), "close", "takes 6 more dates"),
        (PANEL.frame, "close > 0", "vary across"),
        (PANEL.frame.select("date", "symbol", "close"), "close", "needs an amount or volume"),
        (PANEL.frame.select("date", "symbol", "close"), "close", "Without high and low"),
        (PANEL.frame.filter(pl.col("date") < date(2020, 12, 15)), "close", "too few for a t-statistic"),
        (PANEL.frame, "pct_change(close, 20)", "styles explain all"),
    ],
)
def test_a_missing_score_comes_with_its_reason(frame, formula, reason):
    analysis = analysed(formula, Panel(frame), controls=("close",))
    assert any(reason in warning for warning in analysis.warnings)
    assert json.loads(json.dumps(analysis.summary(), allow_nan=False))["warnings"] == list(analysis.warnings)


@pytest.mark.parametrize(
    ("formula", "cause"), [("ts_mean(close, 500)", "needs 500 bars"), ("log(-close)", "undefined")]
)
def test_a_factor_with_no_values_is_refused(formula, cause):
    with pytest.raises(InputError, match=f"has no values.*{cause}"):
        analysed(formula, PANEL)


def test_a_suspect_bar_changes_no_score_whatever_its_price():
    panel = a_share_market()
    spoilt = panel.frame.with_columns(close=pl.col("close") * pl.when(panel.suspect).then(1.001).otherwise(1))
    clean, other = (analysed("signal", each, top=5) for each in (panel, replace(panel, frame=spoilt)))
    assert clean.left_out.suspect == panel.suspect.sum() > 10
    assert (clean.metrics.ic, clean.portfolios.top.net) == (other.metrics.ic, other.portfolios.top.net)


def test_a_partial_last_day_is_not_traded_on():
    last = PANEL.frame["date"].max()
    partial = PANEL.filter((PANEL.frame["date"] < last) | (PANEL.frame["symbol"] < "003"))
    found, whole = analysed("noise", replace(partial, partial_last_day=True)), analysed("noise", PANEL.before(last))
    assert (found.metrics.ic, found.portfolios, found.latest) == (whole.metrics.ic, whole.portfolios, whole.latest)


def test_monthly_bars_are_annualised_and_labelled_as_such():
    months = pl.date_range(date(2010, 1, 1), date(2019, 1, 1), "1mo", eager=True)
    growth = [(month, f"S{n}", (1 + n / 100) ** age) for n in range(6) for age, month in enumerate(months)]
    panel = Panel(pl.DataFrame(growth, ["date", "symbol", "close"], orient="row"), frequency="monthly")
    analysis = analysed("returns", panel, top=1)
    assert (analysis.period, analysis.rebalanced) == ("month", "monthly")
    assert analysis.portfolios.top.gross.annual_return == pytest.approx(1.05**12 - 1, rel=1e-3)


def test_a_label_that_never_occurs_is_pointed_out():
    assert "No bar's sector is 'A'; did you mean 'a'?" in analysed("noise * (sector == 'A')", PANEL).warnings
    assert (
        "No bar's board is 'z'; its values include 'x', 'y'."
        in analysed("noise", PANEL, universe="'z' != board").warnings
    )
    assert "No bar's" not in str(analysed("noise * (sector == 'a')", PANEL, universe="board != 'x'").warnings)


def test_soaring_new_listings_are_pointed_out():
    age = pl.int_range(pl.len()).over("symbol")
    frame = PANEL.frame.with_columns(pl.col("date").min().over("symbol").alias("listed"))
    late = pl.col("listed") > date(2020, 12, 3)
    soaring = frame.with_columns(close=pl.col("close") * pl.when(late).then(1.1 ** age.clip(0, 20)).otherwise(1))
    panel = Panel(soaring.drop("listed"))
    assert "New listings weigh" in str(analysed("-age()", panel).warnings)
    assert "New listings" not in str(analysed("-age()", panel, universe="age() > 20").warnings)


def test_stocks_there_on_the_first_day_are_not_new():
    founders = Panel(PANEL.frame.filter(pl.col("date").min().over("symbol") == date(2020, 12, 1)))
    assert "New listings" not in str(analysed("noise * (age() <= 20)", founders).warnings)


def test_new_listings_in_china(cn_panel):
    early = cn_panel.before(date(2018, 1, 1))
    assert "New listings weigh" in str(analysed("1 / age()", early).warnings)
    assert analysed("-ts_corr(close, volume, 10)", early).warnings == ()
