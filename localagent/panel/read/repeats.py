"""Rows that share a key: merged where they agree, and never chosen between by chance."""

from collections.abc import Collection

import polars as pl

from localagent.errors import InputError
from localagent.panel.aliases import BOOKKEEPING, DISTRIBUTIONS, key_of, roles_of
from localagent.panel.log import PLACE, Log, listed, quoted
from localagent.panel.read.dates import TIME

ROUNDING = 1e-6  # As between a file of 32-bit floats and one of decimals.
RARE = 0.01
INTRADAY = 0.1


def without_repeats(frame: pl.DataFrame, key: list[str], essential: Collection[str], log: Log) -> pl.DataFrame:
    """One row for each key, in no particular order."""
    repeated = frame.select(pl.struct(key).is_duplicated()).to_series()
    if not repeated.any():
        return frame
    return pl.concat([frame.filter(~repeated), merged_repeats(frame.filter(repeated), key, len(frame), essential, log)])


def merged_repeats(
    rows: pl.DataFrame, key: list[str], total: int, essential: Collection[str], log: Log
) -> pl.DataFrame:
    """One row for each key of `rows`, which are the repeated ones of a table of `total`.

    Where they differ in an `essential` column, or in all, the table is refused. Another column is missing in those
    rows if they are rare, and unusable if not.
    """
    rows = rows.sort(PLACE)
    values = [name for name in rows.columns if name not in (*key, PLACE)]
    compared = [name for name in values if key_of(name) not in BOOKKEEPING]
    groups = rows.group_by(key, maintain_order=True)
    merged = groups.agg(pl.col(PLACE, *values).first(ignore_nulls=True))
    differs = groups.agg(_differs(name, rows.schema[name]) for name in compared)
    differing = [name for name in compared if differs[name].any()]
    later = rows.filter(~pl.struct(key).is_first_distinct())
    if not differing:
        log.warn_about(later, "Collapsed exact duplicates: {}")
        return merged.select(rows.columns)

    def pair(name: str) -> tuple[dict[str, object], dict[str, object]]:
        group = rows.join(differs.filter(name).select(key).head(1), key, nulls_equal=True).sort(PLACE).drop_nulls(name)
        return group.row(0, named=True), group.filter(pl.col(name) != pl.col(name).first()).row(0, named=True)

    clocks = [name for name in differing if name == TIME or "date" in roles_of(name)]
    fatal = [name for name in differing if name in essential]
    if clocks and (fatal or len(later) > INTRADAY * total):
        raise InputError(f"{_both(*pair(clocks[0]), key, 'intraday bars', log)}; only daily bars can be used")
    is_rare = {name: differs[name].sum() <= RARE * total for name in differing}
    if fatal or (differing == compared and not any(is_rare.values())):
        raise InputError(_conflict(*pair(name := (fatal or differing)[0]), key, name, log))
    for name in differing:
        if key_of(name) in DISTRIBUTIONS and rows.schema[name] == pl.Float64:
            once = rows.unique([*key, *compared], maintain_order=True).group_by(key, maintain_order=True)
            replacement = once.agg(pl.col(name).sum())[name]
        else:
            replacement = merged[name].clear(len(merged))
            if not is_rare[name] and name != TIME:
                log.unusable[name] = f"{name} cannot be used: {_conflict(*pair(name), key, name, log)}"
        merged = merged.with_columns(replacement.zip_with(differs[name], merged[name]))
    summed = [name for name in differing if key_of(name) in DISTRIBUTIONS]
    lost = [name for name in differing if name not in (*summed, TIME)]
    fates = [f"{listed(names)} {fate}" for names, fate in ((summed, "summed"), (lost, "missing")) if names]
    log.warn_about(
        later, "Merged repeated rows" + (f", with {' and '.join(fates)} where they differ" * bool(fates)) + ": {}"
    )
    return merged.select(rows.columns)


def _differs(name: str, dtype: pl.DataType) -> pl.Expr:
    low, high = pl.col(name).min(), pl.col(name).max()
    return (high - low > ROUNDING * high.abs() if dtype == pl.Float64 else high != low).fill_null(False)


def _both(first: dict[str, object], second: dict[str, object], key: list[str], what: str, log: Log) -> str:
    subject = " on ".join(quoted(first[name]) if name == "symbol" else str(first[name]) for name in key[:2])
    return f"{' and '.join(log.where(int(str(row[PLACE]))) for row in (first, second))} are {what} of {subject}"


def _conflict(first: dict[str, object], second: dict[str, object], key: list[str], name: str, log: Log) -> str:
    differing = [other for other in first if other != PLACE and first[other] != second[other]]
    labels = [other for other in differing if isinstance(first[other], str)]
    fix = ""
    if labels := labels or [other for other in differing if key_of(other).endswith(("flag", "type"))]:
        header = next((header for header, mapped in reversed(log.mapping) if mapped == labels[0]), labels[0])
        value = str(first[labels[0]]).removesuffix(".0")
        fix = f"; keep one with --where {header}={value}, or if that names the stock, pass --column symbol={header}"
    rows = _both(first, second, key, "conflicting duplicates", log)
    return f"{rows}: {name} is {first[name]!r} and {second[name]!r}{fix}"
