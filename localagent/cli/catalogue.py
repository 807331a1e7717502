"""`localagent catalogue`: list and search the named factors."""

import re

import click

from localagent.cli.common import console, json_option, print_json

MOST_MATCHES = 8
ALL_OF_ALPHA191 = r"(?i)(gtja|国泰君安|alpha191|191)(alpha)?(191)?(因子)?"


@click.command("catalogue")
@click.argument("query", nargs=-1)
@json_option
def command(query: tuple[str, ...], as_json: bool) -> None:
    """List named factors, or find those nearest to QUERY.

    QUERY may be English or Chinese. To compute an entry, give it to eval: localagent eval "rsi(d=6)"
    """
    from rich.table import Column, Table

    from localagent.catalogue.entries import ALPHA191, CATALOGUE, ENTRIES, FULL_SCOPE, lookup

    entries = lookup(" ".join(query), FULL_SCOPE, MOST_MATCHES) if query else list(ENTRIES.values())
    if re.fullmatch(ALL_OF_ALPHA191, "".join(query)):
        entries = list(ALPHA191)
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
        for entry in CATALOGUE:
            table.add_row(entry.key, entry.chinese[0], entry.meaning)
        table.add_row("alpha191_001 ... alpha191_191", "国泰君安191因子", "`localagent catalogue alpha191` lists them.")
        out.print(table, '\nFor a formula: `localagent catalogue rsi`. To compute it: `localagent eval "rsi(d=6)"`.')
