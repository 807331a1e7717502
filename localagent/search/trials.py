"""The rules a formula must meet, and the count of those scored."""

import hashlib
import math
from collections.abc import Callable
from dataclasses import dataclass
from statistics import NormalDist

import numpy as np

from localagent.combine.evaluator import Evaluator, Sketch, Sketcher, product
from localagent.combine.trees import negated, size
from localagent.formula.kernels.floats import Floats
from localagent.formula.tree import Node
from localagent.scoring.scorer import mean_of
from localagent.scoring.significance import newey_west
from localagent.search.canonical import key, simplified, stripped
from localagent.search.core import Core
from localagent.search.units import UnitError, Units

MAX_SIZE = 36
MIN_COVERAGE = 0.8
MIN_SCORED_SHARE = 0.5
MAX_LIKENESS_TO_KNOWN = 0.7
PERIODS = 4
INSTABILITY_COST = 0.5
SIZE_COST = 0.06
"""Fitness lost for each operator or name, in standard errors of a score on this panel."""
BLEND_COST = 1.5
"""Lost by a blend, in the same unit, since adding lucky terms to a true one always raises the search score a little."""

Progress = Callable[[int, int], None]
"""Called with the trials done and the trials allowed."""


class Refusal(Exception):
    """A formula was not scored. The message says what to change."""


class Sparse(Refusal):
    pass


class Repeat(Refusal):
    pass


@dataclass(frozen=True, eq=False)
class Trial:
    node: Node
    terms: int
    """More than one in a blend."""
    sign: int
    score: float | None
    """Of the signed formula. None if too few dates could be scored, as when it is one of the objective's controls."""
    periods: Floats
    fitness: float
    eligible: bool
    """Whether it may be the result."""
    residual: Sketch
    """Of the signed formula."""

    @property
    def signed(self) -> Node:
        return self.node if self.sign > 0 else negated(self.node)


class Trials:
    def __init__(self, evaluator: Evaluator, budget: int, progress: Progress | None = None) -> None:
        self.evaluator = evaluator
        self.engine = evaluator.scorer.engine
        self.units = Units.of(self.engine.panel)
        self.budget = budget
        self.spent = 0
        self.best: Trial | None = None
        self._standing = (False, -math.inf)
        self._progress = progress
        self._seen: set[str | bytes] = set()
        self._errors: list[float] = []

        self.sketcher = Sketcher(evaluator)
        self.dates = evaluator.dates
        self._bars = int(self.engine.included.sum())
        self._noise = (evaluator.scorer.horizon / int(evaluator.scorable.sum())) ** 0.5

    @property
    def left(self) -> int:
        return self.budget - self.spent

    def expected_maximum(self, terms: int) -> float:
        """The expected best of as many independent scores of either sign, at the trials' median standard error.

        A blend is in effect the best of every way to choose and sign its terms, so it is held to a higher figure.
        """
        choices = math.comb(self.spent, terms) * 2 ** (terms - 1)
        error = float(np.median(self._errors)) if self._errors else self._noise
        return error * -NormalDist().inv_cdf(0.625 / (choices + 0.25) / 2)

    def sound(self, node: Node) -> Node:
        """The formula as it would be scored: simplified, and repaired if its units need it."""
        if size(node) > 4 * MAX_SIZE:
            raise Refusal(_TOO_LONG)
        try:
            node = stripped(simplified(node), ranked=self._ranked)
            node = simplified(self.units.repaired(node))
        except UnitError as error:
            raise Refusal(str(error)) from None
        if size(node) > MAX_SIZE:
            raise Refusal(_TOO_LONG)
        return node

    def score(self, node: Node, core: Core | None = None, terms: int = 1) -> Trial:
        """Spend one trial on a sound formula, unless it is refused."""
        self._claim(key(node, ranked=self._ranked))
        coverage = np.count_nonzero(~np.isnan(self.engine.array(node))) / self._bars
        if coverage < MIN_COVERAGE:
            raise Sparse(f"it has values on {coverage:.0%} of bars and needs {MIN_COVERAGE:.0%}. Use shorter windows.")
        sketch = self.sketcher.sketch(node)
        if not sketch.any():
            raise Refusal("it is the same for every stock. Use something that differs between stocks.")
        if core and not core.resembles(sketch, self.sketcher.controls):
            raise Refusal("it has left the idea.")
        if self._ranked:
            # Equivalence that no rewriting finds shows in the order of stocks. Adding zero clears the sign of -0.0.
            upright = sketch * np.sign(sketch[np.flatnonzero(sketch)[0]]) + np.float32(0)
            self._claim(hashlib.sha256(upright.data).digest())

        trial = self._judged(node, self.evaluator.daily(node), sketch, terms)
        if trial.eligible:
            self._challenge(trial)
        self.spent += 1
        if self._progress:
            self._progress(self.spent, self.budget)
        return trial

    def fitness(self, periods: Floats, sizes: Floats | int) -> Floats:
        """The score, less costs for varying between periods (the last axis) and for size.

        A spread that is small beside the score is mostly noise, and costs little: chasing it would be overfitting.
        """
        mean, spread = periods.mean(axis=-1), periods.std(axis=-1)
        instability = spread**2 / np.maximum(abs(mean) + spread, 1e-12)
        return np.asarray(mean - INSTABILITY_COST * instability - SIZE_COST * self._noise * sizes)

    @property
    def _ranked(self) -> bool:
        return self.evaluator.objective != "ic"

    def _challenge(self, trial: Trial) -> None:
        """The fittest wins, but one that points the wrong way until its controls are removed is a last resort."""
        if (True, trial.fitness) > self._standing:
            standing = trial.sign * self.evaluator.uncontrolled(trial.node) > 0, trial.fitness
            if standing > self._standing:
                self.best, self._standing = trial, standing

    def _claim(self, identity: str | bytes) -> None:
        if identity in self._seen:
            raise Repeat("an equivalent formula was already tried. Change a window or an input.")
        self._seen.add(identity)

    def _judged(self, node: Node, daily: Floats, sketch: Sketch, terms: int) -> Trial:
        enough = np.count_nonzero(~np.isnan(daily[self.dates])) >= MIN_SCORED_SHARE * len(self.dates)
        mean = mean_of(daily) if enough else None
        sign = -1 if mean is not None and mean < 0 else 1
        periods = sign * period_means(daily[self.dates])
        if test := newey_west(daily, self.evaluator.scorer.horizon):
            self._errors.append(test.standard_error)
        new = all(abs(product(sketch, known)) < MAX_LIKENESS_TO_KNOWN for known in self.sketcher.known)
        return Trial(
            node=node,
            terms=terms,
            sign=sign,
            score=None if mean is None else abs(mean),
            periods=periods,
            fitness=float(self.fitness(periods, size(node))) - BLEND_COST * self._noise * (terms > 1),
            eligible=mean is not None and new,
            residual=self.sketcher.residual(sketch * np.float32(sign)),
        )


def period_means(daily: Floats) -> Floats:
    """A skipped date counts as a zero, so that a factor gains nothing by sitting out.

    The dates on which its windows are first filling count as average ones, since that happens only once.
    """
    filled, first = np.nan_to_num(daily), np.argmax(~np.isnan(daily))
    filled[:first] = filled[first:].mean()
    return np.array([part.mean() for part in np.array_split(filled, PERIODS)])


_TOO_LONG = f"it is too long. Use at most {MAX_SIZE} operators and names."
