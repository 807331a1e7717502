"""The cost of each operator, in CPU time, against `ts_corr` and, for the dearest, against pandas and numpy."""

from collections.abc import Callable, Iterator
from time import process_time
from typing import Any

import numpy as np
import pandas as pd
import polars as pl
from numpy.lib.stride_tricks import sliding_window_view

from localagent.formula.checker import Scope
from localagent.formula.engine import Engine
from localagent.formula.engine.cache import Cache
from localagent.formula.operators import OPERATORS
from localagent.formula.parser import parse
from localagent.formula.registry import Kind
from localagent.formula.tree import Name, parts
from localagent.panel.panel import Panel

PICKED = 5
PRICES = ("close", "open", "high", "low")
CONDITIONS = ("rose", "busy")


def with_conditions(panel: Panel) -> Panel:
    """Conditions and lengths come as columns, so that making them is not timed."""
    busy = pl.col("volume") > 2 * pl.col("volume").mean().over("symbol")
    columns = {
        "rose": pl.col("close") > pl.col("open"),
        "busy": busy,
        "length": pl.col("volume") // 100 % 60 + 1,
        "weight": pl.col("volume") // 100 % 60 / 100 + 0.01,
        "benchmark_close": pl.col("close").mean().over("date"),
    }
    return Panel(panel.frame.with_columns(each.cast(pl.Float64).alias(name) for name, each in columns.items()))


def calls(window: int) -> Iterator[str]:
    """Each operator, and again for each way in which its arguments can cost more."""
    settings = {Kind.WINDOW: window, Kind.COUNT: PICKED, Kind.FRACTION: 0.2, Kind.POSITIVE: 3, Kind.GROUP: "industry"}
    dearer = {Kind.WINDOW: "length", Kind.FRACTION: "weight", Kind.SEVERAL: "open, high, volume"}
    yield "sar(high, low, 0.02, 0.2)"  # on the close and the open, it would reverse on most bars
    for operator in (each for each in OPERATORS.values() if not each.infix and each.name != "sar"):
        prices, conditions = iter(PRICES), iter(CONDITIONS)
        usual = {p: settings.get(p.kind) or next(conditions if p.condition else prices) for p in operator.parameters}
        other = usual | {p: dearer[p.kind] for p in usual if p.may_vary or p.kind is Kind.SEVERAL}
        yield from dict.fromkeys(f"{operator.name}({', '.join(map(str, each.values()))})" for each in (usual, other))


def series_read(text: str, panel: Panel) -> int:
    return max(1, sum(isinstance(part, Name) for part in parts(parse(text, Scope.of(panel)))))


def our_seconds(engine: Engine, text: str, repeats: int) -> float:
    node = parse(text, Scope.of(engine.panel))

    def work() -> None:
        engine.cache = Cache(engine.cache.limit)
        engine.array(node)

    return seconds(work, repeats)


def pandas_seconds(engine: Engine, text: str, window: int, repeats: int) -> float | None:
    """On wide tables, vectorised in numpy where `rolling` has nothing; None for what is not written here."""
    name = text.partition("(")[0]
    if name not in _WITH_PANDAS:
        return None
    columns = [part.name for part in parts(parse(text, Scope.of(engine.panel))) if isinstance(part, Name)]
    tables = [pd.DataFrame(engine.layout.to_matrix(engine.panel.frame[column])) for column in columns]
    return seconds(lambda: _WITH_PANDAS[name](window, *tables), repeats)


def seconds(work: Callable[[], Any], repeats: int) -> float:
    times = []
    for _ in range(repeats):
        start = process_time()
        work()
        times.append(process_time() - start)
    return min(times)


def _windows(x: pd.DataFrame, d: int) -> Any:
    return sliding_window_view(x.to_numpy(), d, axis=0)


def _lowest(d: int, x: pd.DataFrame) -> Any:
    return np.partition(_windows(x, d), PICKED - 1)[..., :PICKED].mean(axis=-1)


def _lowest_by(d: int, x: pd.DataFrame, by: pd.DataFrame) -> Any:
    chosen = np.argpartition(_windows(by, d), PICKED - 1)[..., :PICKED]
    return np.take_along_axis(_windows(x, d), chosen, axis=-1).mean(axis=-1)


_WITH_PANDAS: dict[str, Callable[..., Any]] = {
    "ts_median": lambda d, x: x.rolling(d).median(),
    "ts_quantile": lambda d, x: x.rolling(d).quantile(0.2),
    "ts_bottom_mean": _lowest,
    "ts_top_mean": lambda d, x: -_lowest(d, -x),
    "ts_bottom_mean_by": _lowest_by,
    "ts_top_mean_by": lambda d, x, by: _lowest_by(d, x, -by),
}
