"""Which rows are bars."""

import polars as pl

from localagent.panel.aliases import HALT_FLAGS, PRICES, key_of
from localagent.panel.log import Log, listed
from localagent.panel.symbols import distinct


def with_close(table: pl.DataFrame, log: Log) -> pl.DataFrame:
    """Where there is only an adjusted close, it is the close."""
    if "close" in table.columns:
        return table
    adjusted = {f"adj_{name}": name for name in PRICES if f"adj_{name}" in table.columns}
    if raw := [name for name in PRICES if name in table.columns and name not in adjusted.values()]:
        log.warn(f"The close is adjusted, but {listed(raw)} may not be: there is no plain close to tell by how much.")
    log.mapping[:] = [(header, adjusted.get(name, name)) for header, name in log.mapping]
    return table.drop(*adjusted.values(), "adj_factor", "adj_divisor", strict=False).rename(adjusted)


def without_halts(frame: pl.DataFrame, log: Log) -> pl.DataFrame:
    close = frame["close"]
    log.warn_about(frame.filter(close < 0), "Left out {} with a negative close")
    unpriced = (close == 0).fill_null(True)
    log.warn_about(frame.filter(unpriced), "Left out {} with no close, as halted days")
    halted = unpriced
    for name in frame.columns:
        if marks := HALT_FLAGS.get(key_of(name)):
            halted |= frame[name].cast(pl.String).is_in(marks).fill_null(False)
    if "volume" in frame.columns and (idle := (frame["volume"] == 0).fill_null(False)).any():
        trades = frame["symbol"].filter(frame["volume"] > 0)
        halted |= idle.scatter(idle.arg_true(), frame["symbol"].filter(idle).is_in(distinct(trades).implode()))
    log.warn_about(frame.filter(halted & ~unpriced), "Left out {} with no volume or a halt flag, as halted days")
    log.halted_rows += int(halted.sum())
    dropped = halted | (close < 0)
    return frame.filter(~dropped) if dropped.any() else frame


def without_zero_prices(frame: pl.DataFrame, log: Log) -> pl.DataFrame:
    for name in (*PRICES, "volume", "amount"):
        if name in frame.columns and (wrong := frame[name] <= 0 if name in PRICES else frame[name] < 0).any():
            cause = "zero or less" if name in PRICES else "negative"
            log.warn_about(frame.filter(wrong), f"The {name} is {cause} in {{}}, and was read as missing")
            frame = frame.with_columns(frame[name].set(wrong, None))
    return frame
