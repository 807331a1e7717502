"""The search's objective, and a cheap sketch of a factor for comparing it with others."""

from collections.abc import Sequence
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from localagent.errors import InputError
from localagent.formula.kernels.floats import Floats
from localagent.formula.kernels.ranking import centred_ranks
from localagent.formula.tree import Node, call
from localagent.scoring.scorer import MIN_STOCKS_FOR_RESIDUAL, Objective, Scorer, mean_of
from localagent.scoring.sections import Sections, partial_correlation

MIN_DATES = 30
SKETCH_CELLS = 16_000
SKETCH_STOCKS = 800

Sketch = NDArray[np.float32]
"""Ranks on a sample of dates, flattened. A factor's sketch has length 1, so a dot product is a rank correlation."""


def everywhere(node: Node) -> Node:
    """A factor's rank, with the middle rank where it has no value."""
    return call("fill_null", call("rank", node), 0.5)


class Evaluator:
    """The scorer's own daily objective, with the known factors regressed out as well."""

    def __init__(self, scorer: Scorer, objective: Objective, known: Sequence[Node] = ()) -> None:
        if objective == "residual_rank_ic" and "liquidity" not in scorer.styles:
            raise InputError("residual_rank_ic needs a volume or amount column; without one, use --objective rank_ic")
        self.scorer = scorer
        self.objective = objective
        self._known = [everywhere(node) for node in known]
        self.known = [scorer.matrix(node) for node in self._known]
        self.controls = [*(scorer.styles.values() if objective == "residual_rank_ic" else ()), *self.known]
        self._sections = None
        if known and objective != "ic":
            variables = [scorer.forward_returns, *self.controls]
            self._sections = Sections(scorer.market.rows, variables, MIN_STOCKS_FOR_RESIDUAL + len(known))

    def daily(self, node: Node) -> Floats:
        if self._sections:
            return partial_correlation(self._sections.moments(self.scorer.engine.array(node)))
        node = call("residualize", node, *self._known) if self._known else node
        return self.scorer.daily(self.scorer.engine.array(node), self.objective)

    def uncontrolled(self, node: Node) -> float:
        """The mean score with nothing regressed out."""
        daily = self.scorer.daily(self.scorer.engine.array(node), "ic" if self.objective == "ic" else "rank_ic")
        return mean_of(daily) or 0.0

    @cached_property
    def scorable(self) -> NDArray[np.bool_]:
        """Dates by stocks: the bars on which a factor can be scored."""
        cells = self.scorer.market.rows >= 0
        for variable in (self.scorer.forward_returns, *self.controls):
            cells &= ~np.isnan(variable)
        cells[cells.sum(axis=1) < MIN_STOCKS_FOR_RESIDUAL + len(self.known)] = False
        return cells

    @cached_property
    def dates(self) -> NDArray[np.intp]:
        """The places in the calendar on which a factor can be scored. Refuses a panel with too few to fit on."""
        dates = np.flatnonzero(self.scorable.any(axis=1))
        if len(dates) >= MIN_DATES:
            return dates
        raise InputError(
            f"this needs {MIN_DATES} dates before the holdout on which {MIN_STOCKS_FOR_RESIDUAL + len(self.known)} or "
            f"more stocks can be scored, and there are {len(dates)}; give more stocks or a wider universe"
        )


class Sketcher:
    """Products go through einsum, not BLAS, whose last bits can depend on the number of threads."""

    def __init__(self, evaluator: Evaluator) -> None:
        scorable = evaluator.scorable
        dates, stocks = evaluator.dates, np.flatnonzero(scorable.any(axis=0))
        stocks = stocks[:: -(-len(stocks) // SKETCH_STOCKS)]
        dates = dates[::-1][:: -(-len(dates) * len(stocks) // SKETCH_CELLS)]
        sample = np.ix_(dates, stocks)
        self._engine = evaluator.scorer.engine
        self._rows, self._valid = evaluator.scorer.market.rows[sample], scorable[sample]
        self.known = [self._ranked(matrix[sample]).ravel() for matrix in evaluator.known]
        self.controls = [self._ranked(matrix[sample]).ravel() for matrix in evaluator.controls]
        self._basis: list[Sketch] = []
        for control in self.controls:
            self._basis.append(_unit_rows(self.residual(control).reshape(self._rows.shape)))

    def sketch(self, node: Node) -> Sketch:
        return self._ranked(self._engine.array(node)[self._rows]).ravel()

    def residual(self, sketch: Sketch) -> Sketch:
        """What the objective's controls leave of a sketch."""
        left = sketch.reshape(self._rows.shape)
        for direction in self._basis:
            left = left - direction * np.einsum("ds,ds->d", left, direction)[:, None]
        return left.ravel()

    def _ranked(self, values: Floats) -> Sketch:
        ranks = _unit_rows(centred_ranks(values, self._valid & ~np.isnan(values)).astype(np.float32))
        ranks /= np.float32(max(int(ranks.any(axis=1).sum()), 1) ** 0.5)
        return ranks


def product(left: Sketch, right: Sketch) -> float:
    return float(np.einsum("i,i->", left, right))


def _unit_rows(rows: Sketch) -> Sketch:
    lengths = np.sqrt(np.einsum("ds,ds->d", rows, rows))[:, None]
    scaled: Sketch = np.divide(rows, lengths, out=np.zeros_like(rows), where=lengths > 1e-5)
    return scaled
