"""The Python interface. The package itself offers these names, and imports them on their first use."""

from localagent.api.factors import compare, evaluate, export, picks, rank_ic
from localagent.api.library import Library
from localagent.api.mining import batch, discover, mine, replay
from localagent.api.options import load
from localagent.llm.options import ModelOptions
from localagent.panel.panel import Panel
from localagent.runs.result import MineResult, Result
from localagent.search.options import SearchOptions

__all__ = [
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
