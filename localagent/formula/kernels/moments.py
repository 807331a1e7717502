"""Central moments of every window, joined pairwise (Chan, Golub and LeVeque; Pébay for the higher ones).

A window's mean is held as its `lead`: how far the newest value lies above it. Only differences between neighbours are
ever formed, so a volume of 1e9 that moves by 1 loses no digits. Every moment of a flat window is exactly 0.
"""

from collections.abc import Sequence
from typing import Any

import numpy as np

from localagent.formula.kernels.floats import Floats, chosen, combined, finite, rounded
from localagent.formula.kernels.windows import State, fold, has_missing, is_flat, overlap

Moments = tuple[Floats, ...]
Pairs = Sequence[tuple[int, int]]


def spread(x: Floats, d: int) -> Moments:
    """Lead, and the sum of squared deviations."""

    def join(old: State, new: State, a: int, b: int) -> State:
        step, lead = _join_means(old, new, a, b)
        return new[0], lead, _join_products(step, step, old[2], new[2], a, b)

    return _settle(x, d, *fold((x, 0.0, 0.0), d, join)[1:])


def trend(x: Floats, d: int) -> Moments:
    """Lead, the sum of squared deviations, and the sum of deviations times those of time."""

    def join(old: State, new: State, a: int, b: int) -> State:
        step, lead = _join_means(old, new, a, b)
        squares = _join_products(step, step, old[2], new[2], a, b)
        return new[0], lead, squares, _join_products(step, (a + b) / 2, old[3], new[3], a, b)

    return _settle(x, d, *fold((x, 0.0, 0.0, 0.0), d, join)[1:])


def shape(x: Floats, d: int) -> Moments:
    """The sums of the deviations' second, third and fourth powers."""

    def join(old: State, new: State, a: int, b: int) -> State:
        step, lead = _join_means(old, new, a, b)
        (old2, old3, old4), (new2, new3, new4) = old[2:], new[2:]
        unit = step / (a + b)
        unit2 = unit * unit
        between = step * unit * (a * b)
        third = old3 + new3 + unit * (between * (a - b) + 3 * (a * new2 - b * old2))
        fourth = old4 + new4 + unit2 * (between * (a * a - a * b + b * b) + 6 * (a * a * new2 + b * b * old2))
        fourth += 4 * unit * (a * new3 - b * old3)
        return new[0], lead, old2 + new2 + between, third, fourth

    return _settle(x, d, *fold((x, 0.0, 0.0, 0.0, 0.0), d, join)[2:])


def products(series: Sequence[Floats], d: int, pairs: Pairs, *, leads: bool = False) -> tuple[Moments, Moments]:
    """Each series' lead, if wanted, and the sum of products of deviations for each of these pairs of series."""
    n = len(series)

    def join(old: State, new: State, a: int, b: int) -> State:
        steps = [_step(old[i::n], new[i::n], a, b) for i in range(n)]
        parts = zip(pairs, old[2 * n :], new[2 * n :], strict=True)
        sums = [_join_products(steps[i], steps[j], x, y, a, b) for (i, j), x, y in parts]
        if leads or a + b < d:
            for step, newer in zip(steps, new[n:], strict=False):  # Each becomes a lead, in place.
                step *= a / (a + b)
                if b > 1:
                    step += newer
        return *new[:n], *steps, *sums

    state = fold((*series, *[0.0] * (n + len(pairs))), d, join)
    flat = [np.flatnonzero(is_flat(x, d)) for x in series] if pairs else []
    for pair, total in zip(pairs, state[2 * n :], strict=True):
        for i in set(pair):
            total[flat[i]] *= 0.0  # Multiplying keeps the result missing where the other series is.
    return state[n : 2 * n] if leads else (), tuple(map(finite, state[2 * n :]))


def selected(series: Sequence[Floats], condition: Floats, d: int, pairs: Pairs) -> tuple[Floats, Moments, Moments]:
    """Over the bars on which the condition holds: their count, each series' mean, and the pairs' sums of products."""
    n = len(series)

    def join(old: State, new: State, *_: int) -> State:
        count, any_new = old[-1] + new[-1], new[-1] > 0
        share = old[-1] / np.maximum(count, 1)
        newest = [chosen(any_new, new[i], old[i]) for i in range(n)]
        steps = [(newest[i] - old[i]) + (old[n + i] - new[n + i]) for i in range(n)]
        shifts = [step * share for step in steps]
        parts = zip(pairs, old[2 * n :], new[2 * n :], strict=False)
        sums = (x + y + steps[i] * shifts[j] * new[-1] for (i, j), x, y in parts)
        return *newest, *(new[n + i] + shifts[i] for i in range(n)), *sums, count

    holds = condition != 0
    single = (*(chosen(holds, x, np.zeros(1)) for x in series), *[0.0] * (n + len(pairs)), holds.astype(np.float64))
    *state, count = fold(single, d, join)
    picked = (chosen(holds, rounded(x), np.full(1, np.nan)) for x in series)
    flat = [overlap(np.fmax, x, d) == overlap(np.fmin, x, d) for x in picked]
    for x in (*series, condition):
        count[has_missing(x, d)] = np.nan
    means = tuple(np.where(flat[i], state[i], state[i] - state[n + i]) for i in range(n))
    sums = zip(pairs, state[2 * n :], strict=True)
    return count, means, tuple(np.where(flat[i] | flat[j], 0.0, finite(total)) for (i, j), total in sums)


def decayed(x: Floats, d: int, halflife: float) -> Moments:
    """Lead, and the variance, under weights that halve every `halflife` bars. Equal weights would give the sample's."""
    weights = 0.5 ** (np.arange(d) / halflife)
    totals = weights.cumsum()

    def join(old: State, new: State, a: int, b: int) -> State:
        share = weights[b] * totals[a - 1] / totals[a + b - 1]
        step = new[0] - old[0] + old[1] - new[1]
        shift = step * share
        return new[0], new[1] + shift, old[2] * weights[b] + new[2] + step * shift * totals[b - 1]

    lead, squares = _settle(x, d, *fold((x, x * 0, x * 0), d, join)[1:])
    return lead, squares / (2 * np.sum(weights[1:] * totals[:-1]) / totals[-1])


def _step(old: State, new: State, a: int, b: int) -> Floats:
    """From the older window's mean to the newer's. A single value has no lead."""
    step = combined(np.subtract, new[0], old[0])
    if a > 1:
        step += old[1]
    if b > 1:
        step -= new[1]
    return step


def _join_means(old: State, new: State, a: int, b: int) -> tuple[Floats, Floats]:
    """The step, and the joint lead."""
    step = _step(old, new, a, b)
    lead = combined(np.multiply, step, a / (a + b))
    if b > 1:
        lead += new[1]
    return step, lead


def _join_products(step: Floats, other_step: Any, old: Any, new: Any, a: int, b: int) -> Floats:
    total = combined(np.multiply, step, other_step)
    if a * b != a + b:
        total *= a * b / (a + b)
    if a > 1:
        total += old
    if b > 1:
        total += new
    return total


def _settle(x: Floats, d: int, *moments: Floats) -> Moments:
    flat = is_flat(x, d)
    for moment in moments:
        np.copyto(moment, 0.0, where=flat)
    return tuple(finite(moment) for moment in moments)
