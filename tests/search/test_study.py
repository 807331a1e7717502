from dataclasses import replace
from datetime import date

import numpy as np
import polars as pl
import pytest

from localagent.agent.tools import Mistake
from localagent.agent.turn import Turn
from localagent.assistant.search_tools import SearchBench
from localagent.combine.trees import size
from localagent.errors import InputError
from localagent.formula.checker import Scope
from localagent.formula.engine import Engine
from localagent.formula.parser import parse
from localagent.formula.printer import to_text
from localagent.panel.panel import Panel
from localagent.panel.simulate import PLANTED, simulated_market
from localagent.scoring.scorer import Metrics, Scorer
from localagent.scoring.significance import Significance
from localagent.search.core import AUXILIARY, ingredients
from localagent.search.edits import has_cancelling_step, has_idle_step, has_repeated_step
from localagent.search.holdout import Holdout
from localagent.search.options import SearchOptions
from localagent.search.searcher import period_means
from localagent.search.study import Study
from localagent.search.theme import Theme
from localagent.search.trials import MAX_LIKENESS_TO_KNOWN, MAX_SIZE, Trials
from tests.search.helpers import likeness
from tests.search.test_units import rescaled

PANEL = simulated_market(seed=3, stocks=40, days=300, effects=2)
CALENDAR = PANEL.frame["date"].unique().sort().to_list()
DIVERGENCE = "ts_corr(close, volume, 20)"


def node(formula):
    return parse(formula, Scope.of(PANEL))


def study_of(
    panel=PANEL, *, trials=40, objective="residual_rank_ic", holdout_start=None, known=(), idea="this", **settings
):
    options = SearchOptions(trials=trials, objective=objective, holdout_start=holdout_start, known=known)
    return Study(panel, options, idea=idea, **settings)


def searched(panel=PANEL, proposal=DIVERGENCE, **settings):
    study = study_of(panel, **settings)
    observations = [str(study.propose(node(proposal))), str(study.refine())]
    return observations, study.conclude()


@pytest.fixture(scope="module")
def usual():
    return searched()


def test_noise_in_the_holdout_and_the_gap_changes_neither_the_steps_nor_the_expression(usual):
    observations, outcome = usual
    noise = simulated_market(seed=99, stocks=55, days=300, effects=0).frame.with_columns(sector=pl.lit("New"))
    later = pl.col("date") > outcome.search_end
    frame = pl.concat([PANEL.frame.filter(~later), noise.filter(later)]).sort("symbol", "date")
    other_observations, other = searched(Panel(frame))
    assert other_observations == observations
    fixed = {"expression", "trials", "metrics", "score", "luck", "runners_up"}
    assert other.model_dump(include=fixed) == outcome.model_dump(include=fixed)
    assert other.holdout_score != outcome.holdout_score


def test_the_searcher_is_handed_nothing_from_the_gap_on():
    study = study_of(replace(PANEL, warnings=("a jump in the holdout",)), horizon=7, delay=2)
    assert study.split.holdout_start == CALENDAR[225]
    assert study.engine.panel.frame["date"].max() == CALENDAR[225 - 9 - 1]
    assert study.engine.panel.warnings == ()


def test_the_holdout_is_the_last_quarter_of_the_chosen_dates():
    _, outcome = searched(trials=3, start=CALENDAR[40], end=CALENDAR[279])
    assert (outcome.search_start, outcome.holdout_start, outcome.holdout_end) == tuple(
        CALENDAR[day] for day in (40, 220, 279)
    )


def test_noise_is_seldom_supported_and_the_expected_maximum_foretells_its_score():
    markets = (simulated_market(seed, stocks=25, days=240, effects=0) for seed in range(10))
    outcomes = [searched(market, trials=25, seed=seed)[1] for seed, market in enumerate(markets)]
    assert sum(outcome.verdict == "supported" for outcome in outcomes) <= 1
    # Variants of one idea are correlated, so their best falls somewhat short of the best of independent formulas.
    assert 0.4 < np.mean([outcome.score for outcome in outcomes]) / np.mean([o.luck for o in outcomes]) < 1.3


def test_a_planted_effect_is_recovered_from_a_proposal_with_the_wrong_sign_and_window():
    planted, recovered = PLANTED["price-volume correlation"], 0
    for seed in range(5):
        market = simulated_market(seed, stocks=60, days=400, effects=1.5)
        # The effect is planted in the next day's return. Over longer horizons a shorter window predicts as well.
        _, outcome = searched(market, "ts_corr(close, volume, 40)", trials=40, seed=seed, horizon=1, delay=0)
        recovered += outcome.verdict == "supported" and likeness(market, planted, outcome.expression) > 0.6
    assert recovered >= 4


def test_the_reported_scores_are_those_of_the_expression(usual):
    _, outcome = usual
    found = node(outcome.expression)
    held_out = Engine(PANEL, start=outcome.holdout_start)
    assert Scorer(held_out).metrics(held_out.values(found)) == outcome.holdout
    assert outcome.holdout_score == outcome.holdout.residual_rank_ic
    assert outcome.score == pytest.approx(outcome.metrics.residual_rank_ic)
    assert outcome.score > 0


def test_results_are_short_covered_on_the_idea_and_blind_to_price_levels(usual):
    _, outcome = usual
    assert outcome.metrics.coverage >= 0.8
    assert outcome.runners_up
    for expression in (each.expression for each in (*outcome.factors, *outcome.runners_up)):
        assert size(node(expression)) <= MAX_SIZE
        assert {"price", "activity", "co-movement"} <= ingredients(node(expression))
    assert searched(rescaled(PANEL))[1].expression == outcome.expression


def test_a_stronger_effect_elsewhere_does_not_draw_the_search_away():
    _, outcome = searched(proposal="ts_skew(returns, 20)", idea="skewness", trials=80)
    assert "ts_skew" in outcome.expression
    for idea in ("price-volume correlation", "overnight gap"):
        assert abs(likeness(PANEL, PLANTED[idea], outcome.expression)) < 0.3


def test_a_factor_that_loses_until_the_styles_are_removed_is_saved_without_them():
    formula = "4 * rank(pct_change(close, 20)) - rank(ts_corr(close, volume, 10))"
    _, outcome = searched(proposal=formula, trials=1)
    scorer = study_of().scorer
    assert scorer.metrics(scorer.engine.values(node(formula))).rank_ic < 0 < outcome.metrics.rank_ic
    assert outcome.neutral and outcome.expression.startswith("residualize(")


def test_two_effects_within_one_idea_are_blended():
    study = study_of(simulated_market(seed=1, stocks=80, days=500, effects=2), trials=30)
    for effect in ("price-volume correlation", "overnight gap"):
        study.propose(node(PLANTED[effect]))
    study.refine()
    outcome = study.conclude()
    assert {"co-movement", "column open"} <= ingredients(node(outcome.expression))
    assert len(outcome.factors) <= 4
    assert outcome.score > 1.2 * outcome.runners_up[0].score


def test_sitting_out_costs_a_factor_and_warming_up_does_not():
    assert period_means(np.array([np.nan, 1, 1, 1, 1, 1, 1, 1])).tolist() == [1, 1, 1, 1]
    assert period_means(np.array([1, 1, 1, np.nan, 1, 1, 1, 1])).tolist() == [1, 0.5, 1, 1]


def test_the_seed_fixes_the_result_and_every_trial_is_reported(usual):
    calls = []
    assert searched(progress=lambda *call: calls.append(call)) == usual
    assert calls == [(done, 40) for done in range(1, usual[1].trials + 1)]
    assert usual[1].trials == 40
    assert searched(seed=1)[1].runners_up != usual[1].runners_up


@pytest.mark.parametrize("objective", ["rank_ic", "ic"])
def test_other_objectives(objective):
    _, outcome = searched(objective=objective, trials=15)
    assert outcome.score == pytest.approx(getattr(outcome.metrics, objective))
    assert outcome.holdout_score == getattr(outcome.holdout, objective)


@pytest.mark.parametrize("again", ["-rank(ts_corr(volume, close, 20))", "exp(ts_corr(2 * close, volume, 20))"])
def test_an_equivalent_formula_is_scored_once(again):
    calls = []
    study = study_of(progress=lambda *call: calls.append(call))
    study.propose(node(DIVERGENCE))
    with pytest.raises(Mistake, match="already tried"):
        study.propose(node(again))
    assert calls == [(1, 40)]


@pytest.mark.parametrize(
    ("formula", "cause"),
    [
        ("close + volume", "different units"),
        ("cs_mean(returns)", "same for every stock"),
        ("log(returns)", "values on 48% of bars"),
        (" + ".join(f"delay(returns, {lag})" for lag in range(1, 20)), "too long"),
    ],
)
def test_a_refusal_says_what_to_change(formula, cause):
    study = study_of()
    with pytest.raises(Mistake, match=cause):
        study.propose(node(formula))
    assert study.best is None


def test_a_proposal_is_repaired_and_the_model_is_told():
    study = study_of()
    assert str(study.propose(node("delta(close, 5)"))).startswith("Scored delta(close, 5) / close, its repaired form: ")
    assert str(study.propose(node("ts_skew(returns, 240)"))).startswith(
        "Scored ts_skew(returns, 60), its repaired form: "
    )


def test_a_proposal_that_is_itself_a_style_still_starts_a_search():
    observations, outcome = searched(proposal="ts_std(returns, 20)", trials=20)
    assert observations[0].startswith("Scored nothing")
    assert "dispersion" in ingredients(node(outcome.expression))


@pytest.mark.parametrize("idea", ["overnight gap", "overnite gap", "隔夜收益"])
def test_the_catalogue_stands_in_for_proposals(idea):
    study = study_of(idea=idea, trials=10)
    assert str(study.refine()).startswith("Refined: ")
    assert "open" in to_text(study.best)


@pytest.mark.parametrize(
    ("formula", "idle"),
    [("sign(open / delay(close, 1))", True), ("abs(rank(returns))", True), ("sign(close / open - 1)", False)],
)
def test_a_step_that_does_nothing_is_recognised(formula, idle):
    assert has_idle_step(node(formula)) == idle


@pytest.mark.parametrize(
    ("idea", "stray", "another_approach"),
    [
        ("price-volume divergence", "volume / ts_mean(volume, 20)", "ts_corr(returns, pct_change(volume, 1), 20)"),
        ("Short-term reversal", "ts_std(returns, 15)", "ts_zscore(close, 5)"),
    ],
)
def test_a_proposal_about_something_else_is_refused_if_the_idea_is_a_catalogue_name(idea, stray, another_approach):
    study = study_of(idea=idea)
    with pytest.raises(Mistake, match="about something else"):
        study.propose(node(stray))
    assert str(study.propose(node(another_approach))).startswith("Scored")


def test_a_proposal_must_have_what_the_ideas_words_name():
    study = study_of(idea="stocks whose volume dries up")
    with pytest.raises(Mistake, match="The idea needs volume"):
        study.propose(node("pct_change(close, 20)"))
    assert str(study.propose(node("volume / ts_mean(volume, 20)"))).startswith("Scored")
    assert study.warnings == []


def test_an_idea_that_names_nothing_checkable_earns_a_warning():
    assert "read the factor" in study_of(idea="what the crowd forgets").warnings[0]


def test_a_variant_brings_in_no_other_idea():
    _, outcome = searched(proposal="pct_change(close, 10)", idea="short-term reversal", trials=80)
    for expression in (each.expression for each in (*outcome.factors, *outcome.runners_up)):
        assert ingredients(node(expression)) <= {*AUXILIARY, *ingredients(node("pct_change(close, 10)"))}
        assert Theme.of("short-term reversal", Scope.of(PANEL)).lacking_in(node(expression)) == []


@pytest.mark.parametrize(
    ("formula", "repeated"),
    [("ts_max(ts_max(returns, 5), 20)", True), ("sign(close > open)", True), ("ts_max(ts_mean(returns, 5), 9)", False)],
)
def test_a_step_done_twice_is_recognised(formula, repeated):
    assert has_repeated_step(node(formula)) == repeated


@pytest.mark.parametrize(
    ("formula", "cancels"),
    [
        ("open / open - returns", True),
        ("returns * volume / volume", True),
        ("ts_corr(high, high, 5)", True),
        ("returns * returns - close / open", False),
    ],
)
def test_a_step_that_cancels_itself_is_recognised(formula, cancels):
    assert has_cancelling_step(node(formula)) == cancels


def test_no_variant_sets_a_term_against_itself(monkeypatch):
    scored, run = [], Trials.run
    monkeypatch.setattr(Trials, "run", lambda self, formula, *core: scored.append(formula) or run(self, formula, *core))
    study = study_of(trials=150)
    study.propose(node("ts_std(returns, 20) + high / close"))
    study.refine()
    assert len(scored) > 100
    assert [to_text(formula) for formula in scored if has_cancelling_step(formula)] == []


def test_a_draft_that_would_be_refused_costs_more_and_no_trial():
    def cost(formula):
        return bench.cost(Turn(thought="", action="propose", action_input={"formula": formula}))

    study = study_of(idea="price and volume pulling apart")
    bench = SearchBench(study)
    assert cost(DIVERGENCE) == 0 and study.best is None
    study.propose(node(DIVERGENCE))
    assert all(map(cost, [DIVERGENCE, "ts_std(returns, 20)", "close + volume", "ts_mean("]))


def test_the_steps_come_in_order():
    study = study_of(idea="zzzz", trials=1)
    with pytest.raises(Mistake, match="nothing to refine"):
        study.refine()
    study.propose(node(DIVERGENCE))
    with pytest.raises(Mistake, match="no trials are left"):
        study.propose(node("returns"))
    study.refine()
    with pytest.raises(Mistake, match="already refined"):
        study.refine()
    assert study.conclude() is study.conclude()
    with pytest.raises(RuntimeError, match="holdout has been scored"):
        study.propose(node("returns"))


@pytest.mark.parametrize("objective", ["residual_rank_ic", "ic"])
def test_a_known_factor_earns_nothing(objective):
    known = "ts_corr(close, volume, 10)"
    study = study_of(objective=objective, known=(known,))
    assert not study.propose(node("ts_corr(close, volume, 11)")).new
    assert study.best is None
    study.propose(node(PLANTED["overnight gap"]))
    study.propose(node(DIVERGENCE))
    study.refine()
    outcome = study.conclude()
    assert abs(likeness(PANEL, known, outcome.expression)) < MAX_LIKENESS_TO_KNOWN
    assert outcome.known == 1
    assert outcome.holdout_score != getattr(outcome.holdout, objective)


@pytest.mark.parametrize(
    ("panel", "settings", "cause"),
    [
        (PANEL.before(CALENDAR[80]), {}, "give a longer panel"),
        (PANEL, {"horizon": 60}, "shorter horizon"),
        (PANEL, {"holdout_start": date(2040, 1, 1)}, f"choose a --holdout-start from {CALENDAR[72]} to"),
        (Panel(PANEL.frame.filter(pl.col("symbol") < "SIM0008")), {}, "10 or more stocks"),
        (PANEL, {"known": ("rank(pe)",)}, "library factor cannot be computed"),
        (PANEL, {"known": ("returns",) * 51}, "at most 50"),
    ],
)
def test_what_cannot_be_searched_is_refused(panel, settings, cause):
    with pytest.raises(InputError, match=cause):
        study_of(panel, **settings)


def test_closes_alone_can_be_searched():
    closes = Panel(PANEL.frame.select("date", "symbol", "close"))
    with pytest.raises(InputError, match="use --objective rank_ic"):
        study_of(closes)
    assert searched(closes, "pct_change(close, 10)", trials=20, objective="rank_ic")[1].trials == 20


@pytest.mark.parametrize(
    ("p", "coverage", "verdict"),
    [
        (0.024, 0.8, "supported"),
        (0.025, 1, "not_supported"),
        (0.001, 0.79, "not_supported"),
        (None, 1, "not_supported"),
    ],
)
def test_the_verdict_needs_significance_and_coverage(p, coverage, verdict):
    test = p and Significance(mean=0.02, standard_error=0.01, t=2, p_one_sided=p)
    assert Holdout(Metrics(coverage=coverage), 0.02, test).verdict == verdict
