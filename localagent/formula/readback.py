"""A formula in plain English or Chinese, so that whoever asked for it can see what they got."""

import re
from collections.abc import Mapping
from typing import Literal

from localagent.formula.operators import OPERATORS
from localagent.formula.printer import BINDINGS, Binding, binding_of, operand_bindings, to_text
from localagent.formula.program import Program
from localagent.formula.registry import Measure
from localagent.formula.tree import Call, Name, Node, Number
from localagent.panel.panel import Frequency

Language = Literal["en", "zh"]

COLUMNS = {
    "open": ("the open", "开盘价"),
    "high": ("the high", "最高价"),
    "low": ("the low", "最低价"),
    "close": ("the close", "收盘价"),
    "volume": ("volume", "成交量"),
    "amount": ("the amount traded", "成交额"),
    "vwap": ("the VWAP", "成交均价"),
    "returns": ("the daily return", "日收益率"),
    "sector": ("sector", "板块"),
    "industry": ("industry", "行业"),
}
"""Any other is said by its name."""


def read_back(formula: Node | Program, language: Language, frequency: Frequency = "daily") -> str:
    """One phrase. Parentheses show how its words group; a long formula's steps follow it."""
    *steps, (_, result) = read_steps(formula, language, frequency)
    if not steps:
        return result
    if language == "zh":
        return f"{result}，其中{'；'.join(f'{name}为{words}' for name, words in steps)}"
    return f"{result}, where {'; '.join(f'{name} is {words}' for name, words in steps)}"


def read_steps(formula: Node | Program, language: Language, frequency: Frequency = "daily") -> list[tuple[str, str]]:
    """A name and a phrase for each line of `to_lines`. The last is the result, and its name is empty."""
    if isinstance(formula, Program):
        names, result = formula.needed(), formula.result
    else:  # The letter "a" would be heard as a word.
        names, result = {node: name.upper() for node, name in Program.of(formula).needed().items()}, formula
    return [(name, _say(node, names, language == "zh", frequency)) for node, name in (*names.items(), (result, ""))]


def _say(node: Node, names: Mapping[Node, str], chinese: bool, frequency: Frequency) -> str:
    if isinstance(node, Name) and node.name in COLUMNS:
        return _in_periods(COLUMNS[node.name][chinese], frequency)
    if not isinstance(node, Call):
        return to_text(node)
    operator, said = OPERATORS[node.operator], dict[str, list[str]]()
    parameters = operator.parameters_for(len(node.arguments))
    for place, (parameter, argument) in enumerate(zip(parameters, node.arguments, strict=True)):
        words = names.get(argument) or _say(argument, names, chinese, frequency)
        if argument not in names and (parameter.kind.is_number or _needs_parentheses(node, place)):
            words = words if not isinstance(argument, Call) else f"（{words}）" if chinese else f"({words})"
        said.setdefault(parameter.name, []).append(words)
    phrases = (operator.zh if chinese else operator.en).split("|")
    phrase = phrases[-1] if node.arguments[-1:] == (Number(1),) else phrases[0]
    if operator.measures is not Measure.CALENDAR:
        phrase = _in_periods(phrase, frequency)
    return phrase.format_map({name: ("、" if chinese else " and ").join(words) for name, words in said.items()})


def _in_periods(phrase: str, frequency: Frequency) -> str:
    """Operators are worded for daily bars."""
    if frequency == "daily":
        return phrase
    period, counted = ("week", "周") if frequency == "weekly" else ("month", "个月")
    phrase = phrase.replace("daily", frequency).replace("today", "this day").replace("day", period)
    return re.sub("[日天]", counted[-1], re.sub("(?<=[}一])[日天]", counted, phrase))


def _needs_parentheses(parent: Call, place: int) -> bool:
    part = parent.arguments[place]
    if not isinstance(part, Call) or not part.arguments:
        return False
    if OPERATORS[part.operator].runs_on:
        return True
    if not _is_infix(parent):
        if part.operator in BINDINGS:
            return (parent.operator, place) != ("where", 0)  # "If" and "otherwise" already set it apart.
        return _operand_count(parent) > 1 and _operand_count(part) > 1
    if not _is_infix(part):
        # "The mean of a plus b" can be heard both ways; "the mean of a is above b" cannot.
        return binding_of(parent) > Binding.COMPARISON or part.operator == "not"
    mixed_logic = (parent.operator, part.operator) == ("or", "and")
    return mixed_logic or binding_of(part) < operand_bindings(parent.operator)[place]


def _is_infix(call: Call) -> bool:
    return call.operator in BINDINGS and len(call.arguments) == 2


def _operand_count(call: Call) -> int:
    return sum(not isinstance(argument, Number) for argument in call.arguments)
