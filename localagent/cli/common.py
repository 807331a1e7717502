"""What every command shares: exit statuses, JSON output and the two consoles."""

import json
import re
import sys
from enum import IntEnum
from itertools import pairwise
from typing import TYPE_CHECKING, Any

import click

if TYPE_CHECKING:
    from rich.console import Console


class Exit(IntEnum):
    DONE = 0
    BAD_INPUT = 2
    NO_FACTOR = 3
    REPLAY_DIFFERED = 4
    INTERRUPTED = 130


json_option = click.option("--json", "as_json", is_flag=True, help="Print one JSON object and nothing else on stdout.")


class DashesAreText(click.Command):
    """Takes `-delta(close, 5)` as an argument, where click would see short options."""

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        options = [option for option in self.params if isinstance(option, click.Option) and not option.is_flag]
        takes_value = {name for option in options for name in option.opts}
        args = self._with_bare_report(args)
        end = args.index("--") if "--" in args else len(args)
        flags: list[str] = []
        texts: list[str] = []
        for before, word in pairwise(["", *args[:end]]):
            is_text = word != "-h" and re.match(r"-(?!-[a-z-]+(=|$))", word) and before not in takes_value
            (texts if is_text else flags).append(word)
        return super().parse_args(ctx, [*flags, "--", *texts, *args[end + 1 :]] if texts else args)

    def _with_bare_report(self, args: list[str]) -> list[str]:
        """What follows `--report [FILE]` is its file only if it looks like one, and otherwise an argument."""
        if not any(option.name == "report" and getattr(option, "metavar", None) for option in self.params):
            return args
        pairs = pairwise([*args, ""])
        return [
            "--report=" if word == "--report" and not re.search(r"\.[a-zA-Z]+$", after) else word
            for word, after in pairs
        ]


def print_json(payload: dict[str, Any]) -> None:
    click.echo(json.dumps(payload, ensure_ascii=sys.stdout.encoding != "utf-8", allow_nan=False, default=str))


def console(*, stderr: bool = False) -> "Console":
    """Results go to stdout and progress to stderr. Markup is off, so that users' text stays text."""
    from rich.console import Console

    return Console(stderr=stderr, markup=False, emoji=False, highlight=False)


def say(terminal: "Console", label: str, text: object, style: str = "bold") -> None:
    from rich.text import Text

    terminal.print(Text.assemble((label, style), " ", printable(str(text))), soft_wrap=True)


def printable(text: str) -> str:
    """Text from a user, a model or a file, without the control characters that a terminal would obey."""
    return re.sub(r"[\x00-\x08\x0b-\x1f\x7f-\x9f]", "\N{REPLACEMENT CHARACTER}", text)
