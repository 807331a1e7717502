"""Which rows are one stock: a symbol may be spelled in several ways, or cover several series on an exchange."""

import polars as pl

from localagent.panel.aliases import SERIES, VENUES, key_of, vendor_column
from localagent.panel.log import Log, counted, listed
from localagent.panel.symbols import distinct, spellings

# A share moves between these series of India's NSE; the rest are its bonds, warrants and block deals.
SHARE_SERIES = ("EQ", "BE", "BZ", "SM", "ST", "SZ")
MOST_SERIES = 300
JUMP = 0.4


def with_one_spelling(frame: pl.DataFrame, close: str, log: Log) -> pl.DataFrame:
    """000001 and 1, or 600000.SH and sh600000, become one symbol unless their prices show two stocks."""
    symbols = distinct(frame["symbol"])
    usual = spellings(symbols)
    if not usual:
        return frame
    rows = frame.select("symbol", "date", close=close).filter(pl.col("symbol").is_in(list(usual)), pl.col("close") > 0)
    rows = rows.with_columns(usual=pl.col("symbol").replace_strict(usual)).sort("usual", "date", "symbol")
    switches = rows.with_columns(
        same_day=pl.col("date") == pl.col("date").shift(), move=pl.col("close").log().diff().abs()
    ).filter(pl.col("usual") == pl.col("usual").shift(), pl.col("symbol") != pl.col("symbol").shift())
    evidence = switches.group_by("usual").agg(
        clashes=(pl.col("move").filter("same_day") > 1e-6).mean() > 0.5, jumps=pl.col("move").max() > JUMP
    )
    # A code that only lost its zeros is the same stock even if it split on that very day.
    two_stocks = pl.col("clashes").fill_null(pl.col("jumps") & ~pl.col("usual").str.contains(r"^\d+$"))
    apart = set(evidence.filter(two_stocks)["usual"])
    if alike := [symbol for symbol in usual if usual[symbol] in apart]:
        log.warn(f"Symbols that differ only in spelling were kept apart, as their prices differ: {listed(alike, 4)}.")
    renamed = {symbol: own for symbol, own in usual.items() if own != symbol and own not in apart}
    if not renamed:
        return frame
    symbol, own = next(iter(renamed.items()))
    log.warn(
        f"Respelled {counted(len(renamed), 'symbol')} that the data also has in another form: {symbol!r} is {own!r}."
    )
    if not apart and len(widths := {len(own) for own in renamed.values() if own.isdecimal()}) == 1:
        width = widths.pop()  # A stock that was listed after the zeros were lost gets them too.
        renamed |= {code: code.zfill(width) for code in symbols if code.isdecimal() and code[0] != "0"}
    return frame.with_columns(pl.col("symbol").replace(renamed))


def share_series_only(frame: pl.DataFrame, log: Log) -> pl.DataFrame:
    """A company's bonds trade under its symbol, and on days when its shares do not."""
    for name in (name for name in frame.columns if key_of(name) in SERIES and frame.schema[name] == pl.String):
        if (frame[name] == SHARE_SERIES[0]).any():
            return _best_series(frame, name, SHARE_SERIES, log)
    return frame


def main_series_only(frame: pl.DataFrame, repeated: pl.DataFrame, close: str, log: Log) -> pl.DataFrame:
    """Where a label tells the `repeated` rows apart, and one label holds most of the file, that one is the stock."""
    key = ["symbol", "date"]
    if repeated.n_unique([*key, close]) == (days := repeated.n_unique(key)) or frame["symbol"].n_unique() < 3:
        return frame
    names = vendor_column("name", frame.columns)
    labels = [name for name, dtype in frame.schema.items() if dtype == pl.String or key_of(name) in SERIES]
    for name in sorted(labels, key=lambda name: key_of(name) not in SERIES):
        if name in ("symbol", names) or key_of(name) in VENUES or repeated.n_unique([*key, name]) < 1.9 * days:
            continue
        counts = frame[name].rename("label").value_counts(sort=True)["count"]
        if len(counts) <= MOST_SERIES and counts[0] >= 2 * counts[1] and 2 * counts[0] > len(frame):
            return _best_series(frame, name, (), log)
    return frame


def _best_series(frame: pl.DataFrame, name: str, shares: tuple[str, ...], log: Log) -> pl.DataFrame:
    """Each symbol keeps the `shares` series, or else the one that is commonest in the file."""
    series = frame[name].cast(pl.String).fill_null("").rename("series")
    by_count = series.value_counts().sort("count", "series", descending=[True, False])["series"]
    order = list(dict.fromkeys((*shares, *by_count)))
    rank = pl.lit(series.replace_strict(order, range(len(order))))
    kind = rank.clip(lower_bound=max(0, len(shares) - 1))
    ranked = frame.select("symbol", "date", rank=rank, kind=kind)
    best = (pl.col("kind") == pl.col("kind").min().over("symbol")) & (
        pl.col("rank") == pl.col("rank").min().over("symbol", "date")
    )
    kept = ranked.select(best).to_series()
    others = listed(series.filter(~kept).unique().sort().str.strip_suffix(".0"), 4)
    log.warn_about(frame.filter(~kept), f"Left out {{}} of a stock's other series, where {name} is {others}")
    return frame.filter(kept)
