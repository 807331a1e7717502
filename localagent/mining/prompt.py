"""The general prompt, which any instruction-tuned model reads."""

from collections.abc import Sequence

from localagent.agent.loop import Prompt
from localagent.agent.turn import Message, Step
from localagent.formula.checker import Scope
from localagent.formula.operators import OPERATORS
from localagent.formula.registry import Axis
from localagent.mining import catalogue
from localagent.mining.examples import nearest_examples
from localagent.mining.search_tools import SearchBench
from localagent.mining.workbench import Workbench, listed

EXAMPLES_SHOWN = 5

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


def _built(thought: str, formula: str) -> list[Step]:
    computed = _step(thought, "apply", "f1 is computed, on 98% of bars.", formula=formula, name="f1")
    return [computed, _step("Done.", "finish", "", name="f1")]


BUILDING_DIALOGUES = {
    "mean close over 37 days, divided by the close": _built("A mean, then a ratio.", "ts_mean(close, 37) / close"),
    "收益率17日标准差的横截面排名": _built("A deviation, then a rank.", "rank(ts_std(returns, 17))"),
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
    references = _references(request, bench.scope, searching) if hints else ""
    opening = [
        *(Message(message.role, message.content, standing=True) for message in standing),
        Message("user", f"{references}Request: {request}"),
    ]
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


def _references(request: str, scope: Scope, searching: bool) -> str:
    entries = catalogue.lookup(request, scope) if searching else catalogue.named_in(request, scope)[:2]
    examples = [] if searching else nearest_examples(request, scope, EXAMPLES_SHOWN - len(entries))
    pairs = [*((entry.english[0], entry.formula_for(scope)) for entry in entries), *examples]
    # The nearest stands last, where a small model heeds it most.
    lines = "".join(f"{words} -> {formula}\n" for words, formula in reversed(pairs))
    return f"Similar factors, for reference:\n{lines}\n" if lines else ""


def _exchange(steps: Sequence[Step]) -> list[Message]:
    pairs = ((Message("assistant", s.as_written()), Message("user", f"Observation: {s.observation}")) for s in steps)
    return [message for pair in pairs for message in pair]
