"""Run a command of the localagent on PYTHONPATH, and note the CPU and wall seconds that the model's turns took.

python benchmarks/turns.py NOTE mine ...
"""

import atexit
import sys
from importlib.machinery import ModuleSpec, PathFinder, SourceFileLoader
from time import perf_counter, process_time
from types import ModuleType

seconds = [0.0, 0.0]


class Timing(SourceFileLoader):
    """Wraps `GgufModel.write` when the command imports it. Importing it first would change what is measured."""

    @classmethod
    def find_spec(cls, name: str, path: list[str] | None, target: object = None) -> ModuleSpec | None:
        if name != "localagent.llm.model":
            return None
        spec = PathFinder.find_spec(name, path)
        spec.loader = cls(name, spec.origin)
        return spec

    def exec_module(self, module: ModuleType) -> None:
        super().exec_module(module)
        write = module.GgufModel.write

        def timed(*arguments: object, **named: object) -> object:
            cpu, wall = process_time(), perf_counter()
            turn = write(*arguments, **named)
            seconds[0] += process_time() - cpu
            seconds[1] += perf_counter() - wall
            return turn

        module.GgufModel.write = timed


def save(note: str) -> None:
    with open(note, "w") as file:  # noqa: PTH123 - importing pathlib here would change the order of imports.
        print(*seconds, file=file)


if __name__ == "__main__":
    sys.path.pop(0)
    sys.meta_path.insert(0, Timing)
    atexit.register(save, sys.argv.pop(1))
    from localagent.cli import main

    main()
