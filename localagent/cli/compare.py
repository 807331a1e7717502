"""`localagent compare`."""

from pathlib import Path
from typing import TYPE_CHECKING

import click

from localagent.cli.common import DashesAreText, console, json_option, print_json, printable, say
from localagent.cli.flags import PATH, report_option, setup_options
from localagent.cli.show import counter
from localagent.report.columns import columns_of
from localagent.scoring.figures import decimal

if TYPE_CHECKING:
    from rich.console import Console
    from rich.table import Table

    from localagent.runs.job import Setup
    from localagent.scoring.comparison import Comparison, Row

WHOLE_MATRIX = 10
NARROWEST_NAME = 20


@click.command("compare", cls=DashesAreText)
@click.argument("factors", nargs=-1, required=True, metavar="FACTOR...")
@click.option("--dialect", default="auto", metavar="NAME", help="The formulas' notation, as for eval.")
@click.option("--sort", metavar="COLUMN", help="Best first by this key of the JSON, such as rank_ic_3m, or by name.")
@click.option("--output", type=PATH, help="Also save the table: .csv or .parquet.")
@report_option
@setup_options
@json_option
def command(
    factors: tuple[str, ...],
    dialect: str,
    sort: str | None,
    output: Path | None,
    report: Path | None,
    setup: "Setup",
    as_json: bool,
) -> None:
    """Score many factors in one table.

    A FACTOR is a formula, a catalogue or library name, a run's folder, a file with a formula on each line, or one of
    the sets catalogue, library, alpha158 and alpha191.
    """
    from localagent.runs.compare import compare
    from localagent.runs.market import Market

    errors = console(stderr=True)
    with counter(errors, "Scoring") as progress:
        result = compare(
            Market(setup), factors, dialect, sort, output, report, progress if errors.is_terminal else None
        )
    if as_json:
        print_json(result.to_dict())
        return
    terminal = console()
    show_comparison(terminal, result)
    say(terminal, "Data:", result.provenance)
    for warning in result.warnings:
        say(terminal, "Warning:", warning, "yellow")
    for label, path in (("Saved:", output), ("Report:", report)):
        if path:
            say(terminal, label, path)


def show_comparison(terminal: "Console", comparison: "Comparison") -> None:
    """The strongest first, unless it is sorted already."""
    rows = comparison.sorted_by(comparison.sort or "rank_ic").factors
    scored = [row for row in rows if not row.error]
    if scored:
        terminal.print(_scores(comparison, scored, terminal.width))
        terminal.print()
    if 1 < len(scored) <= WHOLE_MATRIX:
        terminal.print(_correlations(comparison, scored))
        terminal.print()
    for row in rows:
        if row.error:
            say(terminal, f"{printable(row.name)}:", row.error, "yellow")
    recent = f"; 12m and 3m are the months up to {comparison.last_scored_date}" if comparison.last_scored_date else ""
    say(terminal, "Scores:", f"against {comparison.horizon}-{comparison.period} returns{recent}.")
    if comparison.significance:
        say(terminal, "Significance:", comparison.significance)


def _scores(comparison: "Comparison", rows: list["Row"], width: int) -> "Table":
    """The figures that fit are shown whole. Beyond a few rows, each names its closest factor by number."""
    from rich.table import Table

    numbers = {row.name: number for number, row in enumerate(rows, start=1)}
    columns = {
        column.short: [column.write(getattr(row, column.key)) for row in rows] for column in columns_of(comparison)
    }
    if len(rows) > WHOLE_MATRIX:
        closest = [
            f"#{numbers[row.closest]} {decimal(row.closest_correlation, 2):>5}" if row.closest else "" for row in rows
        ]
        columns["Closest"] = closest
    room = width - len(str(len(rows))) - 2 - min(max(len("Factor"), *(len(row.name) for row in rows)), NARROWEST_NAME)
    for spare in ("Coverage", "IC", "IR", "Drawdown", "Turnover", "Beyond", "Top IR", "Top"):
        if sum(max(len(title), *map(len, cells)) + 2 for title, cells in columns.items()) > room:
            columns.pop(spare, None)
    table = Table(box=None, pad_edge=False)
    table.add_column("#", justify="right", no_wrap=True, style="dim")
    table.add_column("Factor", overflow="fold")
    for title in columns:
        table.add_column(title, justify="right", no_wrap=True)
    for row, *cells in zip(rows, *columns.values(), strict=True):
        table.add_row(str(numbers[row.name]), printable(row.name), *cells)
    return table


def _correlations(comparison: "Comparison", rows: list["Row"]) -> "Table":
    from rich.table import Table

    table = Table("Correlations", box=None, pad_edge=False, padding=(0, 0, 0, 1))
    for number in range(1, len(rows) + 1):
        table.add_column(f"#{number}", justify="right")
    for number, row in enumerate(rows, start=1):
        table.add_row(f"#{number}", *(decimal(comparison.correlations[row.name][other.name], 2) for other in rows))
    return table
