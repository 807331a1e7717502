"""What each kind of model is shown, and what it may write. The shipped adapter was trained on the specialist's."""

from importlib.resources import files

import pytest
from llguidance import LLMatcher, LLTokenizer
from safetensors import safe_open

from localagent.agent.loop import react
from localagent.agent.turn import Turn
from localagent.assistant.policy import Brief, policy_for
from localagent.assistant.specialist import PROMPT_VERSION, opening
from localagent.errors import InputError
from localagent.formula.checker import Scope
from localagent.request.reading import read_request
from tests.scripted import session_for

SCOPE = Scope(("open", "high", "low", "close", "volume", "amount", "net_flow"), ("name", "gics_sector"))
REQUEST = "收阳线，成交量大于5日均量"


def turn(thought, formula=None, name="f1"):
    arguments = {"formula": formula, "name": name} if formula else {"name": name}
    return Turn(thought=thought, action="apply" if formula else "finish", action_input=arguments)


def allows(grammar, written):
    matcher = LLMatcher(LLTokenizer("byte"), grammar, log_level=0)
    assert not matcher.is_error(), matcher.get_error()
    return matcher.consume_tokens(list(written.as_written().encode())) and matcher.is_accepting()


class Watched:
    sha256 = "0"

    def __init__(self, version, turns, room=100):
        self.prompt_version, self.turns, self.room, self.calls = version, iter(turns), room, []

    def fits(self, prompt):
        return self.prompt_version or len(prompt) <= self.room

    def write(self, prompt, grammar, decoding):
        self.calls.append((prompt, grammar, decoding))
        written = next(self.turns)
        assert allows(grammar, written)
        return written


@pytest.fixture
def run(small_market):
    def watched(version, *turns, request=REQUEST, hints=False, **model):
        session, model = session_for(small_market, request, hints=hints), Watched(version, turns, **model)
        steps = list(react(policy_for(model, Brief(session, session.reading, hints=hints)), session, len(turns)))
        return steps, model.calls

    return watched


STEPS = (
    turn("bullish candle", "close > open"),
    turn("volume above 5d average volume", "volume > ts_mean(volume, 5)", "f2"),
    turn("join", "f1 and f2", "f3"),
    turn("done", name="f3"),
)


def test_the_specialist_quotes_its_paraphrase_and_the_record_has_the_users_words(run):
    steps, calls = run(PROMPT_VERSION, *STEPS)
    assert [step.thought for step in steps[:3]] == ["Now: 收阳线", "Now: 成交量大于5日均量", "Combine the steps."]
    assert calls[1][0].passages == [
        ["Task:\n收阳线, 成交量大于5日均量\nbullish candle, volume above 5d average volume\n"],
        ["bullish candle", '"', '":"', "close > open", '"', " f1\n"],
    ]


def test_the_specialist_takes_each_clause_once_and_leaves_no_step_out(run):
    _, calls = run(PROMPT_VERSION, *STEPS)
    assert not allows(calls[1][1], turn("bullish candle", "close", "f2"))
    assert not allows(calls[2][1], turn("done", name="f2"))


@pytest.mark.parametrize(("version", "whole"), [(PROMPT_VERSION, "all"), (None, "The whole request.")])
def test_a_failed_action_is_barred_from_then_on(run, version, whole):
    failed, other = turn(whole, "close / close"), turn(whole, "open / open")
    _, calls = run(version, failed, other, turn(whole, "close"))
    assert calls[2][2].barred == [failed.deed, other.deed]


def test_the_requests_numbers_steer_a_draft_unless_hints_are_off(run):
    def costs(hints):
        _, calls = run(PROMPT_VERSION, turn("all", "close"), request="close 9 days ago", hints=hints)
        return [calls[0][2].cost(turn("all", each)) for each in ("delay(close, 9)", "delay(close, 7)", "delay(")]

    right, wrong, invalid = costs(hints=True)
    assert 0 == right < wrong < invalid and not any(costs(hints=False))


def test_a_draft_that_never_holds_on_the_data_costs_more(run):
    _, calls = run(PROMPT_VERSION, turn("all", "close"), request="close within 5% of the 9-day high", hints=True)
    right, never = (calls[0][2].cost(turn("all", f"close >= (1 {sign} 0.05) * ts_max(high, 9)")) for sign in "-+")
    assert 0 == right < never


@pytest.mark.parametrize(("formula", "goes_on"), [("delay(close, 9)", False), ("delay(close, 7)", True)])
def test_a_general_model_goes_on_from_a_whole_answer_only_if_it_is_doubted(run, monkeypatch, formula, goes_on):
    monkeypatch.setattr("localagent.assistant.prompt.nearest_examples", lambda *_: iter(()))
    turns = turn("The whole request.", formula), turn("Nothing is left.")
    _, calls = run(None, *turns, request="close 9 days ago", hints=True)
    assert allows(calls[1][1], turn("The whole request.", "close", "f2")) is goes_on


def test_without_hints_a_general_model_gets_nothing_from_the_catalogue(run):
    _, [(prompt, grammar, _)] = run(None, turn("The whole request.", "close"), request="6日RSI")
    assert prompt[-1].content == "Request: 6日RSI"
    assert "lookup" not in prompt[0].content and not allows(grammar, turn("The whole request.", "rsi(6)"))


def test_a_full_context_forgets_the_oldest_steps_and_keeps_the_request(run):
    turns = [turn("The whole request.", f"close + {n}", f"f{n}") for n in range(1, 4)]
    size = len(run(None, turns[0])[1][0][0])
    *_, request, _, observation = run(None, *turns, room=size + 2)[1][-1][0]
    assert REQUEST in request.content and observation.content.startswith("Observation: f2")
    with pytest.raises(InputError, match="--context-size"):
        run(None, *turns, room=size - 1)


@pytest.mark.parametrize(
    ("request_", "lines"),
    [
        ("20-day average volume", ["20d average volume"]),
        ("6日心理线", ["psy(12)", "6日心理线", "6d psy"]),
        ("收盤價的N日均值，N=9", ["收盘价的9日均值", "close's 9d average"]),
        ("mean net flow", ["has net_flow", "average net flow"]),
        ("dollar volume by industry", ["has gics_sector", "dollar volume by industry"]),
        ("close\nsearch", ["close, search"]),
    ],
)
def test_the_specialists_opening(request_, lines):
    assert opening(read_request(request_, SCOPE), SCOPE, None, search=False).splitlines() == ["Task:", *lines]


def test_the_shipped_adapter_is_small_and_reads_this_prompt():
    path = files("localagent.llm").joinpath("specialist.safetensors")
    assert len(path.read_bytes()) <= 25_000_000
    with safe_open(str(path), "numpy") as adapter:
        assert adapter.metadata()["prompt_version"] == PROMPT_VERSION
