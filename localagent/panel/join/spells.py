"""Lists of members, and other values that hold for a spell: from the day a stock entered to the day before it left."""

from datetime import date

import polars as pl

from localagent.panel.aliases import INDEXES, MEMBERSHIP, NAMES, WEIGHTS, key_of
from localagent.panel.join.as_of import as_of
from localagent.panel.join.timing import KNOWN, as_first_published
from localagent.panel.log import PLACE, Log, listed
from localagent.panel.read.names import identifier
from localagent.panel.read.repeats import RARE

ALWAYS, NEVER = date(1800, 1, 1), date(9999, 1, 1)
MOST_INDICES = 12
"""Beyond this they are industries or themes, and get no columns of their own."""


def membership_flags(table: pl.DataFrame, values: list[str]) -> list[str]:
    """In a list of members, the columns that are 0 for a stock it leaves out: weights, or flags that are always 1."""
    numeric = [name for name in values if table[name].dtype == pl.Float64]
    weights = [name for name in numeric if key_of(name) in WEIGHTS]
    flags = [
        name for name in numeric if name in weights or (MEMBERSHIP.search(name) and table[name].eq_missing(1).all())
    ]
    return flags if (weights or flags == numeric) and "announced" not in table.columns else []


def only_labels(values: list[str]) -> bool:
    """Whether these only say what a stock or an index is called, so that being listed is all that a row tells."""
    return all(key_of(name) in NAMES | INDEXES for name in values)


def index_column(table: pl.DataFrame, values: list[str], *, lists_members: bool) -> str | None:
    """The column that tells several indices' rows apart."""
    labels = [name for name in values if table[name].dtype == pl.String and table[name].n_unique() > 1]
    if known := [name for name in labels if key_of(name) in INDEXES]:
        return known[0]
    key = ["symbol", KNOWN] if KNOWN in table.columns else ["symbol"]
    for name in (name for name in labels if lists_members and key_of(name) not in NAMES):
        is_one_a_date = KNOWN in key and table.n_unique([KNOWN, name]) == table[KNOWN].n_unique() < len(table) / 2
        matched = table.drop_nulls("symbol")
        if (
            is_one_a_date
            or _each_adds_up(table, [*key[1:], name])
            or matched.n_unique([*key, name]) == len(matched) > matched.n_unique(key)
        ):
            return name
    return None


def _each_adds_up(table: pl.DataFrame, key: list[str]) -> bool:
    """Whether the weights of each group come to 1, or to 100%."""
    weight = next((name for name in table.columns if key_of(name) in WEIGHTS and table[name].dtype == pl.Float64), None)
    sums = table.group_by(key).agg(total=pl.col(weight).sum())["total"] if weight else pl.Series([0.0])
    return any(((sums / whole - 1).abs() < 0.05).all() for whole in (1, 100))


def lists_as_spells(table: pl.DataFrame, index: str | None) -> pl.DataFrame:
    """Each date's list replaces the one before of the same index, so a stock that it omits has left."""
    group = [index] if index else []
    following = pl.col(KNOWN).shift(-1)
    lists = table.select(*group, KNOWN).unique().sort(KNOWN)
    lists = lists.with_columns(left=following.over(group) if group else following)
    return table.drop("left", strict=False).join(lists, on=[*group, KNOWN], nulls_equal=True)


def during(
    bars: pl.DataFrame, spells: pl.DataFrame, values: list[str], flags: list[str], index: str | None, log: Log
) -> pl.DataFrame:
    """`spells` start on KNOWN and may have a `left`. `flags` are 0 outside them, and the other values missing."""
    by = ["symbol"] if "symbol" in spells.columns else []
    key = [*by, KNOWN, *([index] if index else [])]
    if "left" not in spells.columns:
        following = pl.col(KNOWN).shift(-1)
        starts = spells.select(*by, KNOWN).unique().sort(KNOWN)
        spells = spells.join(starts.with_columns(left=following.over(by) if by else following), on=[*by, KNOWN])
    left = pl.col("left").fill_null(NEVER).max().over(key)
    spells = as_first_published(spells.drop_nulls(by).select(*by, KNOWN, *values, PLACE, left=left), key, log)
    changes, clashing = _changes(spells, by, values, index)
    added = as_of(bars, changes, values)
    if index and len(indices := spells[index].drop_nulls().unique().sort()) > 1:
        own: list[pl.Series] = []
        for code in indices if len(indices) <= MOST_INDICES else ():
            part = as_of(bars, _changes(spells.filter(pl.col(index) == code), by, flags, None)[0], flags)
            own += [column.fill_null(0.0).rename(identifier(f"{column.name}_{code}")) for column in part]
        added = added.with_columns(own)
        columns = f"use one of {listed(column.name for column in own)}, or " if own else ""
        for name in clashing:
            log.unusable[name] = (
                f"{name} cannot be used, as some stocks are in several of {listed(indices)} at once; "
                f"{columns}pass --where {index}={indices[0]}"
            )
        if own:
            log.warn(
                f"{listed(flags)} covers all of {listed(indices)}; each has its own: {listed(c.name for c in own)}."
            )
    return added.with_columns(pl.col(flags).fill_null(0.0))


def _changes(
    spells: pl.DataFrame, by: list[str], values: list[str], index: str | None
) -> tuple[pl.DataFrame, list[str]]:
    """A row for each day on which a spell starts or ends, and the columns in which indices disagree.

    Where two spells of one index overlap, the later one's values hold.
    """
    edges = pl.concat([spells.select(*by, KNOWN), spells.select(*by, pl.col("left").alias(KNOWN))])
    edges = edges.unique().sort(*by, KNOWN).with_row_index("#edge")
    ends = edges.rename({KNOWN: "left", "#edge": "#end"})
    spells = spells.join(edges, on=[*by, KNOWN]).join(ends, on=[*by, "left"]).filter(pl.col("#edge") < pl.col("#end"))
    active = spells.sort(KNOWN, PLACE).with_columns(pl.int_ranges("#edge", "#end", dtype=pl.UInt32)).explode("#edge")
    clashing = []
    if index:
        active = active.unique(["#edge", index], keep="last", maintain_order=True)
        counts = active.group_by("#edge").agg(pl.col(values).drop_nulls().n_unique() > 1)
        # Vendors let a stock's old industry and its new one share a day now and then.
        clashing = [
            name for name in values if counts[name].sum() > RARE * len(counts) * (spells[name].dtype == pl.String)
        ]
    current = active.select("#edge", *values).unique("#edge", keep="last")
    return edges.join(current, on="#edge", how="left"), clashing
