"""Turn a quant researcher's words into a stock factor, offline."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from localagent.errors import InputError
from localagent.version import __version__ as __version__

if TYPE_CHECKING:
    from localagent.api.factors import compare, evaluate, export, picks, rank_ic
    from localagent.api.library import Library
    from localagent.api.mining import batch, discover, mine, replay
    from localagent.api.options import load
    from localagent.llm.options import ModelOptions
    from localagent.panel.panel import Panel
    from localagent.runs.result import MineResult, Result
    from localagent.search.options import SearchOptions

__all__ = [
    "InputError",
    "Library",
    "MineResult",
    "ModelOptions",
    "Panel",
    "Result",
    "SearchOptions",
    "batch",
    "compare",
    "discover",
    "evaluate",
    "export",
    "load",
    "mine",
    "picks",
    "rank_ic",
    "replay",
]


def __getattr__(name: str) -> Any:
    # On first use, because the command line imports this package and must answer `--help` at once.
    for part in ("options", "factors", "mining", "library") if name in __all__ else ():
        if found := getattr(import_module(f"localagent.api.{part}"), name, None):
            return found
    raise AttributeError(f"module 'localagent' has no attribute {name!r}")


def __dir__() -> list[str]:
    return __all__
