"""Time whole `localagent mine` commands, from start to exit, with the default model and with another. Also `--help`.

The models take turns on an even spread of the tuning requests, after one run each to warm the caches.
"""

import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from statistics import median

import click

from localagent.runs.batch.requests import read_requests

REQUESTS = Path(__file__).parents[1] / "data/requests/tuning.jsonl"
FILE = click.Path(exists=True, resolve_path=True)


def measured(*arguments: str) -> tuple[float, float]:
    """Seconds, and peak resident gigabytes."""
    with tempfile.TemporaryDirectory() as folder:
        start = time.perf_counter()
        command = [sys.executable, "-m", "localagent", *arguments]
        process = subprocess.Popen(command, cwd=folder, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
        _, status, usage = os.wait4(process.pid, 0)
        seconds = time.perf_counter() - start
    if os.waitstatus_to_exitcode(status) not in (0, 3):
        raise click.ClickException(f"localagent {' '.join(arguments)} failed")
    return seconds, usage.ru_maxrss / (1e9 if sys.platform == "darwin" else 1e9 / 1024)


@click.command(help=__doc__)
@click.argument("data", type=FILE)
@click.argument("model", type=FILE)
@click.option("--count", default=11, show_default=True, help="Requests to time.")
def main(data: str, model: str, count: int) -> None:
    requests = [line.request for line in read_requests(REQUESTS)]
    chosen = [requests[index * len(requests) // count] for index in range(count)]
    flags = {"default": (), Path(model).name: ("--model", model)}
    results: dict[str, list[tuple[float, float]]] = {name: [] for name in flags}
    for request in (chosen[0], *chosen):
        for name, runs in results.items():
            runs.append(measured("mine", "--data", data, *flags[name], "--", request))
    print("| Model | Median seconds | Ratio to the default | Peak memory, GB |\n|---|---|---|---|")
    medians = {name: median(seconds for seconds, _ in runs[1:]) for name, runs in results.items()}
    for name, runs in results.items():
        peak = max(memory for _, memory in runs[1:])
        print(f"| {name} | {medians[name]:.2f} | {medians[name] / medians['default']:.1f} | {peak:.2f} |")
    print(f"\n--help: {median(measured('--help')[0] for _ in range(count)):.2f} s")


if __name__ == "__main__":
    main()
