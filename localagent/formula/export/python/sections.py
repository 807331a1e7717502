"""Operators across the stocks of one date."""

from typing import Any

import numpy as np
import pandas as pd

from localagent.formula.export.python.elementwise import clip, divide
from localagent.formula.export.python.frame import Series, like, tied, unexplained


def peers(x: Series, group: Series = None) -> Any:
    dates = x.index.get_level_values("date")
    return x.groupby(dates) if group is None else x.where(group.notna()).groupby([dates, pd.factorize(group)[0]])


def across(x: Series, statistic: str, group: Series = None) -> Series:
    return like(peers(x, group).transform(statistic), x, group)


def group_rank(x: Series, group: Series) -> Series:
    return peers(tied(x), group).rank(pct=True)


def group_mean(x: Series, group: Series) -> Series:
    return across(x, "mean", group)


def group_median(x: Series, group: Series) -> Series:
    return across(x, "median", group)


def neutralize(x: Series, group: Series) -> Series:
    lowest = across(x, "min", group)
    return (x - lowest - group_mean(x - lowest, group)) * (tied(lowest) != tied(across(x, "max", group)))


def group_zscore(x: Series, group: Series) -> Series:
    return divide(neutralize(x, group), across(neutralize(x, group), "std", group))


def group_weighted_mean(x: Series, w: Series, group: Series) -> Series:
    return divide(across(x * w, "sum", group), across(w.where(x.notna()), "sum", group))


def rank(x: Series) -> Series:
    return group_rank(x, None)


def cs_mean(x: Series) -> Series:
    return across(x, "mean")


def cs_median(x: Series) -> Series:
    return across(x, "median")


def cs_sum(x: Series) -> Series:
    return across(x, "sum")


def cs_std(x: Series) -> Series:
    return across(demean(x), "std")


def cs_max(x: Series) -> Series:
    return across(x, "max")


def cs_min(x: Series) -> Series:
    return across(x, "min")


def cs_weighted_mean(x: Series, w: Series) -> Series:
    return group_weighted_mean(x, w, None)


def demean(x: Series) -> Series:
    return neutralize(x, None)


def zscore(x: Series) -> Series:
    return group_zscore(x, None)


def scale(x: Series) -> Series:
    return divide(x, cs_sum(abs(x)))


def winsorize(x: Series, k: float) -> Series:
    return clip(x, cs_mean(x) - k * cs_std(x), cs_mean(x) + k * cs_std(x))


def winsorize_mad(x: Series, k: float) -> Series:
    reach = k * 1.4826 * cs_median(abs(x - cs_median(x)))
    return clip(x, cs_median(x) - reach, cs_median(x) + reach)


def bottom(x: Series, n: int) -> Series:
    return like(peers(tied(x)).rank(method="first") <= n, x)


def top(x: Series, n: int) -> Series:
    return bottom(-x, n)


def residualize(y: Series, x: list[Series]) -> Series:
    """Labels enter as dummies."""
    table = pd.concat([y, *x], axis=1, ignore_index=True).dropna()
    result = pd.Series(np.nan, index=table.index)
    values = pd.get_dummies(table).to_numpy(dtype=float)
    for rows in table.groupby(level="date").indices.values():
        target, *regressors = values[rows].T
        result.iloc[rows] = unexplained(target, *(each for each in regressors if each.any()))
    return result.reindex(y.index)
