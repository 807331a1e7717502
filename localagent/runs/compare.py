"""Score many factors on one market."""

import csv
import re
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from localagent.catalogue.entries import ALPHA191, CATALOGUE
from localagent.errors import InputError
from localagent.files import check_target, write_table, write_text
from localagent.library.store import Library
from localagent.report.page import in_notebook, render_comparison
from localagent.report.provenance import Provenance
from localagent.runs.market import Market
from localagent.runs.output import check_destination
from localagent.scoring.alpha158 import ALPHA158
from localagent.scoring.comparison import Candidate, Comparison, check_sort, compare_factors

MAX_FILE_BYTES = 4 << 20
MAX_LINE = 30_000
_LIST_SUFFIXES = (".txt", ".tsv", ".csv", ".list")
_FORMULA_HEADERS = ("expression", "formula", "公式", "表达式")
_LABELLED = re.compile(r"([^\t]+?)\s*\t\s*(.+)|([\w.\- ]+?)\s*[:：](?!=)\s*([^;]+)")
_ONE_STEP = re.compile(r"(\w+)\s*=(?!=)[^;]+")


class CompareResult(Comparison, frozen=True):
    provenance: Provenance
    simulated: bool
    warnings: tuple[str, ...]
    output: Path | None = None
    report: Path | None = None

    def to_html(self) -> str:
        return render_comparison(self, self.provenance, self.warnings, self.simulated)

    def _repr_html_(self) -> str:
        return in_notebook(self.to_html())


def compare(
    market: Market,
    factors: Sequence[str | Path | tuple[str, str]],
    dialect: str = "auto",
    sort: str | None = None,
    output: Path | None = None,
    report: Path | None = None,
    progress: Callable[[int, int], None] | None = None,
) -> CompareResult:
    """Each of `factors` is a formula, a name, a run's folder, a file of formulas, or a set such as alpha158.

    A pair is a row's name and its factor.
    """
    texts = [str(factor) for factor in factors if not isinstance(factor, tuple)]
    if sort:
        check_sort(sort)
    for path, suffixes in ((output, (".csv", ".parquet")), (report, (".html", ".htm"))):
        if path:
            check_destination(path, market.setup, suffixes)
            check_target(path, [text for text in texts if _is_file(text)])
    candidates = _named_apart([candidate for factor in factors for candidate in _candidates(market, factor, dialect)])
    if not candidates:
        raise InputError("there are no factors to compare")
    comparison = compare_factors(market.scorer, candidates, market.setup.analysis, market.parse, progress)
    if all(row.error for row in comparison.factors):
        first = comparison.factors[0]
        raise InputError(f"none of the factors can be computed; {first.name}: {first.error}")
    fields: dict[str, Any] = dict(comparison.sorted_by(sort) if sort else comparison)
    panel = market.panel
    result = CompareResult(
        **fields,
        provenance=market.provenance,
        simulated=panel.simulated,
        warnings=panel.warnings,
        output=output,
        report=report,
    )
    if report:
        write_text(report, result.to_html())
    if output:
        write_table(output, result.table, untrusted=("name", "closest", "error"))
    return result


def _candidates(market: Market, factor: str | Path | tuple[str, str], dialect: str) -> Iterator[Candidate]:
    def read(name: str, formula: str, notation: str = "native") -> Candidate:
        try:
            return Candidate(name, market.parse(formula, notation))
        except InputError as error:
            return Candidate(name, error=str(getattr(error, "cause", error)))

    if isinstance(factor, tuple):
        yield read(*factor, dialect)
        return
    text = str(factor)
    match text.strip().casefold():
        case "alpha158":
            yield from (read(name, formula, "qlib") for name, formula in ALPHA158.items())
        case "catalogue" | "catalog" | "alpha191" as name:
            entries = ALPHA191 if name == "alpha191" else CATALOGUE
            yield from (read(entry.key, f"{entry.key}()") for entry in entries)
        case "library":
            kept = Library(market.setup.library).factors() if market.setup.library else []
            if not kept:
                raise InputError(
                    "the library has no factors: add some with `localagent library add`, or pass --library"
                )
            yield from (read(factor.label, factor.expression) for factor in kept)
        case _ if _is_file(text) and text not in market.scope:
            yield from (read(name, formula, dialect) for name, formula in _lines(Path(text).expanduser()))
        case name if name.endswith(_LIST_SUFFIXES):
            raise InputError(f"{text} does not exist")
        case _:
            yield read(text.strip(), text, dialect)


def _is_file(text: str) -> bool:
    try:
        return Path(text).expanduser().is_file()
    except (OSError, RuntimeError, ValueError):  # A long formula is no file's name.
        return False


def _lines(path: Path) -> Iterator[tuple[str, str]]:
    """Each line's name and formula. A name stands before a tab, a colon or an equals sign, or in a table's column."""
    from charset_normalizer import from_path

    try:
        if path.stat().st_size > MAX_FILE_BYTES:
            raise InputError(f"{path} is too large for a file of formulas; data goes after --data")
        text = from_path(path, cp_isolation=["utf_8", "utf_16", "gb18030"], threshold=1).best()
    except OSError as error:
        raise InputError(f"cannot read {path}: {error.strerror}") from error
    if text is None:
        raise InputError(f"{path} is not a text file of formulas, one a line; data goes after --data")
    lines = [line for line in map(str.strip, str(text).splitlines()) if line and not line.startswith("#")]
    if max(map(len, lines), default=0) > MAX_LINE:
        raise InputError(f"{path} has a line of over {MAX_LINE:,} characters, which is too long for a formula")
    if any(":=" in line for line in lines):  # TongDaXin's hidden lines serve the others, so this is one formula.
        yield path.stem, str(text)
        return
    table = csv.DictReader(
        [line.casefold() for line in lines[:1]] + lines[1:], delimiter="\t" if "\t" in "".join(lines[:1]) else ","
    )
    if header := next((header for header in _FORMULA_HEADERS if header in (table.fieldnames or ())), None):
        yield from ((row.get("name") or row.get("名称") or row[header], row[header]) for row in table if row[header])
        return
    for line in lines:
        if labelled := _LABELLED.fullmatch(line):
            yield labelled[1] or labelled[3], labelled[2] or labelled[4]
        else:
            yield step[1] if (step := _ONE_STEP.fullmatch(line)) else line, line


def _named_apart(candidates: list[Candidate]) -> list[Candidate]:
    """A factor that was given twice counts once, and two that share a name are numbered."""
    seen: Counter[str] = Counter()
    apart = []
    for candidate in dict.fromkeys(candidates):
        seen[candidate.name] += 1
        number = seen[candidate.name]
        apart.append(replace(candidate, name=f"{candidate.name} #{number}") if number > 1 else candidate)
    return apart
