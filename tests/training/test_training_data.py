import json
import re
from collections import Counter
from itertools import islice
from random import Random

import pytest
from localagent.assistant.units import is_sensible

from localagent.assistant.doubts import doubts
from localagent.formula.checker import Scope
from localagent.formula.operators import OPERATORS
from localagent.formula.parser import parse
from training.data.__main__ import records
from training.data.examples import Sampler
from training.data.grammar import Grammar, read_rules
from training.data.indicators import indicator
from training.data.pairs import endlessly, with_other_windows

RULES = read_rules()


@pytest.fixture(scope="module")
def examples():
    return list(islice(Sampler(seed=0), 1500))


def test_every_rule_expands_in_each_of_its_languages():
    grammar = Grammar(Random(0), {"INDICATOR": indicator})
    for rule in (rule for rules in RULES.values() for rule in rules):
        assert rule.wordings, rule
        for language in rule.wordings:
            assert set("{}[]|").isdisjoint("".join(grammar.expand(rule, language))), rule


def test_every_operator_is_taught():
    formulas = " ".join(rule.formula for rules in RULES.values() for rule in rules)
    assert [name for name, operator in OPERATORS.items() if not operator.infix and name not in formulas] == []


def test_every_kind_of_turn_is_taught(examples):
    actions = Counter(example.turn.action for example in examples)
    assert set(actions) == {"apply", "finish", "decline", "lookup", "propose", "refine"}
    assert actions["apply"] > 0.8 * len(examples)


@pytest.mark.parametrize(("written_share", "false_doubts"), [(0, 0.03), (1, 0.07)])
def test_answers_agree_with_their_requests(monkeypatch, written_share, false_doubts):
    monkeypatch.setattr("training.data.examples.WRITTEN_SHARE", written_share)
    tasks = [example.task for example in islice(Sampler(seed=0), 1000) if example.turn.action == "apply"]
    doubted = [task for task in tasks if doubts(task.request, parse(task.formulas[0], task.scope), task.scope)]
    assert len(doubted) < false_doubts * len(tasks), doubted


@pytest.mark.parametrize("seed", range(5))
def test_a_written_pair_gets_other_windows_in_the_same_order(seed):
    pair = "11日均线除以47日均线，减1", "ts_mean(close, 11) / ts_mean(close, 47) - 1"
    request, formula = with_other_windows(*pair, Random(seed))
    short, long, one = map(int, re.findall(r"\d+", request))
    assert (request, formula) != pair and short < long and one == 1
    assert formula == f"ts_mean(close, {short}) / ts_mean(close, {long}) - 1"


@pytest.mark.parametrize(
    "pair",
    [
        ("return from 20 days ago to 5 days ago", "delay(pct_change(close, 15), 5)"),
        ("one-month (21 days) return", "pct_change(close, 21)"),
        ("volume capped at 50", "min(volume, 50)"),
        ("14-day average close above 14", "ts_mean(close, 14) > 14"),
    ],
)
def test_numbers_that_are_not_free_windows_stay(pair):
    assert with_other_windows(*pair, Random(0)) == pair


def test_every_written_pair_comes_before_any_comes_again():
    pairs = [(name, name) for name in ("open", "high", "low", "close")]
    assert set(Counter(phrase.text for phrase in islice(endlessly(pairs, Random(0)), 8)).values()) == {2}


def test_a_seed_gives_the_same_examples(examples):
    assert list(islice(Sampler(seed=0), 30)) == examples[:30]


def test_a_benchmark_request_is_kept_out(examples, tmp_path):
    benchmark = tmp_path / "benchmark.jsonl"
    benchmark.write_text(json.dumps({"request": examples[0].task.request.upper() + "!"}), encoding="utf-8")
    assert next(records(0, [])) == examples[0].record()
    assert next(records(0, [benchmark])) == examples[1].record()


@pytest.mark.parametrize(
    ("formula", "sensible"),
    [
        ("(close - ts_mean(close, 5)) / ts_std(close, 5)", True),
        ("close - ts_mean(close, 5) / ts_std(close, 5)", False),
        ("close + volume", False),
        ("rank(close) + rank(volume)", True),
        ("amount > 2 * close * volume", True),
        ("where(close > open, volume, 0)", True),
        ("where(close > open, volume, returns)", False),
    ],
)
def test_units_must_agree(formula, sensible):
    assert is_sensible(parse(formula, Scope(("open", "close", "volume", "amount"), ()))) == sensible
