"""Compute, score and save a formula, with no model."""

from dataclasses import replace
from pathlib import Path

import polars as pl

from localagent.errors import InputError
from localagent.files import write_text
from localagent.formula.parser import Parsed
from localagent.formula.printer import to_lines, to_text
from localagent.formula.readback import Language, read_back
from localagent.formula.tree import Node
from localagent.report.tables import check_tables, write_tables
from localagent.runs.market import Market
from localagent.runs.output import check_destination, write_output
from localagent.runs.result import Result
from localagent.scoring.analysis import Analysis, analyse
from localagent.scoring.scorer import Scorer


def assess(node: Node, market: Market, scorer: Scorer, language: Language = "en") -> Result:
    """The values cover the whole market; the scores, the period that `scorer` sees."""
    analysis = analyse(scorer, node, market.setup.analysis, market.parse)
    return _result(node, market, analysis, market.engine.values(node), language)


def _result(node: Node, market: Market, analysis: Analysis, values: pl.Series, language: Language = "en") -> Result:
    return Result(
        expression=to_text(node),
        lines=tuple(to_lines(node)),
        reading=read_back(node, language, market.panel.frequency),
        values=market.engine.table(values),
        analysis=analysis,
        warnings=tuple(dict.fromkeys((*market.panel.warnings, *analysis.warnings))),
        simulated=market.panel.simulated,
        provenance=market.provenance,
        language=language,
    )


def as_typed(result: Result, formula: Parsed, market: Market) -> Result:
    """With the formula's own steps, its notation, and the notes on how it was read."""
    return replace(
        result,
        lines=tuple(to_lines(formula.shown)),
        reading=read_back(formula.shown, result.language, market.panel.frequency),
        dialect=formula.dialect,
        line=formula.line,
        warnings=(*formula.notes, *result.warnings),
    )


def evaluate_formula(
    formula: Parsed, market: Market, output: Path | None, report: Path | None, tables: Path | None = None
) -> Result:
    if output:
        check_destination(output, market.setup)
    if report:
        check_destination(report, market.setup, suffixes=(".html", ".htm"))
    if tables:
        if not market.setup.analysis.top:
            raise InputError("--tables needs --top: they are the tables of that backtest")
        check_tables(tables, market.setup.inputs)
    node = formula.program.result
    analysis, values = analyse(market.scorer, node, market.setup.analysis, market.parse), market.engine.values(node)
    market.free_memory()
    result = as_typed(_result(node, market, analysis, values), formula, market)
    assert result.values is not None and result.expression
    if report:
        write_text(report, result.to_html())
    if tables:
        write_tables(tables, result.analysis)
    if output:
        write_output(output, result.values, result.expression)
    return replace(result, output=output, report=report)
