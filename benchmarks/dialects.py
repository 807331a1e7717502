"""Compare the qlib dialect with pyqlib on Alpha158, and the wq dialect with KunQuant on the 101 alphas.

DATA is a panel of daily bars; ALPHAS has a number, a tab and a formula on each line.
Needs the `peers` dependency group, and a C++ compiler for KunQuant. Exits with 1 if a difference has no explanation.
"""

import logging
import re
import sys
import tempfile
from collections.abc import Mapping
from pathlib import Path
from typing import ClassVar

import click
import numpy as np
import polars as pl
from numpy.typing import NDArray

from localagent.formula.checker import Scope
from localagent.formula.engine import Engine
from localagent.formula.notations.qlib import TILT
from localagent.formula.notations.worldquant import WorldQuant
from localagent.formula.parser import parse
from localagent.formula.reader import Reader
from localagent.formula.tree import Node
from localagent.panel.load import load_panel
from localagent.panel.panel import Panel

Matrix = NDArray[np.float64]
COLUMNS = ("open", "high", "low", "close", "volume", "vwap")
DAYS = 700
AGREED = 0.999
"""The share of values that must match."""

# Where KunQuant's code is not the paper's formula: (what it does, a pattern in the paper's text, its replacement).
REWRITES = {
    1: ("leaves out the final - 0.5", r"-0\.5", ""),
    10: ("leaves out the rank", "^rank", ""),
    29: ("sums where the paper takes a minimum", "ts_min", "sum"),
    32: ("divides a mean by its window again", "/ 7", "/ 49"),
    36: ("divides a mean by its window again", "/ 200", "/ 40000"),
    38: ("ranks the open for the close", r"Ts_Rank\(close", "Ts_Rank(open"),
    47: ("divides a mean by its window again", "/5", "/ 25"),
    72: ("adds 0.0001 above and below the line", r"^\((.*) /(rank.*)\)$", r"(\1 + 0.0001) / (\2 + 0.0001)"),
}
# What KunQuant puts for the correlation of a flat window, where that changes the result.
FILLS = dict.fromkeys((15, 31, 45, 50, 78, 88, 92, 94, 96, 98), 0) | {85: 1}
# Differences that no translation can copy. For these the two results need only be highly correlated.
INEXACT = {
    **dict.fromkeys((13, 15, 16, 29, 31, 34, 45, 50, 78, 85, 88, 92, 94, 96, 98), "its rounding error breaks ties"),
    **dict.fromkeys((27, 74, 75, 81), "rounding error decides how it treats flat windows and ties"),
    84: "its power is infinite above about 3e38",
}
LEAST_CORRELATION = 0.95


class AsKunQuant(WorldQuant):
    """The wq dialect with KunQuant's readings in place of ours. A match shows that these are the only differences."""

    translations: ClassVar[Mapping[str, str]] = {
        **WorldQuant.translations,
        "ts_rank(x, d)": "d * ts_rank(x, d)",
        "ts_argmax(x, d)": f"d - ts_argmax(x - {TILT}, d)",
        "ts_argmin(x, d)": f"d - ts_argmin(x + {TILT}, d)",
        "filled(v, x, y, d)": "fill_null(ts_corr(x, y, d), v)",
    }

    def read(self, number: int, text: str) -> Node:
        text = re.sub(r"adv(\d+)", r"(sum(volume, \1) / \1)", text)
        text = re.sub(r"(?<=,) ?(\d+\.\d+)(?=\))", lambda window: str(round(float(window[1]))), text)
        if number in REWRITES:
            _, pattern, replacement = REWRITES[number]
            text = re.sub(pattern, replacement, text)
        if number in FILLS:
            text = text.replace("correlation(", f"filled({FILLS[number]}, ")
        return Reader(text, self).read()


def sample(path: Path, stocks: int) -> Engine:
    """The last days of the first stocks that have no gaps in them, since each tool has its own rules for gaps."""
    frame = load_panel(path).frame
    if "vwap" not in frame.columns:
        frame = frame.with_columns(vwap=0.21 * pl.col("open") + 0.27 * pl.col("high") + 0.52 * pl.col("low"))
    frame = (
        frame.select("date", "symbol", *COLUMNS)
        .drop_nulls()
        .filter(pl.col("date").rank("dense", descending=True) <= DAYS)
    )
    frame = frame.filter(pl.len().over("symbol") == DAYS).filter(pl.col("symbol").rank("dense") <= stocks)
    # Qlib stores 32-bit floats, so both sides start from those.
    return Engine(Panel(frame.with_columns(pl.col(COLUMNS).cast(pl.Float32).cast(pl.Float64))))


def matrix(engine: Engine, values: pl.Series) -> Matrix:
    return np.ascontiguousarray(engine.layout.to_matrix(values))


def qlib_values(engine: Engine, formulas: Mapping[str, str]) -> dict[str, Matrix]:
    import qlib
    from qlib.data import D

    frame = engine.panel.frame
    symbols = [f"s{number:04}" for number in range(engine.layout.shape[1])]
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        (folder / "calendars").mkdir()
        (folder / "calendars/day.txt").write_text("\n".join(map(str, frame["date"].unique().sort())))
        for symbol, bars in zip(symbols, frame.partition_by("symbol"), strict=True):
            (folder / "features" / symbol).mkdir(parents=True)
            for column in engine.panel.numeric_columns:  # A file starts with the calendar index of its first value.
                np.r_[0, bars[column].to_numpy()].astype("<f").tofile(folder / f"features/{symbol}/{column}.day.bin")
        qlib.init(provider_uri=scratch, kernels=1, logging_level=logging.ERROR)
        table = D.features(symbols, list(dict.fromkeys(formulas.values())))
    return {name: table[formula].unstack(0).to_numpy(np.float64) for name, formula in formulas.items()}


def kunquant_values(engine: Engine) -> dict[int, Matrix]:
    from KunQuant.Driver import KunCompilerConfig
    from KunQuant.jit import cfake
    from KunQuant.Op import Builder, Input, Output
    from KunQuant.predefined.Alpha101 import AllData, all_alpha
    from KunQuant.runner import KunRunner
    from KunQuant.Stage import Function

    with (builder := Builder()):
        data = AllData(**{column: Input(column) for column in COLUMNS})
        for alpha in all_alpha:
            Output(alpha(data), alpha.__name__)
    config = KunCompilerConfig(dtype="double", input_layout="TS", output_layout="TS", options={"no_fast_stat": True})
    library = cfake.compileit([("alphas", Function(builder.ops), config)], "alphas", cfake.CppCompilerConfig())
    inputs = {column: matrix(engine, engine.panel.frame[column]) for column in COLUMNS}
    outputs = KunRunner.runGraph(KunRunner.createSingleThreadExecutor(), library.getModule("alphas"), inputs, 0, DAYS)
    return {int(name.removeprefix("alpha")): np.array(values) for name, values in sorted(outputs.items())}


def agreement(ours: Matrix, theirs: Matrix, tolerance: float) -> float:
    """The share of our values that they match, within a tolerance relative to the value and to a typical one."""
    known = np.isfinite(ours)
    if not known.any():
        return 0.0
    return float(np.isclose(theirs[known], ours[known], tolerance, tolerance * np.median(abs(ours[known]))).mean())


def check_qlib(engine: Engine) -> list[str]:
    """Returns the features that differ."""
    from qlib.contrib.data.loader import Alpha158DL

    scope, warm_up, differing = Scope.of(engine.panel), 61, []
    formulas = dict(zip(*reversed(Alpha158DL.get_feature_config()), strict=True))
    values = qlib_values(engine, formulas)
    for name, theirs in values.items():
        ours, theirs = matrix(engine, engine.values(parse(formulas[name], scope, "qlib")))[warm_up:], theirs[warm_up:]
        share, only_theirs = agreement(ours, theirs, 1e-4), int((np.isnan(ours) & np.isfinite(theirs)).sum())
        if share < 1 or only_theirs:
            print(f"{name:8} {share:8.3%} of values match; {only_theirs} exist only in Qlib")
        if share < AGREED or only_theirs > (1 - AGREED) * ours.size:
            differing.append(name)
    print(f"Alpha158: {len(values) - len(differing)} of {len(values)} agree with pyqlib")
    return differing


def check_kunquant(engine: Engine, alphas: Mapping[int, str]) -> list[int]:
    """Returns the alphas that differ for no known reason."""
    scope, warm_up = Scope.of(engine.panel), 300
    groups: dict[str, list[int]] = {"as translated": [], "with its readings": [], "closely": [], "not at all": []}
    for number, values in kunquant_values(engine).items():
        trees = parse(alphas[number], scope, "wq"), AsKunQuant(scope).read(number, alphas[number])
        theirs = values[warm_up:]
        ours, aligned = (matrix(engine, engine.values(tree))[warm_up:] for tree in trees)
        if agreement(ours, theirs, 1e-6) >= AGREED:
            groups["as translated"].append(number)
        elif (share := agreement(aligned, theirs, 1e-6)) >= AGREED:
            groups["with its readings"].append(number)
            if number in REWRITES:
                print(f"alpha {number:3}: KunQuant {REWRITES[number][0]}")
        else:
            both = np.isfinite(aligned) & np.isfinite(theirs)
            correlation = pl.select(
                pl.corr(pl.Series(aligned[both]), pl.Series(theirs[both]), method="spearman")
            ).item()
            groups["closely" if number in INEXACT and correlation >= LEAST_CORRELATION else "not at all"].append(number)
            cause = INEXACT.get(number, "UNEXPLAINED")
            print(f"alpha {number:3}: {share:6.1%} of values match, rank correlation {correlation:.4f}; {cause}")
    for how, numbers in groups.items():
        print(f"Alpha101: {len(numbers)} agree with KunQuant {how}: {numbers}")
    return groups["not at all"]


@click.command(help=__doc__)
@click.argument("data", type=click.Path(exists=True, path_type=Path))
@click.argument("alphas", type=click.Path(exists=True, path_type=Path))
def main(data: Path, alphas: Path) -> None:
    lines = (line.split("\t") for line in alphas.read_text(encoding="utf-8").splitlines())
    unexplained_features = check_qlib(sample(data, stocks=24))
    unexplained_alphas = check_kunquant(sample(data, stocks=200), {int(number): text for number, text in lines})
    sys.exit(bool(unexplained_features or unexplained_alphas))


if __name__ == "__main__":
    main()
