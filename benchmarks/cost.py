"""What a whole command costs."""

import os
import subprocess
import sys
from collections.abc import Mapping, Sequence
from pathlib import Path
from time import perf_counter
from typing import NamedTuple

import click


class Cost(NamedTuple):
    cpu: float
    """User and system seconds, of every thread and child."""
    wall: float
    gigabytes: float
    """Peak resident memory. It starts from this process's, so keep large data out of the caller."""


def cost(
    command: Sequence[str | Path],
    folder: str | Path | None = None,
    settings: Mapping[str, str] | None = None,
    statuses: Sequence[int] = (0,),
) -> Cost:
    environment = {**os.environ, "PYTHONDONTWRITEBYTECODE": "", **(settings or {})}
    start = perf_counter()
    process = subprocess.Popen(command, cwd=folder, env=environment, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE)
    errors = process.stderr.read().decode(errors="replace")
    _, status, usage = os.wait4(process.pid, 0)
    if os.waitstatus_to_exitcode(status) not in statuses:
        raise click.ClickException(f"{' '.join(map(str, command))} failed:\n{errors[-2000:]}")
    gigabytes = usage.ru_maxrss * (1 if sys.platform == "darwin" else 1024) / 1e9
    return Cost(usage.ru_utime + usage.ru_stime, perf_counter() - start, gigabytes)
