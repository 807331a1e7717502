"""Computes checked formulas on a panel."""

from localagent.formula.engine.compute import Engine

__all__ = ["Engine"]
