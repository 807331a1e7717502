"""Time `localagent compare alpha158` against Qlib's features and pandas' daily rank IC, each as a whole command."""

import json
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import Any

import click
import numpy as np

from localagent.formula.checker import Scope
from localagent.formula.engine.layout import Layout
from localagent.formula.parser import parse
from localagent.panel.aliases import STANDARD
from localagent.panel.load import load_panel
from localagent.panel.panel import Panel
from localagent.scoring.alpha158 import ALPHA158

PEER = Path(__file__).parent / "trading_peers/alpha158_with_qlib.py"


def write_for_qlib(panel: Panel, folder: Path) -> None:
    layout = Layout(panel.frame)
    (folder / "calendars").mkdir()
    (folder / "calendars/day.txt").write_text("\n".join(map(str, layout.calendar)))
    for name in {*STANDARD} & {*panel.numeric_columns} - {"amount"}:
        matrix = layout.to_matrix(panel.adjusted(name))
        for stock, (start, length) in enumerate(zip(layout.starts, layout.lengths, strict=True)):
            first, last = layout.date_index[[start, start + length - 1]]
            (own := folder / f"features/s{stock}").mkdir(parents=True, exist_ok=True)
            # A file starts with the place of its first date in the calendar.
            np.append(first, matrix[first : last + 1, stock]).astype("<f4").tofile(own / f"{name}.day.bin")


def measured(name: str, *command: object) -> tuple[Any, np.ndarray]:
    """What it printed, and its wall and CPU seconds."""
    with tempfile.TemporaryFile() as printed:
        start = time.perf_counter()
        process = subprocess.Popen(map(str, command), stdout=printed, env=os.environ | {"LOCALAGENT_NO_CACHE": "1"})
        _, status, usage = os.wait4(process.pid, 0)
        seconds = np.array([time.perf_counter() - start, usage.ru_utime + usage.ru_stime])
        if status:
            raise click.ClickException(f"{name} failed")
        print(f"| {name} | {seconds[0]:.1f} | {seconds[1]:.1f} | {usage.ru_maxrss * 1024 / 1e9:.2f} |", flush=True)
        printed.seek(0)
        return json.load(printed), seconds


@click.command(help=__doc__)
@click.argument("data", type=click.Path(exists=True))
@click.option("--peer-python", default=sys.executable, help="A Python that has pyqlib.")
def main(data: str, peer_python: str) -> None:
    print("| | Wall seconds | CPU seconds | Peak memory, GB |\n|---|---|---|---|")
    with tempfile.TemporaryDirectory() as folder:
        write_for_qlib(load_panel(data), Path(folder))
        ours, our_time = measured(
            "Ours", sys.executable, "-m", "localagent", "compare", "alpha158", "--data", data, "--json"
        )
        theirs, their_time = measured("Qlib and pandas", peer_python, PEER, folder)
    print("| Ratio | {:.1f} | {:.1f} | |".format(*their_time / our_time))
    print(f"\nQlib's features alone: {theirs['feature_seconds']:.1f} wall seconds")

    scope, features = Scope(STANDARD), theirs["factors"]
    same = sum(
        parse(ALPHA158[name], scope, "qlib") == parse(of["formula"], scope, "qlib") for name, of in features.items()
    )
    gaps = [abs(row["rank_ic"] - features[row["name"]]["rank_ic"]) for row in ours["factors"] if not row["error"]]
    print(f"{same} of Qlib's {len(features)} formulas parse to ours, and {len(gaps)} were scored.")
    print("Rank ICs differ by {:.4f} at the median and {:.4f} at most.".format(*np.nanquantile(gaps, [0.5, 1])))


if __name__ == "__main__":
    main()
