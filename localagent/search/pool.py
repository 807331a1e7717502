"""The best distinct formulas so far, and the blends of them that promise most."""

from dataclasses import dataclass
from functools import partial, reduce

import numpy as np

from localagent.combine.trees import size, weighted_sum
from localagent.formula.kernels.floats import Floats
from localagent.formula.tree import Node, call
from localagent.search.canonical import simplified
from localagent.search.trials import MAX_SIZE, Trial, Trials

CAPACITY = 120
SAME_NICHE = 0.85
"""Of two formulas whose residuals correlate more than this, only the fitter stays."""
MAX_TERMS = 5
WEIGHTS = (1.0, 0.5)
BEAM = 8


@dataclass(frozen=True)
class Blend:
    terms: tuple[tuple[float, Trial], ...]
    promise: float
    """The fitness that the terms' scores and correlations foretell."""

    @property
    def forms(self) -> tuple[Node, Node]:
        """The sum of the terms' ranks, and their product, in which no term can make up for another's worst stocks."""
        added = [(weight * term.sign, call("rank", term.node)) for weight, term in self.terms]
        multiplied: list[Node] = [call("**", call("rank", term.signed), weight) for weight, term in self.terms]
        return simplified(weighted_sum(added)), simplified(reduce(partial(call, "*"), multiplied))


class Pool:
    def __init__(self, trials: Trials) -> None:
        self._trials = trials
        self.members: list[Trial] = []
        """Fittest first."""
        self._gram: Floats = np.empty((0, 0))

    def offer(self, trial: Trial) -> None:
        if not trial.eligible or (len(self.members) == CAPACITY and trial.fitness <= self.members[-1].fitness):
            return
        members = [*self.members, trial]
        gram = np.pad(self._gram, (0, 1))
        gram[-1] = gram[:, -1] = [np.einsum("i,i->", member.residual, trial.residual) for member in members]
        rivals = np.flatnonzero(gram[-1, :-1] ** 2 > SAME_NICHE**2 * gram[-1, -1] * gram.diagonal()[:-1])
        if len(rivals) and members[rivals[0]].fitness >= trial.fitness:
            return
        kept = sorted(set(range(len(members))) - set(rivals), key=lambda index: (-members[index].fitness, index))
        self.members = [members[index] for index in kept[:CAPACITY]]
        self._gram = gram[np.ix_(kept[:CAPACITY], kept[:CAPACITY])]

    def blends(self) -> list[Blend]:
        """Sums of ranks, most promising first, found by a beam search that scores nothing.

        The correlation of a sum with returns is the sum of its terms' covariances over its own deviation.
        """
        if len(self.members) < 2:
            return []
        lengths = np.sqrt(self._gram.diagonal())
        covariances = np.array([member.periods for member in self.members]) * lengths[:, None]
        sizes = np.array([size(member.node) + 2.0 for member in self.members])
        single = np.eye(len(self.members))
        steps = np.concatenate([weight * single for weight in WEIGHTS])
        beam, found = single[:BEAM], []
        for terms in range(2, MAX_TERMS + 1):
            weights = (beam[:, None] + steps).reshape(-1, len(single))
            spread = np.einsum("bm,mn->bn", beam, self._gram)
            variance = (
                np.einsum("bn,bn->b", spread, beam)[:, None]
                + 2 * np.einsum("bn,sn->bs", spread, steps)
                + np.einsum("sn,sn,n->s", steps, steps, self._gram.diagonal())
            ).ravel()
            total = ((weights != 0) * sizes + ((weights != 0) & (abs(weights) != 1))).sum(axis=1) - 1
            periods = np.einsum("wm,mp->wp", weights, covariances) / np.sqrt(variance.clip(1e-9))[:, None]
            promise = self._trials.fitness(periods, total)
            allowed = np.flatnonzero((np.count_nonzero(weights, axis=1) == terms) & (total <= MAX_SIZE))
            chosen: dict[bytes, int] = {}
            for index in allowed[np.argsort(-promise[allowed], kind="stable")][: 6 * BEAM]:
                chosen.setdefault((weights[index] != 0).tobytes(), index)
            best = list(chosen.values())[:BEAM]
            beam = weights[best]
            found += [self._blend(weights[index], promise[index]) for index in best]
        return sorted(found, key=lambda blend: -blend.promise)

    def _blend(self, weights: Floats, promise: float) -> Blend:
        terms = tuple((float(weights[index]), self.members[index]) for index in np.flatnonzero(weights))
        return Blend(terms, float(promise))
