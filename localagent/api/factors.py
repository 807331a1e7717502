"""What needs no model."""

from collections.abc import Mapping, Sequence
from functools import lru_cache
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeAlias, Unpack

import polars as pl

from localagent.api.options import Data, Frame, Options, market_of, path_of, setup_of
from localagent.api.values import COLUMN, with_values
from localagent.formula.export.writer import Exported
from localagent.panel.panel import Panel
from localagent.runs.compare import CompareResult
from localagent.runs.compare import compare as compare_on
from localagent.runs.evaluate import evaluate_formula
from localagent.runs.export import export as export_on
from localagent.runs.export import market_for_export
from localagent.runs.holdings import Holdings
from localagent.runs.job import DEFAULT_LIBRARY
from localagent.runs.market import Market
from localagent.runs.picks import Picks
from localagent.runs.picks import picks as picks_on
from localagent.runs.result import Result

if TYPE_CHECKING:
    import pandas as pd

Factor: TypeAlias = str | Path | Result
Values: TypeAlias = "Frame | pl.Series | pd.Series[Any]"


def evaluate(
    formula: "Factor | Values",
    data: Data = None,
    *,
    dialect: str = "auto",
    params: Mapping[str, float] | None = None,
    line: str | None = None,
    output: str | Path | None = None,
    report: str | Path | None = None,
    tables: str | Path | None = None,
    **options: Unpack[Options],
) -> Result:
    """Score a formula, or values computed elsewhere. Nothing is written unless you name a place for it."""
    market = market_of(data, options)
    if not isinstance(formula, str | Path | Result):
        market, formula = Market(market.setup, with_values(market.panel, formula, data)), COLUMN
    parsed = market.read(text_of(formula), dialect, params, line)
    return evaluate_formula(parsed, market, path_of(output), path_of(report), path_of(tables))


def compare(
    factors: Factor | Sequence[Factor],
    data: Data = None,
    *,
    dialect: str = "auto",
    sort: str | None = None,
    output: str | Path | None = None,
    report: str | Path | None = None,
    **options: Unpack[Options],
) -> CompareResult:
    """Score many factors in one table. A factor may also be a file of them, "catalogue", "library" or "alpha158"."""
    texts = [text_of(factor) for factor in ([factors] if isinstance(factors, str | Path | Result) else factors)]
    return compare_on(market_of(data, options), texts, dialect, sort, path_of(output), path_of(report))


def picks(
    factor: Factor,
    data: Data = None,
    *,
    holdings: "Holdings | None" = None,
    dialect: str = "auto",
    output: str | Path | None = None,
    **options: Unpack[Options],
) -> Picks:
    """The latest date's `top` stocks; with `holdings` (a file, a frame or a list of symbols), the trades."""
    return picks_on(market_of(data, options), text_of(factor), dialect, holdings, path_of(output))


def export(
    factor: Factor,
    data: Data = None,
    *,
    to: str,
    dialect: str = "auto",
    params: Mapping[str, float] | None = None,
    line: str | None = None,
    **options: Unpack[Options],
) -> Exported:
    """The factor for "qlib", "tdx", "brain" or "python". `data` is needed only if it reads columns of your own."""
    market = market_for_export(setup_of(None, options)) if data is None else market_of(data, options)
    return export_on(market, text_of(factor), to, dialect, params, line)


def rank_ic(
    formula: str,
    panel: Panel,
    *,
    horizon: int = 5,
    delay: int = 1,
    universe: str | None = None,
    dialect: str = "auto",
    library: str | Path | None = None,
) -> float | None:
    """The mean daily rank IC alone. Orderings, labels and subexpressions are kept from call to call."""
    file = path_of(library) or DEFAULT_LIBRARY
    edition = file.stat().st_mtime_ns if file.exists() else None
    make = _kept_market if isinstance(panel, Panel) else _kept_market.__wrapped__
    market = make(panel, edition, horizon=horizon, delay=delay, universe=universe, library=library)
    return market.scorer.rank_ic(market.engine.array(market.parse(formula, dialect)))


@lru_cache(maxsize=2)
def _kept_market(panel: Panel, _library_edition: int | None, **options: Any) -> Market:
    return market_of(panel, options)


def text_of(factor: Factor) -> str:
    return factor.saved_expression() if isinstance(factor, Result) else str(factor)
