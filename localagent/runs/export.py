"""Write a factor for another engine."""

from collections.abc import Mapping
from dataclasses import replace

import polars as pl

from localagent.catalogue.entries import FULL_SCOPE
from localagent.errors import InputError
from localagent.formula.detection import AUTO
from localagent.formula.export.brain import GROUPS, BrainWriter
from localagent.formula.export.python.module import python_module
from localagent.formula.export.qlib import QlibWriter
from localagent.formula.export.tdx import TdxWriter, in_lots_and_yuan
from localagent.formula.export.writer import Exported, Writer
from localagent.panel.aliases import VENDOR_NAMES
from localagent.panel.panel import Panel
from localagent.panel.simulate import simulated_market
from localagent.runs.job import Setup
from localagent.runs.market import Market

WRITERS: dict[str, type[Writer]] = {"qlib": QlibWriter, "tdx": TdxWriter, "brain": BrainWriter}
TARGETS = (*WRITERS, "python")


def export(
    market: Market,
    factor: str,
    to: str,
    dialect: str = AUTO,
    parameters: Mapping[str, float] | None = None,
    line: str | None = None,
) -> Exported:
    """Raises InputError where the engine lacks an operator, or means something else by it."""
    if to not in TARGETS:
        raise InputError(f"cannot export to {to[:60]!r}; choose from {', '.join(TARGETS)}")
    parsed = market.read(factor, dialect, parameters, line)
    node = parsed.program.result
    if to == "tdx" and market.scope.trade_units:
        node = in_lots_and_yuan(node, market.scope.trade_units)
    exported = python_module(node, market.scope.text) if to == "python" else WRITERS[to](node).exported()
    universe = ["the universe is not exported: select the stocks there"] if market.setup.universe else []
    return replace(exported, notes=(*parsed.notes, *exported.notes, *universe))


def market_for_export(setup: Setup) -> Market:
    """Nothing is computed, so without data every usual column may be named."""
    if setup.data:
        return Market(setup)
    frame = simulated_market(stocks=10, days=30).frame
    benchmark = (f"benchmark_{price}" for price in ("open", "high", "low", "close"))
    usual = {*FULL_SCOPE.numeric, *VENDOR_NAMES, *benchmark} - {*frame.columns, *GROUPS, "name"}
    columns = {name: pl.col("close") for name in sorted(usual)} | {name: pl.col("sector") for name in GROUPS}
    return Market(setup, Panel(frame.with_columns(**columns)))
