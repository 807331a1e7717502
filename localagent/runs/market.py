"""A panel made ready to compute and score factors."""

from pathlib import Path

from localagent.catalogue.entries import expand_entry
from localagent.errors import InputError
from localagent.formula.checker import FormulaError, Scope
from localagent.formula.engine import Engine
from localagent.formula.parser import parse
from localagent.formula.tree import Node
from localagent.panel.load import load_panel
from localagent.panel.options import ReadOptions
from localagent.panel.panel import Panel
from localagent.panel.simulate import simulated_market
from localagent.runs.job import Setup
from localagent.scoring.controls import parse_controls
from localagent.scoring.scorer import Scorer


class Market:
    def __init__(self, setup: Setup, panel: Panel | None = None) -> None:
        """`panel` stands in for the setup's file."""
        if setup.start and setup.end and setup.start > setup.end:
            raise InputError(f"--start {setup.start} is after --end {setup.end}")
        self.setup = setup
        self.panel = panel or read_panel(setup.data, setup.reading)
        self.scope = Scope.of(self.panel)
        try:
            self.universe = None if setup.universe is None else self.parse(setup.universe)
        except FormulaError as error:
            raise InputError(f"in --universe, {error}") from error
        parse_controls(setup.analysis.controls, self.panel)  # A bad one is refused before the model is run.
        self.engine = Engine(self.panel, self.universe, setup.start, setup.end)
        self.scorer = Scorer(self.engine, setup.horizon, setup.delay)

    def parse(self, formula: str, dialect: str = "native") -> Node:
        """What a user typed: a formula, or the name of a catalogue entry."""
        return parse(expand_entry(formula, self.scope) if dialect == "native" else formula, self.scope, dialect)


def read_panel(path: Path | None, reading: ReadOptions) -> Panel:
    return load_panel(path or simulated_market(), reading)
