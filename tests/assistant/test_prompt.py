import re
from functools import cache
from itertools import islice

import pytest

from localagent.assistant import examples
from localagent.assistant.prompt import request_message, standing_messages
from localagent.catalogue.entries import indicator
from localagent.formula.checker import Scope
from localagent.formula.parser import parse
from localagent.request.reading import paraphrase
from tests.assistant.test_requests import SCOPE, SETS
from tests.scripted import session_for

EVERY = examples.examples()


@pytest.fixture
def few(monkeypatch, tmp_path):
    """A fortieth of the examples, with an empty cache."""
    monkeypatch.setenv("LOCALAGENT_CACHE", str(tmp_path))
    monkeypatch.setattr(examples, "examples", lambda: dict(list(EVERY.items())[::40]))

    def nearest(words, scope=SCOPE):
        for name in ("_index", "_weights"):
            monkeypatch.setattr(examples, name, cache(getattr(examples, name).__wrapped__))
        return list(islice(examples.nearest_examples(words, scope), 3))

    return nearest


def test_every_example_is_a_formula():
    for formula in EVERY.values():
        columns = set(re.findall(r"\b[^\W\d]\w*\b(?!\()", formula)) - {
            "sector",
            "industry",
            "returns",
            "and",
            "or",
            "not",
        }
        numeric = (*SCOPE.numeric, "cap", "pe", "pb", "ps", "turnover", "vwap", "benchmark_close", *columns)
        assert parse(formula, Scope(numeric, ("sector", "industry"), indicators=indicator))


def test_a_damaged_index_of_examples_is_made_again(few, tmp_path):
    cold = few("skew of return")
    (index,) = tmp_path.rglob("*.json")
    whole = index.read_bytes()
    assert "skew" in paraphrase(cold[0][0]) and few("skew of return") == cold
    index.write_bytes(whole[:100])
    assert (few("skew of return"), index.read_bytes()) == (cold, whole)


def test_no_example_is_a_benchmark_request():
    requests = {line["request"].casefold() for name in ("held_out", "outside") for line in SETS[name]}
    assert sum(example.casefold() in requests for example in EVERY) == 0


def test_examples_use_only_what_the_panel_has(few):
    assert "group" in few("sector neutral return", Scope(("close",), ("group",)))[0][1]
    assert not any("volume" in formula for _, formula in few("average volume", Scope(("close",), ())))


def test_a_request_comes_with_its_indicator_and_its_quantities_worked_out(few, small_market):
    few("")
    session = session_for(small_market, "Amihud illiquidity over three months")
    lines = request_message(session.reading, session.scope, None, searching=False, hints=True).content.splitlines()
    assert lines[1].startswith("amihud(20): ") and lines[-1] == "In short: amihud illiquidity over 63d"
    assert standing_messages(session, False) == standing_messages(session_for(small_market, "other"), False)
