from dataclasses import replace
from datetime import date, timedelta

import polars as pl
import pytest

from localagent.errors import InputError
from localagent.formula.engine import Engine
from localagent.panel.panel import Panel
from localagent.scoring.leaks import leaked_columns
from localagent.scoring.scorer import Scorer
from tests.scoring.markets import analysed


@pytest.fixture(scope="module")
def labelled(small_market):
    def ahead(bars):
        return pl.col("close").shift(-bars).over("symbol")

    columns = {
        "next_day": ahead(1) / pl.col("close") - 1,
        "label": ahead(2) / ahead(1) - 1,
        "month": (ahead(20) / pl.col("close")).log(),
        "rose": (ahead(5) > pl.col("close")).cast(pl.Float64),
        "later_close": ahead(6),
        "past": pl.col("close").pct_change(5).over("symbol"),
    }
    return replace(small_market, frame=small_market.frame.with_columns(**columns))


@pytest.mark.parametrize(
    ("formula", "named"),
    [
        ("next_day", "column next_day"),
        ("-rank(label)", r"column label .* t \+ 1 to t \+ 2"),
        ("month", "column month"),
        ("rose", "column rose"),
        ("rank(label) + rank(volume)", "column label"),
        ("later_close / close", "leak.*later_close"),
    ],
)
def test_a_forward_return_is_named_and_not_scored(labelled, formula, named):
    with pytest.raises(InputError, match=named):
        analysed(formula, labelled)


@pytest.mark.parametrize("formula", ["delay(label, 2)", "past"])
def test_what_was_known_is_scored(labelled, formula):
    assert abs(analysed(formula, labelled).metrics.rank_ic) < 0.1


def test_the_leaked_columns_are_listed(labelled):
    assert list(leaked_columns(Scorer(Engine(labelled)))) == ["next_day", "label", "month", "rose"]


def test_steady_growth_is_no_leak():
    bars = [
        {"date": date(2021, 1, 1) + timedelta(day), "symbol": f"S{n}", "close": (1 + n / 1000) ** day, "eps": float(n)}
        for n in range(9)
        for day in range(60)
    ]
    assert analysed("eps", Panel(pl.DataFrame(bars))).metrics.rank_ic == 1


def test_a_small_file_is_enough(labelled):
    frame = labelled.frame
    small = labelled.filter(
        (frame["date"] < frame["date"][30]) & frame["symbol"].is_in(sorted(set(frame["symbol"]))[:6])
    )
    with pytest.raises(InputError, match="later_close"):
        analysed("later_close / close", small, horizon=6)
