"""Comparing and blending kept factors."""

from collections.abc import Sequence

import numpy as np

from localagent.combine.evaluator import Evaluator, Sketcher, everywhere, product
from localagent.combine.trees import weighted_sum
from localagent.errors import InputError
from localagent.formula.tree import Node, call
from localagent.scoring.scorer import MIN_STOCKS, Scorer, mean_of
from localagent.scoring.sections import Sections, partial_correlation
from localagent.search.canonical import simplified
from localagent.search.trials import MIN_COVERAGE

NEAR_DUPLICATE = 0.8
SAMPLED_DATES = 120
SHRINKAGE = 0.25
"""Added to the diagonal of the correlations, so that like factors share a weight and do not offset one another."""


def correlations(scorer: Scorer, rows: Sequence[Node], columns: Sequence[Node]) -> list[list[float | None]]:
    """Mean daily rank correlations, on evenly spaced dates; None for a pair that never varies together."""
    bars = scorer.market.rows[(scorer.market.rows >= 0).any(axis=1)]
    bars = bars[::-1][:: -(-len(bars) // SAMPLED_DATES)]
    sampled = {node: scorer.engine.array(node)[bars] for node in dict.fromkeys((*rows, *columns))}
    cells = np.where(bars >= 0, np.arange(bars.size, dtype=np.int32).reshape(bars.shape), -1)
    sections = (Sections(cells, [sampled[node]], MIN_STOCKS) for node in rows)
    return [[mean_of(partial_correlation(row.moments(sampled[node].ravel()))) for node in columns] for row in sections]


def fitted_blend(evaluator: Evaluator, nodes: Sequence[Node]) -> tuple[Node, list[float]]:
    """A weighted sum of ranks, by ridge regression on the evaluator's dates, and its weights; the largest is 1."""
    sketcher, engine = Sketcher(evaluator), evaluator.scorer.engine
    residuals = [sketcher.residual(sketcher.sketch(node)) for node in nodes]
    gram = np.array([[product(left, right) for right in residuals] for left in residuals])
    scores = np.array([np.nan_to_num(evaluator.daily(node)[evaluator.dates]).mean() for node in nodes])
    ridge = np.diag(SHRINKAGE * gram.diagonal() + 1e-6)
    fitted = np.linalg.solve(gram + ridge, scores * np.sqrt(gram.diagonal()))
    if not fitted.any():
        raise InputError(f"none of these factors has a {evaluator.objective} in the search period; try --objective")
    weights = [round(float(weight), 2) + 0.0 for weight in fitted / abs(fitted).max()]

    def ranked(node: Node) -> Node:
        """A sparse factor must not leave the whole sum empty."""
        sparse = engine.values(node).count() < MIN_COVERAGE * int(engine.included.sum())
        return simplified(everywhere(node) if sparse else call("rank", node))

    return weighted_sum(
        [(weight, ranked(node)) for weight, node in zip(weights, nodes, strict=True) if weight]
    ), weights
