"""The arguments that say what a formula is: its text or file, its notation, its parameters and its line."""

import os
import sys
from pathlib import Path
from typing import Any

import click

from localagent.errors import InputError

LARGEST_FILE = 100_000
"""Bytes. No formula within the limit on length takes more."""


def notation_options(command: Any) -> Any:
    """Adds `dialect`, `parameters` and `line`."""
    for option in (
        click.option("--line", metavar="NAME", help="The output or step to take.  [default: the last output]"),
        click.option(
            "--param",
            "parameters",
            metavar="N=9",
            multiple=True,
            callback=_numbers,
            help="Set a parameter; repeatable.",
        ),
        click.option(
            "--dialect",
            metavar="NAME",
            default="auto",
            callback=lambda _context, _option, name: name.lower(),
            help="The notation: native, tdx, gtja, brain, wq or qlib.  [default: told from the formula]",
        ),
    ):
        command = option(command)
    return command


def formula_text(argument: str) -> str:
    """The argument itself, or the text of the file that it names, or standard input for `-`."""
    if argument == "-":
        content = sys.stdin.buffer.read(LARGEST_FILE + 1)
    elif formula_file(argument):
        with Path(argument).open("rb") as file:
            content = file.read(LARGEST_FILE + 1)
    elif Path(argument).suffix.lower() in (".txt", ".tdx") and "\n" not in argument:
        raise InputError(f"there is no file {argument[:200]}")
    else:
        return argument
    from charset_normalizer import from_bytes

    text = from_bytes(content, cp_isolation=["utf_8", "utf_16", "gb18030"], threshold=1).best()
    if text is None or len(content) > LARGEST_FILE or "\0" in str(text):
        source = "standard input" if argument == "-" else argument
        raise InputError(f"{source} is no formula: give plain text (UTF-8, UTF-16 or GBK) of at most 100 kB")
    return str(text)


def formula_file(argument: str) -> bool:
    """A file named `close` does not hide the column."""
    if argument.isidentifier() or not os.path.isfile(argument):  # noqa: PTH113 - Path's raises on a long formula.
        return False
    from localagent.runs.record import is_run

    return not is_run(argument)


def _numbers(_context: click.Context, _option: click.Parameter, given: tuple[str, ...]) -> dict[str, float]:
    pairs = (each.partition("=") for listed in given for each in listed.split(","))
    try:
        return {name.strip(): float(value) for name, _, value in pairs}
    except ValueError:
        raise click.BadParameter("write a name and a number, as in --param N=9") from None
