"""Steps, results and progress in the terminal."""

from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from itertools import count
from typing import TYPE_CHECKING

from localagent.cli.common import console, say
from localagent.cli.scores import show_analysis
from localagent.llm.progress import Progress

if TYPE_CHECKING:
    from rich.console import Console

    from localagent.agent.turn import Step
    from localagent.runs.result import Result
    from localagent.search.outcome import SearchOutcome


def step_printer(terminal: "Console") -> Callable[["Step"], None]:
    numbers = count(1)

    def show(step: "Step") -> None:
        number = f"{next(numbers)}."
        if step.thought.strip():
            say(terminal, f"{number} Thought:", step.thought, "dim")
            number = " " * len(number)
        arguments = "; ".join(f"{name} = {value}" for name, value in step.action_input.items())
        say(terminal, f"{number} Action:", f"{step.action} {arguments}".strip(), "cyan")
        say(terminal, f"{' ' * len(number)} Observation:", step.observation, "dim")

    return show


@contextmanager
def counter(terminal: "Console", label: str) -> Iterator[Callable[[int, int], None]]:
    """Yield a callback that draws a bar, from its first call on."""
    from rich import progress

    bar = progress.Progress(
        progress.TextColumn(label),
        progress.BarColumn(),
        progress.MofNCompleteColumn(),
        progress.TimeElapsedColumn(),
        console=terminal,
        redirect_stdout=False,
    )
    with ExitStack() as shown:

        def report(done: int, total: int) -> None:
            if not bar.tasks:
                shown.enter_context(bar).add_task(label)
            bar.update(bar.task_ids[0], completed=done, total=total)

        yield report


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


def show_result(result: "Result", search: "SearchOutcome | None" = None) -> None:
    from localagent.formula.parser import notation_of

    terminal = console()
    if result.dialect != "native":
        say(terminal, "Read as:", notation_of(result.dialect, result.line))
    if search and len(search.factors) > 4:  # Its members are listed below, which reads better.
        say(terminal, "Factor:", f"{result.reading}; its expression is in {result.output}", "bold green")
    else:
        for number, line in enumerate(result.lines or [result.expression]):
            say(terminal, " " * 7 if number else "Factor:", line, "bold green")
        say(terminal, "In words:", result.reading)
    terminal.print()
    if search:
        from localagent.cli.search import show_outcome

        show_outcome(terminal, search)
    elif result.analysis:
        show_analysis(terminal, result.analysis)
    terminal.print()
    if result.provenance:
        say(terminal, "Data:", result.provenance)
    for warning in result.warnings:
        say(terminal, "Warning:", warning, "yellow")
    for label, path in (("Saved:", result.output), ("Report:", result.report)):
        if path:
            say(terminal, label, path)
