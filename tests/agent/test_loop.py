import pytest

from localagent.formula.printer import to_text
from tests.scripted import FINISH, apply, played, session_for


@pytest.fixture
def session(small_market):
    return session_for(small_market, hints=False)


def test_each_tool_answers_and_names_are_expanded(small_market):
    session = session_for(small_market, "close over its 5-day average")
    pairs = [("look", {}), ("lookup", {"query": "Amihud"}), apply("ts_mean(close, 5)", "fast"), apply("close / fast")]
    look, lookup, _, applied, check, _ = played(session, *pairs, ("check", {"name": "f1"}), FINISH)
    assert look.startswith("30 stocks, 320 days. Columns: open, high, low, close, volume")
    assert lookup.startswith("amihud(20): ")
    assert applied.startswith("f1 is the close divided by fast; mostly from 0.9") and applied.endswith("99% of bars.")
    assert "median" in check and "IC" not in check
    assert to_text(session.factor) == "close / ts_mean(close, 5)"


@pytest.mark.parametrize(
    ("pairs", "advice"),
    [
        ([apply("close / close")], "the same value everywhere"),
        ([apply("ts_mean(close, 4000)")], "has no values"),
        ([apply("ts_maen(close, 5)")], "ts_mean"),
        ([apply("close"), apply("close", "f2")], "f1 is that already"),
        ([FINISH], "finish is not available now"),
        ([apply("close", "f2"), FINISH], "f1 has not been computed"),
    ],
)
def test_a_mistake_comes_back_as_advice(session, pairs, advice):
    mistake = played(session, *pairs, apply("volume"), FINISH)[len(pairs) - 1]
    assert mistake.startswith("Mistake: ") and advice in mistake
    assert to_text(session.factor) == "volume"


def test_the_loop_stops_at_the_step_limit(session):
    assert len(played(session, *(apply(f"delay(close, {d})") for d in range(1, 9)), max_steps=3)) == 3
    assert not session.ended


def test_a_model_that_keeps_failing_can_only_end(session):
    played(session, *(apply(f"close / close + {n}") for n in range(4)))
    assert [tool.name for tool in session.offered()] == ["decline"]
