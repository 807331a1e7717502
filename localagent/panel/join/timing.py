"""When each row of a joined table became public. Where the table does not say, late enough to be safe."""

import re
from dataclasses import dataclass
from datetime import timedelta

import polars as pl

from localagent.panel.aliases import ADJUSTMENTS, PRICES, VERSIONS, key_of, roles_of, vendor_column
from localagent.panel.log import PLACE, Log, listed
from localagent.panel.read.repeats import without_repeats

KNOWN = "#known"
"""The first day on which a row may be used."""

# Annual reports are due four months after the year's end in China, Hong Kong and the EU, and sooner in the US.
STATEMENT_MONTHS = 4
MONTHLY_DAYS = 45
DAILY, MONTHLY, QUARTERLY = 4, 35, 80  # Bounds on the usual days between a stock's rows.
SAMPLE_ROWS = 200_000
MOST_SLIPS = 0.05
"""A table that announces more of its periods before they end holds forecasts."""
STATEMENT_ITEM = re.compile(
    r"(^|_)(eps|bps|bvps|ro[aei]c?|revenues?|sales|profits?|income|earnings|ebit|ebitda|assets|equity|book|margin"
    r"|growth|yoy|debt|cash_?flow)($|_)|每股|净利|净资产|营业|营收|毛利|同比|总资产|负债|现金流"
)
DELISTING_RETURN = re.compile(r"dlretx?|del(ist(ing)?)?_?ret(urn)?")
# Yesterday's value of these is no guess at today's.
OF_ONE_DAY = re.compile(
    r"(up|down|high|low|upper|lower)_?limit|limit_?(up|down)|[涨跌]停价?|pre(v|vious)?_?close|(前收盘|昨收)价?"
    r"|retx?|returns?_?|pct_?chg|涨跌幅"
)
SPLIT = re.compile(r"(stock_)?splits?(_(ratio|factor|coefficient))?")
_CORPORATE_ACTION = re.compile(r"(qfq|hfq|ex|price|cum)_?factor|(stock_)?splits?(_\w+)?|c?fac(pr|shr)|\w*复权因子")
_TRADING_STATUS = re.compile(r"(is_)?(st|halted|suspended|paused)|是否停牌")


@dataclass(frozen=True)
class Timing:
    label: str
    lag: int | None
    """--join-lag."""
    trading_days: pl.Series
    log: Log

    def with_known_day(self, table: pl.DataFrame, values: list[str], *, lists_members: bool = False) -> pl.DataFrame:
        if "announced" in table.columns and table["announced"].null_count() == len(table):
            table = table.drop("announced") if {"date", "period"} & set(table.columns) else table
        if "announced" in table.columns:
            known = self._after_announcement(table)
        elif "date" not in table.columns:
            known = self.after_period(pl.col("period"), spacing(table, "period"), self.label)
        elif lists_members or all(is_timely(name, table) for name in values):
            known = pl.col("date")
        else:
            known = self._after_date(table)
        return table.with_columns(known.alias(KNOWN)).drop_nulls(KNOWN)

    def after_period(self, end: pl.Expr, gap: float | None, subject: str) -> pl.Expr:
        if self.lag is not None:
            self.log.applied.add("--join-lag")
            return end + timedelta(self.lag)
        if gap is not None and gap <= DAILY:
            return end + timedelta(1)
        is_monthly = gap is not None and gap <= MONTHLY
        wait = f"{MONTHLY_DAYS} days" if is_monthly else f"{STATEMENT_MONTHS} months"
        self.log.warn(
            f"{subject} is dated by period, not by announcement, so each value is used from {wait} after its period "
            "ends; --join-lag DAYS sets another wait."
        )
        following = end + timedelta(1)
        return following.dt.offset_by(f"{MONTHLY_DAYS}d" if is_monthly else f"{STATEMENT_MONTHS}mo")

    def _after_announcement(self, table: pl.DataFrame) -> pl.Expr:
        announced = pl.col("announced")
        self.log.warn_about(table.filter(announced.is_null()), "Left out {} with no announcement date")
        self.log.note(f"Values of {self.label} apply from the first bar after their announcement.")
        known = announced + timedelta(1)  # It may have come after that day's close.
        # Vendors fill in the period's end where they lack the announcement.
        days = table["announced"].drop_nulls().unique()
        end = next((name for name in ("period", "date") if name in table.columns), None)
        if len(days) > 1 and days.dt.strftime("%m%d").is_in(["0331", "0630", "0930", "1231"]).all():
            known = pl.max_horizontal(known, self.after_period(announced, None, self.label))
        elif end and (spacing(table, end) or QUARTERLY) >= QUARTERLY:
            filled_in = (announced == pl.col(end)) & ((announced == announced.dt.month_end()) | (end == "period"))
            if table.select(filled_in.any()).item():
                subject = f"Where it repeats the period as the announcement, {self.label}"
                late = pl.max_horizontal(known, self.after_period(announced, None, subject))
                known = pl.when(filled_in).then(late).otherwise(known)
        if end == "period" and 0 < (table["announced"] < table[end]).sum() <= MOST_SLIPS * len(table):
            subject = f"Where it announces a period before its end, {self.label}"
            known = (
                pl.when(announced < pl.col(end)).then(self.after_period(pl.col(end), None, subject)).otherwise(known)
            )
        if "date" in table.columns:
            known = pl.when(announced.is_not_null()).then(pl.max_horizontal(known, "date"))
        return known

    def _after_date(self, table: pl.DataFrame) -> pl.Expr:
        day, gap = pl.col("date"), spacing(table, "date")
        if gap is not None and gap <= DAILY:
            return day
        if self.lag is not None:
            return self.after_period(day, gap, self.label)
        if not are_period_ends(table, "date"):
            return day
        days = table["date"].drop_nulls().unique()
        if gap and (days.dt.day() == 1).all():  # FRED and others date a period by its first day.
            return self.after_period(day.dt.offset_by(f"{max(1, round(gap / 30.4))}mo") - timedelta(1), gap, self.label)
        is_monthly = gap <= MONTHLY if gap else not ((days - timedelta(6)).dt.month() % 3 == 0).all()
        if is_monthly and self._are_trading_days(days) and not any(map(STATEMENT_ITEM.search, table.columns)):
            return day  # The market's own figures, taken at the month's last close.
        return self.after_period(day, MONTHLY if is_monthly else gap, self.label)

    def _are_trading_days(self, days: pl.Series) -> bool:
        within = days.filter(days.is_between(self.trading_days[0], self.trading_days[-1]))
        return bool((days.dt.weekday() < 6).all() and within.is_in(self.trading_days.implode()).all())


def spacing(table: pl.DataFrame, name: str) -> float | None:
    """The usual days between one stock's rows; None if each has only one."""
    gaps = _successive(table, name).select((pl.col(name) - pl.col("before")).dt.total_days().median())
    return None if gaps.item() is None else float(gaps.item())


def are_period_ends(table: pl.DataFrame, name: str) -> bool:
    """Nearly all are a month's last day or, as fiscal quarters and monthly series often are, close to its turn."""
    days = table[name].drop_nulls()
    if (days == days.dt.month_end()).sum() >= 0.9 * len(days):
        return True
    later = days + timedelta(6)
    if (later.dt.day() <= 9).sum() < 0.8 * len(days):
        return False
    if (spacing(table, name) or 0) < QUARTERLY:
        return later.dt.month_start().n_unique() > 2
    # Chinese reports come out at the ends of April, August and October, which are not whole quarters apart.
    now, before = ((pl.col(column) + timedelta(6)).dt.month() for column in (name, "before"))
    return bool(_successive(table, name).select(((now - before) % 3 == 0).mean() >= 0.8).item())


def dated_by_last_day(table: pl.DataFrame, calendar: pl.Series, label: str, log: Log) -> pl.DataFrame:
    """Yahoo and others date a week's or month's bar by its first day, when its close was still to come."""
    if not ("date" in table.columns and {"close", "adj_close"} & set(table.columns)):
        return table
    length = _period_opened(table)
    if length is None or length == _period_opened(calendar.to_frame("date")):
        return table
    start = (pl.col("date") + timedelta(1)).dt.truncate("1w") if length == "1w" else pl.col("date").dt.month_start()
    end = start.dt.offset_by(length) - timedelta(1)
    if (calendar.dt.weekday() > 5).sum() < 0.1 * len(calendar):
        end -= pl.duration(days=(end.dt.weekday() - 5).clip(0))
    log.warn(f"The bars of {label} are dated by their period's first day, so each is used from its last.")
    return table.with_columns(date=pl.max_horizontal("date", end))


def _period_opened(table: pl.DataFrame) -> str | None:
    """The length of the periods, such as 1w or 3mo, if the dates are their first days."""
    days, gap = table["date"].drop_nulls(), spacing(table, "date") or 0
    if gap == 7:
        return "1w" if days.dt.weekday().is_in([7, 1]).sum() >= 0.7 * len(days) else None
    return f"{round(gap / 30.4)}mo" if gap >= 28 and (days.dt.day() <= 4).sum() >= 0.7 * len(days) else None


def is_timely(name: str, table: pl.DataFrame) -> bool:
    """Whether a column is known on its own date whatever the table's frequency, as the market's figures are."""
    if table.schema[name] != pl.Float64 or is_adjustment(name) or name in (*PRICES, "volume"):
        return True
    if name == "amount":
        return "volume" in table.columns
    is_size = any(vendor_column(kind, [name]) for kind in ("cap", "float_cap", "turnover"))
    return is_size or any(words.fullmatch(name) for words in (OF_ONE_DAY, DELISTING_RETURN, _TRADING_STATUS))


def is_adjustment(name: str) -> bool:
    return name in ADJUSTMENTS or bool(roles_of(name).keys() & set(ADJUSTMENTS) or _CORPORATE_ACTION.fullmatch(name))


def as_first_published(table: pl.DataFrame, key: list[str], log: Log) -> pl.DataFrame:
    """One row for each key. A revision that bears its original's dates came later than they say, so it is left out."""
    for name in (name for name in table.columns if key_of(name) in VERSIONS):
        rank = pl.col(name)
        if preferred := VERSIONS[key_of(name)]:
            rank = rank.cast(pl.String).replace_strict(preferred, range(len(preferred)), default=len(preferred))
        kept = table.select((rank == rank.min().over(key)).fill_null(True)).to_series()
        log.warn_about(
            table.filter(~kept), f"Kept the figures as first published, by {listed([name])}, and left out {{}}"
        )
        table = table.filter(kept)
    return without_repeats(table, key, [name for name in table.columns if name in ADJUSTMENTS], log)


def latest_periods(table: pl.DataFrame, by: list[str]) -> pl.DataFrame:
    """One row for each stock and KNOWN day. A restatement of an old period does not displace a newer one's figure."""
    period = [name for name in ("period", "date") if name in table.columns][:1]
    if "announced" not in table.columns and period == ["date"] and table[KNOWN].equals(table["date"]):
        return table
    table = table.sort(KNOWN, *period, PLACE)
    if period:
        newest = pl.col(period[0]).cum_max()
        table = table.filter((pl.col(period[0]) >= (newest.over(by) if by else newest)).fill_null(True))
    return table.unique([*by, KNOWN], keep="last", maintain_order=True)


def _successive(table: pl.DataFrame, name: str) -> pl.DataFrame:
    """Each stock's dates beside the ones before them, for a sample of the stocks."""
    rows = table.select(name, symbol="symbol" if "symbol" in table.columns else pl.lit("")).drop_nulls()
    if len(rows) > SAMPLE_ROWS:
        stocks = rows["symbol"].unique().sort().gather_every(len(rows) // SAMPLE_ROWS)
        rows = rows.filter(pl.col("symbol").is_in(stocks.implode()))
    rows = rows.unique().sort("symbol", name).with_columns(before=pl.col(name).shift())
    return rows.filter(pl.col("symbol") == pl.col("symbol").shift())
