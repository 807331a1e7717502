"""`localagent model`: pull and list GGUF models."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path

import click

from localagent.cli.common import console, json_option, print_json, printable
from localagent.llm.known import KNOWN_MODELS, QUANTIZATIONS
from localagent.llm.progress import Progress

folder_option = click.option(
    "--folder", type=click.Path(file_okay=False, path_type=Path), default="models", help="Where models are kept."
)


@contextmanager
def download_progress() -> Iterator[Progress]:
    """Yield a callback that draws a bar on stderr for each stage, and nothing if it is never called."""
    from rich import progress

    bars = progress.Progress(
        progress.TextColumn("{task.description}", markup=False),
        progress.BarColumn(),
        progress.TaskProgressColumn(),
        progress.TimeRemainingColumn(elapsed_when_finished=True),
        console=console(stderr=True),
        redirect_stdout=False,
    )
    stages: dict[str, progress.TaskID] = {}

    def finish_stages() -> None:
        for task in bars.tasks:
            if task.total is None:
                bars.update(task.id, completed=1, total=1)

    with ExitStack() as shown:

        def report(stage: str, done: int, total: int | None) -> None:
            if not stages:
                shown.enter_context(bars)
            if stage not in stages:
                finish_stages()
                stages[stage] = bars.add_task(stage, total=total)
            bars.update(stages[stage], completed=done)

        yield report
        finish_stages()


@click.group("model")
def command() -> None:
    """Download models and list them."""


@command.command("pull", epilog=f"NAME is one of: {', '.join(model.name for model in KNOWN_MODELS)}.")
@click.argument("name")
@folder_option
@click.option(
    "--quantization",
    type=click.Choice(QUANTIZATIONS, case_sensitive=False),
    help="Instead of the one that `model list` shows.",
)
@json_option
def pull_model(name: str, folder: Path, quantization: str | None, as_json: bool) -> None:
    """Download a model and save it as a GGUF."""
    from localagent.llm.download import pull

    with download_progress() as progress:
        path = pull(name, folder, progress, quantization)
    if as_json:
        print_json({"name": name.lower(), "path": path, "bytes": path.stat().st_size})
    else:
        click.echo(printable(f"Saved {path}. Use it with: localagent mine --model {path} REQUEST"))


@command.command("list")
@folder_option
@json_option
def list_models(folder: Path, as_json: bool) -> None:
    """List the models that can be pulled, and those on this machine."""
    from localagent.llm.download import ADAPTER, default_path

    cached = [default_path()] if ADAPTER.is_file() else []
    installed = [path for path in (*sorted(folder.glob("*.gguf")), *cached) if path.is_file()]
    known = [
        {
            "name": model.name,
            "summary": model.summary,
            "repository": model.repository,
            "revision": model.revision,
            "quantization": model.quantization,
            "megabytes": model.megabytes,
            "installed": any(path in installed for path in (model.path_in(folder), *(cached * model.specialist))),
        }
        for model in KNOWN_MODELS
    ]
    if as_json:
        print_json({"known": known, "installed": [{"path": path, "bytes": path.stat().st_size} for path in installed]})
        return
    click.echo("Known models (localagent model pull NAME):")
    for model in KNOWN_MODELS:
        click.echo(f"  {model.name:<14}{model.quantization:<8}{model.megabytes:>5} MB  {model.summary}")
    click.echo("\nInstalled:" if installed else "\nNone is installed.")
    for path in installed:
        click.echo(printable(f"  {path}  ({path.stat().st_size / 1e6:.0f} MB)"))
