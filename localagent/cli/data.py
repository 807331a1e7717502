"""`localagent data`: how a file was read, and what is wrong with it."""

from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from localagent.cli.common import console, json_option, print_json, printable
from localagent.cli.reading import read_options

if TYPE_CHECKING:
    from localagent.panel.options import ReadOptions

SHOWN_EXAMPLES = 3


@click.command("data")
@click.argument("paths", nargs=-1, required=True, metavar="PATH...")
@click.option("--output", type=click.Path(path_type=Path), help="Save the clean panel as this Parquet file.")
@read_options
@json_option
def command(paths: tuple[str, ...], output: Path | None, reading: "ReadOptions", as_json: bool) -> None:
    """Say how a file was read and what is wrong with it.

    PATH is a CSV, TSV, Parquet or Excel file, or a folder or quoted glob of them. Several are read as one.
    """
    from localagent.files import check_target
    from localagent.panel.load import load_with_log
    from localagent.panel.saved import save_panel
    from localagent.panel.settle.diagnostics import cautions, diagnose

    if output:
        check_target(output, (*paths, *reading.joins, reading.benchmark), (".parquet",))
    panel, log = load_with_log(paths, reading)
    if output:
        save_panel(panel, output)
    frame, findings = panel.frame, diagnose(panel)
    summaries = [
        f"{found.summary}, such as {found.examples[0].symbol} on {found.examples[0].date}." for found in findings
    ]
    report: dict[str, Any] = {
        "rows": len(frame),
        "symbols": frame["symbol"].n_unique(),
        "dates": frame["date"].n_unique(),
        "first_date": frame["date"].min(),
        "last_date": frame["date"].max(),
        "columns": frame.columns,
        "text_columns": panel.text_columns,
        "missing": frame.null_count().row(0, named=True),
        "mapping": [{"header": header, "name": name} for header, name in log.mapping],
        "halted_rows": log.halted_rows,
        "findings": [finding.model_dump() for finding in findings],
        "notes": log.notes,
        "warnings": [*panel.warnings, *cautions(panel)],
        "price_basis": panel.price_basis,
        "frequency": panel.frequency,
        "survivors_only": panel.survivors_only,
        "partial_last_day": panel.partial_last_day,
        "unusable": dict(panel.unusable),
        "simulated": panel.simulated,
        "fingerprint": panel.fingerprint,
        "output": output,
    }
    if as_json:
        print_json(report | {"warnings": report["warnings"] + summaries})
    else:
        _show(report)


def _show(report: dict[str, Any]) -> None:
    from rich.table import Table

    from localagent.panel.log import counted

    out = console()
    shape = (counted(report[key], noun) for key, noun in (("rows", "bar"), ("symbols", "stock"), ("dates", "date")))
    out.print("{}: {} on {}, ".format(*shape) + f"{report['first_date']} to {report['last_date']}\n", style="bold")
    headers: dict[str, list[str]] = {name: [] for name in report["columns"]}
    for pair in report["mapping"]:
        headers.get(pair["name"], []).append(printable(pair["header"]))
    table = Table("Column", "Read from", "Kind", "Missing", box=None, pad_edge=False)
    for name, sources in headers.items():
        kind = "key" if name in ("date", "symbol") else "text" if name in report["text_columns"] else "number"
        fallback = {"symbol": "(the file's name)", "vwap": "(amount / volume)"}.get(name, "")
        table.add_row(name, ", ".join(sources) or fallback, kind, f"{report['missing'][name]:,}")
    out.print(table)
    out.print()
    out.print(f"Prices: {printable(report['price_basis'])}", soft_wrap=True)
    for note in report["notes"]:
        out.print(f"Note: {printable(note)}", soft_wrap=True)
    for warning in report["warnings"]:
        out.print(f"Warning: {printable(warning)}", style="yellow", soft_wrap=True)
    for finding in report["findings"]:
        out.print(f"\n{finding['summary']}", style="yellow")
        for example in finding["examples"][:SHOWN_EXAMPLES]:
            out.print(printable("  {symbol}  {date}  {detail}".format(**example)))
    if report["output"]:
        out.print(f"\nSaved {printable(str(report['output']))}", soft_wrap=True)
