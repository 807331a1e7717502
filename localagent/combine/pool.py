"""A set of factors and the weights of their sum."""

from collections.abc import Iterable, Sequence

import numpy as np

from localagent.combine.evaluator import Evaluator, everywhere
from localagent.combine.sample import EVERY_DATE, Dates, Matrix, Sample
from localagent.combine.trees import weighted_sum
from localagent.errors import InputError
from localagent.formula.kernels.floats import Floats
from localagent.formula.tree import Call, Node, call
from localagent.scoring.significance import newey_west

SHRINKAGE = 0.1
"""Added to the diagonal of the correlations, so that like factors share a weight and do not offset one another."""
FLAT = 1e-9
WHOLE = 0.999


class Pool:
    """Weights minimise w'Cw - 2w'c with a ridge, for covariances from which the controls are regressed out.

    Members are given by their places among the pool's values.
    """

    def __init__(self, sample: Sample, values: Iterable[Matrix], count: int, *, neutral: bool = False) -> None:
        """`neutral` says that the controls will be regressed out of the sum itself."""
        self._sample, self._neutral = sample, neutral
        self._values = np.empty((len(sample.dates), count, sample.valid.shape[1]), np.float32)
        for place, matrix in enumerate(values):
            self._values[:, place] = (matrix - matrix[sample.valid].mean()) * sample.valid
        exposures = (self._values @ sample.basis.mT).astype(np.float64)
        products = self._values @ self._values.mT - exposures @ exposures.mT
        self._covariances: Floats = products / sample.counts[:, None, None]
        self._payoffs: Floats = np.vecdot(self._values, sample.label[:, None]) / sample.counts[:, None].astype(float)

    def weights(self, members: Sequence[int], dates: Dates = EVERY_DATE) -> Floats:
        """One for each of the pool's values, fitted on these dates; 0 for those that are not members."""
        weights = np.zeros(self._payoffs.shape[1])
        weights[list(members)] = np.average(self._daily_weights(members, dates), 0, self._sample.recency[dates])
        return weights

    def daily(self, weights: Floats, dates: Dates = EVERY_DATE) -> Floats:
        """The objective of the weighted sum."""
        total: Matrix = weights.astype(np.float32) @ self._values[dates]
        return self._sample.daily(self._sample.residual(total, dates) if self._neutral else total, dates)

    def steadiness(self, members: Sequence[int]) -> list[float]:
        """Each weight's Fama-MacBeth t: low for a member that adds little, or adds it in one year only."""
        daily, signs = self._daily_weights(members, EVERY_DATE), np.sign(self.weights(members)[list(members)])
        tests = (newey_west(series, self._sample.evaluator.scorer.horizon) for series in (daily * signs).T)
        return [test.t if test else 0.0 for test in tests]

    def pruned(self, members: Sequence[int], least_t: float) -> list[int]:
        """Drop the weakest and refit, until all are steady. One always stays."""
        kept = list(members)
        while len(kept) > 1 and min(steadiness := self.steadiness(kept)) < least_t:
            del kept[int(np.argmin(steadiness))]
        return kept

    def losses(self, members: Sequence[int]) -> list[float]:
        """What the score falls by without each member, once the others are refitted."""

        def score(chosen: Sequence[int]) -> float:
            return float(self.daily(self.weights(chosen)).mean()) if chosen else 0.0

        whole = score(members)
        return [whole - score([other for other in members if other != member]) for member in members]

    def _daily_weights(self, members: Sequence[int], dates: Dates) -> Floats:
        chosen = list(members)
        covariances = np.average(self._covariances[dates], 0, self._sample.recency[dates])[np.ix_(chosen, chosen)]
        payoffs = self._payoffs[dates][:, chosen] * (covariances.diagonal() > 100 * FLAT)
        ridge = np.diag(SHRINKAGE * covariances.diagonal() + FLAT)
        return np.asarray(np.linalg.solve(covariances + ridge, payoffs.T).T, np.float64)


def exact_pool(sample: Sample, terms: Sequence[Node], *, neutral: bool = False) -> Pool:
    """Of formulas whose values are to be added as they are. A missing value counts as an average one."""

    def filled(term: Node) -> Matrix:
        values = sample.values(term)
        present = ~np.isnan(values)
        return np.where(present, values, values[present].mean() if present.any() else 0).astype(np.float32)

    return Pool(sample, map(filled, terms), len(terms), neutral=neutral)


def rounded_weights(weights: Floats) -> list[float]:
    """To two places, the largest being 1."""
    return [round(float(weight), 2) + 0.0 for weight in weights / max(abs(weights).max(), FLAT)]


def rank_term(node: Node, coverage: float) -> Node:
    """A member with gaps must not leave the whole sum empty there."""
    return everywhere(node) if coverage <= WHOLE else node if _is_rank(node) else call("rank", node)


def _is_rank(node: Node) -> bool:
    return isinstance(node, Call) and node.operator == "rank"


def blended(evaluator: Evaluator, nodes: Sequence[Node]) -> tuple[Node, list[float]]:
    """The weighted sum of the factors' ranks, and its weights."""
    sample = Sample(evaluator)
    terms = [rank_term(node, sample.coverage(sample.values(node))) for node in nodes]
    weights = rounded_weights(exact_pool(sample, terms).weights(range(len(terms))))
    if not any(weights):
        raise InputError(f"none of these factors has a {evaluator.objective} in the search period; try --objective")
    return weighted_sum([pair for pair in zip(weights, terms, strict=True) if pair[0]]), weights
