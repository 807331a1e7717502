"""`localagent eval`."""

from pathlib import Path
from typing import TYPE_CHECKING

import click

from localagent.cli.common import DashesAreText, json_option, print_json
from localagent.cli.flags import output_option, report_option, setup_options
from localagent.cli.show import show_result

if TYPE_CHECKING:
    from localagent.runs.job import Setup


@click.command("eval", cls=DashesAreText)
@click.argument("formula")
@click.option("--dialect", type=click.Choice(["native", "qlib", "wq"]), default="native", help="FORMULA's notation.")
@output_option
@report_option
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
