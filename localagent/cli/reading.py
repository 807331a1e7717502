"""The flags that say how to read data, shared by every command that does."""

from collections.abc import Callable
from functools import wraps
from typing import Any

import click

EXAMPLES = {"columns": "close=PX_LAST", "where": "index_code=000300.SH"}


def _pairs(_context: click.Context, parameter: click.Parameter, pairs: tuple[str, ...]) -> dict[str, str]:
    columns: dict[str, str] = {}
    for pair in pairs:
        name, _, header = (part.strip() for part in pair.partition("="))
        if not name or not header:
            raise click.BadParameter(f"{pair!r} is not {parameter.metavar}, as in {EXAMPLES[str(parameter.name)]}")
        if columns.setdefault(name, header) != header:
            raise click.BadParameter(f"{name!r} is given twice")
    return columns


FLAGS = (
    click.option(
        "--column",
        "columns",
        multiple=True,
        metavar="NAME=HEADER",
        callback=_pairs,
        help=f"Read the file's column HEADER as NAME, as in {EXAMPLES['columns']}. Repeatable.",
    ),
    click.option(
        "--where",
        multiple=True,
        metavar="HEADER=VALUE",
        callback=_pairs,
        help=f"Keep only the rows with this value, in any file that has the column, as in {EXAMPLES['where']}.",
    ),
    click.option("--encoding", metavar="NAME", help="The files' text encoding, such as gbk, if detection fails."),
    click.option("--date-format", metavar="FORMAT", help="How dates are written, such as %d/%m/%Y, if ambiguous."),
    click.option("--decimal", type=click.Choice([".", ","]), help="The decimal mark, if ambiguous."),
    click.option("--sheet", metavar="NAME", help="The one sheet of a workbook to read."),
    click.option("--adjust/--no-adjust", default=True, help="Settle splits, units and bad ticks, or leave them."),
    click.option(
        "--prices",
        type=click.Choice(["traded", "adjusted"]),
        help="Whether the prices beside an adjustment factor include it already, if that is misjudged.",
    ),
    click.option("--all-dates", is_flag=True, help="Keep bars on dates when most of the market did not trade."),
    click.option(
        "--join",
        "joins",
        multiple=True,
        metavar="FILE",
        help="Add the columns of another table, as of the day each value became known. Repeatable.",
    ),
    click.option(
        "--join-lag",
        type=click.IntRange(0, 3650),
        metavar="DAYS",
        help="Days from a period's end until a joined figure with no announcement date is used.  [default: 4 months]",
    ),
    click.option("--undated", is_flag=True, help="Let numbers from a joined table without dates apply to every day."),
    click.option("--benchmark", metavar="FILE", help="An index's prices, for formulas and to compare portfolios with."),
)


def read_options(command: Callable[..., Any]) -> Callable[..., Any]:
    """Add the flags to a command, which receives them together as `reading`."""

    @wraps(command)
    def with_reading(*arguments: Any, **flags: Any) -> Any:
        from localagent.panel.options import ReadOptions

        reading = ReadOptions(**{name: flags.pop(name) for name in ReadOptions.model_fields})
        return command(*arguments, reading=reading, **flags)

    for flag in reversed(FLAGS):
        flag(with_reading)
    return with_reading
