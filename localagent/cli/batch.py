"""`localagent batch`."""

from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from localagent.cli.common import Exit, console, json_option, print_json, say
from localagent.cli.flags import PATH, destination_option, job_options, runs_option
from localagent.cli.show import download_progress

if TYPE_CHECKING:
    from localagent.runs.batch.sweep import BatchResult
    from localagent.runs.job import Job


def _seeds(_context: click.Context, _parameter: click.Parameter, text: str) -> list[int]:
    seeds = [seed.strip() for seed in text.split(",")]
    if not all(seed.isdecimal() and len(seed) < 19 for seed in seeds):
        raise click.BadParameter(f"{text!r} is not a list of whole numbers, such as 0,1,2")
    return list(dict.fromkeys(map(int, seeds)))


@click.command("batch")
@click.argument("file", type=PATH, required=False)
@click.option("--model", "models", type=PATH, multiple=True, help="A GGUF, or `default`. Repeatable. [default: ours]")
@click.option("--seeds", "--seed", default="0", callback=_seeds, metavar="N,N", help="Run each request with each seed.")
@destination_option("--output", "results.csv", "The results table: .csv or .parquet.")
@runs_option
@click.option("--workers", type=click.IntRange(1, 256), default=1, help="Processes, each with its own model and panel.")
@click.option("--ray", metavar="ADDRESS", help="Run the jobs on this Ray cluster.")
@click.option("--report/--no-report", default=False, help="Write report.html in each run's folder.")
@click.option("--discover", is_flag=True, help="Mine a set of factors for each idea in FILE, which may be left out.")
@click.option("--factors", type=int, metavar="N", help="With --discover: the most factors in a set. [default: 40]")
@click.option("--minutes", type=float, metavar="M", help="With --discover: each job starts no trial after this long.")
@job_options
@json_option
def command(
    file: Path | None,
    models: tuple[Path, ...],
    seeds: list[int],
    output: Path,
    runs: Path,
    workers: int,
    ray: str | None,
    report: bool,
    template: "Job",
    as_json: bool,
) -> Exit:
    """Run the requests in FILE with many seeds and models.

    FILE has one request a line, or JSON Lines such as {"request": "...", "formulas": ["an accepted answer"]}.
    Run the same command again to resume.
    """
    from localagent.runs.batch.requests import Request, read_requests
    from localagent.runs.batch.sweep import run_batch
    from localagent.runs.output import check_destination

    if file is None and not (template.search and template.search.discover):
        raise click.UsageError("Missing argument 'FILE'.")
    requests = read_requests(file) if file else [Request(request="")]
    check_destination(output, template.setup, also_read=file)
    paths = [None if model == Path("default") else model for model in dict.fromkeys(models)] or [None]
    with download_progress() as progress:

        def on_job(done: int, total: int) -> None:
            progress(f"{total:,} jobs", done, total)

        how: dict[str, Any] = {"workers": workers, "ray": ray, "report": report, "progress": progress, "on_job": on_job}
        result = run_batch(requests, template, paths, seeds, runs, output, **how)
    if as_json:
        print_json(result.to_dict())
    else:
        _show(result, several_seeds=len(seeds) > 1, greedy=template.model.temperature == 0)
    if result.all_failed:
        say(console(stderr=True), "Every job failed. The first:", result.table["reason"][0], "bold red")
    return Exit.NO_FACTOR if result.all_failed else Exit.DONE


def _show(result: "BatchResult", several_seeds: bool, greedy: bool) -> None:
    terminal, summary = console(), result.to_dict()
    statuses = ", ".join(f"{count} {status}" for status, count in summary["statuses"].items())
    say(terminal, "Jobs:", f"{summary['jobs']} ({statuses}); {summary['ran']} were run just now")
    for row in summary["agreement"] if several_seeds else ():
        unanimous = f"all seeds agree on {row['unanimous']} of {row['requests']} requests"
        say(terminal, "Seeds:", f"{row['model']}: {unanimous}; {row['mean_share']:.0%} give the commonest expression")
    if several_seeds and greedy:
        say(terminal, "Note:", "at --temperature 0, a seed matters only in a search or after a mistake")
    for row in summary["accuracy"]:
        saved = f"{row['right_and_saved']:.1%} right and saved, {row['wrong_and_saved']:.1%} wrong and saved"
        say(terminal, "Right:", f"{row['model']}, {row['group']}: {row['correct']:.1%} of {row['jobs']}; {saved}")
    say(terminal, "Data:", result.provenance)
    for warning in summary["warnings"]:
        say(terminal, "Warning:", warning, "yellow")
    if summary["output"]:
        say(terminal, "Saved:", summary["output"])
