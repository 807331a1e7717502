"""Where a batch's jobs run. Each function yields every task, as it ends, with the cause if it failed."""

import multiprocessing
import os
import signal
import threading
from collections import Counter, deque
from collections.abc import Iterator, Sequence
from concurrent.futures import FIRST_COMPLETED, Future, ProcessPoolExecutor, wait
from concurrent.futures.process import BrokenProcessPool
from pathlib import Path

from localagent.errors import InputError
from localagent.runs.batch.task import Task, perform

Endings = Iterator[tuple[Task, str | None]]
RETRIES = 2


def here(tasks: Sequence[Task]) -> Endings:
    return ((task, perform(task)) for task in tasks)


def in_processes(tasks: Sequence[Task], workers: int) -> Endings:
    """Each worker is a pool of one, so that when it dies it is clear which job it had, and the others go on."""
    waiting = deque(tasks)
    deaths: Counter[Path] = Counter()
    running: dict[Future[str | None], tuple[Task, ProcessPoolExecutor]] = {}
    idle: list[ProcessPoolExecutor] = []
    try:
        while waiting or running:
            while waiting and len(running) < workers:
                task, worker = waiting.popleft(), idle.pop() if idle else _new_worker()
                running[worker.submit(perform, task)] = task, worker
            for future in wait(running, return_when=FIRST_COMPLETED).done:
                task, worker = running.pop(future)
                if not isinstance(future.exception(), BrokenProcessPool):
                    idle.append(worker)
                    yield task, future.result()
                elif deaths[task.folder] < RETRIES:
                    deaths[task.folder] += 1
                    waiting.appendleft(task)
                else:
                    yield task, "its worker died, perhaps for lack of memory"
    finally:
        for child in multiprocessing.active_children():
            child.terminate()


def _new_worker() -> ProcessPoolExecutor:
    return ProcessPoolExecutor(1, multiprocessing.get_context("spawn"), _follow_parent)


def _follow_parent() -> None:
    """Leave Ctrl-C to the parent, and never outlive it."""
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    parent = multiprocessing.parent_process()

    def watch() -> None:
        assert parent is not None
        parent.join()
        os._exit(1)

    threading.Thread(target=watch, daemon=True).start()


def on_ray(tasks: Sequence[Task], address: str, threads: int) -> Endings:
    """Every node needs localagent, and the models, data and run folders at the same paths."""
    os.environ.setdefault("RAY_USAGE_STATS_ENABLED", "0")
    try:
        import ray
    except ImportError as error:
        raise InputError("--ray needs Ray: install localagent with its `ray` extra") from error
    try:
        ray.init(address=address, logging_level="ERROR", log_to_driver=False)
    except (ConnectionError, ValueError, RuntimeError) as error:
        raise InputError(f"cannot reach Ray at {address}: {str(error).splitlines()[0]}") from error
    try:
        most = max((node["Resources"].get("CPU", 0) for node in ray.nodes() if node["Alive"]), default=0)
        if threads > most:  # Ray would wait for ever for such a node to join.
            raise InputError(f"--threads is {threads}, but the cluster's largest node has {most:g} CPUs")
        remote = ray.remote(num_cpus=threads, max_retries=RETRIES)(perform)
        running = {remote.remote(task): task for task in tasks}
        while running:
            (ended,), _ = ray.wait(list(running))
            try:
                cause = ray.get(ended)
            except ray.exceptions.RayError as error:
                cause = str(error).strip().splitlines()[-1]
            yield running.pop(ended), cause
    finally:
        ray.shutdown()
