from datetime import date

import numpy as np
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays

from localagent.errors import InputError
from localagent.formula.checker import Scope
from localagent.formula.engine import Engine
from localagent.formula.kernels import blocks
from localagent.formula.kernels.ranking import centred_ranks, ranks_within
from localagent.formula.parser import parse
from localagent.panel.panel import Panel
from localagent.scoring.scorer import Metrics, Scorer
from localagent.scoring.sections import Sections, partial_correlation
from tests.scoring import reference
from tests.scoring.markets import a_share_market, rough_market

PANEL = rough_market()
STYLES = reference.styles(PANEL)
OBJECTIVES = ("rank_ic", "ic", "residual_rank_ic")


def values_of(formula, engine):
    return engine.values(parse(formula, Scope.of(engine.panel)))


@pytest.mark.parametrize(("horizon", "delay"), [(5, 1), (1, 0), (3, 2), (69, 0), (70, 0), (5, 500)])
@pytest.mark.parametrize("panel", [PANEL, a_share_market(days=70)])
def test_forward_returns_follow_halts_limits_splits_and_delistings(panel, horizon, delay):
    scorer = Scorer(Engine(panel), horizon, delay)
    layout = scorer.engine.layout
    expected = np.array(reference.forward_returns(panel, horizon, delay), dtype=float)
    assert (scorer.quotes.close.can_buy != scorer.quotes.close.can_sell).sum() > 20
    np.testing.assert_array_equal(scorer.forward_returns[layout.date_index, layout.symbol_index], expected)


@pytest.mark.parametrize("formula", ["noise", "close", "returns > 0", "ts_mean(returns, 30)", "noise > 1.5"])
@pytest.mark.parametrize("limited", [False, True])
def test_daily_scores_match_the_reference(formula, limited, monkeypatch):
    monkeypatch.setattr(blocks, "BLOCK_SIZE", 200)
    limits = (parse("volume < 3", Scope.of(PANEL)), date(2020, 12, 10), date(2021, 1, 25)) if limited else ()
    engine = Engine(PANEL, *limits)
    values, scorer = values_of(formula, engine), Scorer(engine)
    forward = reference.forward_returns(PANEL, 5, 1)
    for objective in OBJECTIVES:
        styles = STYLES if objective == "residual_rank_ic" else ()
        dates = reference.by_date(PANEL, engine.included, values, forward, *styles)
        expected = [getattr(reference, objective)(rows) for rows in dates]
        assert np.isfinite(expected).sum() > 3
        np.testing.assert_allclose(scorer.daily(values, objective), expected, atol=1e-10)


def test_metrics_summarise_the_included_bars():
    engine = Engine(PANEL, start=date(2021, 1, 1))
    values, scorer = values_of("noise", engine), Scorer(engine)
    daily, metrics = scorer.daily(values), scorer.metrics(values)
    later = PANEL.frame.filter(pl.col("date") >= date(2021, 1, 1))
    assert metrics.rank_ic == scorer.rank_ic(values) == pytest.approx(np.nanmean(daily))
    assert metrics.rank_icir == pytest.approx(np.nanmean(daily) / np.nanstd(daily, ddof=1))
    assert metrics.coverage == later["noise"].count() / later.height
    assert metrics.dates == later["date"].n_unique() - 6


def test_a_style_has_nothing_left():
    scorer = Scorer(Engine(PANEL))
    metrics = scorer.metrics(values_of("-ts_mean(close * volume, 20)", scorer.engine))
    assert metrics.rank_ic is not None
    assert metrics.residual_rank_ic is None


@pytest.mark.parametrize("scale", [1e-300, 1e300])
def test_scores_ignore_scale(scale):
    scorer, noise = Scorer(Engine(PANEL)), PANEL.frame["noise"]
    assert scorer.metrics(noise * scale).model_dump() == pytest.approx(scorer.metrics(noise).model_dump())


def test_rounding_error_does_not_make_a_factor_vary():
    wobble = pl.Series(np.resize([0.1 + 0.2, 0.3], PANEL.frame.height))
    assert Scorer(Engine(PANEL)).metrics(wobble) == Metrics(coverage=1)


def test_one_stock_has_only_coverage():
    alone = Panel(PANEL.frame.filter(symbol="000"))
    assert Scorer(Engine(alone)).metrics(alone.frame["close"]) == Metrics(coverage=1)


def test_closes_alone_give_all_but_the_residual():
    closes = Panel(PANEL.frame.select("date", "symbol", "close"))
    metrics = Scorer(Engine(closes)).metrics(closes.frame["close"])
    assert None not in (metrics.rank_ic, metrics.ic)
    assert metrics.residual_rank_ic is None


def test_scores_do_not_depend_on_how_dates_are_shared_out(monkeypatch):
    whole = Scorer(Engine(PANEL)).metrics(PANEL.frame["noise"])
    monkeypatch.setattr(blocks, "BLOCK_SIZE", 1)
    assert Scorer(Engine(PANEL)).metrics(PANEL.frame["noise"]) == whole


@pytest.mark.parametrize(("horizon", "delay"), [(0, 1), (5, -1)])
def test_no_score_looks_backwards(horizon, delay):
    with pytest.raises(InputError, match="at least"):
        Scorer(Engine(PANEL), horizon, delay)


EDGES = [0.0, -0.0, 0.3, 0.1 + 0.2, -1.0, 2.0, 1e-300, np.finfo(float).max, np.finfo(float).min]


@given(arrays(float, (3, 9), elements=st.sampled_from(EDGES)), arrays(int, (3, 9), elements=st.integers(0, 3)))
def test_narrowed_ranks_equal_fresh_ones(values, level):
    among, kept = level > 0, level > 1
    narrowed = ranks_within(centred_ranks(values, among)[None], among, kept)[0]
    for row, mask, found in zip(values / 2, kept, narrowed, strict=True):
        assert list(found[mask]) == [2 * rank - mask.sum() - 1 for rank in reference.ranks(row[mask])]
        assert not found[~mask].any()


def test_very_many_stocks():
    random, stocks = np.random.default_rng(0), 12_000
    factor, label = random.normal(size=(2, stocks))
    moments = Sections(np.arange(stocks, dtype=np.int32)[None], [label[None]], 5).moments(factor)
    expected = np.corrcoef(factor.argsort().argsort(), label.argsort().argsort())[0, 1]
    assert partial_correlation(moments) == pytest.approx([expected], abs=1e-12)


def test_locked_entries_carry_the_overnight_gap_in_china(cn_panel):
    scorer = Scorer(Engine(cn_panel))
    metrics = scorer.metrics(values_of("open / delay(close, 1) - 1", scorer.engine))
    assert metrics.ic == pytest.approx(0.009, abs=0.002)
