"""`localagent replay`."""

from dataclasses import asdict
from pathlib import Path

import click

from localagent.cli.common import Exit, console, json_option, print_json, say
from localagent.cli.flags import PATH, runs_option, threads_option
from localagent.cli.show import download_progress


@click.command("replay")
@click.argument("run", type=PATH)
@click.option("--no-model", is_flag=True, help="Execute the recorded actions again, without the GGUF.")
@click.option("--model", type=PATH, help="Where the model is now.")
@click.option("--data", type=PATH, multiple=True, help="Where the data is now. Repeatable.")
@click.option("--join", "joins", multiple=True, metavar="FILE", help="Where the joined tables are now. Repeatable.")
@click.option("--benchmark", metavar="FILE", help="Where the benchmark is now.")
@runs_option
@threads_option
@json_option
def command(
    run: Path,
    no_model: bool,
    model: Path | None,
    data: tuple[Path, ...],
    joins: tuple[str, ...],
    benchmark: str | None,
    runs: Path,
    threads: int | None,
    as_json: bool,
) -> Exit:
    """Run the record in the folder RUN again, and say whether it is identical."""
    from localagent.runs.record import run_folder
    from localagent.runs.replay import replay

    if no_model and model:
        raise click.UsageError("--model and --no-model cannot both be given")
    with download_progress() as progress:
        outcome = replay(
            run_folder(run, runs),
            use_model=not no_model,
            model=model,
            data=data,
            joins=joins,
            benchmark=benchmark,
            threads=threads,
            progress=progress,
        )
    if as_json:
        print_json({"identical": outcome.identical, **asdict(outcome)})
    else:
        terminal = console()
        if difference := outcome.difference:
            say(terminal, "Different,", f"first at {difference.where}.", "bold red")
            say(terminal, "Recorded:", difference.recorded)
            say(terminal, "Replayed:", difference.replayed)
            if not outcome.endings:
                say(terminal, "Same:", "the expression, its values and its scores.", "green")
            for other in outcome.endings:
                if other != difference and not isinstance(other.recorded, dict | list):
                    say(terminal, "Also:", f"{other.where} was {other.recorded} and is {other.replayed}")
        else:
            say(terminal, "Identical:", f"all {outcome.steps} steps, and what came of them.", "bold green")
        for change in outcome.changes:
            say(terminal, "Changed:", change, "yellow")
    return Exit.DONE if outcome.identical else Exit.REPLAY_DIFFERED
