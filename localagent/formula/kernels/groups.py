"""Statistics within the groups of each row of a dates x stocks block. A label of -1 is missing."""

import numpy as np

from localagent.formula.kernels.floats import Floats, Integers, finite, floats, rounded
from localagent.formula.kernels.ranking import average_ranks


class _Groups:
    """A number for each row and label. A row's first group holds its missing values."""

    def __init__(self, x: Floats, labels: Integers) -> None:
        self.x = np.where(labels < 0, np.nan, x)
        self.labels = np.where(np.isnan(x), 0, labels + 1)
        if self.labels.max() > 2 * x.shape[1]:  # Keeps the table of sizes as small as the block.
            self.labels = (2 * average_ranks(self.labels.astype(np.float64))).astype(np.int64) * (self.labels > 0)
        height, width = len(x), int(self.labels.max()) + 1
        self.numbers = self.labels + np.arange(height)[:, None] * width
        self.sizes = np.bincount(self.numbers.ravel(), minlength=height * width).reshape(height, width)

    def totals(self, values: Floats) -> Floats:
        totals = floats(np.bincount(self.numbers.ravel(), values.ravel(), self.sizes.size))
        return finite(totals.reshape(self.sizes.shape))

    def spread(self, table: Floats | Integers) -> Floats:
        """For each cell, its group's item."""
        return floats(table.ravel())[self.numbers]

    def deviations(self) -> Floats:
        result = self.x
        for _ in range(2):  # The second pass recovers what the first rounded away.
            result = result - self.spread(self.totals(result) / self.sizes)
        return result


def deviations(x: Floats, labels: Integers) -> Floats:
    return _Groups(x, labels).deviations()


def mean(x: Floats, labels: Integers, weights: Floats | None = None) -> Floats:
    groups = _Groups(x if weights is None else x + 0 * weights, labels)
    weight, total = (1.0, groups.sizes) if weights is None else (weights, groups.totals(weights))
    rough = groups.totals(groups.x * weight) / total
    return groups.spread(rough + groups.totals((groups.x - groups.spread(rough)) * weight) / total)


def zscores(x: Floats, labels: Integers) -> Floats:
    groups = _Groups(x, labels)
    centred, sample = groups.deviations(), np.zeros(groups.sizes.size)
    sample[groups.numbers] = ties = rounded(groups.x)
    varies = groups.totals(np.abs(ties - groups.spread(sample))) > 0
    spread = np.sqrt(groups.totals(centred * centred) / (groups.sizes - 1))
    return centred / groups.spread(np.where(varies, spread, np.nan))


def median(x: Floats, labels: Integers) -> Floats:
    groups = _Groups(x, labels)
    # Missing values would put numpy's sort on its slow path.
    order = np.where(np.isnan(x), np.inf, x).argsort(axis=1)
    small = np.take_along_axis(groups.labels, order, 1).astype(np.min_scalar_type(groups.sizes.shape[1]))
    ordered = np.take_along_axis(groups.x, np.take_along_axis(order, small.argsort(axis=1, kind="stable"), 1), 1)
    sizes = groups.sizes.ravel()
    low, high = (ordered.take(sizes.cumsum() - sizes + (sizes - odd) // 2, mode="clip") for odd in (1, 0))
    return groups.spread(low / 2 + high / 2)


def ranks(x: Floats, labels: Integers) -> Floats:
    """Average rank within the group, over its size."""
    groups = _Groups(x, labels)
    groups.sizes[:, 0] = 0
    overall = average_ranks(groups.labels * x.shape[1] + average_ranks(groups.x))
    return (overall - groups.spread(groups.sizes.cumsum(axis=1) - groups.sizes)) / groups.spread(groups.sizes)
