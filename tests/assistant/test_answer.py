from dataclasses import replace

import polars as pl
import pytest

from localagent.agent.turn import Turn
from localagent.assistant.answer import answer_of
from localagent.formula.printer import to_text
from tests.scripted import FINISH, apply, played, session_for

SCREEN = "close above its 20-day average, volume above 2 times its 5-day average"
TREND, SURGE = apply("close > ts_mean(close, 20)"), apply("volume > 2 * ts_mean(volume, 5)", "f2")


def drafted(chances):
    return Turn(thought="", action="apply", action_input={"formula": next(iter(chances)), "name": "f1"}, drafts=chances)


@pytest.fixture
def answered(small_market):
    def answer(request, *pairs, panel=small_market, earlier=None):
        session = session_for(panel, request, earlier)
        played(session, *pairs)
        return answer_of(session)

    return answer


def test_a_step_is_told_how_often_it_holds_and_what_is_unused(small_market):
    first, second = played(session_for(small_market, SCREEN), TREND, SURGE)
    assert "holds on" in first and first.endswith("Still unused: volume above 2 times its 5-day average")
    assert "unused" not in second


def test_steps_that_are_all_combined_are_sure(answered):
    answer = answered(SCREEN, TREND, SURGE, apply("f1 and f2", "f3"), ("finish", {"name": "f3"}))
    assert answer.sure and answer.unplaced == ()


def test_a_step_that_is_left_out_leaves_its_words_unplaced(answered):
    answer = answered(SCREEN, TREND, SURGE, FINISH)
    assert not answer.sure and answer.unplaced == ("volume above 2 times its 5-day average",)


@pytest.mark.parametrize(("chance", "best"), [(0.1, "f1"), (0.9, "f2")])
def test_a_guess_at_a_remark_is_dropped_and_its_words_are_unplaced(small_market, chance, best):
    def step(words, formula, name, chance):
        arguments = {"formula": formula, "name": name}
        return Turn(thought=f"Now: {words}", action="apply", action_input=arguments, drafts={formula: chance})

    session = session_for(small_market, "5-day return, to tame it")
    played(
        session, step("5-day return", "pct_change(close, 5)", "f1", 0.9), step("to tame it", "tanh(f1)", "f2", chance)
    )
    session.finish(session.best_step())
    answer = answer_of(session)
    assert (session.result, answer.sure, answer.unplaced) == (best, best == "f2", ("to tame it",) * (best == "f1"))


def test_drafts_that_disagree_make_a_guess(answered):
    answer = answered(
        "close and volume", drafted({"close * volume": 0.3, "open": 0.05, "close / volume": 0.2, "(": 0.3}), FINISH
    )
    assert not answer.sure and answer.alternatives == ("close / volume", "open")


@pytest.mark.parametrize(
    ("words", "drafts", "sure"),
    [
        ("calm names first", {"last": 0.9}, False),
        ("calm names first", {"-last": 0.3, "ts_std(returns, 20)": 0.6}, True),
        ("run it on close times volume", {"close * volume": 0.9}, False),
        ("close times volume", {"close * volume": 0.9}, True),
        ("cut the lookback in half and flip the sign", {"-last": 0.9}, False),
        ("窗口减半，再取负", {"-ts_std(returns, 10)": 0.9}, True),
    ],
)
def test_a_follow_up_changes_the_earlier_factor_and_does_not_lose_it(answered, words, drafts, sure):
    assert answered(words, drafted(drafts), FINISH, earlier="ts_std(returns, 20)").sure is sure


def test_drafts_with_the_same_values_agree(answered):
    answer = answered(
        "close times volume",
        drafted({"close * volume": 0.33, "volume * close": 0.33, "close * volume * 2": 0.3}),
        FINISH,
    )
    assert answer.sure and answer.chance == pytest.approx(0.96)


def test_a_condition_that_never_holds_is_not_saved(answered):
    assert "holds on no bar" in answered("close above 900000", apply("close > 900000"), FINISH).doubts[0]


@pytest.mark.parametrize(
    ("request_", "formula", "assumed"),
    [
        ("volatility", "ts_std(returns, 20)", ("a window of 20 bars",)),
        (
            "three-month reversal",
            "-pct_change(close, 63)",
            ("3 months as 63 bars", "a minus sign, so that low values rank first"),
        ),
        ("RSI", "rsi()", ("rsi with d=14",)),
        ("negated 10-day return", "-pct_change(close, 10)", ()),
    ],
)
def test_each_default_is_stated(answered, request_, formula, assumed):
    assert answered(request_, apply(formula), FINISH).assumptions == assumed


@pytest.mark.parametrize(("scale", "expression"), [(1, "turnover > 0.03"), (100, "turnover / 100 > 0.03")])
def test_a_percentage_meets_turnover_in_the_datas_own_unit(answered, small_market, scale, expression):
    turnover = pl.col("volume") / pl.col("volume").mean() * 0.02 * scale
    panel = replace(small_market, frame=small_market.frame.with_columns(turnover=turnover))
    assert to_text(answered("换手率大于3%", apply("turnover > 0.03"), FINISH, panel=panel).factor) == expression


@pytest.mark.parametrize(("formula", "sure"), [("ts_std(returns, 60)", True), ("ts_std(returns, 30)", False)])
def test_a_follow_up_may_name_the_number_that_it_replaces(answered, formula, sure):
    assert answered("60 days, not 20", apply(formula), FINISH, earlier="ts_std(returns, 20)").sure is sure
