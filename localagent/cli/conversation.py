"""What `mine` and `chat` share: loading the model and the data once, and answering requests at the terminal."""

import sys
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

import click

from localagent.agent.loop import Model
from localagent.cli.common import Exit, console, say
from localagent.cli.show import counter, download_progress, show_result, step_printer
from localagent.llm.download import default_path
from localagent.runs.job import Job
from localagent.runs.market import Market
from localagent.runs.mine import Interrupted, Run
from localagent.runs.output import check_destination
from localagent.runs.record import new_folder
from localagent.runs.result import MineResult


def load_both(job: Job) -> tuple[Market, Model]:
    """Side by side, unless the model must be downloaded first: bad data should not have to wait for that."""
    from localagent.runs.models import load_model

    if not (job.model.path or default_path()).is_file():
        market = Market(job.setup)
        with download_progress() as progress:
            return market, load_model(job.model, progress)
    with ThreadPoolExecutor(1) as pool:
        model = pool.submit(load_model, job.model)
        return Market(job.setup), model.result()


@dataclass(frozen=True)
class Conversation:
    market: Market
    model: Model
    output: Path
    runs: Path
    report: bool
    as_json: bool

    def answer(self, job: Job) -> MineResult:
        """Steps go to stderr as they happen. Ctrl-C ends the run, which is then the result."""
        check_destination(self.output, job.setup)
        terminal, asked = console(stderr=True), []

        def confirm(guess: MineResult) -> bool:
            asked.append(guess)
            _show_guess(guess)
            try:
                return click.confirm("Save it?", err=True)
            except click.Abort:
                raise KeyboardInterrupt from None

        try:
            with counter(terminal, "Formulas scored") as on_trial:
                folder, on_step = new_folder(self.runs), step_printer(terminal)
                run = Run(job, self.market, self.model, folder, self.output, self.report, on_step, on_trial)
                run.confirm = confirm if at_terminal() and not self.as_json else None
                result = run.execute()
        except Interrupted as interruption:
            result = interruption.result
        if result.status == "unsure" and not asked:
            _show_guess(result)
        elif result.status == "finished" and not self.as_json:
            show_result(result, result.search)
            _show_assumptions(result, stderr=False)
            say(console(), "Run:", result.run)
        elif result.status not in ("finished", "unsure"):
            say(terminal, f"No factor ({result.status}):", f"{result.reason}. The run is in {result.run}", "bold red")
        return result


def at_terminal() -> bool:
    return sys.stdin.isatty() and sys.stderr.isatty()


def exit_status(result: MineResult) -> Exit:
    return {"finished": Exit.DONE, "interrupted": Exit.INTERRUPTED}.get(result.status, Exit.NO_FACTOR)


def _show_guess(guess: MineResult) -> None:
    terminal = console(stderr=True)
    say(terminal, "Unsure:", f"{guess.reason}.", "bold yellow")
    say(terminal, "Best guess:", guess.expression)
    say(terminal, "In words:", guess.reading)
    for alternative in guess.alternatives:
        say(terminal, "Or:", alternative)
    for clause in guess.unplaced:
        say(terminal, "Not placed:", f'"{clause}"')
    _show_assumptions(guess, stderr=True)


def _show_assumptions(result: MineResult, stderr: bool) -> None:
    if result.assumptions:
        say(console(stderr=stderr), "Assumed:", "; ".join(result.assumptions))
