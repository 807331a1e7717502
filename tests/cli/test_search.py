import json
from pathlib import Path

import polars as pl
import pytest

from localagent.panel.simulate import PLANTED, simulated_market
from localagent.search.refinement import Refinement

BARS = simulated_market(seed=3, stocks=40, days=300, effects=2).frame
CALENDAR = BARS["date"].unique().sort()
IDEA, DIVERGENCE = "price-volume divergence", "ts_corr(close, volume, 20)"
REFINE, FINISH = ("refine", {}), ("finish", {})


def propose(formula):
    return "propose", {"formula": formula}


@pytest.fixture
def search(cli, script):
    """`localagent mine --search` on bars.parquet, by a model that proposes once."""
    BARS.write_parquet("bars.parquet")

    def run(*flags, turns=None, idea=IDEA):
        script(*turns or (propose(DIVERGENCE), REFINE, FINISH))
        return cli("mine", "--search", idea, "--data", "bars.parquet", "--trials", 20, *flags)

    return run


def test_the_saved_factor_is_signed_and_evaluates_alone_to_the_reported_scores(search, cli):
    result = search("--json").json
    assert (result["status"], result["trials"], result["verdict"]) == ("finished", 20, "supported")
    assert [step["observation"].split()[0] for step in result["steps"]] == ["Scored", "Refined:", "Finished."]
    assert result["steps"][0]["observation"].startswith("Scored -0.")
    assert result["metrics"]["residual_rank_ic"] == pytest.approx(result["search"]["score"])
    assert result["metrics"]["residual_rank_ic"] > 0

    evaluate = "eval", result["expression"], "--data", "bars.parquet", "--json", "--output", "direct.csv"
    cli(*evaluate)
    assert Path("direct.csv").read_bytes() == Path("output.csv").read_bytes()
    held_out = cli(*evaluate, "--start", CALENDAR[225]).json["metrics"]
    assert result["holdout"] == {"start": str(CALENDAR[225]), "end": str(CALENDAR[-1]), **held_out}


def test_terminal_and_report_show_both_periods_the_trials_luck_and_runners_up(search):
    shown = search()
    (folder,) = Path("runs").iterdir()
    outcome = json.loads((folder / "manifest.json").read_text())["search"]
    scores = [f"{outcome[name]:.4f}" for name in ("score", "holdout_score")]
    [row] = [line for line in shown.stdout.splitlines() if line.startswith("Residual rank IC")]
    assert row.replace("+", "").split()[-2:] == scores
    assert "Trials: 20" in shown.stdout and "Verdict: supported" in shown.stdout
    assert "20/20" in shown.stderr
    report = (folder / "report.html").read_text(encoding="utf-8")
    for fact in (*scores, f"{outcome['luck']:.4f}", f"{outcome['runners_up'][0]['score']:.4f}"):
        assert fact in shown.stdout and fact in report


def test_noise_in_the_holdout_changes_the_verdict_but_no_step(search):
    turns = ("look", {}), propose(DIVERGENCE), REFINE, FINISH
    real = search("--json", turns=turns).json
    noise, later = simulated_market(seed=9, stocks=50, days=300, effects=0).frame, pl.col("date") >= CALENDAR[225]
    pl.concat([BARS.filter(~later), noise.filter(later)]).write_parquet("bars.parquet")
    noisy = search("--json", turns=turns)
    for key in ("steps", "expression", "metrics", "trials"):
        assert noisy.json[key] == real[key]
    assert (real["verdict"], noisy.json["verdict"], noisy.status) == ("supported", "not_supported", 0)


def test_the_user_is_told_of_earlier_looks_and_the_model_is_not(search):
    def looks(result):
        return [warning.split(" already")[0] for warning in result["warnings"] if "looked at" in warning]

    early = search("--json", "--end", CALENDAR[200]).json
    first, second, third = (search("--json").json for _ in range(3))
    assert list(map(looks, (early, first, second, third))) == [[], [], ["1 earlier run has"], ["2 earlier runs have"]]
    assert third["steps"] == first["steps"]


def test_the_flags_reach_the_search(search):
    flags = "--objective", "rank_ic", "--holdout-start", CALENDAR[200], "--horizon", 2, "--delay", 0
    result = search("--json", *flags, "--universe", "sector != 'Energy'").json
    assert (result["holdout"]["start"], result["search"]["search_end"]) == (str(CALENDAR[200]), str(CALENDAR[197]))
    assert result["search"]["holdout_score"] == result["holdout"]["rank_ic"]
    assert pl.read_csv("output.csv").height == BARS.filter(pl.col("sector") != "Energy").height


def test_a_search_beyond_the_library_records_it_and_replays_without_it(search, cli):
    kept = cli("library", "add", PLANTED["overnight gap"], "--data", "bars.parquet", "--json").json
    run = search("--json", "--beyond-library").json["run"]
    assert json.loads(Path(run, "manifest.json").read_text())["job"]["search"]["known"] == [kept["expression"]]
    Path("library.db").unlink()
    assert cli("replay", run, "--no-model", "--json").json["identical"]


def test_a_model_that_dithers_is_made_to_refine_in_time(search):
    result = search("--json", turns=[*[("look", {})] * 8, REFINE, FINISH]).json
    assert (result["status"], result["trials"]) == ("finished", 20)


def test_a_model_that_has_run_out_of_proposals_is_made_to_refine(search):
    steps = search("--json", turns=[propose(DIVERGENCE), *[("look", {})] * 3, REFINE, FINISH]).json["steps"]
    assert "Mistake" not in steps[2]["observation"] and steps[3]["observation"].endswith("Use one of: refine.")


def test_only_an_idea_that_the_catalogue_lacks_can_be_declined(search):
    turns = ("decline", {"reason": "no"}), propose(DIVERGENCE), REFINE, FINISH
    assert search(turns=turns, idea="tell me a joke").status == 3
    assert search(turns=turns).status == 0


def test_an_interrupted_search_saves_nothing_and_is_no_look(search, monkeypatch):
    def interrupt(*_):
        raise KeyboardInterrupt

    with monkeypatch.context() as patched:
        patched.setattr(Refinement, "open", interrupt)
        assert search().status == 130
    assert not Path("output.csv").exists()
    assert "looked at" not in search().stdout


@pytest.mark.parametrize(
    ("flags", "cause"),
    [
        (("--trials", 0), "trials"),
        (("--holdout-start", "2040-01-01"), "choose a --holdout-start"),
        (("--objective", "sharpe"), "residual_rank_ic"),
        (("--beyond-library",), "is empty"),
        (("--universe", "sector == 'Energy'"), "10 or more stocks"),
    ],
)
def test_bad_input_names_its_cause(search, flags, cause):
    outcome = search("--json", *flags)
    assert outcome.status == 2 and cause in outcome.json["error"]
    assert not Path("output.csv").exists()
