"""The flags that say how to read data, shared by every command that does."""

from collections.abc import Callable
from functools import wraps
from typing import Any

import click


def _name_to_header(_context: click.Context, _parameter: click.Parameter, pairs: tuple[str, ...]) -> dict[str, str]:
    columns: dict[str, str] = {}
    for pair in pairs:
        name, _, header = (part.strip() for part in pair.partition("="))
        if not name or not header:
            raise click.BadParameter(f"{pair!r} is not NAME=HEADER, as in close=PX_LAST")
        if columns.setdefault(name, header) != header:
            raise click.BadParameter(f"{name!r} is given twice")
    return columns


FLAGS = (
    click.option(
        "--column",
        "columns",
        multiple=True,
        metavar="NAME=HEADER",
        callback=_name_to_header,
        help="Read the file's column HEADER as NAME, as in close=PX_LAST. Repeatable.",
    ),
    click.option("--encoding", metavar="NAME", help="The files' text encoding, such as gbk, if detection fails."),
    click.option("--date-format", metavar="FORMAT", help="How dates are written, such as %d/%m/%Y, if ambiguous."),
    click.option("--decimal", type=click.Choice([".", ","]), help="The decimal mark, if ambiguous."),
    click.option("--sheet", metavar="NAME", help="The one sheet of a workbook to read."),
    click.option("--adjust/--no-adjust", default=True, help="Apply an adjusted close or adj_factor to all prices."),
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
        default=0,
        metavar="DAYS",
        help="Wait this long before using a joined value that has no announcement date.",
    ),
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
