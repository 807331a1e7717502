"""Names work wherever a formula does, and a result says what it rests on."""

import json
import sqlite3
from pathlib import Path

import polars as pl
import pytest

from tests.scripted import FINISH, apply

KEPT = "ts_mean(volume, 7)"


@pytest.fixture
def run(cli, small_data):
    assert cli("library", "add", KEPT, "--name", "busy", "--data", small_data).status == 0
    assert cli("library", "add", "ts_std(returns, 13)", "--name", "secret", "--data", small_data).status == 0
    return lambda *words: cli(*words, "--data", small_data, "--json").json


def test_a_library_name_works_in_a_formula_a_universe_and_a_control(run):
    def scores(name):
        result = run("eval", f"rank({name}) * returns", "--universe", f"rank({name}) > 0.1", "--control", name)
        return result["expression"], result["metrics"], result["analysis"]["controlled_rank_ic"]

    assert scores("busy") == scores(KEPT)
    assert run("eval", "busy")["expression"] == KEPT


def test_a_column_outranks_a_library_name_and_a_missing_one_is_explained(cli, run, small_market):
    small_market.frame.drop("volume", "amount").with_columns(secret=pl.col("high")).write_parquet("other.parquet")
    assert cli("eval", "secret", "--data", "other.parquet", "--json").json["expression"] == "secret"
    assert "the library's busy cannot be computed" in cli("eval", "-busy", "--data", "other.parquet").stderr


def test_another_programs_library_db_stops_only_those_who_name_it(cli, small_data):
    database = sqlite3.connect("library.db")
    database.execute("CREATE TABLE books (title)")
    database.close()
    assert cli("eval", "returns", "--data", small_data).status == 0
    assert "another program" in cli("eval", "returns", "--data", small_data, "--library", "library.db").stderr


def test_a_record_holds_the_names_that_it_uses_and_no_others(cli, run, script):
    script(apply("ts_mean(volume, 20)"), FINISH)
    folder = Path(run("mine", "20-day average volume", "--universe", "busy > 0")["run"])
    assert json.loads((folder / "manifest.json").read_bytes())["job"]["setup"]["defined"] == {"busy": KEPT}
    Path("library.db").unlink()
    assert cli("replay", folder, "--no-model").status == 0


def test_a_run_and_last_stand_for_their_factor(run, script):
    assert "no last run" in run("eval", "last")["error"]
    folders = []
    for days in (20, 30):
        script(apply(f"ts_mean(volume, {days})"), FINISH)
        folders.append(run("mine", f"{days}-day average volume")["run"])
    assert [run("eval", name)["expression"] for name in (folders[0], "last")] == [
        "ts_mean(volume, 20)",
        "ts_mean(volume, 30)",
    ]


def test_a_second_universe_does_not_silently_replace_the_first(cli):
    outcome = cli("eval", KEPT, "--universe", "close > 5", "--universe=volume > 0")
    assert outcome.status == 2 and "--universe is given twice" in outcome.stderr


def test_several_data_flags_are_one_panel_and_the_result_names_them(cli, small_market, small_data):
    for name, part in zip(
        ("a.csv", "b.csv"), small_market.frame.iter_slices(len(small_market.frame) // 2 + 1), strict=True
    ):
        part.write_csv(name)
    words = ("eval", KEPT, "--universe", "close > 1", "--json")
    whole, parts = cli(*words, "--data", small_data).json, cli(*words, "--data", "a.csv", "--data", "b.csv").json
    assert parts["metrics"] == whole["metrics"]
    assert parts["provenance"] == whole["provenance"] | {"data": "a.csv, b.csv", "universe": "close > 1"}
