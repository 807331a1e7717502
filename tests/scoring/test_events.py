from dataclasses import replace

import polars as pl
import pytest

from tests.scoring import reference
from tests.scoring.markets import a_share_market, analysed

PANEL = a_share_market(days=60)


@pytest.mark.parametrize("against", ["universe", "benchmark"])
@pytest.mark.parametrize("days", [1, 5, 20])
def test_the_path_is_the_mean_over_signals(against, days):
    panel = PANEL if against == "benchmark" else replace(PANEL, frame=PANEL.frame.drop("benchmark_close"))
    events = analysed("signal > 1", panel).events
    bars = PANEL.frame.with_columns(forward=pl.Series(reference.forward_returns(PANEL, days, 1))).remove(PANEL.suspect)
    index = pl.col("benchmark_close").shift(-1 - days) / pl.col("benchmark_close").shift(-1) - 1
    dates = bars.group_by("date").agg(pl.col("benchmark_close").first(), universe=pl.col("forward").mean())
    signals = bars.join(dates.sort("date").with_columns(benchmark=index), on="date").filter(pl.col("signal") > 1)
    assert (events.against, events.signals) == (against, len(signals))
    forward, market = signals.drop_nulls("forward").select("forward", against)
    assert events.path[days - 1].model_dump() == pytest.approx(
        {
            "days": days,
            "signals": len(forward),
            "mean_return": forward.mean(),
            "market_return": market.mean(),
            "excess_return": (forward - market).mean(),
            "hit_rate": (forward > 0).mean(),
            "beat_rate": (forward > market).mean(),
        }
    )
    assert events.at_horizon == events.path[4]


def test_only_a_yes_no_factor_is_an_event():
    assert analysed("signal", PANEL).events is None
    assert analysed("where(signal > 1, 1, 0)", PANEL).events == analysed("signal > 1", PANEL).events
    never = analysed("signal > 99", PANEL).events
    assert (never.signals, never.hit_rate) == (0, None)
