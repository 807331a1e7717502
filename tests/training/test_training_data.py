import json
import re
from dataclasses import replace
from itertools import islice
from random import Random

import pytest
from llguidance import LLMatcher, LLTokenizer

from localagent.assistant.examples import examples
from localagent.assistant.grammar import formula_rules
from localagent.assistant.names import callable_entries
from localagent.formula.operators import OPERATORS
from localagent.formula.printer import to_text
from localagent.request.reading import read_request
from training.data.__main__ import lessons
from training.data.examples import Sampler
from training.data.grammar import Grammar, read_rules
from training.data.indicators import indicator
from training.data.lessons import Lesson, clauses_of_spans, scope_with, unmarked, with_step_names
from training.data.spelling import as_written, respelt
from training.data.variation import with_other_numbers

RULES, SCOPE = read_rules(), scope_with((), "sector")


@pytest.fixture(scope="module")
def sample():
    return list(islice(Sampler(seed=0), 500))


def lesson(request, formula):
    return Lesson(read_request(request, SCOPE), SCOPE, (formula,))


def test_every_rule_expands_in_each_of_its_languages():
    grammar = Grammar(Random(0), {"INDICATOR": indicator})
    for rule in (rule for rules in RULES.values() for rule in rules):
        assert rule.wordings, rule
        for language in rule.wordings:
            assert set("{}[]|").isdisjoint("".join(grammar.expand(rule, language))), rule


def test_nearly_every_operator_is_taught():
    formulas = [*examples().values(), *(rule.formula for rules in RULES.values() for rule in rules)]
    called = set(re.findall(r"(\w+)\(", " ".join(formulas)))
    untaught = [name for name, operator in OPERATORS.items() if not operator.infix and name not in called]
    assert len(untaught) < 0.15 * len(OPERATORS), untaught


def test_every_kind_of_turn_is_taught(sample):
    assert {turn.action for each in sample for turn in each.turns()} == {"apply", "decline", "propose"}
    assert any(each.earlier for each in sample) and any(len(each.clauses) > 3 for each in sample)


def test_the_grammar_lets_the_model_write_what_it_is_taught(sample):
    scope = with_step_names(scope_with(("eps", "roe"), "industry"))
    plain = [each for each in sample if set(each.scope.numeric) <= set(scope.numeric) and each.scope.text == scope.text]
    rules = formula_rules(scope, entries=callable_entries(plain[0].reading))
    start = LLMatcher(LLTokenizer("byte"), f'start: formula "$"\n{rules}', log_level=0)
    formulas = [formula for each in plain for formula in each.formulas]
    refused = [formula for formula in formulas if not start.deep_copy().consume_tokens(list(f"{formula}$".encode()))]
    assert len(refused) < 0.02 * len(formulas), refused


@pytest.mark.parametrize(
    ("request_", "formula", "spelt"),
    [
        ("10% below the 9-day mean", "close < 0.9 * ts_mean(close, 9)", "close < (1 - 0.1) * ts_mean(close, 9)"),
        ("up 4 days running", "ts_sum(returns > 0, 4) == 4", "every(returns > 0, 4)"),
        ("one-month mean dollar volume", "ts_mean(close * volume, 20)", "ts_mean(amount, 21)"),
        ("8-day PSY", "100 * ts_mean(returns > 0, 8)", "psy(8)"),
        ("return from 60 to 5 days ago", "delay(pct_change(close, 55), 5)", "delay(close, 5) / delay(close, 60) - 1"),
    ],
)
def test_a_formula_is_spelt_close_to_its_words(request_, formula, spelt):
    assert to_text(respelt(as_written(formula, SCOPE), read_request(request_, SCOPE), SCOPE)) == spelt


def test_marked_words_become_runs_of_clauses():
    request, spans = unmarked("你好，{a:收盘价除以开盘价，再减1}。{b:取N日均值}，N=9")
    assert clauses_of_spans(read_request(request, SCOPE), [span for _, span in spans]) == [range(1, 3), range(3, 4)]


@pytest.mark.parametrize("seed", range(5))
def test_a_lesson_gets_other_windows_in_the_same_order(seed):
    changed = with_other_numbers(
        lesson("11日均线除以47日均线，减1", "ts_mean(close, 11) / ts_mean(close, 47) - 1"), Random(seed)
    )
    short, long, one = map(int, re.findall(r"\d+", changed.reading.words))
    assert (short, long) != (11, 47) and short < long and one == 1
    assert changed.formulas == (f"ts_mean(close, {short}) / ts_mean(close, {long}) - 1",)
    assert f"{short}日均线除以{long}日均线" in changed.pieces()[0][0]


def test_numbers_stay_where_the_users_own_words_cannot_follow():
    given = lesson("收盘价除以二十日均线", "close / ts_mean(close, 20)")
    assert with_other_numbers(given, Random(0)) == given


def test_a_number_that_follows_from_others_keeps_them_all():
    given = lesson("return from 20 days ago to 5 days ago", "delay(pct_change(close, 15), 5)")
    assert with_other_numbers(given, Random(0)) == given


def test_only_the_models_own_words_are_learnt():
    pieces = replace(
        lesson("open, then rank", "open"), formulas=("open", "rank(f1)"), clauses=(range(1), range(1, 2))
    ).pieces()
    assert "".join(text for text, learnt in pieces if learnt) == 'open"open"then rank"rank(f1)"done'


def test_a_benchmark_request_is_kept_out(sample, tmp_path):
    benchmark = tmp_path / "benchmark.jsonl"
    benchmark.write_text(json.dumps({"request": sample[0].reading.text + "!"}), encoding="utf-8")
    assert next(lessons(0, [])) == sample[0]
    assert next(lessons(0, [benchmark])) == sample[1]


def test_so_is_a_long_one_that_differs_by_a_word(sample, tmp_path):
    place, long = next((n, each) for n, each in enumerate(sample) if len(set(each.reading.words.split())) > 12)
    benchmark = tmp_path / "benchmark.jsonl"
    benchmark.write_text(json.dumps({"request": f"zebra {long.reading.text}"}), encoding="utf-8")
    assert long in islice(lessons(0, []), place + 1)
    assert long not in islice(lessons(0, [benchmark]), place + 1)
