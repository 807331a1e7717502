"""Time `localagent --help` against importing click alone, and against other installations, taking turns."""

import os
import subprocess
import sys
from statistics import median

import click


def cpu_seconds(command: list[str]) -> float:
    process = subprocess.Popen(command, stdout=subprocess.DEVNULL)
    _, status, usage = os.wait4(process.pid, 0)
    if os.waitstatus_to_exitcode(status):
        raise click.ClickException(f"{' '.join(command)} failed")
    return usage.ru_utime + usage.ru_stime


@click.command(help=__doc__)
@click.argument("others", nargs=-1, metavar="[PROGRAM]...")
@click.option("--count", default=15, show_default=True, help="Runs of each.")
def main(others: tuple[str, ...], count: int) -> None:
    commands = {
        "import click": [sys.executable, "-c", "import click"],
        "localagent --help": [sys.executable, "-c", "from localagent.cli import main; main()", "--help"],
    } | {f"{program} --help": [program, "--help"] for program in others}
    rounds = [[cpu_seconds(command) for command in commands.values()] for _ in range(count)]
    medians = [median(times) for times in zip(*rounds, strict=True)]
    print("| Command | CPU, ms | Ratio |\n|---|---|---|")
    for name, seconds in zip(commands, medians, strict=True):
        print(f"| `{name}` | {seconds * 1000:.0f} | {seconds / medians[0]:.2f} |")


if __name__ == "__main__":
    main()
