"""Putting prices on one basis: adjustment for splits and dividends, and a vwap only where it can be trusted."""

import math

import polars as pl

from localagent.panel.aliases import ADJUSTMENTS, OTHER_PRICES, POSSIBLE_AMOUNTS, PRICES, bare_key, key_of, roles_of
from localagent.panel.log import Log, listed
from localagent.panel.symbols import distinct

TOLERANCE = 0.005  # Amounts and volumes are rounded, and can include trades made after hours.
MOST_MISSES = 0.005
MOST_MISSES_IN_A_STOCK = 0.1
USUAL_GAP = 0.02
SAMPLE = 20_000


def with_amount(frame: pl.DataFrame, log: Log) -> pl.DataFrame:
    """Where no header plainly names the amount, a column such as "Turnover" is it if it is volume times price."""
    if "amount" in frame.columns or "volume" not in frame.columns:
        return frame
    sample = frame.gather_every(len(frame) // SAMPLE + 1)
    for name, dtype in frame.schema.items():
        if dtype == pl.Float64 and bare_key(name) in POSSIBLE_AMOUNTS:
            gap = (pl.col(name) / pl.col("volume") / pl.col("close") - 1).abs()
            if sample.select(gap.median() < 0.1).item():
                log.note(f"{name} is about volume times price, so it is also the amount.")
                return frame.with_columns(amount=name)
    return frame


def with_vwap(frame: pl.DataFrame, log: Log) -> tuple[pl.DataFrame, bool | None]:
    """Add amount / volume as the vwap if it lies within the day's range throughout, and say whether it does."""
    if not {"amount", "volume"} <= set(frame.columns):
        return frame, None
    paid = pl.when((pl.col("volume") > 0) & (pl.col("amount") > 0)).then(pl.col("amount") / pl.col("volume"))
    sample = frame.gather_every(len(frame) // SAMPLE + 1)
    ratio = sample.select((paid / pl.col("close")).median()).item()
    if not ratio or not math.isfinite(ratio):
        return frame, None
    unit = 10.0 ** round(math.log10(ratio))  # Volume may be in lots of 100, and amount in thousands.
    vwap = paid / unit
    has_range = {"high", "low"} <= set(frame.columns)
    low, high = (pl.col("low"), pl.col("high")) if has_range else (pl.col("close") * 0.9, pl.col("close") * 1.1)
    miss = ~vwap.is_between(low * (1 - TOLERANCE), high * (1 + TOLERANCE)).fill_null(True)
    # Most disagreement shows in the sample already.
    if sample.select(miss.mean()).item() > 10 * MOST_MISSES or not _agrees(frame, vwap, miss, has_range):
        log.note("amount / volume disagrees with the prices, probably as only they are adjusted; it gives no vwap.")
        return frame, False
    if unit != 1:
        log.warn(f"amount / volume is {unit:g} times the price, as their units differ; vwap is in the prices' unit.")
    if "vwap" in frame.columns:
        return frame, True
    log.note("vwap was derived from amount and volume, on the bars where that lies within the day's range.")
    return frame.with_columns(vwap=pl.when(~miss).then(vwap)), True


def _agrees(frame: pl.DataFrame, vwap: pl.Expr, miss: pl.Expr, has_range: bool) -> bool:
    """A few bad ticks are no disagreement, but one stock that is off for weeks is."""
    if not has_range:  # Any one bar can be far from its close, but a stock's usual bar cannot.
        gaps = frame.group_by("symbol").agg(gap=(vwap / pl.col("close") - 1).median().abs())["gap"]
        if (gaps > USUAL_GAP).any():
            return False
    misses = frame.select(miss).to_series()
    if not misses.any():
        return True
    stocks = frame.select("symbol", miss=misses).group_by("symbol").agg(pl.col("miss").sum(), pl.len())
    off = stocks.filter(pl.col("miss") > 2, pl.col("miss") > MOST_MISSES_IN_A_STOCK * pl.col("len"))
    return misses.sum() <= MOST_MISSES * len(frame) and off.is_empty()


def price_columns(bars: pl.DataFrame) -> list[str]:
    """Those that an adjustment applies to. Ask before any join, which can add the prices of an index."""
    return [
        name
        for name, dtype in bars.schema.items()
        if dtype == pl.Float64
        and ({key_of(name), bare_key(name)} & OTHER_PRICES or (len(name) > 1 and roles_of(name).keys() & PRICES))
    ]


def adjusted(frame: pl.DataFrame, prices: list[str], log: Log) -> tuple[pl.DataFrame, bool]:
    """Apply an adjusted close or an adjustment factor to `prices`, and say whether any price changed."""
    ratios = {
        "adj_close": pl.col("adj_close") / pl.col("close"),
        "adj_factor": pl.col("adj_factor"),
        "adj_divisor": 1 / pl.col("adj_divisor"),
    }
    source = next((name for name in ratios if name in frame.columns), None)
    if source is None:
        if frame.schema.get("factor") == pl.Float64:
            log.warn(
                "The factor column was not applied; if prices are not adjusted yet, pass --column adj_factor=factor."
            )
        return frame, False
    header = next((header for header, name in log.mapping if name == source), source)
    given = frame.select(pl.when(ratios[source].is_finite() & (ratios[source] > 0)).then(ratios[source])).to_series()
    if source != "adj_close" and _marks_events(frame["symbol"], given):
        log.warn(f"{header!r} was not applied: it marks the day of each split, and is not a cumulative factor.")
        return frame, False
    ratio = _filled(frame, given, header, log)
    only_adjusted = {
        f"adj_{name}": name for name in PRICES if f"adj_{name}" in frame.columns and name not in frame.columns
    }
    log.mapping[:] = [(header, only_adjusted.get(name, name)) for header, name in log.mapping]
    result = frame.rename(only_adjusted).drop(ADJUSTMENTS, strict=False)
    if (ratio == 1).all():
        log.note(f"{header!r} changes no price.")
        return result, False
    result = result.with_columns(pl.col(prices) * ratio)
    if source == "adj_close":  # As written, without the rounding of a division and a product.
        result = result.with_columns(frame[source].zip_with(given.is_not_null(), result["close"]).alias("close"))
    log.warn(f"All prices were adjusted with {header!r}; --no-adjust leaves them as written.")
    if _adds_jumps(frame["symbol"], frame["close"], ratio):
        log.warn(f"Adjusting with {header!r} adds jumps to the prices, so they were probably adjusted already.")
    return result, True


def _marks_events(symbol: pl.Series, ratio: pl.Series) -> bool:
    """Whether it is 1 but for single bars, after each of which it is 1 again."""
    differs = (ratio != 1).fill_null(False)
    same_stock = (symbol == symbol.shift()).fill_null(False)
    lasts = differs & same_stock & differs.shift(fill_value=False)
    inside = differs & same_stock & same_stock.shift(-1, fill_value=False)
    return inside.any() and not lasts.any()


def _filled(frame: pl.DataFrame, given: pl.Series, header: str, log: Log) -> pl.Series:
    if not given.has_nulls():
        return given
    nearest = pl.col("ratio").forward_fill().backward_fill().over("symbol")
    ratio = frame.select("symbol", ratio=given).select(nearest).to_series()
    gaps = frame.filter(given.is_null() & ratio.is_not_null())
    log.warn_about(gaps, f"{header!r} is missing in {{}}, adjusted like a neighbouring bar")
    if ratio.has_nulls():
        stocks = listed(distinct(frame["symbol"].filter(ratio.is_null())), 3)
        log.warn(f"{header!r} has no values for {stocks}, whose prices stay as written.")
    return ratio.fill_null(1)


def _adds_jumps(symbol: pl.Series, close: pl.Series, ratio: pl.Series) -> bool:
    step, move = ratio.log().diff(), close.log().diff()
    events = (symbol == symbol.shift()) & (step.abs() > 0.1)
    return bool((move + step).filter(events).abs().sum() > move.filter(events).abs().sum())
