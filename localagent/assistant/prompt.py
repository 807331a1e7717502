"""The general prompt, which any instruction-tuned model reads."""

import re
from collections.abc import Iterator, Sequence
from itertools import islice, zip_longest

from localagent.agent.turn import Message, Step
from localagent.assistant.examples import nearest_examples
from localagent.assistant.names import EARLIER, called_entries
from localagent.assistant.rescaling import rescalings_in_words
from localagent.assistant.results import Found, listed
from localagent.assistant.thoughts import FOR_TOOL, JOIN, WHOLE
from localagent.assistant.workbench import Workbench
from localagent.catalogue.entries import lookup
from localagent.formula.checker import Scope
from localagent.formula.operators import OPERATORS
from localagent.formula.registry import Axis
from localagent.request.reading import Reading

EXAMPLES_SHOWN = 6

SYSTEM = """\
You are a quant researcher. {role}

Answer with one JSON object: {{"thought":"...","action":"...","action_input":{{...}}}}. \
The observation comes back to you.

Actions:
{tools}

A formula uses columns, numbers, + - * / **, comparisons (which give 1 or 0), and, or, not, and these operators. \
d is a number of days, and c a condition.
{operators}

Columns: {columns}. returns is the daily return of close.{groups}

Rules:
{rules}"""

BUILDING = {
    "role": "You turn a request, in English or Chinese, into the formula of a stock factor.",
    "rules": """\
- Build exactly what is asked for, with the request's own columns and numbers. Add nothing.
- A simple request takes one step. For a longer one, quote one part in your thought and write that part alone; \
then combine the steps by their names. Finish when nothing is unused.
- Copy numbers from the line "In short", where 21d is 21 days and 0.03 is 3%. 3% above x is (1 + 0.03) * x.
- Price is close. A moving average is ts_mean(close, d), a return over d days pct_change(close, d), \
yesterday's x delay(x, 1), volatility ts_std(returns, d), and dollar volume amount.""",
}
SEARCHING = {
    "role": "You look for a stock factor that predicts returns, along an idea given in English or Chinese.",
    "rules": """\
- Keep the thought short. Propose three different formulas that express the idea. Then refine, then finish.
- Use ratios, returns and correlations, never the level of a price. Never add a price to a volume.""",
}


def _step(thought: str, action: str, observation: str = "", **arguments: str) -> Step:
    return Step(thought=thought, action=action, action_input=arguments, observation=observation)


def _finish(name: str) -> Step:
    return _step(FOR_TOOL["finish"].text, "finish", name=name)


BUILDING_DIALOGUES = {
    "Request: two-week mean of the low\nIn short: 10d average of low": [
        _step(WHOLE.text, "apply", "f1 is the 10-day mean of the low.", formula="ts_mean(low, 10)", name="f1"),
        _finish("f1"),
    ],
    "Request: 求助，三天内跌幅超过4%，开盘价上穿17日线\n"
    "In short: 3d within loss above 0.04, open crosses above 17d line": [
        _step(
            "Now: 三天内跌幅超过4%",
            "apply",
            "f1 holds on 9% of bars. Still unused: 开盘价上穿17日线",
            formula="pct_change(close, 3) < -0.04",
            name="f1",
        ),
        _step(
            "Now: 开盘价上穿17日线",
            "apply",
            "f2 holds on 6% of bars.",
            formula="cross_above(open, ts_mean(close, 17))",
            name="f2",
        ),
        _step(JOIN.text, "apply", "f3 is f1 and f2.", formula="f1 and f2", name="f3"),
        _finish("f3"),
    ],
}
SEARCHING_DIALOGUES = {
    "Request: lottery-like stocks": [
        _step("Large gains.", "propose", "Scored -0.011.", formula="ts_max(returns, 20)"),
        _step("A long right tail.", "propose", "Scored -0.007.", formula="ts_skew(returns, 60)"),
        _step("Frequent jumps.", "propose", "Scored -0.009.", formula="ts_mean(returns > 0.05, 40)"),
        _step("Explore these.", "refine", "Refined: the best scores 0.016."),
        _step("Done.", "finish"),
    ]
}


def standing_messages(bench: Workbench, searching: bool) -> list[Message]:
    """What is the same for every request on this panel."""
    messages = [Message("system", _system(bench, SEARCHING if searching else BUILDING))]
    for request, steps in (SEARCHING_DIALOGUES if searching else BUILDING_DIALOGUES).items():
        messages += [Message("user", request), *exchanges(steps)[:-1]]
    return [Message(message.role, message.content, standing=True) for message in messages]


def request_message(reading: Reading, scope: Scope, earlier: str | None, searching: bool, hints: bool) -> Message:
    lines = list(_hints(reading, scope, searching)) if hints else []
    if named := [name for name in reading.columns if name in scope.defined]:
        lines.append(f"The user's own factors, to use by name: {', '.join(named)}")
    if earlier:
        lines.append(f"The earlier factor, which a formula may call {EARLIER}: {earlier}")
        if hints and (rescaled := rescalings_in_words(reading, earlier)):
            lines.append(f"Should one of its numbers be meant: {rescaled}")
    lines.append(f"Request: {reading.text}")
    return Message("user", "\n".join([*lines, *[f"In short: {reading.words}"] * hints]))


def exchanges(steps: Sequence[Step]) -> list[Message]:
    pairs = ((Message("assistant", s.as_written()), Message("user", f"Observation: {s.observation}")) for s in steps)
    return [message for pair in pairs for message in pair]


def _system(bench: Workbench, mode: dict[str, str]) -> str:
    """Signatures alone, as all the summaries would fill the context. The hints explain those that matter."""
    operators = (
        f"{axis.value.capitalize()}: "
        + " ".join(o.signature for o in OPERATORS.values() if o.axis is axis and not o.infix)
        for axis in Axis
    )
    panel = bench.engine.panel
    return SYSTEM.format(
        **mode,
        tools="\n".join(tool.usage for tool in bench.tools()),
        operators="\n".join(operators).replace(", ", ","),
        columns=listed(
            tuple(dict.fromkeys((*panel.numeric_columns, *["amount"] * ("volume" in bench.scope), "returns")))
        ),
        groups=f" Groups: {listed(panel.text_columns)}." if panel.text_columns else "",
    )


def _hints(reading: Reading, scope: Scope, searching: bool) -> Iterator[str]:
    if entries := lookup(reading.text, scope) if searching else called_entries(reading)[:3]:
        yield f"Named indicators, to call with numbers alone:\n{Found(tuple(entries))}"
    if searching:
        return
    # The nearest to the whole, and to each clause that asks for something, in turn; the nearest of all comes last.
    clauses = [part.words for part in reading.parts if part.quantities or part.mentions]
    queries = dict.fromkeys([reading.words, *clauses])
    ranked = zip_longest(*(list(islice(nearest_examples(words, scope), EXAMPLES_SHOWN)) for words in queries))
    shown = list(dict.fromkeys(pair for rank in ranked for pair in rank if pair))[:EXAMPLES_SHOWN]
    called = dict.fromkeys(name for _, formula in shown for name in re.findall(r"(\w+)\(", formula))
    unusual = [OPERATORS[name] for name in called if name in OPERATORS and len(OPERATORS[name].parameters) > 2]
    yield from (f"{operator.signature}: {operator.summary}" for operator in unusual[:3])
    yield "Similar requests, with other details:"
    yield from (f"{request} -> {formula}" for request, formula in reversed(shown))
    yield ""
