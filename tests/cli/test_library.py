from pathlib import Path

import polars as pl
import pytest

from localagent.agent.scripted import ScriptedModel
from localagent.agent.turn import Turn
from localagent.library.store import Factor, Library
from localagent.panel.simulate import PLANTED, simulated_market
from localagent.runs.job import Job, Setup
from localagent.runs.market import Market
from localagent.runs.mine import Run
from localagent.runs.record import new_folder
from localagent.search.options import SearchOptions

BARS = simulated_market(seed=2, stocks=40, days=300, effects=2).frame
CALENDAR = BARS["date"].unique().sort()
DIVERGENCE, GAP = PLANTED["price-volume correlation"], PLANTED["overnight gap"]


@pytest.fixture
def library(cli):
    """`localagent library ... --json`, beside bars.parquet."""
    BARS.write_parquet("bars.parquet")
    return lambda *arguments: cli("library", *arguments, "--json")


def search_run(**options):
    turns = [
        Turn(thought="", action=action, action_input=arguments)
        for action, arguments in (("propose", {"formula": GAP}), ("refine", {}), ("finish", {}))
    ]
    setup = Setup(data=Path("bars.parquet"))
    job = Job(request="overnight gap", search=SearchOptions(trials=8, **options), setup=setup)
    return Run(job, Market(setup), ScriptedModel(turns), new_folder(Path("runs"))).execute()


def keep(library, *formulas):
    return [library("add", formula, "--data", "bars.parquet").json for formula in formulas]


def test_a_run_is_kept_with_its_request_scores_and_folder(library, cli):
    result = search_run()
    assert library("add", result.run, "--name", "gap").status == 0
    [kept] = library("list").json["factors"]
    assert (kept["expression"], kept["request"]) == (result.expression, "overnight gap")
    assert kept["run"] == str(result.run.absolute())
    assert kept["search"]["holdout_score"] == result.search.holdout_score
    assert f"Holdout: {result.search.verdict}" in cli("library", "list").stdout
    assert library("remove", "gap").json["removed"] == [kept]
    assert library("list").json == {"factors": []}


def test_a_run_whose_data_is_gone_is_kept_with_a_warning(library):
    result = search_run()
    Path("bars.parquet").unlink()
    assert "not checked for near-duplicates" in library("add", result.run).json["warnings"][0]


def test_a_near_duplicate_of_either_sign_is_flagged(library):
    _, unlike, opposite, alike = keep(library, DIVERGENCE, GAP, "ts_corr(close, volume, 11)", f"rank({GAP})")
    assert unlike["near_duplicates"] == {}
    assert opposite["near_duplicates"] == {"1": pytest.approx(-0.92, abs=0.03)}
    assert alike["near_duplicates"] == {"2": pytest.approx(1)}


def test_correlations_are_on_the_factors_own_data_and_skip_what_it_lacks(library):
    keep(library, "returns", "-returns * 2", "rank(amount)", "cs_mean(returns)")
    assert library("correlations", "1", "2", "4").json["correlations"] == [[1, -1, None], [-1, 1, None], [None] * 3]
    BARS.drop("amount").write_parquet("thin.parquet")
    thin = library("correlations", "--data", "thin.parquet").json
    assert thin["factors"] == ["1", "2", "4"]
    assert "Factor 3 cannot be computed" in thin["warnings"][0]


def test_a_blend_signs_its_parts_beats_them_and_evaluates_alone(library, cli):
    keep(library, "ts_corr(close, volume, 10)", GAP, "ts_kurt(returns, 10)")
    blend = library("blend").json
    divergence, gap, useless = blend["weights"].values()
    assert divergence < -0.5 and gap > 0.5 and abs(useless) < 0.4

    def held_out(formula):
        flags = "--data", "bars.parquet", "--start", blend["holdout"]["start"], "--json"
        return cli("eval", formula, *flags).json["metrics"]["residual_rank_ic"]

    assert held_out(blend["expression"]) == blend["holdout"]["residual_rank_ic"]
    assert blend["holdout"]["residual_rank_ic"] > max(held_out(DIVERGENCE), held_out(GAP))


def test_blend_weights_ignore_the_holdout(library):
    keep(library, DIVERGENCE, GAP)
    noise, later = simulated_market(seed=9, stocks=40, days=300, effects=0).frame, pl.col("date") >= CALENDAR[225]
    pl.concat([BARS.filter(~later), noise.filter(later)]).write_parquet("noisy.parquet")
    real, noisy = library("blend").json, library("blend", "--data", "noisy.parquet").json
    assert (noisy["expression"], noisy["metrics"]) == (real["expression"], real["metrics"])
    assert noisy["holdout"] != real["holdout"]


def test_a_blend_keeps_to_its_factors_holdout(library):
    library("add", search_run(holdout_start=CALENDAR[180]).run)
    keep(library, DIVERGENCE)
    assert library("blend").json["holdout"]["start"] == str(CALENDAR[180])
    assert "inside this holdout" in " ".join(library("blend", "--holdout-start", CALENDAR[150]).json["warnings"])


def test_a_sparse_factor_does_not_empty_a_blend(library):
    keep(library, GAP, f"{DIVERGENCE} * returns / returns ** 0.5 / returns ** 0.5")
    assert library("blend").json["holdout"]["coverage"] > 0.99


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (("blend",), "two or more factors"),
        (("add", "close +", "--data", "bars.parquet"), ""),
        (("add", "."), "not a run folder"),
        (("add", "runs/20200101-120000-abc"), "no run folder"),
        (("list", "--library", "bars.parquet"), "not a database"),
    ],
)
def test_bad_input_makes_no_library(library, arguments, cause):
    outcome = library(*arguments)
    assert outcome.status == 2 and cause in outcome.json["error"]
    assert not Path("library.db").exists()


def test_a_name_works_in_formulas_and_outlives_the_entry_that_it_was_built_on(library, cli):
    data = "--data", "bars.parquet"
    library("add", GAP, "--name", "gap", *data)
    assert library("add", "gap * 2", "--name", "twice", *data).json["expression"] == f"{GAP} * 2"
    library("add", DIVERGENCE, "--name", "apart", *data)
    blend = library("blend", "gap", "apart", "--name", "both").json
    library("remove", "gap", "apart")
    assert cli("eval", "both", *data, "--json").json["expression"] == blend["expression"]
    assert cli("eval", "rank(twice)", *data, "--universe", "both > 0.5", "--json").json["metrics"]["rank_ic"] > 0


def test_the_list_compares_every_factor_and_cuts_nothing_off(library, cli):
    factors = [Factor(expression=f"ts_mean(returns, {days})") for days in range(2, 27)]
    Library(Path("library.db")).add_all([*factors, Factor(expression="rank(pe)")])
    comparison = library("list", "--data", "bars.parquet").json["comparison"]
    assert len(comparison["correlations"]["25"]) == 25 and "pe" in comparison["factors"][-1]["error"]
    shown = cli("library", "correlations", "--data", "bars.parquet").stdout
    assert shown.count("+1.00") == 25 and "…" not in shown
