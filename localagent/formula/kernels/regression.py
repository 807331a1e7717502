"""Least squares with an intercept over every window, of one series on several."""

from collections.abc import Sequence
from functools import cached_property
from itertools import combinations_with_replacement

import numpy as np

from localagent.formula.kernels import moments
from localagent.formula.kernels.floats import NEGLIGIBLE, Floats, Mask, aligned, combined, floats

CHUNK = 1 << 14


class Fit:
    """A regressor that is flat, or that the later ones explain, is passed over."""

    def __init__(self, y: Floats, regressors: Sequence[Floats], d: int) -> None:
        self.series, self.d = [y, *regressors], d
        pairs = list(combinations_with_replacement(range(len(self.series)), 2))
        self.leads, sums = moments.products(self.series, d, pairs, leads=True)
        self._sums = dict(zip(pairs, sums, strict=True))
        self.total_squares = self._sums[0, 0]
        self.redundant: dict[int, Mask] = {}
        self._slopes: dict[tuple[int, int], Floats] = {}
        left = dict(self._sums)
        # Gaussian elimination, from the last regressor to the first.
        for k in range(len(regressors), 0, -1):
            self.redundant[k] = left[k, k] <= NEGLIGIBLE * self._sums[k, k]
            pivot = np.where(self.redundant[k], np.inf, left[k, k])
            for i in range(k):
                self._slopes[i, k] = left[i, k] / pivot
                for j in range(i, k):
                    left[i, j] = left[i, j] - self._slopes[i, k] * left[j, k]
        self._left = left[0, 0]

    @cached_property
    def residual_squares(self) -> Floats:
        squares: Floats = np.abs(self._left) * (self._left > NEGLIGIBLE * self.total_squares)
        return squares

    @cached_property
    def coefficients(self) -> list[Floats]:
        found: list[Floats] = []
        for k in range(1, len(self.series)):
            found.append(self._slopes[0, k] - sum(b * self._slopes[i, k] for i, b in enumerate(found, 1)))
        return found

    def unexplained(self, values: Sequence[Floats]) -> Floats:
        """y's value less the regressors' values times their coefficients."""
        rest = values[0]
        for coefficient, value in zip(self.coefficients, values[1:], strict=True):
            rest = rest - coefficient * value
        return rest

    def intercept(self) -> Floats:
        return self.unexplained([x[self.d - 1 :] - lead for x, lead in zip(self.series, self.leads, strict=True)])

    def newest_residuals(self, k: int) -> Floats:
        """Their sum, which is exactly 0 if the fit is perfect."""
        recent = moments.products([x[self.d - k :] for x in self.series], k, [], leads=True)[0]
        total = self.unexplained([lead - own for lead, own in zip(self.leads, recent, strict=True)])
        return floats(total * (k * np.sign(self.residual_squares)))

    def residual_cubes(self) -> Floats:
        """Their sum, from the residuals themselves: third moments would cancel badly in a close fit."""
        residuals = self.unexplained(self.leads)
        total = combined(np.multiply, residuals * residuals, residuals)
        y, *regressors = map(np.diff, self.series)  # Stepping back by differences keeps the digits of 1e9 + 1.
        for start in range(0, len(total), CHUNK):
            part = slice(start, min(start + CHUNK, len(total)))
            slopes, sums = [each[part] for each in self.coefficients], total[part]
            residual, spare = combined(np.add, residuals[part], 0.0), aligned(sums.shape)
            for lag in reversed(range(self.d - 1)):
                earlier = slice(part.start + lag, part.stop + lag)
                residual -= y[earlier]
                for slope, x in zip(slopes, regressors, strict=True):
                    residual += np.multiply(slope, x[earlier], out=spare)
                sums += np.multiply(np.square(residual, out=spare), residual, out=spare)
        return total
