"""Statistics along the rows of a dates x stocks block. Each comes back as a column, ready to broadcast."""

from collections.abc import Sequence
from itertools import chain

import numpy as np

from localagent.errors import InputError
from localagent.formula.kernels import groups
from localagent.formula.kernels.floats import NEGLIGIBLE, Floats, Integers, finite, rounded
from localagent.formula.kernels.ranking import count_rows

LANE = 32
"""Rows are padded to a multiple of this and summed lane by lane, so that no sum depends on a row's padding."""
MAX_DUMMIES = 200


def count(x: Floats) -> Floats:
    return count_rows(~np.isnan(x))[:, None].astype(np.float64)


def total(x: Floats) -> Floats:
    return finite(_sum(_zero_filled(x)))


def mean(x: Floats) -> Floats:
    """The second pass recovers what the first rounded away, so the mean of equal values is exact."""
    size = count(x)
    rough = total(x) / size
    return rough + total(x - rough) / size


def deviations(x: Floats) -> Floats:
    """x minus its row's mean; exactly 0 in a row whose values all tie."""
    size = count(x)
    rough = x - total(x) / size
    flat = rounded(np.fmax.reduce(x, axis=1, keepdims=True)) == rounded(np.fmin.reduce(x, axis=1, keepdims=True))
    result: Floats = (rough - total(rough) / size) * ~flat
    return result


def standard_deviation(centred: Floats) -> Floats:
    return np.sqrt(total(centred * centred) / (count(centred) - 1))


def median(x: Floats) -> Floats:
    ordered, size = np.sort(x, axis=1), count(x).astype(np.int64)
    return np.take_along_axis(ordered, (size - 1) // 2, 1) / 2 + np.take_along_axis(ordered, size // 2, 1) / 2


def residuals(y: Floats, numeric: Sequence[Floats], labelled: Sequence[Integers]) -> Floats:
    """What least squares with an intercept leaves of y, by Gram-Schmidt. Redundant regressors are passed over."""
    missing = np.logical_or.reduce([np.isnan(y), *map(np.isnan, numeric), *(labels < 0 for labels in labelled)])
    # Subtracting group means fits one text column at no cost, so the one with most labels goes that way.
    absorbed, *others = sorted(labelled, key=lambda labels: -labels.max()) or [np.zeros(y.shape, dtype=np.int64)]
    absorbed = np.where(missing, -1, absorbed)
    levels = [(labels, label) for labels in others for label in np.unique(labels[~missing])]
    if len(levels) > MAX_DUMMIES:
        raise InputError(f"residualize takes one text column of any size, and {MAX_DUMMIES} labels in all the others.")
    dummies = ((labels == label).astype(np.float64) for labels, label in levels)
    basis: list[Floats] = []

    def unexplained(column: Floats) -> tuple[Floats, Floats]:
        rest = _zero_filled(groups.deviations(column, absorbed))
        for direction in basis:
            rest -= direction * _sum(direction * rest)
        length = np.sqrt(finite(_sum(rest * rest)))
        real = length > NEGLIGIBLE * np.fmax.reduce(np.abs(column), axis=1, keepdims=True, where=~missing, initial=0)
        return rest * real, np.where(real | np.isnan(length), length, 1.0)

    for regressor in chain(numeric, dummies):
        rest, length = unexplained(regressor)
        if (direction := rest / length).any():
            basis.append(direction)
    rest, length = unexplained(y)
    return np.where(missing | np.isnan(length), np.nan, rest)


def _zero_filled(x: Floats) -> Floats:
    filled = x.copy()
    np.copyto(filled, 0.0, where=np.isnan(x))
    return filled


def _sum(x: Floats) -> Floats:
    result: Floats = x.reshape(len(x), -1, LANE).sum(axis=2).cumsum(axis=1)[:, -1:]
    return result
