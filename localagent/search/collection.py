"""The formulas that passed the screen, and the forecast that all of them make together.

A few formulas chosen by their own scores are partly chosen for their noise. A ridge regression on hundreds averages
that noise out, so its forecast is a better target to choose by than the returns themselves are.
"""

from collections.abc import Container, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from localagent.combine.sample import Matrix, Places, Sample, unit_rows
from localagent.formula.checker import Scope
from localagent.formula.kernels.floats import Floats, Mask
from localagent.formula.tree import Name, Node, parts
from localagent.search.core import Core
from localagent.search.theme import own_columns

PROBES = 30_000
"""Covariances among formulas need far fewer bars than covariances with returns do."""
SKETCHED = 6000
USUAL_RIDGE = 1.0
COMPONENTS, COLUMNS = 24, 8
CROSS_RIDGE = 1.5
OWN_RIDGES = (0.1, 0.01)
"""Times the usual. A ridge favours an effect that many formulas share, and few share one in a user's own column."""
LEVELS = 254
SCALES = np.array([12**0.5, 9], np.float32)
"""Bring a rank and its square to a deviation of 1 and 2/3."""


@dataclass(frozen=True, eq=False)
class Candidate:
    node: Node
    core: Core | None
    coverage: float
    levels: NDArray[np.int8]
    """Its ranks on the sample, in a byte each."""
    probed: Matrix
    """What the controls leave of its rank and of the square, on the probes."""
    payoffs: Matrix
    """The covariance of those two with the label on each date."""
    sketch: Matrix

    def ranks(self, places: Places | None = None) -> Matrix:
        return (self.levels if places is None else self.levels.take(places)) * np.float32(1 / LEVELS)

    def score(self, dates: Mask) -> float:
        """Its own, without sign. A near copy of a control is not credited for how little is left of it."""
        return abs(float(self.payoffs[0, dates].mean())) / max(float(self.probed[0].std()), 0.2)


class Collection:
    def __init__(self, sample: Sample, fitting: Mask) -> None:
        """Until the set is settled, only the labels of the sample's `fitting` dates are used."""
        self.sample, self.fitting = sample, fitting
        self.candidates: list[Candidate] = []
        random = np.random.default_rng(0)
        chances = (sample.valid * (sample.recency / sample.counts)[:, None]).ravel()
        count = min(PROBES, int(np.count_nonzero(chances)))
        self.probes: Places = random.choice(len(chances), count, replace=False, p=chances / chances.sum())
        """Bars in random order, so that the first so many are a sample too."""
        self._days, places = np.divmod(self.probes, sample.valid.shape[1])
        self._basis = sample.basis[self._days, :, places]

    def add(self, node: Node, core: Core | None, sketch: Matrix) -> None:
        values = self.sample.values(node)
        ranks = self.sample.ranked(values)
        shapes = [ranks * SCALES[0], np.square(ranks) * SCALES[1]]
        self.candidates.append(
            Candidate(
                node=node,
                core=core,
                coverage=self.sample.coverage(values),
                levels=np.rint(ranks * LEVELS).astype(np.int8),
                probed=np.stack([self._probed(shape) for shape in shapes]),
                payoffs=np.stack([self._payoffs(shape) for shape in shapes]),
                sketch=_thinned(sketch),
            )
        )

    def likeness(self, sketch: Matrix) -> float:
        """Its highest rank correlation, of either sign, with a formula that is already here."""
        thin = _thinned(sketch)
        return max((abs(float(other.sketch @ thin)) for other in self.candidates), default=0)

    def regression(self, ridges: Sequence[float] = (USUAL_RIDGE,), *, interactions: bool = False) -> "Regression":
        """On each formula's rank and its square; with `interactions`, on products of main components too."""
        probed = [row for candidate in self.candidates for row in candidate.probed]
        payoffs = [row for candidate in self.candidates for row in candidate.payoffs]
        scales = [1.0] * len(probed)
        if interactions:
            components = self._components()
            for place, first in enumerate(components):
                for second in components[place:]:
                    probed.append(self._probed(product := first * second))
                    payoffs.append(self._payoffs(product))
        scales += [CROSS_RIDGE] * (len(probed) - len(scales))
        choices, own = np.outer(ridges, scales), self._reading_own_columns().repeat(2)
        if len(ridges) > 1 and own.any() and not own.all():
            own = np.pad(own, (0, len(scales) - len(own)))
            choices = np.vstack([choices, *(choices * np.where(own, share, 1) for share in OWN_RIDGES)])
        return Regression(np.stack(probed), np.stack(payoffs), choices, self.sample.recency, self.fitting)

    def trim(self, most: int, weights: Floats, needed: Container[Node]) -> None:
        """Forget those that the forecast leans on least."""
        use = np.square(weights).reshape(-1, 2).sum(axis=1) + [c.node in needed for c in self.candidates]
        self.candidates = [self.candidates[place] for place in sorted(np.argsort(-use, kind="stable")[:most])]

    def _reading_own_columns(self) -> Mask:
        names = {Name(column) for column in own_columns(Scope.of(self.sample.evaluator.scorer.engine.panel))}
        return np.array([not names.isdisjoint(parts(candidate.node)) for candidate in self.candidates])

    def _components(self) -> list[Matrix]:
        ranks = np.stack([candidate.ranks(self.probes[:SKETCHED]) for candidate in self.candidates])
        variances, directions = np.linalg.eigh(ranks @ ranks.T / ranks.shape[1])
        main = np.flatnonzero(variances > 0.01)[-COMPONENTS:]
        loadings = (directions[:, main] / np.sqrt(variances[main]) / LEVELS).T.astype(np.float32)
        components = np.empty((len(main), *self.sample.valid.shape), np.float32)
        for day in range(components.shape[1]):
            components[:, day] = loadings @ np.array([each.levels[day] for each in self.candidates], np.float32)
        columns = [each.ranks() for each in self.candidates if isinstance(each.node, Name)][:COLUMNS]
        return [*components, *(ranks * SCALES[0] for ranks in (*self.sample.controls[:3], *columns))]

    def _probed(self, shape: Matrix) -> Matrix:
        exposures = np.vecdot(self.sample.basis, shape[:, None])
        left: Matrix = shape.take(self.probes) - np.vecdot(exposures[self._days], self._basis)
        return left

    def _payoffs(self, shape: Matrix) -> Matrix:
        payoffs: Matrix = np.vecdot(shape, self.sample.label) / self.sample.counts
        return payoffs


class Regression:
    """Of several rows of `ridges`, it takes the one that does best on the dates that the fit leaves out."""

    def __init__(self, probed: Matrix, payoffs: Matrix, ridges: Floats, recency: Floats, fitting: Mask) -> None:
        self._probed, self._payoffs, self._recency = probed, payoffs, recency
        self._covariances = probed @ probed.T / np.float32(probed.shape[1])
        left_out, best = self._mean_payoffs(~fitting), -np.inf
        for ridge in ridges:
            weights = self._solved(ridge, fitting)
            score = float(weights @ left_out / np.sqrt(weights @ self._covariances @ weights + 1e-20))
            if score > best:
                best, self._ridges, self.weights = score, ridge, weights

    def refitted(self) -> Floats:
        """The weights from every date."""
        return self._solved(self._ridges, np.ones(len(self._recency), np.bool_))

    def forecast(self, weights: Floats) -> Matrix:
        """On the probes, as ranks, since the objective credits no forecast for the size of its extremes."""
        order = (weights.astype(np.float32) @ self._probed).argsort(kind="stable").argsort()
        return (order / len(order) - 0.5).astype(np.float32)

    def _mean_payoffs(self, dates: Mask) -> Floats:
        return np.asarray(np.average(self._payoffs[:, dates], 1, self._recency[dates]))

    def _solved(self, ridges: Floats, dates: Mask) -> Floats:
        return np.linalg.solve(self._covariances + np.diag(ridges), self._mean_payoffs(dates))


def _thinned(sketch: Matrix) -> Matrix:
    return unit_rows(np.ascontiguousarray(sketch[:: -(-len(sketch) // SKETCHED)]))
