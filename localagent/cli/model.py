"""`localagent model`: pull and list GGUF models."""

from pathlib import Path

import click

from localagent.cli.common import json_option, print_json, printable
from localagent.cli.show import download_progress
from localagent.llm.known import KNOWN_MODELS, QUANTIZATIONS

folder_option = click.option(
    "--folder", type=click.Path(file_okay=False, path_type=Path), default="models", help="Where models are kept."
)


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
@click.option("--replace", is_flag=True, help="Replace another file that has the model's name.")
@json_option
def pull_model(name: str, folder: Path, quantization: str | None, replace: bool, as_json: bool) -> None:
    """Download a model and save it as a GGUF."""
    from localagent.llm.download import pull

    with download_progress() as progress:
        path = pull(name, folder, progress, quantization, replace)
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
