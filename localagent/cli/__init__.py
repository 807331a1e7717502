"""The command line. Commands import the rest of the package only when they run, so that `--help` is instant."""

import atexit
import gc
import io
import os
import sys
from contextlib import suppress
from importlib import import_module
from importlib.util import find_spec
from itertools import pairwise
from typing import NoReturn

import click

from localagent.cli.common import Exit, print_json, printable
from localagent.errors import InputError
from localagent.version import __version__

COMMANDS = (
    *("mine", "chat", "discover", "eval", "compare", "picks", "export", "library"),
    *("data", "operators", "catalogue", "batch", "replay", "model", "doctor", "completion"),
)
COMMANDS = tuple(name for name in COMMANDS if find_spec(f"localagent.cli.{name}"))  # type: ignore[assignment]
IMPORTS_OBJECTS = 100_000
ONCE_ONLY = {
    "--universe": "join the conditions with `and`",
    "--benchmark": "choose one",
    "--holdings": "put them in one file",
    "--sheet": "name one, or leave it out to read them all",
}


class Commands(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(COMMANDS)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in COMMANDS:
            return None
        command: click.Command = import_module(f"localagent.cli.{cmd_name}").command
        return command


@click.group(cls=Commands, context_settings={"help_option_names": ["-h", "--help"], "show_default": True})
@click.version_option(__version__)
def cli() -> None:
    """Turn words into a stock factor, offline."""


def _tune_process() -> None:
    """Settings for a process that is ours alone, which the Python interface must not impose."""
    os.environ.setdefault("OPENBLAS_THREAD_TIMEOUT", "18")  # Its idle threads spin for 2 ** this cycles.
    os.environ.setdefault("PYDANTIC_DISABLE_PLUGINS", "__all__")  # The search for them reads every package's metadata.
    os.environ.setdefault("_RJEM_MALLOC_CONF", "dirty_decay_ms:0,muzzy_decay_ms:0")  # polars returns memory at once.
    # Where it is installed, outlines would spend two seconds importing it, for models that we do not run.
    sys.modules.setdefault("transformers", None)  # type: ignore[arg-type]
    # Imports make many objects and no garbage, so no collection need look at them, and the last is of no use.
    usual = gc.get_threshold()

    def spare_imports(*_: object) -> None:
        gc.freeze()
        gc.set_threshold(*usual)
        gc.callbacks.remove(spare_imports)

    gc.set_threshold(IMPORTS_OBJECTS)
    gc.callbacks.append(spare_imports)
    atexit.register(gc.freeze)


def _refuse_repeats(arguments: list[str]) -> None:
    """click keeps the last of a repeated flag, but whoever repeats one of these expects both to count."""
    words = [part for word in arguments for part in (word.split("=", 1) if word.startswith("--") else [word])]
    for flag, advice in ONCE_ONLY.items():
        if len({value for word, value in pairwise(words) if word == flag}) > 1:
            raise InputError(f"{flag} is given twice: {advice}")


def main(arguments: list[str] | None = None) -> NoReturn:
    if arguments is None:
        arguments = sys.argv[1:]
        _tune_process()
    if isinstance(sys.stdout, io.TextIOWrapper):  # A console with no Chinese must not cost the user a finished run.
        sys.stdout.reconfigure(errors="backslashreplace")
    try:
        _refuse_repeats(arguments)
        sys.exit(cli.main(arguments, "localagent", standalone_mode=False) or Exit.DONE)
    except click.exceptions.NoArgsIsHelpError as error:
        error.show()
        sys.exit(Exit.BAD_INPUT)
    except click.ClickException as error:
        cause, status = error.format_message(), Exit.BAD_INPUT
    except InputError as error:
        cause, status = str(error), Exit.BAD_INPUT
    except OSError as error:
        cause, status = f"{error.filename or 'cannot write the output'}: {error.strerror or error}", Exit.BAD_INPUT
    except (click.Abort, KeyboardInterrupt):
        cause, status = "interrupted", Exit.INTERRUPTED
    click.echo(printable(f"Error: {cause}"), err=True)
    if "--json" in arguments:
        with suppress(OSError):  # The cause may be that stdout is full.
            print_json({"error": cause})
    sys.exit(status)
