"""The request benchmark is well formed. Failures give line numbers only, so that held-out requests stay unseen."""

import json
import re
from collections import Counter
from dataclasses import replace
from pathlib import Path

import pytest

from localagent.assistant.examples import examples
from localagent.errors import InputError
from localagent.formula.checker import Scope
from localagent.formula.engine import Engine
from localagent.formula.parser import parse
from localagent.panel.simulate import simulated_market
from localagent.request.reading import paraphrase
from training.data.__main__ import shape_of

FOLDER = Path(__file__).resolve().parents[2] / "data/requests"
SETS = {
    name: [json.loads(line) for line in (FOLDER / f"{name}.jsonl").read_text(encoding="utf-8").splitlines()]
    for name in sorted(path.stem for path in FOLDER.glob("*.jsonl"))
}
SCOPE = Scope(numeric=("open", "high", "low", "close", "volume"), text=("sector",))
every_set = pytest.mark.parametrize("name", SETS)


def lines_failing(name, check):
    return [number for number, line in enumerate(SETS[name], 1) if not check(line)]


@pytest.mark.parametrize("name", ["tuning_varied", "outside", "tuning_informal", "follow_ups", "tuning_follow_ups"])
def test_every_accepted_formula_is_valid(name):
    """These sets screen for events that are too rare to occur in a small simulated market."""

    def valid(formula):
        try:
            return bool(parse(formula, replace(SCOPE, numeric=(*SCOPE.numeric, "amount", "vwap", "cap", "turnover"))))
        except InputError:
            return False

    assert lines_failing(name, lambda line: line["formulas"] and all(map(valid, line["formulas"]))) == []


@pytest.mark.parametrize("name", ["tuning", "held_out"])
def test_every_accepted_formula_gives_a_varying_factor(name):
    engine = Engine(simulated_market(stocks=30, days=320))

    def varies(formula):
        try:
            return engine.values(parse(formula, SCOPE)).drop_nulls().n_unique() > 1
        except InputError:
            return False

    assert lines_failing(name, lambda line: line["formulas"] and all(map(varies, line["formulas"]))) == []


@every_set
def test_the_language_label_is_right(name):
    def labelled(line):
        return line["language"] == ("zh" if re.search("[一-鿿]", line["request"]) else "en")

    assert lines_failing(name, labelled) == []


@every_set
def test_no_request_appears_twice(name):
    def asked(line):
        return line.get("earlier"), line["request"].casefold()

    seen = Counter(asked(line) for lines in SETS.values() for line in lines)
    assert lines_failing(name, lambda line: seen[asked(line)] == 1) == []


def test_both_halves_have_every_language_and_difficulty():
    halves = SETS["tuning"], SETS["held_out"]
    tuning, held_out = (Counter((line["language"], line["difficulty"]) for line in lines) for lines in halves)
    strata = {(language, difficulty) for language in ("en", "zh") for difficulty in ("easy", "medium", "hard")}
    assert set(tuning) == set(held_out) == strata


def test_no_final_request_is_a_training_pair_with_other_numbers():
    taught = {shape_of(paraphrase(request)) for request in examples()}
    for name in ("held_out", "outside"):
        assert lines_failing(name, lambda line: shape_of(paraphrase(line["request"])) not in taught) == []
