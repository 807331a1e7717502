"""Symbols stay as written; these rules only decide which ones name the same stock."""

import re
from collections import defaultdict
from collections.abc import Iterable
from functools import lru_cache

import polars as pl

_EXCHANGES = {"sh": "sh ss xshg sse shse", "sz": "sz xshe szse", "bj": "bj bse", "hk": "hk xhkg"}
EXCHANGES = {spelling: exchange for exchange, spellings in _EXCHANGES.items() for spelling in spellings.split()}

TICKER = re.compile(r"[A-Z\d^][A-Z\d.\-=^/& ]*(Equity|Index)?|[a-z]{0,2}\.?\d{4,}\S*")

# A code may follow other words, as it does in a file's name.
_CODE = re.compile(
    r"(?:.*[_ ])??(?:(?P<before>{0})[.#:_]?)?(?P<code>\d+)(?:[._ ]?(?P<after>{0})| c[hgs] equity)?".format(
        "|".join(EXCHANGES)
    )
)
_US_MARKET = re.compile(r"^(nasdaq|nyse|amex):|(\.(us|o|oq|n)| u[snw]( equity)?)$")


def distinct(column: pl.Series) -> pl.Series:
    """The values in order of first appearance. Labels come in long runs, and skipping those beats hashing them."""
    return column.filter(column.ne_missing(column.shift()) | column.is_null()).unique(maintain_order=True)


def parse_symbols(column: pl.Series) -> pl.Series:
    """Text without the quotes that guard leading zeros in Excel; null where blank."""
    if column.dtype.is_float():
        column = column.fill_nan(None).cast(pl.String).str.strip_suffix(".0")
    column = column.cast(pl.String)
    written = distinct(column)
    clean = written.str.strip_chars().str.replace(r'^="(.*)"$', "$1").str.strip_chars("'\" ").replace("", None)
    clean = clean.str.normalize("NFC").str.replace(r"^(\d+)\.0$", "$1")
    return column if clean.equals(written) else column.replace_strict(written, clean)


def match_symbols(theirs: Iterable[str], ours: Iterable[str]) -> dict[str, str]:
    """Their symbol -> ours. 600000.SH, sh.600000 and 600000 match; 000001.SH and 000001.SZ do not."""
    known = set(ours)
    by_code = defaultdict(list)
    for symbol in known:
        code, exchange = _parts(symbol)
        by_code[code].append((symbol, exchange))
    claims = defaultdict(list)
    for symbol in theirs:
        code, exchange = _parts(symbol)
        fitting = [own for own, market in by_code[code] if _may_be_one(exchange, own, market)]
        if symbol in known or len(fitting) == 1:
            claims[symbol if symbol in known else fitting[0]].append(symbol)
    matches: dict[str, str] = {}
    for own, symbols in claims.items():
        exchanges = {_parts(symbol)[1] for symbol in symbols} - {None}
        matches |= {symbol: own for symbol in symbols if len(exchanges) <= 1 or symbol == own}
    return matches


def spellings(symbols: Iterable[str]) -> dict[str, str]:
    """Symbols that seem to name the same stock as another, such as 000001 and 1 -> the fullest of them."""
    by_code = defaultdict(list)
    for symbol in sorted(symbols, key=lambda symbol: (-len(symbol), symbol)):
        if not re.search(r"[^\W\d]{3}.*[_ ]\d|^[^\W\d]+[_ ]\d{1,4}$", symbol):  # AAPL_2023 is not the code 2023.
            by_code[_parts(symbol)[0]].append(symbol)
    usual: dict[str, str] = {}
    for alike in (alike for alike in by_code.values() if len(alike) > 1):
        markets = {symbol: _parts(symbol)[1] for symbol in alike}
        exchanges = set(markets.values()) - {None}
        firsts: dict[object, str] = {}
        for symbol, market in markets.items():
            only = next(iter(exchanges)) if len(exchanges) == 1 else None
            market = market or (only if _may_be_one(only, symbol, None) else None)
            # 00700 is in Hong Kong and 000700 in Shenzhen: neither has lost a zero.
            is_padded = symbol.isdecimal() and symbol[0] == "0" and market is None
            first = firsts.setdefault(market, symbol)
            if first != symbol and not (is_padded and first.isdecimal()):
                usual |= {first: first, symbol: first}
    return dict(sorted(usual.items(), key=lambda pair: pair[::-1]))


def is_index(symbol: str) -> bool:
    """Whether the code itself says so, as 000300.SH, sz399001 and ^GSPC do."""
    found = _CODE.fullmatch(symbol.casefold())
    exchange = EXCHANGES.get(found["before"] or found["after"]) if found else None
    starts = {"sh": ("00", "88", "99"), "sz": ("39",), "bj": ("899",)}.get(exchange or "", ())
    return symbol.startswith("^") or bool(found and len(found["code"]) == 6 and found["code"].startswith(starts))


def _may_be_one(exchange: str | None, ours: str, market: str | None) -> bool:
    if market is None and exchange == "sh" and re.fullmatch(r"000\d{3}", ours):
        return False  # In Shanghai these codes are indexes; the stocks are in Shenzhen.
    return None in (exchange, market) or exchange == market


@lru_cache(maxsize=1 << 15)
def _parts(symbol: str) -> tuple[str, str | None]:
    text = symbol.casefold()
    if found := _CODE.fullmatch(text):
        return found["code"].lstrip("0"), EXCHANGES.get(found["before"] or found["after"])
    return re.sub(r"[-/ ]", ".", _US_MARKET.sub("", text)), None
