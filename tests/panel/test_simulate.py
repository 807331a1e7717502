from pathlib import Path

import polars as pl
import pytest

from localagent.formula.checker import Scope
from localagent.formula.engine import Engine
from localagent.formula.parser import parse
from localagent.panel.load import load_panel
from localagent.panel.settle.diagnostics import diagnose
from localagent.panel.simulate import PLANTED, simulated_market
from localagent.scoring.scorer import Scorer
from scripts.make_sample_data import sample_csv


def test_a_seed_gives_one_market_that_says_it_is_simulated():
    first, again, other = (simulated_market(seed, stocks=10, days=30) for seed in (1, 1, 2))
    assert first.fingerprint == again.fingerprint != other.fingerprint
    assert first.simulated and "simulated" in first.warnings[0]


def test_it_has_listings_halts_and_locked_bars_but_no_faults():
    market = simulated_market()
    assert market.frame.group_by("symbol").agg(pl.col("date").min())["date"].n_unique() > 5
    assert 10 < (market.frame["high"] == market.frame["low"]).sum() < 200
    assert [finding.kind for finding in diagnose(market)] == ["halt"]


@pytest.mark.parametrize("effects", [0, 1])
def test_planted_effects_predict_only_when_planted(effects):
    market = simulated_market(effects=effects)
    engine = Engine(market)
    scorer = Scorer(engine)
    scores = {idea: scorer.metrics(engine.values(parse(text, Scope.of(market)))) for idea, text in PLANTED.items()}
    assert [score.rank_ic > 0.03 for score in scores.values()] == [bool(effects)] * len(PLANTED)
    if effects:
        assert min(scores[idea].residual_rank_ic for idea in ("price-volume correlation", "overnight gap")) > 0.03


def test_the_sample_file_is_current_and_clean():
    path = Path(__file__).parents[2] / "data/data.csv"
    assert path.read_text(encoding="utf-8") == sample_csv()
    assert load_panel(path).warnings == ()
