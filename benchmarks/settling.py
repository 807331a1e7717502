"""What settling costs: the CPU time and peak memory of a whole `eval`, against the same with `--no-adjust`.

python benchmarks/settling.py [FILE ...] [--against COMMAND]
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


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("files", nargs="*", type=Path, help="besides a clean simulated market of 2.4 million bars")
    parser.add_argument("--against", help="another installation's command, to compare with in place of --no-adjust")
    parser.add_argument("--repeats", type=int, default=3)
    given = parser.parse_args()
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
