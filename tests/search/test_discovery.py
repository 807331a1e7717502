from dataclasses import replace
from itertools import count

import numpy as np
import polars as pl
import pytest

from localagent.agent.tools import Mistake
from localagent.errors import InputError
from localagent.formula.checker import Scope
from localagent.formula.engine import Engine
from localagent.formula.parser import parse
from localagent.formula.printer import to_text
from localagent.formula.tree import Name
from localagent.panel.simulate import PLANTED, simulated_market
from localagent.search import refinement, searcher, selection, trials
from localagent.search.options import SearchOptions
from localagent.search.study import Study
from localagent.search.terms import HIGH, LOW, reading_of
from tests.search.helpers import likeness

PANEL = simulated_market(seed=5, stocks=60, days=400, effects=2)
SMALL = simulated_market(seed=5, stocks=30, days=240, effects=2)
NEXT_WEEK = (pl.col("close").shift(-6) / pl.col("close").shift(-1) - 1).over("symbol")


def study_of(panel=PANEL, idea="", settings=None, **options):
    options = {"discover": True, "trials": 160, "factors": 6} | options
    return Study(panel, SearchOptions(**options), idea=idea, **settings or {})


def discovered(*arguments, **options):
    study = study_of(*arguments, **options)
    study.refine()
    return study.conclude()


def with_columns(panel, **columns):
    return replace(panel, frame=panel.frame.with_columns(**columns))


def hint(panel, strength, seed=0):
    """A column that knows a little of next week's return."""
    noise = np.random.default_rng(seed).standard_normal(panel.frame.height)
    return strength * NEXT_WEEK.fill_null(0) / NEXT_WEEK.std() + pl.Series(noise)


@pytest.fixture(scope="module")
def outcome():
    return discovered()


@pytest.fixture
def short_opening(monkeypatch):
    monkeypatch.setattr(refinement, "CATALOGUE", ())
    monkeypatch.setattr(refinement.templates, "opening", lambda: ["returns", "high / low", "ts_corr(close, volume, 5)"])


def test_three_planted_effects_are_all_in_the_set(outcome):
    assert outcome.verdict == "supported" and len(outcome.factors) <= 6
    for effect in ("price-volume correlation", "overnight gap", "volume surge"):
        assert max(abs(likeness(PANEL, PLANTED[effect], member.expression)) for member in outcome.factors) > 0.5


def test_the_factor_is_its_members_weighted_sum_less_the_styles(outcome):
    total = " + ".join(f"{member.weight} * ({member.expression})" for member in outcome.factors)
    styles = "rank(ts_mean(amount, 20)), rank(pct_change(close, 20)), rank(ts_std(returns, 20))"
    written, saved = (
        Engine(PANEL).array(parse(formula, Scope.of(PANEL)))
        for formula in (f"residualize({total}, {styles})", outcome.expression)
    )
    np.testing.assert_allclose(written, saved, atol=1e-9)
    assert all(member.reading and member.t >= 2 and 0 < member.turnover < 1 for member in outcome.factors)
    assert outcome.factors[0].loss > 0.005


def test_a_set_grows_past_the_usual_size_only_with_plenty_of_data(short_opening, monkeypatch):
    panel = with_columns(SMALL, **{f"hint{seed}": hint(SMALL, 0.3, seed) for seed in range(4)})
    monkeypatch.setattr(selection, "ALWAYS_ALLOWED", 2)
    assert len(discovered(panel, trials=10).factors) == 2
    monkeypatch.setattr(selection, "RETURNS_A_MEMBER", 100)
    assert len(discovered(panel, trials=10).factors) > 2


def test_a_set_is_never_too_long_to_save(short_opening):
    panel = with_columns(SMALL, **{f"{'x' * 3000}{seed}": hint(SMALL, 0.3, seed) for seed in range(5)})
    outcome = discovered(panel, trials=5)
    assert len(outcome.factors) > 1 and parse(outcome.expression, Scope.of(panel))


def test_a_member_is_read_as_its_ranks():
    ranks = [(Name("volume"), LOW), (Name("volume"), LOW), (Name("close"), HIGH)]
    reading = reading_of(ranks, "en", PANEL.frequency)
    assert reading == "the square of the reverse rank of volume; times the rank of the close"


def test_an_interaction_is_found_as_a_product(short_opening):
    random = np.random.default_rng(1)
    sign = pl.Series(random.standard_normal(SMALL.frame.height))
    panel = with_columns(SMALL, mood=sign, tone=hint(SMALL, 0.5) * sign.sign())
    best = discovered(panel, trials=23, factors=2).factors[0]
    assert "rank(mood)" in best.expression.replace("-", "") and "rank(tone)" in best.expression.replace("-", "")


@pytest.mark.parametrize(("idea", "discover"), [("", True), ("news sentiment", True), ("news sentiment", False)])
def test_a_users_column_is_used_even_if_it_covers_half_the_stocks(idea, discover):
    panel = with_columns(SMALL, sentiment=pl.when(pl.col("symbol") < "SIM0015").then(hint(SMALL, 0.35)))
    found = discovered(panel, idea, discover=discover, trials=40)
    assert "sentiment" in found.expression and found.holdout_score > 0.15 and found.verdict == "supported"
    assert not idea or all("sentiment" in member.expression for member in found.factors)


def test_a_strong_column_is_not_outvoted_by_a_crowd_of_price_formulas():
    study = study_of(with_columns(PANEL, mood=hint(PANEL, 0.2)))
    study._searcher._open()
    collection = study._searcher.collection
    regression = collection.regression((5.0, 25.0))
    weights = abs(regression.weights[::2])
    own = np.array(["mood" in to_text(candidate.node) for candidate in collection.candidates])
    assert weights[own].max() > 5 * weights[~own].max()


def test_a_column_that_holds_the_future_is_left_out():
    panel = with_columns(SMALL, label=NEXT_WEEK)
    study = study_of(panel, trials=30)
    study.refine()
    assert "label" not in study.conclude().expression and "label" in study.warnings[0]
    with pytest.raises(InputError, match="leak of the future"):
        study_of(panel, "use the label")


def test_the_dates_left_out_for_validation_steer_no_trial(short_opening):
    def collected(scramble):
        study = study_of(SMALL, trials=60)
        collection = study._searcher.collection
        if scramble:
            collection.sample.label[~collection.fitting] *= -1
        study.refine()
        return [candidate.node for candidate in collection.candidates], study.found.validation_score

    (nodes, score), (other_nodes, other_score) = collected(False), collected(True)
    assert nodes == other_nodes and score != other_score


def test_an_interrupted_search_goes_on_to_the_same_result(short_opening, tmp_path):
    def interrupt(done, _):
        if done == 70:
            raise KeyboardInterrupt

    journal, later = tmp_path / "checkpoint.json", []
    with pytest.raises(KeyboardInterrupt):
        discovered(SMALL, settings={"journal": journal, "progress": interrupt}, trials=100)
    resumed = discovered(SMALL, settings={"journal": journal, "progress": lambda n, _: later.append(n)}, trials=100)
    assert resumed == discovered(SMALL, trials=100)
    assert later[0] > 50 and not journal.exists()


def test_a_search_that_the_clock_ends_is_one_of_fewer_trials(short_opening, monkeypatch):
    with monkeypatch.context() as patched:
        patched.setattr(trials, "time", type("Clock", (), {"monotonic": count().__next__}))
        timed = discovered(SMALL, trials=5000, minutes=1)
    assert 25 < timed.trials < 100
    assert timed == discovered(SMALL, trials=timed.trials)


def test_a_walk_forward_scores_earlier_periods_with_earlier_sets(short_opening):
    walked = discovered(trials=30, walk_forward=2)
    first, second = walked.walk_forward
    assert walked.search_start < first.start < first.end < second.start < second.end == walked.search_end
    alone = discovered(settings={"end": first.end}, trials=30, holdout_start=first.start)
    assert first.score == pytest.approx(alone.holdout_score, abs=0.01)
    assert walked.expression == discovered(trials=30).expression
    with pytest.raises(InputError, match="too few for --walk-forward 9"):
        study_of(SMALL, walk_forward=9)


def test_a_wide_panel_is_screened_on_a_few_of_its_stocks(monkeypatch, outcome):
    monkeypatch.setattr(searcher, "SAMPLE_STOCKS", 45)
    monkeypatch.setattr(searcher, "SCREEN_STOCKS", 20)
    assert discovered(trials=100).holdout_score > 0.6 * outcome.holdout_score


def test_exploring_keeps_to_its_direction_and_says_what_the_set_lacks(short_opening):
    study = study_of(SMALL, factors=2)
    explored = study.explore("overnight gaps")
    assert explored.trials == 25 and explored.entered
    assert all("open" in repr(node) for node in explored.entered)
    assert "the open" not in explored.lacking and "The set lacks" in str(explored)
    with pytest.raises(Mistake, match="name a kind of factor"):
        study.explore("something good")
