"""What a user holds: a list of symbols, a broker's export, or an earlier list of picks."""

from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, TypeAlias

import polars as pl

from localagent.errors import InputError
from localagent.panel.aliases import TOTALS, bare_key, key_of, roles_of
from localagent.panel.log import Log, listed
from localagent.panel.options import ReadOptions
from localagent.panel.read.header import NoTable
from localagent.panel.read.sheet import Sheet
from localagent.panel.read.sources import read_sheets
from localagent.panel.symbols import TICKER, match_symbols, parse_symbols

if TYPE_CHECKING:
    import pandas as pd

Holdings: TypeAlias = "str | Path | Sequence[str] | pl.DataFrame | pd.DataFrame"

_QUANTITIES = "quantity qty shares position weight 数量 股数 持仓 持仓数量 持股数量 证券数量 股票余额 股份余额 当前持仓"


def read_holdings(source: "Holdings | None", symbols: list[str], reading: ReadOptions) -> tuple[list[str], list[str]]:
    """The holdings as the data spells them, and those that it lacks."""
    if source is None:
        return [], []
    if isinstance(source, list | tuple | set):
        written = [str(symbol) for symbol in source]
    else:
        try:
            sheets = read_sheets(source, ReadOptions(encoding=reading.encoding), Log())
        except InputError as error:
            if not (isinstance(error.__cause__, NoTable) and "empty" in str(error)):
                raise InputError(f"--holdings: {error}") from error
            sheets = []
        written = [symbol for sheet in sheets for symbol in _symbols_in(sheet, symbols)]
    written = list(dict.fromkeys(written))
    matches = match_symbols(written, symbols)
    if written and not matches:
        raise InputError(f"--holdings: none of {listed(written)} is in the data, whose symbols are like {symbols[0]}")
    return list(matches.values()), [symbol for symbol in written if symbol not in matches]


def _symbols_in(sheet: Sheet, symbols: list[str]) -> list[str]:
    fields, cells = sheet.header.fields, sheet.cells

    def column(place: int) -> pl.Expr:
        return pl.col(str(place)).cast(pl.String).str.strip_chars()

    for place, field in enumerate(fields):
        if bare_key(field) in _QUANTITIES.split():
            cells = cells.remove(column(place).cast(pl.Float64, strict=False) == 0)
        elif field == "action":
            cells = cells.remove(column(place) == "sell")
        elif field == "date":
            cells = cells.filter(pl.col(str(place)) == pl.col(str(place)).max())
    options = [parse_symbols(cells[str(place)]).drop_nulls().to_list() for place in range(len(fields))]
    # In a file with no header, the first holding was taken for one.
    if headless := [place for place, field in enumerate(fields) if match_symbols([field], symbols)]:
        return [fields[headless[0]], *options[headless[0]]]
    named = [place for place, field in enumerate(fields) if "symbol" in roles_of(field)]
    place = max(named or range(len(fields)), key=lambda place: len(match_symbols(options[place], symbols)))
    first = [fields[place]] if not named and TICKER.fullmatch(fields[place]) else []
    return [symbol for symbol in (*first, *options[place]) if symbol in symbols or key_of(symbol) not in TOTALS]
