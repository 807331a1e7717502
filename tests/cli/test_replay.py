import json
import os
import subprocess
import sys
from pathlib import Path

import polars as pl
import pytest

from localagent.runs.record import FORMAT_VERSION, load_run
from tests.scripted import FINISH, apply

RECORDS = Path(__file__).parent / "records"
NO_SOCKETS = """
import os, sys
sys.addaudithook(lambda event, _: event.startswith("socket.") and event != "socket.gethostname" and os._exit(99))
from localagent.cli import main
main()
"""


@pytest.fixture
def run(cli, script, small_data):
    script(apply("close / close"), apply("ts_mean(volume, 20)"), ("check", {"name": "f1"}), FINISH)
    return Path(cli("mine", "20-day average volume", "--data", small_data, "--json").json["run"])


def localagent(*words, cache):
    command = [sys.executable, "-m", "localagent", *map(str, words), "--json"]
    return json.loads(subprocess.run(command, env=os.environ | {"LOCALAGENT_CACHE": cache}, stdout=-1).stdout)


def test_the_actions_alone_verify_the_numbers(cli, run, small_market):
    small_market.frame.write_csv("copy.csv")
    before = {path: path.read_bytes() for path in Path().rglob("*.*")}
    outcome = cli("replay", run, "--no-model", "--data", "copy.csv", "--json")
    assert (outcome.status, outcome.json["identical"], outcome.json["changes"]) == (0, True, [])
    assert before == {path: path.read_bytes() for path in Path().rglob("*.*")}


def test_changed_data_is_named(cli, run, small_market):
    small_market.frame.with_columns(pl.col("volume") * 2).write_parquet("other.parquet")
    outcome = cli("replay", run, "--no-model", "--data", "other.parquet")
    assert outcome.status == 4
    assert "first at step 2, observation" in outcome.stdout and "the data is not the recorded data" in outcome.stdout


def test_a_changed_score_and_version_are_named(cli, run):
    manifest = json.loads((run / "manifest.json").read_bytes())
    manifest["metrics"]["rank_ic"], manifest["versions"]["polars"] = 0.5, "0.1"
    (run / "manifest.json").write_text(json.dumps(manifest))
    result = cli("replay", run, "--no-model", "--json").json
    assert result["difference"]["where"] == "metrics, rank_ic" and "polars was 0.1" in result["changes"][0]


@pytest.mark.parametrize(
    ("name", "text", "cause"),
    [
        ("manifest.json", "{", "damaged"),
        ("manifest.json", "[]", "damaged"),
        ("manifest.json", '{"format_version": 99}', "upgrade"),
        ("transcript.jsonl", '{"thought', "damaged"),
    ],
)
def test_a_record_that_cannot_be_read_is_refused(cli, run, name, text, cause):
    (run / name).write_text(text)
    outcome = cli("replay", run, "--no-model")
    assert outcome.status == 2 and cause in outcome.stderr


def leaves(value, place=()):
    if isinstance(value, dict | list) and value:
        pairs = value.items() if isinstance(value, dict) else enumerate(value)
        return {path: leaf for key, part in pairs for path, leaf in leaves(part, (*place, key)).items()}
    return {place: value}


def test_there_is_a_record_of_every_format_version():
    assert {path.name.partition("-")[0] for path in RECORDS.iterdir()} == {f"v{n + 1}" for n in range(FORMAT_VERSION)}


@pytest.mark.parametrize("folder", sorted(RECORDS.iterdir()), ids=lambda folder: folder.name)
def test_a_stored_record_opens_whole(folder):
    stored = json.loads((folder / "manifest.json").read_bytes())
    manifest, steps = load_run(folder)
    if stored.pop("format_version") == 1:
        setup, rules = stored["job"]["setup"], stored.pop("search_rules", 1)
        assert manifest.job.setup.data == tuple(map(Path, filter(None, [setup.pop("data")])))
        assert (setup["reading"].pop("join_lag"), manifest.job.setup.reading.join_lag) == (0, None)
        assert manifest.versions.get("search rules") == (str(rules) if manifest.search else None)
    assert leaves(stored).items() <= leaves(manifest.model_dump(mode="json", by_alias=True)).items()
    lines = [json.loads(line) for line in (folder / "transcript.jsonl").read_bytes().splitlines()]
    assert [step.model_dump(mode="json", exclude_unset=True) for step in steps] == lines


def test_a_stored_follow_up_is_built_again(cli):
    result = cli("replay", RECORDS / "v2-follow-up", "--no-model", "--json").json
    assert not {"status", "expression"} & {ending["where"] for ending in result["endings"]}


def test_an_earlier_releases_search_says_who_made_it_and_what_differs(cli):
    outcome = cli("replay", RECORDS / "v1-search", "--no-model", "--json")
    changes = " ".join(outcome.json["changes"])
    assert (outcome.status, outcome.json["identical"], outcome.json["made_by"]) == (4, False, "0.1.0")
    assert "localagent 0.1.0 made the record" in changes and "search's rules" in changes
    assert outcome.json["difference"]["recorded"] != outcome.json["difference"]["replayed"]


def test_an_earlier_releases_factor_is_built_again(cli):
    Path("rates.csv").write_text("date,rate\n2019-01-02,0.02\n2021-01-04,0.01\n")
    moved = ("--data", Path(__file__).parents[2] / "data/data.csv", "--join", "rates.csv")
    result = cli("replay", RECORDS / "v1-joined", "--no-model", *moved, "--json").json
    assert result["made_by"] == "0.2.0" and "search's rules" not in " ".join(result["changes"])
    assert not {"status", "expression"} & {ending["where"] for ending in result["endings"]}


def test_a_sampled_run_is_identical_across_processes_threads_and_caches(cli, small_data, general_gguf):
    job = ("mine", "something new", "--data", small_data, "--model", general_gguf, "--temperature", 2, "--max-steps", 2)
    cold = localagent(*job, "--threads", 1, cache="cache")
    assert len(list(Path("cache/prompts").iterdir())) == 1
    assert localagent("replay", cold["run"], "--threads", 2, cache="cache")["identical"]
    assert localagent(*job, "--threads", 1, "--seed", 1, cache="cache")["steps"] != cold["steps"]


def test_a_run_opens_no_socket_and_its_output_is_byte_identical(cli, small_data, default_gguf):
    job = ("mine", "10日收益率的标准差", "--data", small_data, "--threads", "1")
    assert subprocess.run([sys.executable, "-c", NO_SOCKETS, *job, "--output", "first.csv"]).returncode == 0
    cli(*job)
    assert Path("first.csv").read_bytes() == Path("output.csv").read_bytes()


def test_the_caches_change_no_byte(cli, small_market, default_gguf, monkeypatch):
    def outcome():
        result = cli("mine", "20-day average volume", "--data", "bars.csv", "--top", 5, "--threads", 1, "--json").json
        return Path("output.csv").read_bytes(), result | {"run": None, "report": Path(result["report"]).read_bytes()}

    small_market.frame.write_csv("bars.csv")
    cold, warm = outcome(), outcome()
    monkeypatch.setenv("LOCALAGENT_NO_CACHE", "1")
    assert cold == warm == outcome()
