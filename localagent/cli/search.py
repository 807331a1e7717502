"""A search's outcome in the terminal."""

from typing import TYPE_CHECKING

from localagent.cli.common import printable, say

if TYPE_CHECKING:
    from rich.console import Console

    from localagent.scoring.scorer import Metrics
    from localagent.search.outcome import SearchOutcome, Verdict

ROWS = {
    "Residual rank IC": ("residual_rank_ic", "+.4f"),
    "  its t-statistic": ("residual_rank_ic_t", "+.1f"),
    "Rank IC": ("rank_ic", "+.4f"),
    "Rank ICIR": ("rank_icir", "+.2f"),
    "IC": ("ic", "+.4f"),
    "Coverage": ("coverage", ".1%"),
}


def figure(value: float | None, style: str = "+.4f") -> str:
    return "n/a" if value is None else format(value, style)


def show_periods(terminal: "Console", periods: dict[str, "Metrics"]) -> None:
    from rich.table import Column, Table

    table = Table("", *(Column(heading, justify="right") for heading in periods), box=None, pad_edge=False)
    for label, (field, style) in ROWS.items():
        table.add_row(label, *(figure(getattr(metrics, field), style) for metrics in periods.values()))
    terminal.print(table)
    terminal.print()


def show_verdict(terminal: "Console", verdict: "Verdict", reason: str) -> None:
    say(terminal, f"Verdict: {verdict}.", reason, "bold green" if verdict == "supported" else "bold red")


def show_outcome(terminal: "Console", outcome: "SearchOutcome") -> None:
    if len(outcome.factors) > 1:
        _show_members(terminal, outcome)
    search = f"Search\n{outcome.search_start} to {outcome.search_end}"
    holdout = f"Holdout\n{outcome.holdout_start} to {outcome.holdout_end}"
    show_periods(terminal, {search: outcome.metrics, holdout: outcome.holdout})
    objective = f"{outcome.objective}{' beyond the library' if outcome.known else ''}"
    held_out = _with_error(outcome.holdout_score, outcome.holdout_standard_error)
    say(terminal, "Objective:", f"{objective}, {outcome.score:+.4f} in the search and {held_out} held out.")
    for fold in outcome.walk_forward:
        score = _with_error(fold.score, fold.standard_error)
        say(terminal, "Walk-forward:", f"{fold.start} to {fold.end}, {score} for a set of {fold.factors} found before.")
    say(
        terminal,
        "Trials:",
        f"{outcome.trials:,}. By chance alone, such a search would reach about {outcome.luck:+.4f}.",
    )
    show_verdict(terminal, outcome.verdict, outcome.reason)
    if outcome.runners_up:
        terminal.print()
        say(terminal, "Best alone:", "search scores only, since the holdout is scored once")
        for runner_up in outcome.runners_up:
            say(terminal, f"  {runner_up.score:+.4f}", runner_up.expression, "dim")


def _with_error(score: float | None, error: float | None) -> str:
    return f"{figure(score)} ± {error:.4f}" if error else figure(score)


def _show_members(terminal: "Console", outcome: "SearchOutcome") -> None:
    from rich.table import Column, Table
    from rich.text import Text

    figures = (Column(title, justify="right", no_wrap=True) for title in ("#", "Weight", "t", "Turnover", "Loss"))
    table = Table(*figures, Column("Factor", overflow="fold"), box=None, pad_edge=False)
    for number, member in enumerate(outcome.factors, start=1):
        text = Text.assemble(printable(member.expression), "\n", (printable(member.reading), "dim"))
        cells = f"{member.weight:+.2f}", f"{member.t:.1f}", f"{member.turnover:.0%}", f"{member.loss:.4f}"
        table.add_row(str(number), *cells, text)
    terminal.print(table)
    say(terminal, "Loss", "is what the search score falls by without a factor. Turnover is of its best fifth.", "dim")
    terminal.print()
