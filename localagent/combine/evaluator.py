"""The objective that a search or a blend seeks."""

from collections.abc import Sequence
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from localagent.errors import InputError
from localagent.formula.kernels.floats import Floats, Mask
from localagent.formula.printer import LONGEST_WRITTEN_OUT, to_text
from localagent.formula.tree import Node, call
from localagent.scoring.scorer import MIN_STOCKS_FOR_RESIDUAL, Objective, Scorer, mean_of
from localagent.scoring.sections import Sections, partial_correlation

MIN_DATES = 30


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
        self.known = [everywhere(node) for node in known]
        styled = objective == "residual_rank_ic"
        self.controls = [*(scorer.styles.values() if styled else ()), *map(scorer.matrix, self.known)]
        """Dates x stocks, the styles first."""
        self._ranks: list[Node] = [call("rank", style) for style in scorer.style_formulas.values() if styled]
        if sum(len(to_text(node)) for node in known) <= LONGEST_WRITTEN_OUT:  # Else a factor would be too long to save.
            self._ranks += self.known

    def daily(self, node: Node) -> Floats:
        if self.known and self.objective != "ic":
            return partial_correlation(self._sections.moments(self.scorer.engine.array(node)))
        node = call("residualize", node, *self.known) if self.known else node
        return self.scorer.daily(self.scorer.engine.array(node), self.objective)

    def uncontrolled(self, node: Node) -> float:
        """The mean score with nothing regressed out."""
        daily = self.scorer.daily(self.scorer.engine.array(node), "ic" if self.objective == "ic" else "rank_ic")
        return mean_of(daily) or 0.0

    def neutral(self, node: Node) -> Node:
        """The part of a formula that the objective gives credit for."""
        return call("residualize", node, *self._ranks) if self._ranks else node

    @cached_property
    def scorable(self) -> Mask:
        """Dates by stocks: the bars on which a factor can be scored."""
        cells = self.scorer.rows >= 0
        for variable in (self.scorer.forward_returns, *self.controls):
            cells &= ~np.isnan(variable)
        cells[cells.sum(axis=1) < self._fewest_stocks] = False
        return cells

    @cached_property
    def dates(self) -> NDArray[np.intp]:
        """The places in the calendar on which a factor can be scored. Refuses a panel with too few to fit on."""
        dates = np.flatnonzero(self.scorable.any(axis=1))
        if len(dates) >= MIN_DATES:
            return dates
        raise InputError(
            f"this needs {MIN_DATES} dates before the holdout on which {self._fewest_stocks} or "
            f"more stocks can be scored, and there are {len(dates)}; give more stocks or a wider universe"
        )

    @property
    def _fewest_stocks(self) -> int:
        return MIN_STOCKS_FOR_RESIDUAL + len(self.known)

    @cached_property
    def _sections(self) -> Sections:
        return Sections(self.scorer.rows, [self.scorer.forward_returns, *self.controls], self._fewest_stocks)
