"""`localagent picks`."""

from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

import click

from localagent.cli.common import DashesAreText, console, json_option, print_json, printable, say
from localagent.cli.flags import PATH, setup_options
from localagent.cli.notation import formula_file, formula_text, notation_options
from localagent.scoring.figures import MISSING, significant

if TYPE_CHECKING:
    from rich.table import Table

    from localagent.runs.job import Setup
    from localagent.runs.picks import Picks
    from localagent.scoring.picks import Pick

NOTES = {
    "limit-up": "closed limit-up: could not be bought",
    "limit-down": "closed limit-down: could not be sold",
    "halted": "did not trade",
    "unknown": "not in the data",
    None: "",
}


@click.command("picks", cls=DashesAreText)
@click.argument("factor")
@click.option("--holdings", type=PATH, help="What you hold now: a list of symbols, or a table with a column of them.")
@notation_options
@click.option("--output", type=PATH, help="Also save the list: .csv or .parquet.")
@setup_options
@json_option
def command(
    factor: str,
    holdings: Path | None,
    dialect: str,
    parameters: dict[str, float],
    line: str | None,
    output: Path | None,
    setup: "Setup",
    as_json: bool,
) -> None:
    """List the --top N stocks by FACTOR on the latest date; with --holdings, the trades."""
    from localagent.files import check_target
    from localagent.runs.market import Market
    from localagent.runs.picks import picks

    if not setup.analysis.top:
        raise click.UsageError("say how many stocks to pick, as in --top 20")
    text = formula_text(factor)
    if output and formula_file(factor):
        check_target(output, [factor])
    market = Market(setup)
    result = picks(market, market.read(text, dialect, parameters, line), holdings=holdings, output=output)
    if as_json:
        print_json(result.to_dict())
    else:
        show_picks(result, trading=holdings is not None)


def show_picks(result: "Picks", trading: bool) -> None:
    terminal = console()
    say(terminal, "Factor:", result.expression, "bold green")
    age = {0: "today's", 1: "1 day old"}.get(result.age_days, f"{result.age_days:,} days old")
    say(terminal, "Date:", f"{result.date}; the data is {age}")
    say(terminal, "Data:", result.provenance)
    terminal.print()
    rows = [(pick, "hold" if pick.held else "buy") for pick in result.picks] + [
        (pick, "sell") for pick in result.dropped
    ]
    if rows:
        terminal.print(_table(rows, trading))
        terminal.print()
    if trading:
        say(terminal, "Buy:", ", ".join(result.buy) or "nothing")
        say(terminal, "Sell:", ", ".join(result.sell) or "nothing")
    if result.reserves and result.buy:
        say(terminal, "If one cannot be bought:", ", ".join(pick.symbol for pick in result.reserves))
    for warning in result.warnings:
        say(terminal, "Warning:", warning, "yellow")
    if result.output:
        say(terminal, "Saved:", result.output)


def _table(rows: Sequence[tuple["Pick", str]], trading: bool) -> "Table":
    from rich.table import Table

    columns = {
        "Rank": [str(pick.rank or MISSING) for pick, _ in rows],
        "Symbol": [pick.symbol for pick, _ in rows],
        "Name": [pick.name or "" for pick, _ in rows],
        "Value": [significant(pick.value) for pick, _ in rows],
        "Action": [action if trading else "" for _, action in rows],
        "Can buy": ["yes" if pick.can_buy else "no" for pick, _ in rows],
        "Note": [NOTES[pick.status] for pick, _ in rows],
    }
    columns = {title: cells for title, cells in columns.items() if any(cells)}
    table = Table(box=None, pad_edge=False)
    for title in columns:
        table.add_column(title, justify="right" if title in ("Rank", "Value") else "left", overflow="fold")
    for cells in zip(*columns.values(), strict=True):
        table.add_row(*map(printable, cells))
    return table
