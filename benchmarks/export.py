"""Export the whole catalogue to each engine, and compare the values that come back with ours.

DATA is a panel of daily bars. `--qlib` also computes the Qlib exports in Qlib itself, and needs the `peers` group.
"""

from collections.abc import Callable, Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any

import click
import numpy as np
import polars as pl

from benchmarks.dialects import AGREED, Matrix, agreement, matrix, qlib_values, sample
from localagent.catalogue.entries import ENTRIES, FULL_SCOPE
from localagent.errors import InputError
from localagent.formula.engine import Engine
from localagent.formula.export.python.module import python_module
from localagent.formula.parser import parse
from localagent.formula.tree import Node
from localagent.panel.panel import Panel
from localagent.runs.export import WRITERS

QLIB_WARM_UP = 300


def with_every_column(engine: Engine) -> Engine:
    """Random numbers stand in for what the entries need beyond bars."""
    frame, random = engine.panel.frame, np.random.default_rng(0)
    absent = [name for name in FULL_SCOPE.numeric if name not in frame.columns]
    extra = {
        name: pl.Series(random.lognormal(size=frame.height).astype(np.float32), dtype=pl.Float64) for name in absent
    }
    return Engine(Panel(frame.with_columns(**extra, sector=(pl.col("symbol").rank("dense") % 3).cast(pl.String))))


def written(nodes: Mapping[str, Node], to: str) -> dict[str, str]:
    texts = {}
    for key, node in nodes.items():
        with suppress(InputError):
            texts[key] = (python_module(node, FULL_SCOPE.text) if to == "python" else WRITERS[to](node).exported()).text
    return texts


def report(
    title: str, ours: Mapping[str, Matrix], theirs: Mapping[str, Matrix], tolerance: float, skip: int = 0
) -> None:
    empty = [key for key in theirs if not np.isfinite(ours[key][skip:]).any()]
    shares = {key: agreement(ours[key][skip:], theirs[key][skip:], tolerance) for key in theirs if key not in empty}
    short = ", ".join(f"{key} {share:.1%}" for key, share in shares.items() if share < AGREED)
    agreed = sum(share >= AGREED for share in shares.values())
    print(f"{title}: {len(theirs)} of {len(ours)} export; {agreed} agree; no values here: {empty}; short: {short}")


@click.command(help=__doc__)
@click.argument("data", type=click.Path(exists=True, path_type=Path))
@click.option("--qlib", "in_qlib", is_flag=True)
@click.option("--stocks", default=12)
def main(data: Path, in_qlib: bool, stocks: int) -> None:
    engine = with_every_column(sample(data, stocks))
    nodes = {key: entry.tree(FULL_SCOPE, {}) for key, entry in ENTRIES.items()}
    ours = {key: matrix(engine, engine.values(node)) for key, node in nodes.items()}
    if in_qlib:
        report("in Qlib", ours, qlib_values(engine, written(nodes, "qlib")), 1e-3, QLIB_WARM_UP)
        return
    for to in WRITERS:
        back = {key: engine.values(parse(text, FULL_SCOPE, to)) for key, text in written(nodes, to).items()}
        report(to, ours, {key: matrix(engine, values) for key, values in back.items()}, 1e-6)
    bars = engine.panel.frame.to_pandas()
    values = {key: pl.Series(factor_in(text)(bars).to_numpy()) for key, text in written(nodes, "python").items()}
    report("python", ours, {key: matrix(engine, each) for key, each in values.items()}, 1e-6)


def factor_in(module: str) -> Callable[..., Any]:
    namespace: dict[str, Callable[..., Any]] = {}
    exec(module, namespace)
    return namespace["factor"]


if __name__ == "__main__":
    main()
