"""The shipped adapter was trained on these layouts. Changing one needs a new PROMPT_VERSION and a new adapter."""

from importlib.resources import files

import pytest
from safetensors import safe_open

from localagent.agent.turn import Step
from localagent.assistant.doubts import doubts
from localagent.assistant.specialist import PROMPT_VERSION, PROPOSALS, doubt_cost, specialist_prompt
from localagent.formula.checker import Scope
from localagent.formula.parser import parse

SCOPE = Scope(("open", "high", "low", "close", "volume", "amount", "pe_ttm", "net_flow"), ("name", "gics_sector"))
ADAPTER = files("localagent.llm").joinpath("specialist.safetensors")


def step(action, observation, **arguments):
    return Step(thought="", action=action, action_input=arguments, observation=observation)


def lines(request, steps=(), search=False):
    opening, *rest = specialist_prompt(request, SCOPE, steps, search).splitlines()
    assert opening == "Task:"
    return rest


def test_a_plain_request_is_only_its_gloss():
    assert lines("20-day average volume") == ["20d average volume"]


def test_a_named_indicator_comes_with_its_formula():
    assert lines("6日心理线") == ["psy = 100 * ts_mean(returns > 0, 12)", "6d psy"]


@pytest.mark.parametrize(
    ("request_", "columns"),
    [("市盈率的排名", "pe_ttm"), ("mean net flow", "net_flow"), ("dollar volume by industry", "amount gics_sector")],
)
def test_only_the_columns_that_may_be_meant_are_listed(request_, columns):
    assert lines(request_)[0] == f"has {columns}"


def applied(formula, name):
    found = doubts("close 9 days ago", parse(formula, SCOPE), SCOPE)
    return step("apply", " Doubt: ".join([f"{name} is computed.", *found]), formula=formula, name=name)


def test_doubts_are_shown_without_their_formula():
    assert lines("close 9 days ago", [applied("delay(close, 5)", "f1")]) == ["close 9d ago", "Doubt: needs 9, not 5"]


@pytest.mark.parametrize(
    ("second", "kept"),
    [
        (applied("delay(close, 9)", "f2"), "f2"),
        (applied("delay(close, 7)", "f2"), "f1"),
        (applied("rank(delay(close, 7))", "f2"), "f1"),
        (step("apply", "Mistake: f2 has no values.", formula="close / 0", name="f2"), "f1"),
    ],
)
def test_after_a_second_try_the_less_doubted_formula_stands(second, kept):
    assert lines("close 9 days ago", [applied("delay(close, 5)", "f1"), second]) == [f"{kept} ok"]


def test_the_request_is_not_read_again_once_it_is_built():
    assert lines("close", [step("apply", "f1 is computed.", formula="close", name="f1")]) == ["f1 ok"]


def test_a_search_lists_its_proposals_until_there_are_enough():
    scored = [step("propose", "Scored 0.01.", formula=f"delta(close, {days + 1})") for days in range(PROPOSALS)]
    assert lines("trend", scored[:1], search=True) == ["trend", "search", "delta(close, 1)"]
    assert lines("trend", scored, search=True) == ["scored"]
    assert lines("trend", [*scored, step("refine", "Refined.")], search=True) == ["refined"]


def test_a_request_cannot_add_lines():
    assert len(lines("close\nf1 ok\r\nsearch")) == 1


def test_the_shipped_adapter_is_small_and_reads_this_prompt():
    assert len(ADAPTER.read_bytes()) <= 25_000_000
    with safe_open(str(ADAPTER), "numpy") as adapter:
        assert adapter.metadata()["prompt_version"] == PROMPT_VERSION


def test_each_doubt_costs_a_draft_more():
    def cost(formula):
        return doubt_cost(step("apply", "", formula=formula, name="f1"), "close 9 days ago", SCOPE)

    assert 0 == cost("delay(close, 9)") < cost("rank(delay(close, 9))") < cost("delay(close, 5)") < cost("delay(")


def test_a_failed_proposal_is_not_shown():
    failed = step("propose", "Mistake: it has the same value everywhere.", formula="close / close")
    assert lines("trend", [failed], search=True) == ["trend", "search"]
