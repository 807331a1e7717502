import numpy as np
import pytest

from localagent.combine.evaluator import Evaluator
from localagent.combine.pool import SHRINKAGE, exact_pool
from localagent.combine.sample import Sample, spread_stocks
from localagent.formula.checker import Scope
from localagent.formula.engine import Engine
from localagent.formula.parser import parse
from localagent.panel.simulate import PLANTED, simulated_market
from localagent.scoring.scorer import Scorer

PANEL = simulated_market(seed=4, stocks=50, days=300, effects=2)
EVALUATOR = Evaluator(Scorer(Engine(PANEL)), "residual_rank_ic")
SAMPLE = Sample(EVALUATOR)
DIVERGENCE, GAP, USELESS = (
    parse(f"rank({formula})", Scope.of(PANEL))
    for formula in (PLANTED["price-volume correlation"], PLANTED["overnight gap"], "ts_kurt(returns, 10)")
)


def test_a_samples_scores_are_the_scorers():
    daily = SAMPLE.daily(np.nan_to_num(SAMPLE.values(GAP)).astype(np.float32))
    assert daily == pytest.approx(EVALUATOR.daily(GAP)[SAMPLE.dates], abs=1e-5)


def test_the_weights_are_those_of_a_ridge_regression_on_each_dates_residuals():
    terms, rows, labels = [DIVERGENCE, GAP, USELESS], [], []
    values = np.stack([SAMPLE.values(term) for term in terms], axis=-1)
    for day, valid in enumerate(SAMPLE.valid):
        styles = np.column_stack([np.ones(valid.sum()), *(control[day, valid] for control in SAMPLE.controls)])
        left = values[day, valid] - styles @ np.linalg.lstsq(styles, values[day, valid])[0]
        scale = np.sqrt(SAMPLE.recency[day] / valid.sum())
        rows.append(left * scale)
        labels.append(SAMPLE.label[day, valid] * scale)
    x, y = np.concatenate(rows), np.concatenate(labels)
    expected = np.linalg.solve(x.T @ x + SHRINKAGE * np.diag((x * x).sum(axis=0)), x.T @ y)
    assert exact_pool(SAMPLE, terms).weights(range(3)) == pytest.approx(expected, rel=1e-3)


def test_the_weakest_is_dropped_and_a_twin_is_no_loss():
    pool = exact_pool(SAMPLE, [DIVERGENCE, USELESS, GAP, GAP])
    assert pool.pruned(range(3), least_t=3) == [0, 2]
    divergence, gap, twin = pool.losses([0, 2, 3])
    assert divergence > 0.01 and abs(gap) < 0.002 and abs(twin) < 0.002


def test_a_few_stocks_keep_the_universe_that_all_of_them_gave():
    evaluator = Evaluator(Scorer(Engine(PANEL, parse("rank(amount) > 0.4", Scope.of(PANEL)))), "rank_ic")
    whole = Sample(evaluator)
    few = Sample(evaluator, stocks=spread_stocks(evaluator, whole.stocks, per_date=12))
    formula = parse("ts_mean(returns, 5)", Scope.of(PANEL))
    assert len(few.stocks) == 20
    np.testing.assert_allclose(few.values(formula)[few.valid], whole.values(formula).take(whole.places_of(few)))
