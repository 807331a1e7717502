"""Writes the report: one HTML file, with no script and nothing to fetch."""

from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from localagent.files import write_text
from localagent.scoring.analysis import Analysis
from localagent.scoring.figures import decimal, percent

if TYPE_CHECKING:
    from localagent.agent.turn import Step
    from localagent.search.outcome import SearchOutcome


def write_report(
    path: Path,
    *,
    expression: str | None,
    analysis: Analysis | None,
    request: str = "",
    reading: str | None = "",
    warnings: Sequence[str] = (),
    steps: Sequence["Step"] = (),
    simulated: bool = False,
    search: "SearchOutcome | None" = None,
) -> None:
    # Imported here, so that a run without a report does not pay for them.
    import jinja2

    from localagent.report.charts import draw_charts
    from localagent.report.summary import plain_summary

    environment = jinja2.Environment(
        loader=jinja2.PackageLoader(__package__, "."),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters.update(decimal=decimal, percent=percent, count="{:,}".format)
    page = environment.get_template("page.html").render(
        expression=expression,
        analysis=analysis,
        request=request,
        reading=reading,
        warnings=list(dict.fromkeys([*warnings, *(analysis.warnings if analysis else ())])),
        steps=steps,
        simulated=simulated,
        search=search,
        summary=list(plain_summary(analysis, searched=search is not None)) if analysis else [],
        charts=draw_charts(analysis) if analysis else [],
    )
    # A command line in another encoding arrives with lone surrogates, which UTF-8 cannot hold.
    write_text(path, page.encode(errors="replace").decode())
