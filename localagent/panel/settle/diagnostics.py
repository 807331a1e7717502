"""What looks wrong in a panel that loaded: halts, bad ticks, unadjusted splits. Nothing here changes the data."""

import datetime as dt
import math

import polars as pl
from pydantic import BaseModel

from localagent.panel.log import counted, listed
from localagent.panel.panel import Panel

EXAMPLES = 10
JUMP = math.log(1.3)
SPLIT_RATIOS = (1.5, 2, 2.5, 3, 4, 5, 6, 7, 8, 10, 15, 20, 25, 30, 40, 50, 100)
SPLIT_TOLERANCE = 0.05  # The stock also moves on the day of its split.
ROUNDING = 0.001
TICK = "{}: a close outside its range, or a jump that the next bar undoes"


class Example(BaseModel):
    symbol: str
    date: dt.date
    detail: str


class Finding(BaseModel):
    kind: str
    count: int
    summary: str
    examples: list[Example]
    """The worst ones first."""


def diagnose(panel: Panel) -> list[Finding]:
    same_stock = pl.col("symbol") == pl.col("symbol").shift()
    prices = [name for name in ("open", "high", "low", "close") if name in panel.frame.columns]
    factor = panel.adjusted("close") / panel.frame["close"]
    bars = panel.frame.select(
        "symbol",
        "date",
        *prices,
        suspect=False if panel.suspect is None else panel.suspect,
        before=pl.when(same_stock).then(pl.col("close").shift() * factor.shift() / factor),
        missed=pl.when(same_stock).then(pl.col("date").rank("dense").cast(pl.Int64).diff() - 1),
    ).with_columns(move=(pl.col("close") / pl.col("before")).log())

    move, undo = pl.col("move"), pl.col("move").shift(-1)
    is_tick = ((move.abs() > JUMP) & ((move + undo).abs() < 0.2 * move.abs())).fill_null(False)
    is_jump = (move.abs() > JUMP) & ~is_tick & ~is_tick.shift(fill_value=False)
    if "open" in prices:  # A split happens overnight; a crash during the day is not one.
        is_jump &= ((pl.col("open") / pl.col("before")).log().abs() > 0.8 * JUMP).fill_null(True)
    is_round = pl.any_horizontal((move.abs() - math.log(ratio)).abs() < SPLIT_TOLERANCE for ratio in SPLIT_RATIOS)
    change = pl.format("close {} after {}", pl.col("close").round_sig_figs(6), pl.col("before").round_sig_figs(6))
    back = pl.format("back after {} trading day(s)", "missed")
    checks = [
        ("halt", "{} in which a stock has no bars while others trade", pl.col("missed") > 0, pl.col("missed"), back),
        ("likely bad tick", TICK, is_tick | pl.col("suspect"), move.abs(), change),
        ("likely unadjusted split", "{}: an overnight jump by a round ratio", is_jump & is_round, move.abs(), change),
        ("large gap", "{} overnight: news, a spin-off or an unadjusted split", is_jump & ~is_round, move.abs(), change),
    ]
    if {"high", "low"} <= set(prices):
        excess = pl.max_horizontal(
            pl.max_horizontal(prices) / pl.col("high"), pl.col("low") / pl.min_horizontal(prices)
        )
        bar = pl.concat_str(
            (pl.format(f"{name} {{}}", pl.col(name).round_sig_figs(6)) for name in prices),
            separator=", ",
            ignore_nulls=True,
        )
        checks.append(
            ("impossible bar", "{} with a price outside its low and high", excess > 1 + ROUNDING, excess, bar)
        )

    findings = []
    for kind, summary, applies, severity, detail in checks:
        rows = bars.with_columns(severity=severity).filter(applies)
        if not rows.is_empty():
            worst = rows.sort("severity", descending=True, maintain_order=True).head(EXAMPLES)
            examples = [Example(**row) for row in worst.select("symbol", "date", detail=detail).iter_rows(named=True)]
            text = summary.format(counted(len(rows), kind))
            findings.append(Finding(kind=kind, count=len(rows), summary=text, examples=examples))
    return findings


def cautions(panel: Panel) -> list[str]:
    """Traits of the panel as a whole that limit what its scores mean."""
    frame = panel.frame
    calendar = frame["date"].unique().sort()
    found = []
    if (stocks := frame["symbol"].n_unique()) < 5:
        found.append(f"With {counted(stocks, 'stock')}, factors have values but no scores, which need five on a date.")
    if panel.frequency == "daily" and len(weekends := calendar.filter(calendar.dt.weekday() > 5)):
        found.append(f"There are bars on {counted(len(weekends), 'weekend date')}: {listed(weekends, 3)}.")
    if panel.survivors_only:
        found.append("Almost no stock stops trading, so the data probably holds survivors only, which flatters scores.")
    return found + [f"No formula can read {name}: {why}." for name, why in panel.unusable.items()]
