"""Operators on a stock's last d bars."""

from collections.abc import Callable
from typing import Any

import numpy as np
import pandas as pd

from localagent.formula.export.python.elementwise import divide, floor
from localagent.formula.export.python.frame import Series, centred, dot, finite, tied, unexplained


def rolling(statistic: Callable[..., Any], d: Series, *series: Series) -> Series:
    """`statistic` gets one row for each full window, oldest bar first. The length d may differ from bar to bar."""
    complete = np.logical_and.reduce([x.notna().to_numpy() for x in series])
    place, result = np.arange(len(complete)), np.full(len(complete), np.nan)
    earlier = series[0].groupby(level="symbol", observed=True).cumcount().to_numpy()
    available = np.minimum(earlier + 1, place - np.maximum.accumulate(np.where(complete, -1, place)))
    lengths = np.broadcast_to(floor(d), place.shape)
    ends = np.flatnonzero((lengths >= 1) & (lengths <= available))
    for length, chosen in pd.Series(ends).groupby(lengths[ends].astype(int)):
        size = int(str(length))
        views = [np.lib.stride_tricks.sliding_window_view(x.to_numpy(), size) for x in series]
        for rows in np.array_split(chosen.to_numpy(), 1 + len(chosen) * size // 1_000_000):
            result[rows] = statistic(*(view[rows - size + 1] for view in views))
    return finite(pd.Series(result, index=series[0].index))


def delay(x: Series, d: Series) -> Series:
    back = np.broadcast_to(floor(d), x.shape)
    known = (back >= 0) & (back <= x.groupby(level="symbol", observed=True).cumcount().to_numpy())
    rows = np.arange(len(x)) - np.where(known, back, 0).astype(int)
    return pd.Series(np.where(known, x.to_numpy()[rows], np.nan), index=x.index)


def delta(x: Series, d: int) -> Series:
    return x - delay(x, d)


def pct_change(x: Series, d: int) -> Series:
    return divide(x, delay(x, d)) - 1


def average(x: Any, weights: Any = 1.0) -> Any:
    """Exact on a flat window."""
    weights = np.broadcast_to(weights, x.shape)
    return x[:, -1] + dot(x - x[:, -1:], weights) / weights.sum(-1)


def covariance(x: Any, y: Any) -> Any:
    return dot(centred(x), centred(y)) / (x.shape[-1] - 1)


def standardised(x: Any) -> Any:
    return centred(x) / np.sqrt(covariance(x, x))[:, None]


def skewness(x: Any) -> Any:
    n = x.shape[-1]
    return (standardised(x) ** 3).sum(-1) * n / ((n - 1) * (n - 2))


def kept(x: Any, c: Any) -> Any:
    """Distances from the mean of the bars on which c holds, and 0 on the others."""
    first = np.take_along_axis(x, (c != 0).argmax(-1)[:, None], -1)
    shifted = np.where((c != 0) & (tied(x) != tied(first)), x - first, 0.0)
    return (shifted - (shifted.sum(-1) / (c != 0).sum(-1))[:, None]) * (c != 0)


def ts_sum(x: Series, d: Series) -> Series:
    return rolling(lambda x: x.sum(-1), d, x)


def ts_mean(x: Series, d: Series) -> Series:
    return rolling(average, d, x)


def ts_median(x: Series, d: int) -> Series:
    return ts_quantile(x, d, 0.5)


def ts_quantile(x: Series, d: int, q: float) -> Series:
    return rolling(lambda x: np.quantile(x, q, axis=-1), d, x)


def ts_min(x: Series, d: Series) -> Series:
    return rolling(lambda x: x.min(-1), d, x)


def ts_max(x: Series, d: Series) -> Series:
    return rolling(lambda x: x.max(-1), d, x)


def ts_argmax(x: Series, d: Series) -> Series:
    return rolling(lambda x: x[:, ::-1].argmax(-1), d, tied(x))


def ts_argmin(x: Series, d: Series) -> Series:
    return ts_argmax(-x, d)


def ts_product(x: Series, d: int) -> Series:
    return rolling(lambda x: x.prod(-1), d, x)


def ts_rank(x: Series, d: int) -> Series:
    return rolling(lambda x: ((x < x[:, -1:]).sum(-1) + (x <= x[:, -1:]).sum(-1) + 1) / (2 * d), d, tied(x))


def ts_var(x: Series, d: int) -> Series:
    return rolling(lambda x: (centred(x) ** 2).sum(-1) / (d - 1), d, x)


def ts_std(x: Series, d: int) -> Series:
    return np.sqrt(ts_var(x, d))


def ts_zscore(x: Series, d: int) -> Series:
    return rolling(lambda x: standardised(x)[:, -1], d, x)


def ts_mad(x: Series, d: int) -> Series:
    return rolling(lambda x: abs(centred(x)).mean(-1), d, x)


def ts_skew(x: Series, d: int) -> Series:
    return rolling(skewness, d, x)


def ts_kurt(x: Series, d: int) -> Series:
    fourth = rolling(lambda x: (standardised(x) ** 4).sum(-1), d, x)
    return (fourth * d * (d + 1) / (d - 1) - 3 * (d - 1) ** 2) / ((d - 2) * (d - 3))


def ts_cov(x: Series, y: Series, d: int) -> Series:
    return rolling(covariance, d, x, y)


def ts_corr(x: Series, y: Series, d: int) -> Series:
    return rolling(lambda x, y: dot(standardised(x), standardised(y)) / (d - 1), d, x, y).clip(-1, 1)


def ts_beta(y: Series, x: Series, d: int) -> Series:
    return rolling(lambda y, x: covariance(y, x) / covariance(x, x), d, y, x)


def ts_slope(x: Series, d: int) -> Series:
    return ts_beta(x, pd.Series(np.arange(len(x), dtype=float), index=x.index), d)


def ts_rsquare(x: Series, d: int) -> Series:
    return divide(ts_slope(x, d) ** 2 * d * (d + 1) / 12, ts_var(x, d))


def ts_resid(x: Series, d: int) -> Series:
    return rolling(lambda x: centred(x)[:, -1], d, x) - ts_slope(x, d) * (d - 1) / 2


def wma(x: Series, d: int) -> Series:
    return rolling(lambda x: average(x, np.arange(1.0, d + 1)), d, x)


def ts_weighted_mean(x: Series, w: Series, d: int) -> Series:
    return rolling(average, d, x, w)


def halflife_mean(x: Series, d: int, h: float) -> Series:
    return rolling(lambda x: average(x, 0.5 ** (np.arange(d)[::-1] / h)), d, x)


def halflife_std(x: Series, d: int, h: float) -> Series:
    w = 0.5 ** (np.arange(d)[::-1] / h)
    squares = rolling(lambda x: dot((centred(x) - average(centred(x), w)[:, None]) ** 2, w), d, x)
    return finite(np.sqrt(squares / (w.sum() - dot(w, w) / w.sum())))


def ts_top_mean_by(x: Series, by: Series, d: int, k: int) -> Series:
    return rolling(lambda x, by: average(np.take_along_axis(x, by.argsort(kind="stable")[:, -k:], -1)), d, x, tied(by))


def ts_bottom_mean_by(x: Series, by: Series, d: int, k: int) -> Series:
    return ts_top_mean_by(x, -by, d, k)


def ts_top_mean(x: Series, d: int, k: int) -> Series:
    return ts_top_mean_by(x, x, d, k)


def ts_bottom_mean(x: Series, d: int, k: int) -> Series:
    return ts_top_mean_by(x, -x, d, k)


def ts_mean_if(x: Series, c: Series, d: int) -> Series:
    return rolling(lambda x, c: dot(x, c != 0) / (c != 0).sum(-1), d, x, c)


def ts_std_if(x: Series, c: Series, d: int) -> Series:
    return rolling(lambda x, c: np.sqrt(dot(kept(x, c), kept(x, c)) / ((c != 0).sum(-1) - 1)), d, x, c)


def ts_beta_if(y: Series, x: Series, c: Series, d: int) -> Series:
    return rolling(lambda y, x, c: dot(kept(y, c), kept(x, c)) / dot(kept(x, c), kept(x, c)), d, y, x, c)


def coefficient(y: Any, first: Any, *others: Any) -> Any:
    own = unexplained(first, *others)
    return dot(centred(y), own) / dot(own, own)


def intercept(y: Any, *x: Any) -> Any:
    return y.mean(-1) - sum(coefficient(y, one, *x[:i], *x[i + 1 :]) * one.mean(-1) for i, one in enumerate(x))


def ts_coef(y: Series, x: list[Series], d: int) -> Series:
    return rolling(coefficient, d, y, *x)


def ts_alpha(y: Series, x: list[Series], d: int) -> Series:
    return rolling(intercept, d, y, *x)


def ts_r2(y: Series, x: list[Series], d: int) -> Series:
    return (1 - divide(ts_resid_std(y, x, d) ** 2, ts_var(y, d))).clip(lower=0)


def ts_residual(y: Series, x: list[Series], d: int) -> Series:
    return ts_resid_sum(y, x, d, 1)


def ts_resid_sum(y: Series, x: list[Series], d: int, k: int) -> Series:
    return rolling(lambda *series: unexplained(*series)[:, -k:].sum(-1), d, y, *x)


def ts_resid_std(y: Series, x: list[Series], d: int) -> Series:
    return rolling(lambda *series: unexplained(*series).std(-1, ddof=1), d, y, *x)


def ts_resid_skew(y: Series, x: list[Series], d: int) -> Series:
    return rolling(lambda *series: skewness(unexplained(*series)), d, y, *x)
