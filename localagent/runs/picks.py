"""The latest date's list, and the trades that lead to it."""

from datetime import date, timedelta
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from localagent.errors import InputError
from localagent.files import write_table
from localagent.formula.engine import Engine
from localagent.formula.operators import named
from localagent.formula.parser import Parsed
from localagent.formula.printer import to_text
from localagent.formula.registry import Measure
from localagent.formula.tree import Call, Name, Node, parts
from localagent.panel.log import listed
from localagent.panel.panel import Panel
from localagent.report.provenance import Provenance
from localagent.runs.holdings import Holdings, read_holdings
from localagent.runs.market import Market
from localagent.runs.output import check_destination
from localagent.scoring.analysis import scorable_values
from localagent.scoring.cautions import absent_labels
from localagent.scoring.history import recent_history
from localagent.scoring.leaks import refuse_leak
from localagent.scoring.picks import Pick, PickList, pick_list
from localagent.scoring.scorer import Scorer
from localagent.scoring.selection import Selector, is_screen

USUAL_DATES = 5


class Picks(PickList, frozen=True):
    expression: str
    age_days: int
    """From the list's date to today."""
    provenance: Provenance
    simulated: bool
    warnings: tuple[str, ...]
    output: Path | None = None

    @property
    def buy(self) -> list[str]:
        return [pick.symbol for pick in self.picks if not pick.held]

    @property
    def sell(self) -> list[str]:
        return [pick.symbol for pick in self.dropped]

    @property
    def table(self) -> pl.DataFrame:
        """The list and then the sales, with the `action` for each: buy, hold or sell."""
        actions = ["hold" if pick.held else "buy" for pick in self.picks] + ["sell"] * len(self.dropped)
        picks = zip((*self.picks, *self.dropped), actions, strict=True)
        schema = {"date": pl.Date, "rank": pl.Int64, "symbol": pl.String, "value": pl.Float64, "name": pl.String}
        rows = [dict(pick, date=self.date, action=action) for pick, action in picks]
        return pl.DataFrame(rows, schema | {"action": pl.String, "can_buy": pl.Boolean, "status": pl.String})

    def _repr_html_(self) -> str:
        with pl.Config(tbl_rows=-1):
            return self.table._repr_html_()

    def to_dict(self) -> dict[str, Any]:
        return self.model_dump(mode="json") | {"buy": self.buy, "sell": self.sell}


def picks(
    market: Market,
    factor: str | Parsed,
    dialect: str = "auto",
    holdings: "Holdings | None" = None,
    output: Path | None = None,
) -> Picks:
    """How many to hold and to keep come from the market's setup, and so does `end`, for an earlier date's list."""
    setup, options = market.setup, market.setup.analysis
    if not options.top:
        raise InputError("say how many stocks to pick, as in --top 20")
    parsed = market.read(factor, dialect) if isinstance(factor, str) else factor
    node = parsed.program.result
    if output:
        check_destination(output, setup, also_read=Path(holdings) if isinstance(holdings, str | Path) else None)
    whole = _up_to(market.panel, setup.end)
    _refuse_late_columns(whole, node, market.universe)
    panel = recent_history(whole, node, market.universe)
    day = panel.frame["date"].max()
    assert isinstance(day, date)
    scorer = Scorer(Engine(panel, market.universe, day), setup.horizon, setup.delay)
    values, today = scorer.engine.array(node), scorer.quotes.dates - 1
    refuse_leak(market.scorer, node)
    if np.isnan(values).all():
        scorable_values(market.scorer, node)
        raise InputError(f"The factor has no values on {day}, the last date; pass --end for an earlier date's list.")

    # One day of only ones and zeros does not show that a count is a screen.
    screen = isinstance(node, Call) and node.operator in named(Measure.CONDITION)
    screen = screen or (is_screen(values) and is_screen(market.engine.array(node)))
    held, unknown = read_holdings(holdings, scorer.quotes.symbols.to_list(), setup.reading)
    selector = Selector(scorer.quotes, options.top, options.keep, screen)
    found = pick_list(scorer, selector, scorer.on_scored_bars(values)[today], today, held)

    warnings = [*panel.warnings, *parsed.notes, *absent_labels(market.panel, node, market.universe)]
    if unknown:
        warnings.append(
            f"Holdings that are not in the data have no value, so they are listed to sell: {listed(unknown)}."
        )
    if len(found.picks) < options.top:
        warnings.append(f"Only {len(found.picks):,} {'pass the screen' if screen else 'have a value'} on {day}.")
    elif screen and (passing := int(np.nansum(values))) > options.top:
        warnings.append(
            f"{passing:,} stocks pass the screen and tie, so the first {options.top:,} by symbol are listed."
        )
    strangers = (Pick(symbol=symbol, can_buy=False, status="unknown", held=True) for symbol in unknown)
    result = Picks(
        date=found.date,
        picks=found.picks,
        dropped=(*found.dropped, *strangers),
        reserves=found.reserves,
        expression=to_text(node),
        age_days=(date.today() - day).days,
        provenance=market.provenance,
        simulated=panel.simulated,
        warnings=tuple(warnings),
        output=output,
    )
    if output:
        write_table(output, result.table, untrusted=("symbol", "name"))
    return result


def _up_to(panel: Panel, end: date | None) -> Panel:
    panel = panel.before(end + timedelta(days=1)) if end and end < date.max else panel
    if panel.partial_last_day:
        (before, had), (last, has) = panel.frame["date"].value_counts().sort("date").tail(2).rows()
        raise InputError(
            f"The last day is partial: {last} has bars for {has:,} of the {had:,} stocks of {before}. "
            f"Download the rest, or pass --end {before} for that day's list."
        )
    return panel


def _refuse_late_columns(panel: Panel, node: Node, universe: Node | None) -> None:
    """Vendors publish some columns hours after the bars. A factor that reads only their earlier days is unharmed."""
    read = [part.name for part in parts(node, universe or node) if isinstance(part, Name) and part.name in panel.frame]
    counts = panel.frame.group_by("date").agg(pl.col(read).count()).sort("date").tail(USUAL_DATES + 1)
    late = [name for name in read if 2 * counts[name][-1] < min(counts[name][:-1], default=0)]
    if not late:
        return
    before, last = counts["date"].tail(2)
    engine = Engine(panel, universe, before)
    valued = panel.frame["date"].filter(~np.isnan(engine.array(node)))
    if 2 * (valued == last).sum() < (valued == before).sum():
        had, has = counts[late[0]].tail(2)
        raise InputError(
            f"The last day is partial: {late[0]} has values for {has:,} on {last}, against {had:,} stocks on {before}. "
            f"Download the rest, or pass --end {before} for that day's list."
        )
