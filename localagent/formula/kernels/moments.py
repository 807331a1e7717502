"""Central moments of every window, joined pairwise (Chan, Golub and LeVeque; Pébay for the higher ones).

A window's mean is held as its `lead`: how far the newest value lies above it. Only differences between neighbours are
ever formed, so a volume of 1e9 that moves by 1 loses no digits. Every moment of a flat window is exactly 0.
"""

from typing import Any

import numpy as np

from localagent.formula.kernels.floats import Floats, finite, rounded
from localagent.formula.kernels.windows import State, fold, has_missing, is_flat, overlap

Moments = tuple[Floats, ...]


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


def products(x: Floats, y: Floats, d: int, *pairs: str) -> Moments:
    """The sum of products of deviations for each pair asked for: "xx", "xy" or "yy"."""

    def join(old: State, new: State, a: int, b: int) -> State:
        steps = {}
        steps["x"], x_lead = _join_means(old, new, a, b)
        steps["y"], y_lead = _join_means(old[2:], new[2:], a, b)
        parts = zip(pairs, old[4:], new[4:], strict=True)
        sums = (_join_products(steps[pair[0]], steps[pair[1]], left, right, a, b) for pair, left, right in parts)
        return new[0], x_lead, new[2], y_lead, *sums

    sums = fold((x, 0.0, y, 0.0, *(0.0 for _ in pairs)), d, join)[4:]
    flat = {"x": is_flat(x, d), "y": is_flat(y, d)}
    for pair, total in zip(pairs, sums, strict=True):
        # Multiplying keeps the result missing where the other series is.
        total[np.flatnonzero(flat[pair[0]] | flat[pair[1]])] *= 0.0
    return tuple(finite(total) for total in sums)


def selected(x: Floats, condition: Floats, d: int) -> Moments:
    """Count, mean and sum of squared deviations of the values at which the condition holds."""

    def join(old: State, new: State, *_: int) -> State:
        count = old[3] + new[3]
        newest = np.where(new[3] > 0, new[0], old[0])
        step = (newest - old[0]) + (old[1] - new[1])
        shift = step * (old[3] / np.maximum(count, 1))
        return newest, new[1] + shift, old[2] + new[2] + step * shift * new[3], count

    holds = condition != 0
    newest, lead, squares, count = fold((np.where(holds, x, 0.0), 0.0, 0.0, holds.astype(np.float64)), d, join)
    chosen = np.where(holds, rounded(x), np.nan)
    flat = overlap(np.fmax, chosen, d) == overlap(np.fmin, chosen, d)
    count[has_missing(x, d) | has_missing(condition, d)] = np.nan
    return count, np.where(flat, newest, newest - lead), np.where(flat, 0.0, squares)


def _join_means(old: State, new: State, a: int, b: int) -> tuple[Floats, Floats]:
    """The step from the older window's mean to the newer's, and the joint lead. A single value has no lead."""
    step = new[0] - old[0]
    if a > 1:
        step += old[1]
    if b > 1:
        step -= new[1]
    lead = step * (a / (a + b))
    if b > 1:
        lead += new[1]
    return step, lead


def _join_products(step: Floats, other_step: Any, old: Any, new: Any, a: int, b: int) -> Floats:
    total: Floats = step * other_step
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
