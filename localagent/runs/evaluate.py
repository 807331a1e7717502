"""Compute, score and save a formula, with no model."""

from dataclasses import replace
from pathlib import Path

from localagent.formula.printer import to_text
from localagent.formula.readback import Language, read_back
from localagent.formula.tree import Node
from localagent.report.page import write_report
from localagent.runs.market import Market
from localagent.runs.output import check_destination, write_output
from localagent.runs.result import Result
from localagent.scoring.analysis import analyse
from localagent.scoring.scorer import Scorer


def assess(node: Node, market: Market, scorer: Scorer, language: Language = "en") -> Result:
    """The values cover the whole market; the scores, the period that `scorer` sees."""
    analysis = analyse(scorer, node, market.setup.analysis)
    return Result(
        expression=to_text(node),
        reading=read_back(node, language),
        values=market.engine.table(market.engine.values(node)),
        analysis=analysis,
        warnings=tuple(dict.fromkeys((*market.panel.warnings, *analysis.warnings))),
        simulated=market.panel.simulated,
        provenance=market.provenance,
    )


def evaluate_formula(formula: str, dialect: str, market: Market, output: Path | None, report: Path | None) -> Result:
    node = market.parse(formula, dialect)
    if output:
        check_destination(output, market.setup)
    if report:
        check_destination(report, market.setup, suffixes=(".html", ".htm"))
    result = assess(node, market, market.scorer)
    assert result.values is not None and result.expression and result.reading
    if report:
        write_report(
            report,
            expression=result.expression,
            analysis=result.analysis,
            reading=result.reading,
            warnings=result.warnings,
            simulated=result.simulated,
        )
    if output:
        write_output(output, result.values, result.expression)
    return replace(result, output=output, report=report)
