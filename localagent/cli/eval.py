"""`localagent eval`."""

import re
from itertools import pairwise
from pathlib import Path
from typing import TYPE_CHECKING

import click

from localagent.cli.common import DashesAreText, json_option, print_json
from localagent.cli.flags import PATH, output_option, setup_options
from localagent.cli.show import show_result

if TYPE_CHECKING:
    from localagent.runs.job import Setup


class Eval(DashesAreText):
    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        """What follows `--report` is its file only if it looks like one, and otherwise the formula."""
        words = [
            "--report=report.html" if word == "--report" and not re.search(r"\.[a-zA-Z]+$", after) else word
            for word, after in pairwise([*args, ""])
        ]
        return super().parse_args(ctx, words)


@click.command("eval", cls=Eval)
@click.argument("formula")
@click.option("--dialect", type=click.Choice(["native", "qlib", "wq"]), default="native", help="FORMULA's notation.")
@output_option
@click.option(
    "--report",
    type=PATH,
    metavar="[FILE.html]",
    help="Also write an HTML report, to report.html unless a file is named.",
)
@setup_options
@json_option
def command(formula: str, dialect: str, output: Path, report: Path | None, setup: "Setup", as_json: bool) -> None:
    """Compute, score and save FORMULA, or a catalogue entry such as "rsi(6)", with no model."""
    from localagent.runs.evaluate import evaluate_formula
    from localagent.runs.market import Market

    result = evaluate_formula(formula, dialect, Market(setup), output, report)
    if as_json:
        print_json(result.to_dict())
    else:
        show_result(result)
