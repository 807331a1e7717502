"""Some of the bars that can be scored, in 32 bits, with the label and the controls prepared once."""

from dataclasses import replace

import numpy as np
import polars as pl
from numpy.typing import NDArray

from localagent.combine.evaluator import Evaluator
from localagent.formula.engine import Engine
from localagent.formula.kernels.floats import Floats, Mask
from localagent.formula.tree import Name, Node
from localagent.scoring.sections import rank_dates

Matrix = NDArray[np.float32]
Places = NDArray[np.intp]
Dates = Places | Mask | slice
EVERY_DATE = slice(None)

HALF_LIFE = 0.5
"""A date's weight in a fit halves over this share of the period, since effects fade."""
CACHED_COLUMNS, MAX_CACHE_BYTES = 64, 400 << 20


class Sample:
    """Each matrix has a row for each date, with that date's stocks on the left and zeros after them."""

    def __init__(self, evaluator: Evaluator, dates: Places | None = None, stocks: Places | None = None) -> None:
        """By default, all that can be scored. With fewer stocks, formulas are computed on those alone."""
        scorer, everyone = evaluator.scorer, np.flatnonzero(evaluator.scorable.any(axis=0))
        self.evaluator = evaluator
        self.dates = evaluator.dates if dates is None else dates
        self.stocks = everyone if stocks is None else stocks
        scorable = evaluator.scorable[np.ix_(self.dates, self.stocks)]
        order = np.argsort(~scorable, axis=1, kind="stable")[:, : scorable.sum(axis=1).max()]
        self.valid = np.take_along_axis(scorable, order, axis=1)
        self.counts = np.maximum(self.valid.sum(axis=1), 1).astype(np.float32)
        self.cells = self.dates[:, None] * scorer.rows.shape[1] + self.stocks[order]
        """Each item's place in a flattened matrix of all dates by all stocks."""
        self._engine, self._rows = scorer.engine, scorer.rows.take(self.cells)
        if len(self.stocks) < len(everyone):
            kept = np.isin(scorer.engine.layout.symbol_index, self.stocks)
            self._engine, self._rows = _narrowed(scorer.engine, kept), (kept.cumsum() - 1)[self._rows]

        age = (evaluator.dates[-1] - self.dates) / (evaluator.dates[-1] - evaluator.dates[0])
        self.recency: Floats = 0.5 ** (age / HALF_LIFE)
        self.controls = [self.ranked(control.take(self.cells)) for control in evaluator.controls]
        self.basis = unit_rows(self.valid.astype(np.float32))[:, None]
        """For each date, orthonormal rows that span a constant and the controls."""
        for control in self.controls:
            self.basis = np.concatenate([self.basis, unit_rows(self.residual(control))[:, None]], axis=1)
        returns = scorer.forward_returns.take(self.cells)
        label = np.where(self.valid, returns, 0) if evaluator.objective == "ic" else self.ranked(returns)
        self.label: Matrix = unit_rows(self.residual(label.astype(np.float32))) * np.sqrt(self.counts)[:, None]
        """What the controls leave of the forward return, with a variance of 1 on each date."""

    def values(self, node: Node) -> Floats:
        """NaN where there is none."""
        return np.where(self.valid, self._engine.array(node).take(self._rows, mode="wrap"), np.nan)

    def ranked(self, values: Floats, dates: Dates = EVERY_DATE) -> Matrix:
        """From -0.5 to 0.5, and 0 where there is no value."""
        present = self.valid[dates] & ~np.isnan(values)
        ranks = rank_dates(values, present).astype(np.float32)
        ranks /= 2 * np.maximum(present.sum(axis=1, keepdims=True, dtype=np.int32), 1).astype(np.float32)
        return ranks

    def coverage(self, values: Floats) -> float:
        return np.count_nonzero(~np.isnan(values)) / np.count_nonzero(self.valid)

    def residual(self, matrix: Matrix, dates: Dates = EVERY_DATE) -> Matrix:
        """What the controls leave of it."""
        basis = self.basis[dates]
        explained = np.vecdot(basis, matrix[:, None])[:, None] @ basis
        left: Matrix = matrix * self.valid[dates] - explained[:, 0]
        return left

    def daily(self, values: Matrix, dates: Dates = EVERY_DATE) -> Floats:
        """The objective on these dates, for values given on them."""
        scored = values if self.evaluator.objective == "ic" else self.ranked(values.astype(np.float64), dates)
        products = np.vecdot(unit_rows(self.residual(scored, dates)), self.label[dates])
        return np.asarray(products / np.sqrt(self.counts[dates]), np.float64)

    def places_of(self, other: "Sample") -> Places:
        """Where the valid items of a part of this sample lie in its flattened matrices."""
        own = np.flatnonzero(self.valid)
        places: Places = own.take(np.searchsorted(self.cells.take(own), other.cells[other.valid]))
        return places


def spread_stocks(evaluator: Evaluator, among: Places, per_date: int) -> Places:
    """Evenly spaced stocks, enough for about `per_date` to be scored on a typical date."""
    typical = float(np.median(evaluator.scorable[np.ix_(evaluator.dates, among)].sum(axis=1)))
    count = min(len(among), round(len(among) * per_date / max(typical, 1)))
    return among[np.linspace(0, len(among) - 1, count).round().astype(np.intp)]


def unit_rows(rows: Matrix) -> Matrix:
    lengths = np.sqrt(np.vecdot(rows, rows))[..., None]
    scaled: Matrix = rows * np.divide(1, lengths, out=np.zeros_like(lengths), where=lengths > 1e-4)
    return scaled


def _narrowed(engine: Engine, kept: Mask) -> Engine:
    """The universe is settled among all the stocks, since one such as `top(amount, 300)` depends on the rest."""
    panel, universe = engine.panel.filter(pl.Series(kept)), None
    if engine.universe is not None:
        universe = Name("_universe")
        members = Engine(engine.panel).values(engine.universe).filter(kept)
        panel = replace(panel, frame=panel.frame.with_columns(members.alias(universe.name)))
    return Engine(panel, universe, cache_bytes=cache_bytes(panel.frame.height))


def cache_bytes(rows: int) -> int:
    return min(CACHED_COLUMNS * 8 * rows, MAX_CACHE_BYTES)
