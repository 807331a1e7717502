"""A search's outcome in the terminal."""

from typing import TYPE_CHECKING

from localagent.cli.show import say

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
    search = f"Search\n{outcome.search_start} to {outcome.search_end}"
    holdout = f"Holdout\n{outcome.holdout_start} to {outcome.holdout_end}"
    show_periods(terminal, {search: outcome.metrics, holdout: outcome.holdout})
    error = f" ± {outcome.holdout_standard_error:.4f}" if outcome.holdout_standard_error else ""
    objective = f"{outcome.objective}{' beyond the library' if outcome.known else ''}"
    say(
        terminal,
        "Objective:",
        f"{objective}, {outcome.score:+.4f} in the search and {figure(outcome.holdout_score)}{error} held out.",
    )
    say(terminal, "Trials:", f"{outcome.trials:,}. By luck alone, such a search would reach about {outcome.luck:+.4f}.")
    show_verdict(terminal, outcome.verdict, outcome.reason)
    if outcome.runners_up:
        terminal.print()
        say(terminal, "Runners-up:", "search scores only, since the holdout is scored once")
        for runner_up in outcome.runners_up:
            say(terminal, f"  {runner_up.score:+.4f}", runner_up.expression, "dim")
