"""Which bars are at a daily price limit, where nobody can buy (up) or sell (down)."""

import re
from collections.abc import Sequence
from datetime import date
from typing import Literal

import numpy as np
import polars as pl
from numpy.typing import NDArray

from localagent.panel.aliases import key_of, vendor_column
from localagent.panel.panel import Panel
from localagent.panel.symbols import EXCHANGES

Mask = NDArray[np.bool_]
Floats = NDArray[np.float64]
Rows = NDArray[np.intp]
Board = Literal["main", "chinext", "star", "beijing"]

LOCKED_MOVE = 0.045
"""In any market, a bar with no range is locked if it moved this far."""
MARGIN = 0.005
"""Limit prices are rounded to the tick, so a move can fall a little short of the limit."""
LIMITS: dict[Board | None, float] = {"main": 0.1, "chinext": 0.2, "star": 0.2, "beijing": 0.3, None: np.inf}
ST_LIMIT = 0.05
CHINEXT_REFORM = date(2020, 8, 24)
ROUNDING = 1e-10
SINGLE_PRECISION = 1e-6

_UP_HEADERS = "uplimit highlimit limitup upperlimit limitupprice upstopprice sdqlimit 涨停价 漲停價"
_DOWN_HEADERS = "downlimit lowlimit limitdown lowerlimit limitdownprice downstopprice sdqstopping 跌停价 跌停價"
_EXCHANGE = "|".join(EXCHANGES)
_CODE = re.compile(rf"(?:.*[_ ])??(?:({_EXCHANGE})[.#:_]?)?(\d{{1,6}})(?:[._ ]?({_EXCHANGE})| (c[hgs]) equity)?")
_BOARDS: dict[Board, dict[str, str]] = {
    "star": {"sh": "68[89]"},
    "chinext": {"sz": "30"},
    "beijing": {"bj": "4[03]|8[2378]|92"},
    "main": {"sh": "60|900", "sz": "00[0-4]|20[01]"},
}


def price_limits(panel: Panel, at: Literal["close", "open"] = "close") -> tuple[Mask, Mask]:
    """For each of the frame's rows, whether its close (or open) is limit-up, and whether it is limit-down."""
    up, down = _by_move(panel, at)
    names = [_find(panel.numeric_columns, headers) for headers in (_UP_HEADERS, _DOWN_HEADERS)]
    if not any(names):
        return up, down
    price, ceiling, floor = (_column(panel, name, at) for name in (at, *names))
    # A price beyond its own limits shows that they are on another basis, are placeholders, or are yes/no flags.
    beyond = (price > ceiling * (1 + SINGLE_PRECISION)) | (price < floor * (1 - SINGLE_PRECISION)) | (ceiling <= floor)
    for locked, limit in ((up, ceiling), (down, floor)):
        if ((limit > 0) & (limit != 1)).any():
            np.copyto(locked, np.abs(price - limit) <= SINGLE_PRECISION * limit, where=~beyond & (limit > 0))
    return up, down


def boards(symbols: Sequence[str]) -> list[Board | None]:
    """The board of each A-share, and None for any other symbol.

    Korea, Japan and others also number their stocks, so codes with no exchange count only if most of them fit.
    """
    codes = [_CODE.fullmatch(symbol.casefold()) for symbol in symbols]
    found = [code and _board(code[2].zfill(6), EXCHANGES.get(code[1] or code[3])) for code in codes]
    bare = {place: code[2] for place, code in enumerate(codes) if code and not (code[1] or code[3] or code[4])}
    fitting = [code for place, code in bare.items() if found[place]]
    chinese = 3 * len(fitting) > 2 * len(bare) and any(len(code) == 6 for code in fitting)
    return [board if chinese or place not in bare else None for place, board in enumerate(found)]


def _board(code: str, exchange: str | None) -> Board | None:
    for board, prefixes in _BOARDS.items():
        if any(exchange in (None, market) and re.match(prefix, code) for market, prefix in prefixes.items()):
            return board
    return None


def _by_move(panel: Panel, at: str) -> tuple[Mask, Mask]:
    """The limits that the move from the previous close gives away."""
    frame = panel.frame
    stocks = frame["symbol"].rle().struct.unnest()
    ends = stocks["len"].cum_sum().to_numpy()
    closes = panel.adjusted("close").to_numpy()
    with np.errstate(all="ignore"):
        moves = (closes if at == "close" else panel.adjusted(at).to_numpy())[1:] / closes[:-1]
    moves -= 1
    moves[ends[:-1] - 1] = 0
    rows = np.flatnonzero((moves >= LOCKED_MOVE - ROUNDING) | (moves <= ROUNDING - LOCKED_MOVE)) + 1
    move = moves[rows - 1]
    price, high, low = (_column(panel, name, at, rows) for name in (at, "high", "low"))

    locked = np.abs(high - low) <= ROUNDING * high
    if panel.frequency == "daily":
        limits = _limits(panel, rows, boards(stocks["value"].to_list()), ends.searchsorted(rows, side="right"))
        short_of_extreme = np.where(move > 0, high - price, price - low) > ROUNDING * price
        locked = locked | (~short_of_extreme & (np.abs(move) >= limits - MARGIN - ROUNDING))
    up, down = np.zeros((2, frame.height), np.bool_)
    up[rows], down[rows] = locked & (move > 0) & np.isfinite(move), locked & (move < 0)
    return up, down


def _limits(panel: Panel, rows: Rows, by_stock: list[Board | None], stocks: Rows) -> Floats:
    board = np.array(by_stock, dtype=object)
    unreformed = (board == "chinext")[stocks] & (panel.frame["date"].gather(rows) < CHINEXT_REFORM).to_numpy()
    main = np.where(_special_treatment(panel, rows), ST_LIMIT, LIMITS["main"])
    return np.where((board == "main")[stocks] | unreformed, main, np.array([LIMITS[each] for each in by_stock])[stocks])


def _special_treatment(panel: Panel, rows: Rows) -> Mask:
    marked = pl.repeat(False, len(rows), eager=True)
    if flag := vendor_column("is_st", panel.frame.columns):
        marked = panel.frame[flag].gather(rows).cast(pl.String).str.contains(r"(?i)^(1|1\.0|true|y|yes|是|\*?st)$")
    elif name := vendor_column("name", panel.text_columns):
        marked = panel.frame[name].gather(rows).str.normalize("NFKC").str.contains(r"^(XD|XR|DR)?S?\*?ST($|[^A-Za-z])")
    return marked.fill_null(False).to_numpy()


def _find(columns: Sequence[str], headers: str) -> str | None:
    return next((name for name in columns if key_of(name) in headers.split()), None)


def _column(panel: Panel, name: str | None, beside: str, rows: Rows | None = None) -> Floats:
    """A price's values; a single NaN if the panel has none that can be set against the price `beside`."""
    estimated = panel.estimated
    if name not in panel.numeric_columns or name in panel.unusable or (name in estimated) != (beside in estimated):
        return np.array([np.nan])
    return (panel.frame[name] if rows is None else panel.frame[name].gather(rows)).to_numpy()
