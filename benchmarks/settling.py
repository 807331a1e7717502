"""What settling costs: the CPU time and peak memory of a whole `eval`, against the same with `--no-adjust`.

python benchmarks/settling.py [FILE ...] [--against COMMAND]
python benchmarks/settling.py --levels FILE     # how well traded levels are estimated
"""

import argparse
import os
import subprocess
import sys
import tempfile
from pathlib import Path

FORMULA = "-ts_corr(close, volume, 10)"
MAKE = """import sys
from localagent.panel.simulate import simulated_market
simulated_market(stocks=2000, days=1250).frame.drop("vwap").write_parquet(sys.argv[1])"""


def cost(command: list[str], folder: str) -> tuple[float, float]:
    """CPU seconds and peak megabytes."""
    environment = os.environ | {"LOCALAGENT_NO_CACHE": "1"}
    child = subprocess.Popen(command, cwd=folder, env=environment, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
    _, status, usage = os.wait4(child.pid, 0)
    if status:
        sys.exit(f"{' '.join(command)} failed")
    return usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1024


def level_errors(file: Path, days: int = 80) -> str:
    """Adjust the last days of a forward-adjusted file, which are as traded, for made-up actions, and undo that."""
    import numpy as np
    import polars as pl

    from localagent.panel.load import load_panel
    from localagent.panel.options import ReadOptions

    bars = load_panel(file, ReadOptions(adjust=False)).frame
    bars = bars.filter(pl.col("date") >= bars["date"].unique().sort()[-days])
    draws = np.random.default_rng(0).random(len(bars))
    steps = pl.Series(np.select([draws < 0.002, draws < 0.006], [2, 1.02], 1))
    factor = bars.with_columns(step=steps).select(pl.col("step").cum_prod().over("symbol"), "symbol")
    scale = factor.select(0.9 * pl.col("step") / pl.col("step").last().over("symbol")).to_series()
    restored = load_panel(bars.with_columns((pl.col("open", "high", "low", "close") * scale).round(4))).frame
    both = bars.join(restored, on=["symbol", "date"])
    errors = (both["close_right"] / both["close"] - 1).abs()
    return f"{len(errors):,} bars: " + ", ".join(f"{q:.0%} within {errors.quantile(q):.2%}" for q in (0.5, 0.9, 0.99))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("files", nargs="*", type=Path, help="besides a clean simulated market of 2.4 million bars")
    parser.add_argument("--against", help="another installation's command, to compare with in place of --no-adjust")
    parser.add_argument("--repeats", type=int, default=3)
    parser.add_argument("--levels", type=Path, help="forward-adjusted bars with a traded amount and volume")
    given = parser.parse_args()
    if given.levels:
        print(level_errors(given.levels))
        return
    with tempfile.TemporaryDirectory() as folder:
        clean = Path(folder) / "clean.parquet"
        # In a process of its own: a child's peak memory starts from its parent's.
        subprocess.run([sys.executable, "-c", MAKE, clean], check=True)
        for file in (clean, *given.files):
            ours = ["localagent", "eval", FORMULA, "--data", str(file.resolve())]
            peer = [given.against, *ours[1:]] if given.against else [*ours, "--no-adjust"]
            runs = [(*cost(ours, folder), *cost(peer, folder)) for _ in range(given.repeats)]
            seconds, megabytes, peer_seconds, peer_megabytes = map(min, zip(*runs, strict=True))
            print(
                f"{file.name}: {seconds:.2f} s against {peer_seconds:.2f} ({seconds / peer_seconds:.2f}x), "
                f"{megabytes:.0f} MB against {peer_megabytes:.0f} ({megabytes / peer_megabytes:.2f}x)"
            )


if __name__ == "__main__":
    main()
