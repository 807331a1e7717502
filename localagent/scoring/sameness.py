"""Whether two columns of values are the same factor."""

from collections.abc import Iterator
from itertools import combinations

import numpy as np
import polars as pl
from numpy.typing import NDArray

MIN_COVERAGE = 0.99
MAX_DIFFERING = 0.005
TOLERANCE = 1e-6
_ROUNDING = 2.0**-36
_PROBES = (0.05, 0.95, 0.2, 0.8, 0.4, 0.6)

Floats = NDArray[np.float64]


def same_factor(candidate_values: pl.Series, answer_values: pl.Series) -> bool:
    """Whether the candidate covers 99% of the answer's rows and equals it up to a positive scale and a shift.

    Of the rows where either is away from its median, 0.5% may differ. Rows where both sit at their medians earn no
    credit, since any two rare signals agree there.
    """
    both = candidate_values.is_not_null() & answer_values.is_not_null()
    if not both.any() or both.sum() < MIN_COVERAGE * answer_values.count():
        return False
    candidate = _from_middle(candidate_values.filter(both).to_numpy())
    answer = _from_middle(answer_values.filter(both).to_numpy())
    candidate, answer = candidate / _unit(candidate, answer), answer / _unit(answer, candidate)
    away = np.flatnonzero((np.abs(candidate) > TOLERANCE) | (np.abs(answer) > TOLERANCE))
    if away.size == 0:
        return True
    margin = TOLERANCE * np.maximum(np.abs(answer), 1.0)
    return any(
        np.count_nonzero(np.abs(scale * candidate + shift - answer) > margin) <= MAX_DIFFERING * away.size
        for scale, shift in _rising_lines(candidate[away], answer[away])
    )


def _from_middle(values: Floats) -> Floats:
    middle = float(np.median(values))
    is_flat = np.ptp(values) <= _ROUNDING * abs(middle)
    return np.zeros_like(values) if is_flat else values - middle


def _unit(offsets: Floats, other: Floats) -> float:
    """The typical distance from the middle, which makes the tolerance independent of scale, shift and outliers."""
    # Rounding residue on the zeros of a rare signal must not set the unit: it is tiny, and often on one side only.
    shared = (offsets != 0) & (other != 0)
    distances = np.abs(offsets[shared if shared.any() else offsets != 0])
    if distances.size == 0:
        return 1.0
    return float(np.median(distances[distances > _ROUNDING * np.quantile(distances, 0.99)]))


def _rising_lines(candidate: Floats, answer: Floats) -> Iterator[tuple[float, float]]:
    """Lines through two of a few well-spread points. Unlike a fit, the right one owes nothing to rows that differ."""
    rows = np.argsort(answer, kind="stable")[[int(share * answer.size) for share in _PROBES]]
    points = dict.fromkeys([*zip(candidate[rows], answer[rows], strict=True), (0.0, 0.0)])
    for (x0, y0), (x1, y1) in combinations(points, 2):
        if abs(x1 - x0) > TOLERANCE and abs(y1 - y0) > TOLERANCE and (scale := (y1 - y0) / (x1 - x0)) > 0:
            yield scale, y0 - scale * x0
