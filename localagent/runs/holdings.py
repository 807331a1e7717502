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
    fields, cells, known = sheet.header.fields, _still_held(sheet), set(symbols)
    if sheet.cells.is_empty() and len(match_symbols([field for field in fields if not _is_count(field)], symbols)) > 1:
        return list(filter(None, fields))  # All on one line.
    named = [place for place, field in enumerate(fields) if "symbol" in roles_of(field) and field not in known]
    columns = []
    for place in named or range(len(fields)):
        # In a file with no header, the first holding was taken for one.
        first = [fields[place]] if not named and (fields[place] in known or TICKER.fullmatch(fields[place])) else []
        columns.append([*first, *parse_symbols(cells[str(place)]).drop_nulls()])
    # Row numbers and quantities can pass for codes that lost their zeros, but are shorter than real ones.
    best = max(columns, key=lambda column: sum(map(len, match_symbols(column, symbols))))
    return [symbol for symbol in best if symbol in known or key_of(symbol) not in TOTALS]


def _still_held(sheet: Sheet) -> pl.DataFrame:
    fields, cells = sheet.header.fields, sheet.cells
    if fields == ["date", "symbol", "weight"]:  # A backtest's holdings. In other tables, a date may be a purchase's.
        cells = cells.filter(pl.col("0") == pl.col("0").max())
    for place, field in enumerate(fields):
        column = pl.col(str(place)).cast(pl.String).str.strip_chars()
        if bare_key(field) in _QUANTITIES.split():
            cells = cells.remove(column.cast(pl.Float64, strict=False) <= 0)
        elif field == "action":
            cells = cells.remove(column == "sell")
    return cells


def _is_count(cell: str) -> bool:
    return cell.isdigit() and len(cell) < 5
