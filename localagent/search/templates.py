"""Short formulas of the usual shapes: a statistic, over a window, of something that can be measured on each bar."""

from collections.abc import Iterator, Sequence
from itertools import combinations, product
from random import Random

OPEN_GAP = "open / delay(close, 1) - 1"
MOVES = ("returns", OPEN_GAP, "close / open - 1", "demean(returns)")
CANDLE = (
    *("high / low - 1", "close / low - 1", "high / close - 1", "high / open - 1", "open / low - 1"),
    *("high / max(open, close) - 1", "min(open, close) / low - 1", "(high + low) / (open + close)"),
    *("high / delay(close, 1) - 1", "low / delay(close, 1) - 1", "vwap / close - 1"),
)
SIZES = ("abs(returns)", "abs(demean(returns))", f"abs({OPEN_GAP})", "rank(returns)", "returns > 0")
ACTIVITY = (
    *("volume / ts_mean(volume, 20)", "log(volume / delay(volume, 1))", "log(amount)", "rank(amount)"),
    *("abs(returns) / amount", "(high / low - 1) / amount", "returns * volume / ts_mean(volume, 20)"),
)
QUANTITIES = (*MOVES, *ACTIVITY, *SIZES, *CANDLE)
PAIRED = (
    *("close", "volume", "returns", "high / low", "log(volume / delay(volume, 1))", "cs_mean(returns)"),
    *("open / delay(close, 1)", "close / open", "high / close", "rank(amount)"),
)
PATHS = (
    *("pct_change(close, {d})", "close / ts_mean(close, {d})", "close / ts_max(high, {d})", "close / ts_min(low, {d})"),
    *("ts_zscore(close, {d})", "ts_zscore(volume, {d})", "volume / ts_mean(volume, {d})", "ts_std(amount, {d})"),
    *("ts_std(volume, {d}) / ts_mean(volume, {d})", "ts_resid(close, {d}) / close", "ts_rsquare(close, {d})"),
    *("ts_max(high, {d}) / ts_min(low, {d})", "ts_corr(high, low, {d})", "ts_beta(returns, cs_mean(returns), {d})"),
    *("ts_mean(volume, 5) / ts_mean(volume, {d})", "delta(volume, {d}) / ts_sum(abs(delta(volume, 1)), {d})"),
    *("ts_argmax(high, {d})", "ts_argmin(low, {d})", "ts_std(close, {d}) / close"),
)
OPENING_STATISTICS = ("ts_mean({x}, 10)", "wma({x}, 5)", "{x}", "wma({x}, 60)", "ts_std({x}, 20)", "ts_max({x}, 5)")
STATISTICS = (
    *("ts_mean({x}, {d})", "wma({x}, {d})", "wma({x}, {d})", "ts_std({x}, {d})", "ts_max({x}, {d})"),
    *("ts_min({x}, {d})", "ts_zscore({x}, {d})", "ts_skew({x}, {d})", "ts_mean({x}, {d}) / ts_std({x}, {d})"),
    *("ts_mean({x}, 5) - ts_mean({x}, {d})", "ts_mean({x}, 20) - ts_mean({x}, 120)", "ts_mean_if({x}, {c}, {d})"),
    *("ts_corr({x}, {y}, {d})", "ts_corr({x}, {y}, {d})", "ts_corr({x}, {y}, {d})", "ts_corr({x}, delay({y}, 1), {d})"),
    *("wma(rank({x}) * rank({y}), {d})", "ts_mean(({x}) * ({z}), {d})", "group_mean(ts_mean({x}, {d}), {g})"),
)
CONDITIONS = ("returns > 0", "returns < 0", "volume > ts_mean(volume, 20)", "cs_mean(returns) < 0")
COLUMN_STATISTICS = (
    *("{x}", "ts_mean({x}, 5)", "ts_mean({x}, 20)", "delta({x}, 20)", "ts_zscore({x}, 60)", "1 / {x}"),
    *("{x} / close", "delta({x}, 1)", "delta({x}, 60)", "{x} / ts_mean({x}, 60)", "ts_std({x}, 20)"),
)
PAIRINGS = ("rank({x}) * rank({y})", "rank({x}) - rank({y})", "ts_corr({x}, {y}, 20)")
PARTNERS = ("pct_change(close, 20)", "volume / ts_mean(volume, 20)", "ts_std(returns, 20)", OPEN_GAP)
WINDOWS = (3, 5, 5, 10, 10, 20, 20, 40, 60, 120, 240)
OWN_SHARE = 0.3


def about_columns(columns: Sequence[str], *, together: bool = False) -> list[str]:
    """With `together`, also formulas that set the columns against one another, and against prices and volumes."""
    formulas = [statistic.format(x=column) for statistic, column in product(COLUMN_STATISTICS, columns)]
    if together and columns:
        pairs = [*combinations(columns, 2), *product(columns, PARTNERS)]
        formulas += [pairing.format(x=x, y=y) for (x, y), pairing in product(pairs, PAIRINGS)]
    return formulas


def opening() -> Iterator[str]:
    """A broad first look, the most usual first. A formula may need a column that the panel lacks."""
    yield "close"
    for index, statistic in enumerate(OPENING_STATISTICS):
        yield from (statistic.format(x=x) for x in QUANTITIES)
        if window := {0: 10, 3: 40}.get(index):
            yield from (f"ts_corr({x}, {y}, {window})" for x, y in combinations(PAIRED, 2))
        yield from (path.format(d=(60, 10, 5, 20, 120, 240)[index]) for path in PATHS)


def drawn(random: Random, columns: Sequence[str], groups: Sequence[str], longest_window: int) -> str:
    window = min(random.choice(WINDOWS), longest_window)
    own = columns and random.random() < OWN_SHARE
    if not own and random.random() < 0.1:
        return random.choice(PATHS).format(d=window)
    return random.choice(STATISTICS).format(
        x=random.choice(columns if own else QUANTITIES),
        y=random.choice((*PAIRED, *QUANTITIES)),
        z=random.choice(MOVES),
        c=random.choice(CONDITIONS),
        g=random.choice(groups or ("",)),
        d=window,
    )
