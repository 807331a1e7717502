import json
import random
import re

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from llguidance import LLMatcher, LLTokenizer

from localagent.assistant.grammar import DEPTH, formula_rules
from localagent.catalogue.entries import CATALOGUE
from localagent.formula.checker import FormulaError, Scope
from localagent.formula.operators import OPERATORS
from localagent.formula.parser import parse
from localagent.formula.printer import to_text
from localagent.formula.registry import Kind
from localagent.formula.tree import Call, Name, Number, Text

COLUMNS = ("open", "high", "low", "close", "volume", "close_adj", "notional", "市盈率", "e")
SCOPE = Scope(COLUMNS, ("sector", "行业"), {"f1": Name("close")})
BYTES = LLTokenizer("byte")


def matcher(scope=SCOPE, start="formula"):
    return LLMatcher(BYTES, f'start: {start} "$"\n{formula_rules(scope)}', log_level=0)


def can_emit(text, scope=SCOPE, start="formula"):
    fresh = matcher(scope, start)
    assert not fresh.is_error(), fresh.get_error()
    return fresh.consume_tokens(list(f"{text}$".encode())) and fresh.is_accepting()


def tree(chance, depth):
    """A checked formula of exactly this depth."""
    if depth == 0:
        return chance.choice([Name(chance.choice(COLUMNS)), Number(chance.choice([0, 2, -3, 0.25, -1e-7, 1e9, 1e20]))])
    if depth == 1 and chance.random() < 0.1:
        sides = [Name("行业"), Text(chance.choice(["银行", "Health Care", "Oil & Gas"]))]
        return Call(chance.choice(["==", "!="]), tuple(chance.sample(sides, 2)))
    operator = chance.choice(
        [
            o
            for o in OPERATORS.values()
            if any(p.kind is Kind.SERIES for p in o.parameters) and (o.infix or chance.random() < 0.3)
        ]
    )
    depths = iter([depth - 1, *(chance.randrange(min(depth, 3)) for _ in range(9))])
    arguments = []
    for parameter in operator.parameters:
        match parameter.kind:
            case Kind.SERIES:
                arguments.append(tree(chance, next(depths)))
            case Kind.SEVERAL:
                arguments += [tree(chance, next(depths)), Name("close")]
            case Kind.COUNT:
                arguments.append(Number(operator.min_window))
            case Kind.WINDOW:
                arguments.append(Number(chance.choice([max(operator.min_window, 4), 10, 252, 4999])))
            case Kind.FRACTION:
                arguments.append(Number(chance.choice([0, 0.05, 1])))
            case Kind.POSITIVE:
                arguments.append(Number(chance.choice([0.5, 3, 2.5])))
            case Kind.GROUP:
                arguments.append(Name("sector"))
            case Kind.REGRESSORS:
                arguments += [tree(chance, next(depths)), Name("sector")]
    if operator.infix:
        chance.shuffle(arguments)
    return Call(operator.name, tuple(arguments))


@settings(max_examples=60)
@given(st.integers(0, 10**9), st.integers(0, DEPTH))
def test_every_checked_formula_within_the_bounds_can_be_emitted(seed, depth):
    text = to_text(parse(to_text(tree(random.Random(seed), depth)), SCOPE))
    assert can_emit(text), text


@pytest.mark.parametrize("scope", [SCOPE, Scope(("close",))])
def test_all_that_the_grammar_emits_passes_the_checker(scope):
    chance, start, used = random.Random(0), matcher(scope), set()
    for _ in range(100):
        walker, written = start.deep_copy(), bytearray()
        while not walker.is_accepting():
            allowed = [byte for byte, bias in enumerate(walker.compute_logit_bias()[:256]) if bias]
            closing = [byte for byte in b"$'),1" if byte in allowed]
            byte = closing[0] if closing and chance.random() < len(written) / 80 else chance.choice(allowed)
            assert walker.consume_token(byte)
            written.append(byte)
        text = written.decode()[:-1]
        assert json.loads(f'"{text}"') == text
        try:
            used.add(getattr(parse(text, scope), "operator", None))
        except FormulaError as error:  # A grammar cannot compare one number with another, or know a unit.
            assert re.search(r"must be (at most|more than|a plain number)", str(error)), text
    assert len(used) > 15


@pytest.mark.parametrize(
    "text",
    [
        "ts_mean(close, 0)",
        "ts_mean(close, -5)",
        "ts_mean(close, 2.5)",
        "ts_kurt(close, 3)",
        "ts_mean(close)",
        "rank(close, 5)",
        "sma(close, 5)",
        "amount",
        "f2",
        "sector + 1",
        "neutralize(close, volume)",
        "low < close < high",
        "abs(" * (DEPTH + 1) + "close" + ")" * (DEPTH + 1),
    ],
)
def test_what_is_not_a_formula_here_cannot_be_emitted(text):
    assert not can_emit(text)


def test_defined_names_and_spare_parentheses_can_be_emitted():
    assert can_emit("(f1 / delay(f1, 1)) - 1")


def test_a_new_name_cannot_hide_a_column_or_an_operator():
    assert [can_emit(name, start="NEW_NAME") for name in ("f1", "closed", "close", "rank", "not")] == [1, 1, 0, 0, 0]


@pytest.mark.parametrize(
    ("text", "allowed"),
    [
        ("rsi() < rsi(6)", True),
        ("cross_above(macd(12, 26, 9), macd_signal(12))", True),
        ("bollinger_upper(20, 2.5) - true_range()", True),
        ("ts_max(high, bars_since(close > open) + 1)", True),
        ("rsi(6, 3)", False),
        ("benchmark_return()", False),
    ],
)
def test_indicators_are_called_by_name(text, allowed):
    fresh = LLMatcher(BYTES, f'start: formula "$"\n{formula_rules(SCOPE, entries=CATALOGUE)}', log_level=0)
    assert (fresh.consume_tokens(list(f"{text}$".encode())) and fresh.is_accepting()) is allowed
