"""`localagent eval`."""

from pathlib import Path
from typing import TYPE_CHECKING

import click

from localagent.cli.common import DashesAreText, json_option, print_json
from localagent.cli.flags import output_option, report_option, setup_options
from localagent.cli.notation import formula_text, notation_options
from localagent.cli.show import show_result

if TYPE_CHECKING:
    from localagent.runs.job import Setup


@click.command("eval", cls=DashesAreText)
@click.argument("formula")
@notation_options
@output_option
@report_option
@click.option(
    "--tables",
    metavar="DIR",
    type=click.Path(path_type=Path),
    help="With --top: save the daily series, holdings, orders and trades here.",
)
@setup_options
@json_option
def command(
    formula: str,
    dialect: str,
    parameters: dict[str, float],
    line: str | None,
    output: Path,
    report: Path | None,
    tables: Path | None,
    setup: "Setup",
    as_json: bool,
) -> None:
    """Compute, score and save FORMULA, with no model.

    FORMULA may also be a catalogue entry such as "rsi(6)", a file that holds a formula, or - for standard input.
    """
    from localagent.files import check_target
    from localagent.runs.evaluate import evaluate_formula
    from localagent.runs.market import Market

    text = formula_text(formula)
    if text != formula != "-":
        for target in filter(None, (output, report)):
            check_target(target, [formula])
    market = Market(setup)
    result = evaluate_formula(market.read(text, dialect, parameters, line), market, output, report, tables)
    if as_json:
        print_json(result.to_dict())
    else:
        show_result(result)
