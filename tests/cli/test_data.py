from pathlib import Path

import polars as pl
import pytest

from localagent.panel.simulate import simulated_market


@pytest.fixture
def faulty(cli):
    """A market with one bad tick and one unadjusted split."""
    frame = simulated_market(stocks=6, days=30).frame.select("date", "symbol", "close", "volume")
    tick = (pl.col("symbol") == "SIM0001") & (pl.col("date") == pl.date(2020, 1, 15))
    split = (pl.col("symbol") == "SIM0002") & (pl.col("date") < pl.date(2020, 1, 22))
    frame = frame.with_columns(pl.col("close") * (1 + 0.5 * tick + split)).rename({"close": "收盘价\x1b[2J"})
    frame.write_csv("prices.csv")
    return frame


def test_json_gives_the_shape_and_the_faults(cli, faulty):
    report = cli("data", "prices.csv", "--json", "--column", "close=3").json
    assert (report["rows"], report["symbols"]) == (len(faulty), 6)
    assert (report["first_date"], report["last_date"]) == ("2020-01-02", "2020-02-12")
    assert report["columns"] == ["date", "symbol", "close", "volume"]
    found = {
        finding["kind"]: [(row["symbol"], row["date"]) for row in finding["examples"]] for finding in report["findings"]
    }
    assert found["likely bad tick"] == [("SIM0001", "2020-01-15")]
    assert found["likely unadjusted split"] == [("SIM0002", "2020-01-22")]
    assert any("SIM0002 on 2020-01-22" in warning for warning in report["warnings"])


def test_text_shows_the_mapping_without_control_characters(cli, faulty):
    shown = cli("data", "prices.csv", "--column", "close=3", "--encoding", "utf-8").stdout
    assert "收盘价" in shown and "SIM0001  2020-01-15" in shown and "\x1b" not in shown


def test_output_loads_back_the_same(cli, faulty):
    saved = cli("data", "prices.csv", "--column", "close=3", "--output", "clean.parquet", "--json").json
    assert cli("data", "clean.parquet", "--json").json["fingerprint"] == saved["fingerprint"]
    assert pl.read_parquet("clean.parquet").columns == [*saved["columns"], "suspect"]


@pytest.mark.parametrize(
    ("flags", "cause"),
    [
        (("--output", "raw.parquet"), "being read"),
        (("--output", "clean.csv"), "must end in .parquet"),
        (("--column", "close"), "NAME=HEADER"),
        (("--join", "nowhere.csv"), "does not exist"),
    ],
)
def test_bad_input_is_refused_and_loses_nothing(flags, cause, cli, faulty):
    faulty.write_parquet("raw.parquet")
    before = Path("raw.parquet").read_bytes()
    outcome = cli("data", "raw.parquet", "--json", *flags)
    assert outcome.status == 2 and cause in outcome.json["error"]
    assert Path("raw.parquet").read_bytes() == before


def test_known_faults_of_the_us_panel_are_found(cli, shared):
    findings = cli("data", shared / "data/us.parquet", "--json").json["findings"]
    found = {(finding["kind"], row["symbol"], row["date"]) for finding in findings for row in finding["examples"]}
    assert {("likely bad tick", "LNT", "2016-05-19"), ("large gap", "EBAY", "2015-07-20")} <= found
