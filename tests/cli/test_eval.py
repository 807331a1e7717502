import json
import os
import subprocess
import sys
from pathlib import Path

import polars as pl
import pytest
from polars.testing import assert_frame_equal


def test_the_output_has_every_bar_in_full_precision_and_the_expression_once(cli, small_data, small_market):
    outcome = cli("eval", "-delta(close,5)", "--data", small_data, "--json")
    assert outcome.status == 0 and outcome.json["expression"] == "-delta(close, 5)"
    assert {"rank_ic", "rank_icir", "ic", "residual_rank_ic", "coverage"} <= outcome.json["metrics"].keys()
    saved = pl.read_csv("output.csv", schema_overrides={"date": pl.Date, "symbol": pl.String, "factor": pl.Float64})
    expected = small_market.frame.select("date", "symbol", factor=-pl.col("close").diff(5).over("symbol"))
    assert_frame_equal(saved.drop("expression"), expected.sort("date", "symbol"), check_exact=True)
    assert (saved["expression"][0], saved["expression"].count()) == ("(-delta(close, 5))", 1)

    cli("eval", saved["expression"][0], "--data", small_data, "--output", "again.parquet")
    assert_frame_equal(pl.read_parquet("again.parquet"), saved, check_exact=True)


@pytest.mark.parametrize("words", [["--", "-close"], ["-close"], ["--horizon", "2", "-close", "--delay", "0"]])
def test_a_formula_may_start_with_a_dash(cli, small_data, words):
    assert cli("eval", "--json", "--data", small_data, *words).json["expression"] == "-close"


def test_without_data_the_market_is_said_to_be_simulated(cli, small_market):
    outcome = cli("eval", "returns", "--json")
    assert outcome.json["simulated"] and "simulated" in " ".join(outcome.json["warnings"])
    small_market.frame.write_csv("data.csv")
    assert not cli("eval", "returns", "--json").json["simulated"]


def test_dates_and_universe_limit_the_output_but_not_the_windows(cli, small_data, small_market):
    start = small_market.frame["date"].unique().sort()[100]
    cli("eval", "ts_mean(close, 50)", "--data", small_data, "--start", start, "--universe", "age() > 60")
    saved = pl.read_csv("output.csv", try_parse_dates=True)
    assert saved["date"].min() == start and saved["factor"].null_count() == 0


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        (["ts_mean(close, 0)"], "not 0"),
        (["pe"], "pe"),
        (["close", "--horizon", "0"], "horizon"),
        (["close", "--universe", "is_st == 0"], "--universe"),
        (["close", "--control", "size"], "--control"),
        (["close", "--start", "2030-01-01", "--end", "2020-01-01"], "after"),
        (["close", "--output", "out.xlsx"], ".csv or .parquet"),
        (["close", "--frobnicate"], "--frobnicate"),
    ],
)
def test_bad_input_is_named_and_leaves_the_output(cli, small_data, words, cause):
    Path("output.csv").write_text("earlier")
    outcome = cli("eval", *words, "--data", small_data, "--json")
    assert outcome.status == 2 and cause in outcome.json["error"]
    assert Path("output.csv").read_text() == "earlier"


def test_the_data_is_never_overwritten(cli, small_market):
    small_market.frame.write_csv("data.csv")
    assert "being read" in cli("eval", "close", "--output", "data.csv").stderr


def test_a_symbol_stays_text_in_a_spreadsheet(cli):
    Path("data.csv").write_text("date,symbol,close\n2024-01-02,=1+1,10\n2024-01-03,=1+1,11\n")
    cli("eval", "close")
    assert Path("output.csv").read_text().splitlines()[1] == "2024-01-02,'=1+1,10.0,close"


def test_help_and_import_load_nothing_heavy():
    code = (
        "import sys, localagent.cli as c\ntry: c.main(['--help'])\nexcept SystemExit: pass\n"
        "print({'polars', 'numpy', 'pydantic', 'llama_cpp', 'outlines', 'pandas'} & set(sys.modules))"
    )
    assert subprocess.check_output([sys.executable, "-c", code], text=True).endswith("set()\n")


@pytest.mark.parametrize(
    ("words", "saved"),
    [
        (["--report", "-close"], "report.html"),
        (["close", "--report"], "report.html"),
        (["--report", "a.html", "close"], "a.html"),
    ],
)
def test_the_reports_name_is_optional(cli, small_data, words, saved):
    assert cli("eval", "--json", "--data", small_data, *words).json["report"] == saved and Path(saved).exists()


def test_a_console_without_chinese_still_gets_the_result(cli):
    Path("data.csv").write_text("date,symbol,close,市值\n2024-01-02,A,10,1\n2024-01-03,A,11,2\n", encoding="utf-8")
    command, env = [sys.executable, "-m", "localagent", "eval", "市值"], os.environ | {"PYTHONIOENCODING": "cp1252"}
    assert b"Saved: output.csv" in subprocess.check_output(command, env=env)
    assert json.loads(subprocess.check_output([*command, "--json"], env=env))["expression"] == "市值"
