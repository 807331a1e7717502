import pytest

from localagent.agent.loop import RETRY_TEMPERATURE, react
from localagent.agent.scripted import ScriptedModel
from localagent.agent.turn import Message
from localagent.assistant.workbench import BuildBench
from localagent.errors import InputError
from localagent.formula.engine import Engine
from localagent.formula.printer import to_text
from tests.scripted import FINISH, apply, turns


class Watched(ScriptedModel):
    def __init__(self, pairs, room=100):
        super().__init__(turns(*pairs))
        self.room, self.calls = room, []

    def fits(self, messages):
        return len(messages) <= self.room

    def write(self, messages, grammar, seed, temperature):
        self.calls.append(([message.content for message in messages], seed, temperature))
        return super().write(messages, grammar, seed, temperature)


@pytest.fixture
def bench(small_market):
    return BuildBench(Engine(small_market), None)


def observations(bench, model, max_steps=10):
    def prompt(steps):
        return [Message("user", "request"), *(Message("user", step.observation) for step in steps)]

    return [step.observation for step in react(model, bench, prompt, seed=3, temperature=0, max_steps=max_steps)]


def test_each_tool_answers_and_names_are_expanded(bench):
    pairs = [
        ("look", {}),
        ("lookup", {"query": "Amihud"}),
        apply("ts_mean(close, 5)", "fast"),
        apply("close / fast"),
        ("check", {"name": "f1"}),
        FINISH,
    ]
    look, lookup, _, applied, check, _ = observations(bench, Watched(pairs))
    assert look.startswith("30 stocks, 320 days. Columns: open, high, low, close, volume")
    assert "ts_mean(abs(returns) / amount, 20)" in lookup
    assert applied == "f1 is computed, on 99% of bars."
    assert "median" in check and "IC" not in check
    assert to_text(bench.factor) == "close / ts_mean(close, 5)"


@pytest.mark.parametrize(
    ("pairs", "advice"),
    [
        ([apply("close / close")], "the same value everywhere"),
        ([apply("ts_mean(close, 4000)")], "has no values"),
        ([apply("ts_maen(close, 5)")], "ts_mean"),
        ([apply("close"), apply("close")], "already did that"),
        ([FINISH], "finish is not available now"),
        ([apply("close", "f2"), FINISH], "f1 has not been computed"),
    ],
)
def test_a_mistake_comes_back_as_advice(bench, pairs, advice):
    model = Watched([*pairs, apply("volume"), FINISH])
    mistake = observations(bench, model)[len(pairs) - 1]
    assert mistake.startswith("Mistake: ") and advice in mistake
    messages, seed, temperature = model.calls[len(pairs)]
    assert (messages[-1], seed, temperature) == (mistake, (3, len(pairs)), RETRY_TEMPERATURE)
    assert to_text(bench.factor) == "volume"


def test_a_candidate_is_checked_against_the_request(small_market):
    bench = BuildBench(Engine(small_market), "average volume over 30 days")
    assert "30" in bench.apply("ts_mean(volume, 20)", "f1").split("Doubt:")[1]
    assert "Doubt" not in bench.apply("ts_mean(volume, 30)", "f2")


def test_the_loop_stops_at_the_step_limit(bench):
    assert len(observations(bench, Watched([apply(f"delay(close, {d})") for d in range(1, 9)]), max_steps=3)) == 3
    assert not bench.ended


def test_a_full_context_forgets_the_oldest_steps_and_keeps_the_request(bench):
    model = Watched([*(apply("close", f"f{n}") for n in range(1, 5)), FINISH], room=3)
    observations(bench, model)
    assert [text[:7] for text in model.calls[-1][0]] == ["request", "f3 is c", "f4 is c"]


def test_a_context_too_small_for_the_request_is_refused(bench):
    with pytest.raises(InputError, match="--context-size"):
        observations(bench, Watched([], room=0))


def test_a_model_that_stands_by_a_doubted_formula_can_only_end(small_market):
    bench = BuildBench(Engine(small_market), "20-day average volume")
    bench.apply("ts_mean(volume, 5)", "f1")
    bench.apply("ts_mean(volume, 6)", "f2")
    assert "apply" in [tool.name for tool in bench.offered()]
    bench.apply("ts_mean(volume, 5)", "f3")
    assert [tool.name for tool in bench.offered()] == ["finish", "decline"]
