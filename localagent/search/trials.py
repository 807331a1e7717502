"""The rules that a formula must meet, and its screening on a few stocks."""

import hashlib
import math
import time
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cache
from statistics import NormalDist

import numpy as np

from localagent.combine.sample import Matrix, Sample, unit_rows
from localagent.combine.trees import size
from localagent.errors import InputError
from localagent.formula.checker import FormulaError, Scope, check
from localagent.formula.kernels.floats import Floats
from localagent.formula.tree import Name, Node, parts
from localagent.search.canonical import key, simplified, stripped
from localagent.search.core import Core
from localagent.search.units import UnitError, Units

MAX_SIZE = 36
MIN_COVERAGE = 0.7
MAX_LIKENESS_TO_KNOWN = 0.7
ALWAYS_TRIED = 25
"""A time limit cuts no search shorter than this."""

Progress = Callable[[int, int], None]
"""Called with the trials done and the trials allowed."""


class Refusal(Exception):
    """A formula was not scored. The message says what to change."""


class Sparse(Refusal):
    pass


@dataclass(frozen=True, eq=False)
class Trial:
    node: Node
    ranks: Matrix
    """On the screen's bars, flattened."""
    sketch: Matrix
    """The same with a length of 1, so that a dot product is a rank correlation."""
    new: bool
    """False if it is too like a known factor."""


class Trials:
    """Counts the formulas scored. Each is computed on the screen's stocks alone."""

    def __init__(
        self, screen: Sample, barred: dict[str, str], budget: int, minutes: float | None, progress: Progress | None
    ) -> None:
        """`barred` gives the reason why each column that no formula may read is kept out."""
        self.screen, self.barred, self.budget = screen, barred, budget
        self.spent = 0
        self.seen: set[str] = set()
        self.refusals = Counter[str]()
        self.started = time.monotonic()
        self.ranked = screen.evaluator.objective != "ic"
        self.controls = [unit_rows(control[screen.valid]) for control in screen.controls]
        self._known = self.controls[len(self.controls) - len(screen.evaluator.known) :]
        panel = screen.evaluator.scorer.engine.panel
        self._units, self._scope = Units.of(panel), Scope.of(panel)
        self._seconds, self._progress = 60 * (minutes or math.inf), progress
        self._covered = cache(lambda column: screen.coverage(screen.values(column)))

    @property
    def left(self) -> int:
        late = self.spent >= ALWAYS_TRIED and time.monotonic() - self.started > self._seconds
        return 0 if late else self.budget - self.spent

    def sound(self, node: Node) -> Node:
        """The formula as it would be scored: simplified, and repaired if its units need it."""
        if size(node) > 4 * MAX_SIZE:
            raise Refusal(_TOO_LONG)
        for part in parts(node):
            if isinstance(part, Name) and part.name in self.barred:
                raise Refusal(self.barred[part.name])
        try:
            check(node, self._scope)
            node = simplified(self._units.repaired(stripped(simplified(node), ranked=self.ranked)))
        except (FormulaError, UnitError) as error:
            raise Refusal(str(error)) from None
        if size(node) > MAX_SIZE:
            raise Refusal(_TOO_LONG)
        return node

    def sketch(self, node: Node) -> Matrix:
        """All zeros for a formula that cannot be computed."""
        try:
            return unit_rows(self.screen.ranked(self._values(node))[self.screen.valid])
        except Refusal:
            return np.zeros(np.count_nonzero(self.screen.valid), np.float32)

    def run(self, node: Node, core: Core | None = None) -> Trial:
        """Spend one trial on a sound formula, unless it is refused."""
        self._claim(key(node, ranked=self.ranked).encode())
        values = self._values(node)
        # A column that covers few stocks, as analysts' forecasts do, is not held against the formulas that read it.
        possible = min((self._covered(part) for part in parts(node) if self._is_column(part)), default=1)
        if (coverage := self.screen.coverage(values)) <= MIN_COVERAGE * possible:
            self.refusals["too sparse"] += 1
            needs = f"{MIN_COVERAGE * possible:.0%}"
            raise Sparse(f"it has values on {coverage:.0%} of bars and needs {needs}. Use shorter windows.")
        ranks = self.screen.ranked(values)[self.screen.valid]
        if not (sketch := unit_rows(ranks)).any():
            raise Refusal("it is the same for every stock. Use something that differs between stocks.")
        if core and not core.resembles(sketch, self.controls):
            self.refusals["off the idea"] += 1
            raise Refusal("it has left the idea.")
        # Equivalence that no rewriting finds shows in the order of stocks. Adding zero clears the sign of -0.0.
        self._claim((ranks * np.sign(ranks[np.argmax(ranks != 0)]) + np.float32(0)).tobytes())
        self.spent += 1
        if self._progress:
            self._progress(self.spent, self.budget)
        return Trial(node, ranks, sketch, all(abs(sketch @ known) < MAX_LIKENESS_TO_KNOWN for known in self._known))

    def _values(self, node: Node) -> Floats:
        try:
            check(node, self._scope)
            return self.screen.values(node)
        except InputError as error:
            raise Refusal(str(error)) from None

    def _is_column(self, part: Node) -> bool:
        return isinstance(part, Name) and part.name in self._units.bases

    def _claim(self, identity: bytes) -> None:
        digest = hashlib.sha256(identity).hexdigest()[:16]
        if digest in self.seen:
            raise Refusal("an equivalent formula was already tried. Change a window or an input.")
        self.seen.add(digest)


class Judge:
    """What a formula, or a curve of its rank, would add to the set in explaining a target."""

    def __init__(self, target: Matrix, members: Sequence[Matrix]) -> None:
        basis = np.linalg.qr(np.stack([np.ones_like(target), *members], axis=1))[0].T
        self._rows = np.vstack([basis, unit_rows(target - (basis @ target) @ basis)])

    def merit(self, trial: Trial) -> float:
        shapes = np.stack([trial.ranks, trial.ranks**2])
        products = shapes @ self._rows.T
        whole = np.vecdot(shapes, shapes) - products[:, 0] ** 2
        left = whole - np.square(products[:, 1:-1]).sum(axis=1)
        return float((products[:, -1] ** 2 / (left + 0.1 * whole + 1e-3)).sum())


def expected_maximum(trials: int, chosen: int, standard_error: float) -> float:
    """The best score to expect of every way to choose and sign so many of the trials, if none has any power."""
    choices = min(math.comb(trials, min(chosen, trials)) * 2 ** (chosen - 1), 10**300)
    return standard_error * -NormalDist().inv_cdf(0.625 / (choices + 0.25) / 2)


_TOO_LONG = f"it is too long. Use at most {MAX_SIZE} operators and names."
