import json
from pathlib import Path

import pytest

from localagent.assistant.doubts import Evidence, missing, unasked
from localagent.formula.checker import Scope
from localagent.formula.parser import parse
from localagent.request.reading import read_request

BARS = ("open", "high", "low", "close", "volume")
SCOPE = Scope(BARS, ("sector",))
TUNING = Path(__file__).parents[2] / "data/requests/tuning.jsonl"


def doubts_about(request, formula, scope=SCOPE):
    reading, node = read_request(request, scope), parse(formula, scope)
    found = missing(reading, reading.parts, Evidence.of([node], [formula]))
    return [str(doubt) for doubt in (*found, *unasked(reading, formula, node, Evidence.of([])))]


@pytest.mark.parametrize(
    ("request_", "formula", "doubt"),
    [
        ("30-day average volume", "ts_mean(volume, 20)", "the request has 30,"),
        ("30-day average volume", "ts_mean(ts_mean(volume, 30), 5)", "the formula has 5,"),
        ("二十日均量", "ts_mean(volume, 10)", "the request has 20,"),
        ("10-day average volume", "ts_mean(close, 10)", "the request has volume,"),
        ("10-day average close", "ts_mean(open, 10)", "the formula has open,"),
        ("rank of the 5-day return", "pct_change(close, 5)", "the request has a rank,"),
        ("5-day return", "rank(pct_change(close, 5))", "the formula has a rank,"),
        ("5日涨幅取负", "pct_change(close, 5)", "the request has a minus sign,"),
        ("up days in the last 30", "ts_sum(streak(returns > 0), 30)", "the formula has a streak,"),
        ("90-day median return", "ts_median(pct_change(close, 90), 90)", "the formula has a second window of 90,"),
        ("close minus low, averaged over 5 days", "(close - low) / 5", "the formula has a division by 5,"),
        ("10-day correlation of close and volume", "ts_corr(close, volume, 10) / close", "the formula has a division,"),
        ("3-day reversal", "pct_change(close, 3) > -0.05", "the formula has 0.05,"),
        ("high minus low over close", "high - low / close", "the formula has terms of unlike units,"),
        (
            "volume if up, else minus volume",
            "where(returns > 0, volume, volume)",
            "the formula has the same term twice,",
        ),
        ("up, by its 5-day return", "returns > 0 and pct_change(close, 5)", "the formula has a quantity where a yes"),
        ("return above 5%", "returns > 5", "the request has 0.05,"),
        ("今天涨停的股票", "returns > 0", "the request has a price limit,"),
        ("close price above $20", "returns", "the request has 20,"),
        ("12-month return", "pct_change(close, 12)", "the request has 252,"),
        (
            "5-day average crosses above the 20-day",
            "ts_mean(close, 5) > ts_mean(close, 20)",
            "the request has a crossing,",
        ),
    ],
)
def test_a_difference_is_named(request_, formula, doubt):
    assert any(found.startswith(doubt) for found in doubts_about(request_, formula))


@pytest.mark.parametrize(
    ("request_", "formula"),
    [
        ("one-month momentum", "pct_change(close, 20)"),
        ("one-month momentum", "pct_change(close, 21)"),
        ("60-day return, skipping the last 5 days", "delay(pct_change(close, 55), 5)"),
        ("10-day volatility of S&P 500 stocks", "ts_std(returns, 10)"),
        ("close more than 10% under its 50-day average", "close < 0.9 * ts_mean(close, 50)"),
        ("volume score: 20-day volatility", "ts_std(returns, 20)"),
        ("momentum", "pct_change(close, 60)"),
    ],
)
def test_a_fair_reading_is_not_doubted(request_, formula):
    assert doubts_about(request_, formula) == []


def test_no_answer_of_the_tuning_half_is_doubted_or_declined():
    lines = map(json.loads, TUNING.read_text(encoding="utf-8").splitlines())
    pairs = ((line["request"], line["formulas"][0]) for line in lines)
    assert [
        text for text, formula in pairs if doubts_about(text, formula) or read_request(text, SCOPE).missing_data(SCOPE)
    ] == []


def test_a_column_named_and_not_used_is_doubted():
    scope = Scope((*BARS, "net_flow"), ())
    assert "the request has net_flow," in doubts_about("5-day mean of net_flow", "ts_mean(close, 5)", scope)[0]
