"""From a long frame to series, and back. Every series is indexed by symbol and date, in that order."""

from typing import Any

import numpy as np
import pandas as pd

Series = Any
"""A pandas Series of floats or, in arithmetic, a plain number."""


def prepare(bars: pd.DataFrame) -> pd.DataFrame:
    """Sorted, and without halted days: those with no close, or no volume in a stock that otherwise trades."""
    data = bars.reset_index(drop="date" in bars and "symbol" in bars)
    data = data.assign(date=pd.to_datetime(data["date"].astype(str)), _row=np.arange(len(data)))
    trading = data["close"].notna() if "close" in data else data["date"].notna()
    if "volume" in data:
        trading &= ~((data["volume"] == 0) & (data.groupby("symbol", observed=True)["volume"].transform("max") > 0))
    data = data[trading].set_index(["symbol", "date"]).sort_index()
    if not data.index.is_unique:
        raise ValueError("a symbol has two rows for one date")
    return data


def restore(values: Series, data: pd.DataFrame, bars: pd.DataFrame) -> Series:
    result = np.full(len(bars), np.nan)
    result[data["_row"].to_numpy()] = finite(values)
    return pd.Series(result, index=bars.index, name="factor")


def column(data: pd.DataFrame, name: str) -> Series:
    if name == "amount" and name not in data:
        return column(data, "close") * column(data, "volume")
    return finite(pd.Series(data[name].to_numpy(dtype=float, na_value=np.nan), index=data.index))


def labels(data: pd.DataFrame, name: str) -> Series:
    levels = ("industry", "sector", "subindustry")
    return data[next((each for each in (name, *levels) if each in data), name) if name in levels else name]


def constant(data: pd.DataFrame, value: float) -> Series:
    return pd.Series(float(value), index=data.index)


def finite(x: Series) -> Series:
    return x.where(np.isfinite(x))


def like(values: Any, *inputs: Series) -> Series:
    """The values as a series, missing wherever an input is."""
    result = finite(pd.Series(values, index=next(x.index for x in inputs if isinstance(x, pd.Series)), dtype=float))
    for x in inputs:
        result = result.where(pd.notna(x)) if isinstance(x, pd.Series) else result
    return result


def tied(x: Any) -> Any:
    """To 36 significant bits, so that rounding error breaks no tie."""
    mantissa, exponent = np.frexp(x)
    return np.ldexp(np.sign(mantissa) * np.floor(np.abs(mantissa) * 2.0**36 + 0.5), exponent - 36)


def centred(x: Any) -> Any:
    """Distances from the mean along an array's last axis; exactly 0 if the values tie."""
    shifted = x - x[..., -1:]
    flat = tied(x.max(-1, keepdims=True)) == tied(x.min(-1, keepdims=True))
    return np.where(flat, 0.0, shifted - shifted.mean(-1, keepdims=True))


def dot(x: Any, y: Any) -> Any:
    return (x * y).sum(-1)


def unexplained(y: Any, *regressors: Any) -> Any:
    """Least-squares residuals along the last axis, with intercept. Redundant regressors are passed over."""
    directions: list[Any] = []
    for x in (*regressors, y):
        left = whole = centred(x)
        for direction in directions * 2:
            left = left - np.nan_to_num(dot(left, direction) / dot(direction, direction))[..., None] * direction
        directions.append(left * (dot(left, left) > 2.0**-36 * dot(whole, whole))[..., None])
    return directions[-1]
