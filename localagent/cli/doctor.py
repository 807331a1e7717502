"""`localagent doctor`."""

import click

from localagent.cli.common import Exit, console, json_option, print_json, say

STYLES = {"ok": "green", "note": "yellow", "problem": "bold red"}


@click.command("doctor")
@json_option
def command(as_json: bool) -> Exit:
    """Say what is installed, and what to do about anything missing."""
    from dataclasses import asdict

    from localagent.runs.health import checks

    found = list(checks())
    healthy = all(check.status != "problem" for check in found)
    if as_json:
        print_json({"ok": healthy, "checks": [asdict(check) for check in found]})
    else:
        terminal = console()
        for check in found:
            say(terminal, f"{check.status:<8}{check.name:<20}", check.detail, STYLES[check.status])
            if check.advice:
                say(terminal, " " * 28, check.advice)
    return Exit.DONE if healthy else Exit.BAD_INPUT
