"""The general prompt, which any instruction-tuned model reads."""

import re
from collections.abc import Sequence

from localagent.agent.loop import Prompt
from localagent.agent.turn import Message, Step
from localagent.assistant.examples import is_chinese, nearest_examples
from localagent.assistant.search_tools import SearchBench
from localagent.assistant.workbench import Workbench, listed
from localagent.catalogue import entries as catalogue
from localagent.formula.checker import Scope
from localagent.formula.operators import OPERATORS
from localagent.formula.registry import Axis
from localagent.request.vocabulary import paraphrase

EXAMPLES_SHOWN = 3

SYSTEM = """\
You are a quant researcher. {role}

Answer with one JSON object: {{"thought":"...","action":"...","action_input":{{...}}}}. Keep the thought short. \
The observation comes back to you.

Actions:
{tools}

A formula uses columns, numbers, + - * / **, comparisons (which give 1 or 0), and, or, not, and these operators. \
d is a number of days.
{operators}

Columns: {columns}. returns is the daily return of close.{groups}

Rules:
{rules}
- A week is 5 days, a month 21, a quarter 63 and a year 252."""

BUILDING = {
    "role": "You turn a request, in English or Chinese, into the formula of a stock factor.",
    "rules": """\
- Build exactly what is asked for, with the request's own columns and numbers. Add nothing.
- Apply the whole formula. If the observation shows a mistake or a fair doubt, apply a corrected one. Then finish.""",
}
SEARCHING = {
    "role": "You look for a stock factor that predicts returns, along an idea given in English or Chinese.",
    "rules": """\
- Propose three different formulas that express the idea. Then refine, then finish.
- Use ratios, returns and correlations, never the level of a price. Never add a price to a volume.""",
}


def _step(thought: str, action: str, observation: str, **arguments: str) -> Step:
    return Step(thought=thought, action=action, action_input=arguments, observation=observation)


def _applied(formula: str, name: str = "f1", doubt: str = "") -> Step:
    """The thought lists the operators from the inside out, which is the order in which requests tend to."""
    operators = dict.fromkeys(reversed(re.findall(r"(\w+)\(", formula)))
    observation = f"{name} is computed, on 98% of bars.{doubt and f' Doubt: {doubt}'}"
    return _step(f"Use {', '.join(operators) or 'arithmetic'}.", "apply", observation, formula=formula, name=name)


BUILDING_DIALOGUES = {
    "mean volume over 37 days, ranked across stocks": [
        _applied("ts_mean(volume, 37)", doubt="the request has a rank, but the formula does not."),
        _applied("rank(ts_mean(volume, 37))", "f2"),
        _step("Done.", "finish", "", name="f2"),
    ],
    "最低价17日的标准差": [_applied("ts_std(low, 17)"), _step("Done.", "finish", "", name="f1")],
    "two-week return of the high": [
        _applied("pct_change(high, 14)", doubt="the request has 10, but the formula does not."),
        _applied("pct_change(high, 10)", "f2"),
        _step("Done.", "finish", "", name="f2"),
    ],
    "open minus low": [_applied("open - low"), _step("Done.", "finish", "", name="f1")],
}
SEARCHING_DIALOGUES = {
    "lottery-like stocks": [
        _step("Large gains.", "propose", "Scored -0.011.", formula="ts_max(returns, 20)"),
        _step("A long right tail.", "propose", "Scored -0.007.", formula="ts_skew(returns, 60)"),
        _step("Frequent jumps.", "propose", "Scored -0.009.", formula="ts_mean(returns > 0.05, 40)"),
        _step("Explore these.", "refine", "Refined: the best scores 0.016."),
        _step("Done.", "finish", ""),
    ]
}


def general_prompt(request: str, bench: Workbench, hints: bool) -> Prompt:
    searching = isinstance(bench, SearchBench)
    standing = [Message("system", _system(bench, SEARCHING if searching else BUILDING))]
    for example, steps in (SEARCHING_DIALOGUES if searching else BUILDING_DIALOGUES).items():
        standing += [Message("user", f"Request: {example}"), *_exchange(steps)[:-1]]
    opening = [Message(message.role, message.content, standing=True) for message in standing]
    if not hints:
        opening.append(Message("user", f"Request: {request}"))
    elif searching:
        opening.append(Message("user", f"{_related(request, bench.scope)}Request: {_glossed(request)}"))
    else:
        opening += [*_worked(request, bench.scope), Message("user", f"Request: {_glossed(request)}")]
    return lambda steps: [*opening, *_exchange(steps)]


def _system(bench: Workbench, mode: dict[str, str]) -> str:
    operators = []
    for axis in Axis:
        operators.append(f"{axis.value.capitalize()}:")
        operators += [f"{o.signature}: {o.summary}" for o in OPERATORS.values() if o.axis is axis and not o.infix]
    return SYSTEM.format(
        **mode,
        tools="\n".join(tool.usage for tool in bench.tools()),
        operators="\n".join(operators),
        columns=listed((*bench.scope.numeric, "returns")),
        groups=f" Groups: {listed(bench.scope.text)}." if bench.scope.text else "",
    )


def _glossed(request: str) -> str:
    """Small models read little Chinese."""
    return f"{request} (word for word: {paraphrase(request)})" if is_chinese(request) else request


def _related(idea: str, scope: Scope) -> str:
    lines = "".join(f"{entry.english[0]}: {entry.formula_for(scope)}\n" for entry in catalogue.lookup(idea, scope))
    return f"Similar factors, for reference:\n{lines}\n" if lines else ""


def _worked(request: str, scope: Scope) -> list[Message]:
    """Similar requests as earlier turns, the nearest last, which is where a small model heeds them most."""
    entries = catalogue.named_in(request, scope)[:2]
    pairs = [(entry.english[0], formula) for entry in entries if (formula := entry.formula_for(scope))]
    pairs += nearest_examples(request, scope, EXAMPLES_SHOWN - len(pairs))
    messages = []
    for words, formula in reversed(pairs):
        messages += [Message("user", f"Request: {words}"), Message("assistant", _applied(formula).as_written())]
    return messages


def _exchange(steps: Sequence[Step]) -> list[Message]:
    pairs = ((Message("assistant", s.as_written()), Message("user", f"Observation: {s.observation}")) for s in steps)
    return [message for pair in pairs for message in pair]
