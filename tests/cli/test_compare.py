import base64
import hashlib
import re
from datetime import date
from pathlib import Path

import numpy as np
import polars as pl
import pytest

from localagent.runs.compare import compare
from localagent.runs.job import Setup
from localagent.runs.market import Market
from localagent.scoring.analysis import AnalysisOptions
from tests.scoring import reference
from tests.scoring.markets import analysed, rough_market

PANEL = rough_market(days=150)
FACTORS = ["noise", "-close", "ts_mean(returns, 3)", "close + volume"]


def test_each_row_is_what_eval_gives():
    options = {"top": 4, "keep": 6, "controls": ("sector",)}
    result = compare(Market(Setup(analysis=AnalysisOptions(**options)), PANEL), FACTORS)
    for row, formula in zip(result.factors, FACTORS, strict=True):
        alone = analysed(formula, PANEL, **options)
        assert row.model_dump().items() >= alone.metrics.model_dump().items()
        assert row.top_excess == alone.portfolios.top.excess.annual_return
        assert row.controlled_rank_ic == alone.controlled_rank_ic.mean
        recent = [score for day, score in alone.daily_rank_ic.items() if day > date(2021, 1, 23)]
        assert (result.last_scored_date, row.rank_ic_3m) == (date(2021, 4, 23), pytest.approx(np.mean(recent)))


def test_correlations_are_the_mean_daily_spearman():
    result = compare(Market(Setup(), PANEL), ["close", "volume", "-close"])
    dates = reference.by_date(PANEL, [True] * len(PANEL.frame), PANEL.frame["close"], PANEL.frame["volume"])
    assert result.correlations["close"]["volume"] == pytest.approx(
        np.nanmean([reference.rank_ic(day) for day in dates])
    )
    assert (result.factors[0].closest, result.factors[0].closest_correlation) == ("-close", -1)


def test_p_values_are_corrected_as_statsmodels_does():
    multitest = pytest.importorskip("statsmodels.stats.multitest")
    rows = compare(Market(Setup(), PANEL), FACTORS).factors
    expected = multitest.multipletests([row.p for row in rows], method="holm")[1]
    assert [row.p_adjusted for row in rows] == pytest.approx(expected)


def test_a_file_of_formulas_with_names_comments_and_mistakes(cli, small_data, tmp_path):
    lines = "# 我的因子\r\n反转: -pct_change(close, 5)\r\nsize = log(volume)\r\n\r\n"
    lines += "my rsi\trsi(6)\r\na = high / low; a - 1\r\n"
    (tmp_path / "mine.txt").write_text(lines + "close == open\n=oops(\nts_mean(close, 999)\n", encoding="utf-8-sig")
    answer = cli("compare", "mine.txt", "-volume", "--data", small_data, "--output", "table.csv", "--json").json
    rows = {row["name"]: row for row in answer["factors"]}
    assert list(rows)[:5] == ["反转", "size", "my rsi", "a = high / low; a - 1", "close == open"]
    assert [name for name, row in rows.items() if row["error"]] == ["=oops(", "ts_mean(close, 999)"]
    assert "999 bars" in rows["ts_mean(close, 999)"]["error"]
    saved = pl.read_csv(tmp_path / "table.csv")
    assert saved["rank_ic"].to_list() == [row["rank_ic"] for row in rows.values()]
    assert (saved["name"][5], saved["expression"][-1]) == ("'=oops(", "(-volume)")


def test_the_sets(cli, small_market, tmp_path):
    small_market.before(small_market.frame["date"][72]).frame.write_parquet(tmp_path / "short.parquet")
    answer = cli("compare", "alpha158", "catalogue", "--data", "short.parquet", "--json").json
    alpha158, catalogue = answer["factors"][:158], {row["name"]: row for row in answer["factors"][158:]}
    assert all(row["rank_ic"] is not None for row in alpha158)
    assert answer["correlations"]["ROC20"]["reversal"] == pytest.approx(1)
    assert catalogue["reversal"]["expression"] == "-pct_change(close, 20)"
    assert "no factors" in cli("compare", "library", "--data", "short.parquet", "--json").json["error"]


def test_the_terminal_shows_every_factor_strongest_first(cli, small_data):
    formulas = [f"ts_std(returns,{days})" for days in range(2, 27)]
    rows = cli("compare", *formulas, "--data", small_data, "--sort", "rank_ic", "--json").json["factors"]
    assert [abs(row["rank_ic"]) for row in rows] == sorted((abs(row["rank_ic"]) for row in rows), reverse=True)
    shown = cli("compare", *formulas, "--data", small_data).stdout
    assert re.findall(r"(?m)^ ?\d+  \S+ +(-?0\.\d{4}).*#\d+", shown) == [f"{row['rank_ic']:z.4f}" for row in rows]
    assert "Of 25 factors tested" in shown


@pytest.mark.parametrize("more", [0, 20])
def test_the_page_runs_only_its_own_script(more):
    hostile = "noise + (sector == '</script><img src=x>')"
    page = compare(
        Market(Setup(), PANEL), [hostile, "close", *(f"delay(noise, {n + 1})" for n in range(more))]
    ).to_html()
    (script,) = re.findall(r"<script>(.*?)</script>", page, re.DOTALL)
    assert base64.b64encode(hashlib.sha256(script.encode()).digest()).decode() in page
    assert "<img" not in page
    assert ("<canvas" in page) == bool(more)


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [(["nothing"], "none of the factors"), (["gone.txt"], "does not exist"), (["close", "--sort", "x"], "--sort")],
)
def test_bad_input_is_named(cli, small_data, arguments, cause):
    outcome = cli("compare", *arguments, "--data", small_data, "--json")
    assert outcome.status == 2
    assert cause in outcome.json["error"]


def test_a_saved_table_can_be_compared_again(cli, small_data):
    first = cli("compare", "reversal", "ts_corr(close, volume, 5)", "--data", small_data, "--output", "t.csv", "--json")
    assert cli("compare", "t.csv", "--data", small_data, "--json").json["factors"] == first.json["factors"]
    assert "being read" in cli("compare", "t.csv", "--data", small_data, "--output", "t.csv", "--json").json["error"]


def test_a_pair_names_its_row():
    rows = compare(Market(Setup(), PANEL), [("cheap", "-close"), "noise"]).factors
    assert [(row.name, row.expression) for row in rows] == [("cheap", "-close"), ("noise", "noise")]


def test_a_file_of_tongdaxins_is_one_formula_here_and_in_the_library(cli, small_data):
    Path("gap.txt").write_text("N:=5;\nMID:=MA(C,N);\nGAP:C/MID;\n")
    rows = cli("compare", "gap.txt", "volume", "--data", small_data, "--json").json["factors"]
    assert [(row["name"], row["expression"]) for row in rows] == [("gap", "close / ts_mean(close, 5)"), ("volume",) * 2]
    kept = cli("library", "add", "gap.txt", "--param", "N=9", "--data", small_data, "--json").json
    assert kept["expression"] == "close / ts_mean(close, 9)"
