"""Putting prices on one basis: adjustment for splits and dividends, and a vwap only where it can be trusted."""

import math

import polars as pl

from localagent.panel.aliases import ADJUSTMENTS, OTHER_PRICES, PRICES, key_of
from localagent.panel.log import Log

TOLERANCE = 0.005  # Amounts and volumes are rounded, and can include trades made after hours.
MOST_MISSES = 0.005
MOST_MISSES_IN_A_STOCK = 0.1
USUAL_GAP = 0.02
SAMPLE = 20_000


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


def adjusted(frame: pl.DataFrame, log: Log) -> tuple[pl.DataFrame, bool]:
    """Apply an adjusted close or an adjustment factor to every price, and say whether any price changed."""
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
    ratio = given
    if given.has_nulls():
        log.warn_about(frame.filter(given.is_null()), f"{header!r} is missing in {{}}, adjusted like the bar before")
        nearest = pl.col("ratio").forward_fill().backward_fill().over("symbol").fill_null(1)
        ratio = frame.select("symbol", ratio=given).select(nearest).to_series()
    result = frame.drop(ADJUSTMENTS, strict=False)
    if (ratio == 1).all():
        log.note(f"{header!r} changes no price.")
        return result, False
    prices = [
        name
        for name, dtype in result.schema.items()
        if dtype == pl.Float64 and (name in PRICES or key_of(name) in OTHER_PRICES)
    ]
    result = result.with_columns(pl.col(prices) * ratio)
    if source == "adj_close":  # As written, without the rounding of a division and a product.
        result = result.with_columns(frame[source].zip_with(given.is_not_null(), result["close"]).alias("close"))
    log.warn(f"All prices were adjusted with {header!r}; --no-adjust leaves them as written.")
    if _adds_jumps(frame["symbol"], frame["close"], ratio):
        log.warn(f"Adjusting with {header!r} adds jumps to the prices, so they were probably adjusted already.")
    return result, True


def _adds_jumps(symbol: pl.Series, close: pl.Series, ratio: pl.Series) -> bool:
    step, move = ratio.log().diff(), close.log().diff()
    events = (symbol == symbol.shift()) & (step.abs() > 0.1)
    return bool((move + step).filter(events).abs().sum() > move.filter(events).abs().sum())
