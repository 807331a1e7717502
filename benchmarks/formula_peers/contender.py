"""What the benchmark asks of a contender, and our own entry."""

import operator
import os
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import cache
from time import perf_counter, process_time
from typing import Any, Protocol

import numpy as np
import polars as pl

from localagent.formula.engine import Engine
from localagent.formula.engine.cache import Cache
from localagent.formula.kernels.floats import Floats
from localagent.formula.tree import RETURNS, Call, Name, Node, Number
from localagent.panel.panel import Panel
from localagent.scoring.scorer import Scorer

Table = Mapping[str, Callable[..., Any]]
ARITHMETIC: Table = {"+": operator.add, "-": operator.sub, "*": operator.mul, "/": operator.truediv}
COMPARISONS: Table = {"<": operator.lt, "<=": operator.le, ">": operator.gt, ">=": operator.ge, "==": operator.eq}


def clock() -> float:
    """Wall time; on one thread, CPU time with that of children, which other work on the machine disturbs far less."""
    if pl.thread_pool_size() > 1:
        return perf_counter()
    spent = os.times()
    return process_time() + spent.children_user + spent.children_system


@dataclass
class Run:
    """One formula, scored once. `values` is dates x stocks, and making it so is not timed."""

    seconds: dict[str, float] = field(default_factory=dict)
    values: Floats = field(default_factory=lambda: np.empty(0))
    rank_ic: float = np.nan

    @contextmanager
    def timing(self, stage: str) -> Iterator[None]:
        start = clock()
        yield
        self.seconds[stage] = clock() - start


class Contender(Protocol):
    """Built untimed from our entry: it gets the data in its own layout, and the forward returns to rank once."""

    def score(self, node: Node) -> Run: ...


class UnsupportedError(Exception):
    """The contender lacks one of a formula's operators."""


def translate(node: Node, column: Callable[[str], Any], table: Table) -> Any:
    """Evaluate a formula in a peer's terms, each distinct subexpression once. Whole numbers arrive as ints."""

    @cache
    def visit(node: Node) -> Any:
        if isinstance(node, Number):
            return int(node.value) if node.value.is_integer() else node.value
        if isinstance(node, Name):
            return visit(RETURNS) if node.name == "returns" else column(node.name)
        if not isinstance(node, Call) or node.operator not in table:
            raise UnsupportedError
        return table[node.operator](*map(visit, node.arguments))

    try:
        return visit(node)
    finally:
        visit.cache_clear()


class Ours:
    def __init__(self, panel: Panel) -> None:
        self.engine = Engine(panel)
        self.scorer = Scorer(self.engine)
        self.score(Call("rank", (RETURNS,)))  # prepares the orderings and the label's ranks

    def score(self, node: Node) -> Run:
        self.engine.cache = Cache(self.engine.cache.limit)
        run = Run()
        with run.timing("values"):
            values = self.engine.array(node)
        with run.timing("ic"):
            rank_ic = self.scorer.rank_ic(values)
        self.engine.cache = Cache(self.engine.cache.limit)
        run.values, run.rank_ic = self.engine.layout.to_matrix(values), np.nan if rank_ic is None else rank_ic
        return run
