"""The HTML pages. Each is one file with nothing to fetch."""

import base64
import hashlib
import html
from collections.abc import Sequence
from functools import cache
from importlib.resources import files
from pathlib import Path
from typing import TYPE_CHECKING, Any

from localagent.files import write_text
from localagent.formula.readback import Language
from localagent.report.columns import columns_of
from localagent.report.provenance import Provenance
from localagent.report.words import Words
from localagent.scoring.analysis import Analysis
from localagent.scoring.figures import decimal, p_value, percent, significant
from localagent.store import Store

if TYPE_CHECKING:
    import jinja2

    from localagent.agent.turn import Step
    from localagent.scoring.comparison import Comparison
    from localagent.search.outcome import SearchOutcome

MAPPED_FACTORS = 400
"""A heat map of more has cells smaller than a pixel."""


def render_report(
    *,
    expression: str | None,
    analysis: Analysis | None,
    request: str = "",
    reading: str | None = "",
    warnings: Sequence[str] = (),
    steps: Sequence["Step"] = (),
    simulated: bool = False,
    search: "SearchOutcome | None" = None,
    provenance: Provenance | None = None,
    language: Language = "en",
) -> str:
    """One factor's report, which has no script."""
    # Imported here, so that a run without a report does not pay for them.
    from localagent.report.charts import draw_charts
    from localagent.report.summary import plain_summary

    words = Words(language)
    return _render(
        "page.html",
        words,
        expression=expression,
        analysis=analysis,
        request=request,
        reading=reading,
        warnings=list(dict.fromkeys([*warnings, *(analysis.warnings if analysis else ())])),
        steps=steps,
        simulated=simulated,
        search=search,
        provenance=provenance,
        summary=list(plain_summary(analysis, words, searched=search is not None)) if analysis else [],
        charts=draw_charts(analysis, words) if analysis else {},
    )


def write_report(path: Path, **parts: Any) -> None:
    """Takes what `render_report` does."""
    write_text(path, render_report(**parts))


def render_comparison(
    comparison: "Comparison", provenance: Provenance, warnings: Sequence[str], simulated: bool
) -> str:
    """The table and its heat map. The page's one script sorts the table and says what the pointer is on."""
    rows = comparison.sorted_by(comparison.sort or "rank_ic").factors
    scored = [row for row in rows if not row.error]
    script = files(__package__).joinpath("comparison.js").read_text(encoding="utf-8")
    return _render(
        "comparison.html",
        Words(),
        comparison=comparison,
        rows=scored,
        failed=[row for row in rows if row.error],
        columns=columns_of(comparison),
        mapped=_alike_together([row.name for row in scored[:MAPPED_FACTORS]], comparison.correlations),
        provenance=provenance,
        warnings=warnings,
        simulated=simulated,
        script=script,
        script_hash=base64.b64encode(hashlib.sha256(script.encode()).digest()).decode(),
    )


def in_notebook(page: str) -> str:
    """In a frame, so that the page's styles and the notebook's leave each other alone."""
    style = "width:100%;height:720px;border:0"
    return f'<iframe sandbox="allow-scripts" style="{style}" srcdoc="{html.escape(page)}"></iframe>'


def _alike_together(names: list[str], correlations: dict[str, dict[str, float | None]]) -> list[str]:
    """Each factor follows the one most like it, so that families show as blocks."""
    order, rest = names[:1], names[1:]
    while rest:
        line = correlations[order[-1]]
        likeness = [abs(line[name] or 0) for name in rest]
        order.append(rest.pop(likeness.index(max(likeness))))
    return order


def _render(template: str, words: Words, **parts: Any) -> str:
    page = _environment().get_template(template).render(_=words, language=words.language, **parts)
    # A command line in another encoding arrives with lone surrogates, which UTF-8 cannot hold.
    return page.encode(errors="replace").decode()


@cache
def _environment() -> "jinja2.Environment":
    import jinja2

    kept: Any = Store("templates", 64)  # It has the `get` and `set` that Jinja asks of memcached.
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader(__package__, "."),
        bytecode_cache=jinja2.MemcachedBytecodeCache(kept, jinja2.__version__),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters.update(
        decimal=decimal, percent=percent, p_value=p_value, significant=significant, count="{:,}".format
    )
    return environment
