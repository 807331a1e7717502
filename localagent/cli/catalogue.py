"""`localagent catalogue`: list and search the named factors."""

import click

from localagent.cli.common import console, json_option, print_json

MOST_MATCHES = 8


@click.command("catalogue")
@click.argument("query", nargs=-1)
@json_option
def command(query: tuple[str, ...], as_json: bool) -> None:
    """List named factors, or find those nearest to QUERY.

    QUERY may be English or Chinese. To compute an entry, give it to eval: localagent eval "rsi(d=6)"
    """
    from rich.table import Column, Table

    from localagent.catalogue.entries import CATALOGUE, FULL_SCOPE, lookup

    entries = lookup(" ".join(query), FULL_SCOPE, MOST_MATCHES) if query else list(CATALOGUE)
    if as_json:
        fields = ("key", "english", "chinese", "meaning", "defaults")
        rows = [{name: getattr(entry, name) for name in fields} | {"formula": entry.formula()} for entry in entries]
        print_json({"entries": rows})
        return
    out = console()
    if not entries:
        out.print("Nothing found. `localagent catalogue` alone lists every entry.")
    elif query:
        for entry in entries:
            out.print(entry.signature, style="cyan")
            out.print(f"  {', '.join(entry.names)}\n  {entry.meaning}\n  {entry.formula()}\n", soft_wrap=True)
    else:
        columns = Column("Entry", style="cyan", overflow="fold"), Column("中文", overflow="fold"), "Meaning"
        table = Table(*columns, box=None, pad_edge=False)
        for entry in entries:
            table.add_row(entry.key, entry.chinese[0], entry.meaning)
        out.print(table, '\nFor a formula: `localagent catalogue rsi`. To compute it: `localagent eval "rsi(d=6)"`.')
