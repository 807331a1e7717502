"""The Python interface. The package itself offers these names, and imports this module on their first use."""

from collections.abc import Sequence
from datetime import date
from functools import lru_cache
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeAlias, TypedDict, Unpack

import polars as pl

from localagent.llm.options import ModelOptions
from localagent.panel.load import load_panel
from localagent.panel.options import ReadOptions
from localagent.panel.panel import Panel
from localagent.runs.evaluate import evaluate_formula
from localagent.runs.job import Job, Setup, checked, data_or_default
from localagent.runs.market import Market, read_panel
from localagent.runs.mine import Run
from localagent.runs.models import load_model
from localagent.runs.output import check_destination
from localagent.runs.record import new_folder
from localagent.runs.result import MineResult, Result
from localagent.scoring.analysis import AnalysisOptions
from localagent.scoring.portfolios import Rebalance
from localagent.search.options import SearchOptions

if TYPE_CHECKING:
    import pandas as pd

Data: TypeAlias = "str | Path | pl.DataFrame | pd.DataFrame | Panel | None"


class Scoring(TypedDict, total=False):
    """As the flags of the same names."""

    universe: str | None
    start: date | str | None
    end: date | str | None
    horizon: int
    delay: int
    rebalance: Rebalance
    cost_bps: float
    quantiles: int
    controls: Sequence[str]


def load(data: Data = None, **reading: Any) -> Panel:
    """Read data once, for many calls. `reading` takes ReadOptions' fields, such as `joins` and `columns`."""
    if "joins" in reading:
        joins = reading["joins"]
        reading["joins"] = [str(join) for join in ([joins] if isinstance(joins, str | Path) else joins)]
    options = checked(ReadOptions, **reading)
    if data is None or isinstance(data, str | Path):
        return read_panel(data_or_default(data), options)
    return load_panel(data, options)


def evaluate(
    formula: str,
    data: Data = None,
    *,
    dialect: str = "native",
    output: str | Path | None = None,
    report: str | Path | None = None,
    **scoring: Unpack[Scoring],
) -> Result:
    """Compute and score a formula. Nothing is written unless `output` or `report` is given."""
    return evaluate_formula(formula, dialect, _market(data, scoring), _path(output), _path(report))


def mine(
    request: str,
    data: Data = None,
    *,
    model: str | Path | ModelOptions | None = None,
    seed: int = 0,
    search: bool | SearchOptions = False,
    max_steps: int = 16,
    output: str | Path | None = None,
    runs: str | Path = "runs",
    report: bool = True,
    **scoring: Unpack[Scoring],
) -> MineResult:
    """Have the agent build the factor that `request` describes, or search along it. Check the result's `status`."""
    options = model if isinstance(model, ModelOptions) else ModelOptions(path=_path(model))
    searching = SearchOptions() if search is True else search or None
    market, destination = _market(data, scoring), _path(output)
    job = checked(
        Job, request=request, seed=seed, max_steps=max_steps, search=searching, model=options, setup=market.setup
    )
    if destination:
        check_destination(destination, job.setup)
    return Run(job, market, load_model(options), new_folder(Path(runs)), destination, report).execute()


def rank_ic(
    formula: str,
    panel: Panel,
    *,
    horizon: int = 5,
    delay: int = 1,
    universe: str | None = None,
    dialect: str = "native",
) -> float | None:
    """The mean daily rank IC alone. Orderings, labels and subexpressions are kept from call to call."""
    if isinstance(panel, Panel):
        market = _kept_market(panel, horizon, delay, universe)
    else:
        market = _market(panel, {"horizon": horizon, "delay": delay, "universe": universe})
    return market.scorer.rank_ic(market.engine.array(market.parse(formula, dialect)))


@lru_cache(maxsize=2)
def _kept_market(panel: Panel, horizon: int, delay: int, universe: str | None) -> Market:
    return _market(panel, {"horizon": horizon, "delay": delay, "universe": universe})


def _market(data: Data, scoring: Scoring) -> Market:
    fields: dict[str, Any] = dict(scoring)
    fields["analysis"] = {name: fields.pop(name) for name in AnalysisOptions.model_fields if name in fields}
    if data is None or isinstance(data, str | Path):
        return Market(checked(Setup, data=data_or_default(data), **fields))
    return Market(checked(Setup, **fields), data if isinstance(data, Panel) else load_panel(data))


def _path(path: str | Path | None) -> Path | None:
    return None if path is None else Path(path).expanduser()
