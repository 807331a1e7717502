"""A panel made ready to compute and score factors."""

from collections.abc import Iterator, Mapping
from dataclasses import replace
from pathlib import Path

from localagent.catalogue.on_demand import called, indicator
from localagent.errors import InputError
from localagent.formula.checker import FormulaError, Scope
from localagent.formula.detection import AUTO, read_formula
from localagent.formula.engine import Engine
from localagent.formula.engine.cache import Cache
from localagent.formula.parser import Parsed, parse
from localagent.formula.program import Program
from localagent.formula.tree import Node
from localagent.panel.load import load_panel
from localagent.panel.options import FRAME, ReadOptions
from localagent.panel.panel import Panel
from localagent.panel.simulate import simulated_market
from localagent.report.provenance import Provenance
from localagent.runs.job import Setup, mentions
from localagent.runs.record import LAST, factor_of, is_run, run_folder
from localagent.scoring.controls import parse_controls
from localagent.scoring.scorer import Scorer


class Market:
    def __init__(self, setup: Setup, panel: Panel | None = None, runs: Path = Path("runs")) -> None:
        """`panel` stands in for the setup's files, and `runs` is where `last` is looked for."""
        if setup.start and setup.end and setup.start > setup.end:
            raise InputError(f"--start {setup.start} is after --end {setup.end}")
        self.setup, self._runs = setup, runs
        self.panel = panel or read_panel(setup.data, setup.reading)
        self.scope = replace(Scope.of(self.panel), indicators=indicator)
        self._uncomputable: dict[str, str] = {}
        self.scope = replace(self.scope, defined={**self.scope.defined, **dict(self._library_factors())})
        try:
            self.universe = None if setup.universe is None else self.parse(setup.universe)
        except FormulaError as error:
            raise InputError(f"in --universe, {error}") from error
        parse_controls(setup.analysis.controls, self.panel, self.parse)  # A bad one is refused before the model is run.
        self.engine = Engine(self.panel, self.universe, setup.start, setup.end)
        self.scorer = Scorer(self.engine, setup.horizon, setup.delay)

    def parse(self, formula: str, dialect: str = AUTO) -> Node:
        return self.read(formula, dialect).program.result

    def read(
        self, formula: str, dialect: str = AUTO, parameters: Mapping[str, float] | None = None, line: str | None = None
    ) -> Parsed:
        """What a user typed: a formula, a name from the library or the catalogue, a run's folder or `last`."""
        alone = formula.strip()
        if alone in self.scope.defined:
            return Parsed(Program.of(self.scope.defined[alone]))
        if alone in self._uncomputable:
            raise FormulaError(self._uncomputable[alone])
        if alone not in self.scope and (alone == LAST or is_run(alone)):
            return read_formula(factor_of(run_folder(alone, self._runs)), self.scope, "native")
        try:
            return read_formula(called(formula, self.scope), self.scope, dialect, parameters, line)
        except FormulaError as error:
            causes = (cause for name, cause in self._uncomputable.items() if mentions(formula, name))
            if cause := next(causes, None):
                raise FormulaError(cause) from error
            raise

    def free_memory(self) -> None:
        """Drop the returns, styles and subexpressions that were kept for the next factor."""
        self.engine.cache = Cache(self.engine.cache.limit)
        self.scorer = Scorer(self.engine, self.setup.horizon, self.setup.delay)

    @property
    def provenance(self) -> Provenance:
        panel, setup = self.panel, self.setup
        data = ", ".join(map(str, setup.data)) or ("the simulated market" if panel.simulated else "data in memory")
        joins = ", ".join("a frame" if table == FRAME else table for table in setup.tables)
        return Provenance(
            data=f"{data} joined with {joins}" if joins else data,
            universe=setup.universe,
            price_basis=panel.price_basis,
            survivors_only=panel.survivors_only,
        )

    def _library_factors(self) -> Iterator[tuple[str, Node]]:
        for name, expression in self.setup.defined.items():
            if name in self.scope:  # A column keeps its meaning, whatever is in the library.
                continue
            try:
                yield name, parse(expression, self.scope)
            except FormulaError as error:
                self._uncomputable[name] = f"the library's {name} cannot be computed on this data: {error.cause}"


def read_panel(paths: tuple[Path, ...], reading: ReadOptions) -> Panel:
    return load_panel(paths or simulated_market(), reading)
