"""`localagent operators`: list the formula language."""

from typing import TYPE_CHECKING, Any

import click

from localagent.cli.common import console, json_option, print_json
from localagent.errors import InputError

if TYPE_CHECKING:
    from rich.table import Table


@click.command("operators")
@click.option(
    "--dialect", default="native", metavar="NAME", help="List this notation's functions and what each becomes."
)
@json_option
def command(dialect: str, as_json: bool) -> None:
    """List the formula language."""
    from localagent.formula.notations.foreign import Foreign
    from localagent.formula.parser import DIALECTS

    if dialect not in DIALECTS:
        raise InputError(f"there is no dialect {dialect!r}; choose from {', '.join(DIALECTS)}")
    notation = DIALECTS[dialect]
    if not issubclass(notation, Foreign):
        _list_operators(as_json)
    elif as_json:
        print_json({"dialect": dialect, "translations": notation.translations})
    else:
        console().print(_table(dialect, "Becomes", list(notation.translations.items())))


def _list_operators(as_json: bool) -> None:
    from localagent.formula import limits
    from localagent.formula.operators import OPERATORS, by_topic
    from localagent.formula.printer import usage_of

    if as_json:
        operators: list[dict[str, Any]] = [
            {"name": each.name, "signature": usage_of(each), "axis": each.axis.name.lower(), "summary": each.summary}
            for each in OPERATORS.values()
        ]
        largest = {"length": limits.MAX_LENGTH, "depth": limits.MAX_DEPTH, "window": limits.MAX_WINDOW}
        print_json({"operators": operators, "limits": largest})
        return
    for topic, listed in by_topic().items():
        console().print(_table(topic, "Meaning", [(usage_of(each), each.summary) for each in listed]), "")
    console().print(
        f"Names are the data's columns and `returns`. A window d is a whole number of bars, up to {limits.MAX_WINDOW}. "
        "Steps are written `a = ...; b = ...; a / b`. "
        "Named indicators such as RSI are in `localagent catalogue`."
    )


def _table(left: str, right: str, rows: list[tuple[str, str]]) -> "Table":
    from rich.table import Column, Table

    table = Table(Column(left, style="cyan", no_wrap=True, min_width=24), right, box=None, pad_edge=False)
    for row in rows:
        table.add_row(*row)
    return table
