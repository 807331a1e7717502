import pytest

from localagent.assistant.answer import answer_of
from localagent.assistant.prompt import request_message
from localagent.assistant.rescaling import rescalings_in_words
from localagent.assistant.specialist import opening
from localagent.formula.checker import Scope
from localagent.request.reading import read_request
from tests.scripted import FINISH, apply, played, session_for

SCOPE = Scope(("open", "high", "low", "close", "volume"), ("sector",))


@pytest.mark.parametrize(
    ("words", "earlier", "shown"),
    [
        ("halve the window", "ts_std(returns, 90)", "half 90 is 45"),
        ("窗口减半", "ts_mean(close, 21) / delay(close, 1)", "half 21 is 11"),
        ("cut the threshold in half", "close > 5", "half 5 is 2.5"),
        ("阈值提高一倍", "pct_change(close, 5) > 0.035", "double 5 is 10, double 0.035 is 0.07"),
        ("twice as long", "ts_r2(high, low, 18)", "double 18 is 36"),
        ("triple it", "ema(close, 4)", "triple 4 is 12"),
        ("half-life of 10", "halflife_mean(returns, 60, 20)", ""),
        ("double check the sign", "pct_change(close, 20)", ""),
    ],
)
def test_a_rescaled_number_is_worked_out(words, earlier, shown):
    assert rescalings_in_words(read_request(words, SCOPE), earlier) == shown


def test_both_kinds_of_model_are_shown_it():
    reading, earlier = read_request("halve the window", SCOPE), "ts_std(returns, 90)"
    assert "half 90 is 45" in opening(reading, SCOPE, earlier, search=False)
    assert "half 90 is 45" in request_message(reading, SCOPE, earlier, searching=False, hints=True).content


def test_it_is_neither_doubted_nor_called_an_assumption(small_market):
    session = session_for(small_market, "double the threshold and the window", "pct_change(close, 7) > 0.03")
    played(session, apply("pct_change(close, 14) > 0.06"), FINISH)
    answer = answer_of(session)
    assert (answer.doubts, answer.assumptions) == ((), ())
