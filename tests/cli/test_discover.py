from pathlib import Path

import pytest

from localagent.panel.simulate import PLANTED, simulated_market
from localagent.search.refinement import Refinement

BARS = simulated_market(seed=3, stocks=40, days=300, effects=2).frame
DATA = "--data", "bars.parquet"


@pytest.fixture
def discover(cli):
    BARS.write_parquet("bars.parquet")
    return lambda *flags: cli("discover", *DATA, "--trials", 90, "--factors", 5, "--no-report", *flags)


def test_the_set_is_one_expression_that_evaluates_replays_and_goes_into_the_library(discover, cli):
    result = discover("--json", "--top", 5).json
    assert (result["status"], result["trials"], result["verdict"]) == ("finished", 90, "supported")
    assert 1 < len(result["factors"]) <= 5 and {"expression", "reading", "weight"} <= set(result["factors"][0])
    assert result["analysis"]["portfolios"]["top"]

    cli("eval", result["expression"], *DATA, "--output", "direct.csv")
    assert Path("direct.csv").read_bytes() == Path("output.csv").read_bytes()
    assert cli("replay", result["run"], "--json").json["identical"]
    assert len(cli("picks", "last", *DATA, "--top", 3, "--json").json["picks"]) == 3

    kept = cli("library", "add", "last", "--members", "--name", "found", "--json").json["factors"]
    assert [factor["name"] for factor in kept] == [f"found_{n + 1}" for n in range(len(result["factors"]))]
    assert cli("eval", "found_1", *DATA, "--json").json["metrics"]["residual_rank_ic"] > 0
    assert cli("library", "blend", "--json").json["holdout"]["start"] == result["holdout"]["start"]


def test_the_terminal_lists_the_members(discover):
    shown = discover().stdout
    assert all(word in shown for word in ("Weight", "Turnover", "Loss", "Verdict: supported", "--members"))


def test_an_idea_needs_no_model_if_the_catalogue_knows_it(discover):
    result = discover("overnight gap", "--no-model", "--json").json
    assert all("open" in member["expression"] for member in result["factors"])
    assert discover("zzzz", "--no-model").status == 3


def test_the_library_is_a_start_and_the_user_is_told(discover, cli):
    cli("library", "add", PLANTED["price-volume correlation"], *DATA)
    result = discover("--json", "--trials", 1).json
    assert "ts_corr(close, volume, 10)" in result["expression"] and "uses the library" in " ".join(result["warnings"])


def test_an_interrupted_run_resumes_in_its_own_folder(discover, cli, monkeypatch):
    def interrupt(*_):
        raise KeyboardInterrupt

    flags = "overnight gap", "--no-model", "--json"
    with monkeypatch.context() as patched:
        patched.setattr(Refinement, "advance", interrupt)
        stopped = discover(*flags)
    assert stopped.status == 130 and "--resume" in stopped.stderr and not Path("output.csv").exists()
    assert "leave out --seed" in cli("discover", "--resume", "last", "--seed", 1).stderr
    BARS.head(-1).write_parquet("bars.parquet")
    assert "data has changed" in cli("discover", "--resume", "last").stderr
    BARS.write_parquet("bars.parquet")
    resumed = cli("discover", "--resume", "last", "--json").json
    assert resumed["run"] == stopped.json["run"] and resumed["expression"] == discover(*flags).json["expression"]
    assert "has ended" in cli("discover", "--resume", resumed["run"]).stderr


@pytest.mark.parametrize(
    ("flags", "cause"),
    [(("--factors", 0), "factors"), (("--minutes", 0), "minutes"), (("--walk-forward", 10), "too few")],
)
def test_bad_input_names_its_cause(discover, flags, cause):
    outcome = discover("--json", *flags)
    assert outcome.status == 2 and cause in outcome.json["error"]
