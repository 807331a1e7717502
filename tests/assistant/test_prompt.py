import re
from functools import cache

import pytest

from localagent.assistant import examples
from localagent.assistant.examples import EXAMPLES, nearest_examples
from localagent.assistant.prompt import general_prompt
from localagent.assistant.workbench import BuildBench
from localagent.formula.checker import Scope
from localagent.formula.engine import Engine
from localagent.formula.parser import parse
from localagent.formula.printer import to_text
from tests.assistant.test_requests import SCOPE, SETS

KEYWORDS = ("and", "or", "not")


@pytest.fixture
def opening(small_market):
    return lambda request, hints=True: general_prompt(request, BuildBench(Engine(small_market), None), hints)([])


def test_every_example_is_a_formula():
    for formula in EXAMPLES.values():
        columns = {*SCOPE.numeric, *re.findall(r"\b[^\W\d]\w*\b(?!\()", formula)} - {"sector", "returns", *KEYWORDS}
        assert parse(formula, Scope(tuple(columns), ("sector",)))


def test_examples_are_shown_as_the_grammar_spells_them():
    shown = [formula for _, formula in nearest_examples("close minus open, over the range", SCOPE, 200)]
    assert [to_text(parse(formula, SCOPE)) for formula in shown] == shown


def test_a_damaged_index_of_examples_is_made_again(monkeypatch, tmp_path):
    def nearest():
        monkeypatch.setattr(examples, "_index", cache(examples._index.__wrapped__))
        return nearest_examples("skewness of returns", SCOPE, 2)

    monkeypatch.setenv("LOCALAGENT_CACHE", str(tmp_path))
    monkeypatch.setattr(examples, "EXAMPLES", dict(list(EXAMPLES.items())[::40]))
    cold = nearest()
    (index,) = tmp_path.rglob("*.json")
    whole = index.read_bytes()
    assert nearest() == cold
    index.write_bytes(whole[:100])
    assert (nearest(), index.read_bytes()) == (cold, whole)


def test_no_example_is_a_benchmark_request():
    requests = {line["request"].casefold() for lines in SETS.values() for line in lines}
    assert sum(example.casefold() in requests for example in EXAMPLES) == 0


def test_examples_use_only_what_the_panel_has():
    assert "industry" in nearest_examples("sector-neutral return", Scope(("close",), ("industry",)), 1)[0][1]
    assert not any("volume" in formula for _, formula in nearest_examples("mean volume", Scope(("close",), ()), 3))


def test_the_nearest_entry_stands_just_before_the_request(opening):
    *_, answer, request = opening("Amihud illiquidity, 30 days")
    assert "ts_mean(abs(returns) / amount, 20)" in answer.content
    assert request.content == "Request: Amihud illiquidity, 30 days"


def test_only_hints_differ_between_requests(opening):
    bare, helped = opening("成交量的峰度", hints=False), opening("收益率的偏度")
    assert [message for message in helped if message.standing] == list(bare[:-1])
    assert bare[-1].content == "Request: 成交量的峰度" and "skew" in helped[-1].content
