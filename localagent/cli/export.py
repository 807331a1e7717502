"""`localagent export`."""

from typing import TYPE_CHECKING

import click

from localagent.cli.common import DashesAreText, console, json_option, print_json, say
from localagent.cli.flags import setup_options
from localagent.cli.notation import formula_text, notation_options

if TYPE_CHECKING:
    from localagent.runs.job import Setup


@click.command("export", cls=DashesAreText)
@click.argument("factor")
@click.option(
    "--to",
    required=True,
    type=click.Choice(["qlib", "tdx", "brain", "python"], case_sensitive=False),
    help="The engine. python is a module that needs only pandas and numpy.",
)
@notation_options
@setup_options
@json_option
def command(
    factor: str, to: str, dialect: str, parameters: dict[str, float], line: str | None, setup: "Setup", as_json: bool
) -> None:
    """Print FACTOR for another engine, or say why it cannot be written there.

    FACTOR is a formula, a file that holds one, a catalogue or library name, or a run's folder. Give --data only if it
    reads columns of your own.
    """
    from localagent.runs.export import export, market_for_export

    text = formula_text(factor)
    exported = export(market_for_export(setup), text, to, dialect, parameters, line)
    if as_json:
        print_json(exported.to_dict())
        return
    click.echo(exported.text.rstrip("\n"))
    for note in exported.notes:
        say(console(stderr=True), "Note:", note, "yellow")
