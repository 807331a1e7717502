"""Turns of every kind that the specialist takes, each with the prompt that it would see."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from random import Random

from localagent.agent.turn import Step, Turn
from localagent.assistant.doubts import doubts
from localagent.assistant.examples import EXAMPLES, read_pairs
from localagent.assistant.specialist import PROPOSALS, specialist_prompt
from localagent.catalogue.entries import lookup, named_in
from localagent.formula.checker import FormulaError, Scope
from localagent.formula.operators import OPERATORS
from localagent.formula.parser import parse
from localagent.formula.printer import to_text
from localagent.formula.tree import Call, Node, Number
from localagent.formula.units import is_sensible
from training.data.grammar import Grammar
from training.data.indicators import indicator
from training.data.noise import misspelt, mistaken, roughened
from training.data.pairs import endlessly
from training.data.slots import Language, Phrase, Slots

CHINESE_SHARE = 0.33
WRITTEN_SHARE = 0.65
_LONG_FORMULA = 70
"""Rules that nest make more long formulas than people ask for, so half of these are dropped."""
_LONGEST_FORMULA = 150
_BARS = ("open", "high", "low", "close", "volume")
_GROUP_COLUMNS = ("sector",) * 8 + ("industry",) * 8 + ("行业", "gics_sector", "sw_industry", "subindustry")
_BYSTANDERS = ("pe", "turnover", "market_cap", "float_cap", "adj_factor", "net_flow", "news_score", "换手率", "vwap")
_NONSENSE = re.compile(
    r"--|-\(-|\b(rank|zscore|abs|log|sign|sqrt|demean|neutralize|group_rank)\(\1\(|(log|sqrt)\((-|returns\)|delta|pct)|"
    r"\b(\w+) (> ts_max|< ts_min)\(\3,|\b(abs|sign)\(((close|open|high|low|volume|amount)\)|ts_std|rank)|"
    r"\(high - low\) / \(high - low\)|"
    r"\b(tanh|exp|clip)\((\w+\()?(volume|amount)|\b(max|min)\((close|open|high|low), (high|low)\)"
)
_SHARED_WINDOW_SHARE = 0.25
_SENSELESS_SHARE = 0.08
_COMPUTED = "{} is computed, on 98% of bars."


@dataclass(frozen=True)
class Task:
    request: str
    scope: Scope
    formulas: tuple[str, ...]
    """The answer, or a search's proposals."""
    needs: tuple[str, ...] = ()
    """Columns without which there is no answer."""


@dataclass(frozen=True)
class Example:
    task: Task
    turn: Turn
    steps: Sequence[Step] = ()
    search: bool = False

    def record(self) -> dict[str, str]:
        prompt = specialist_prompt(self.task.request, self.task.scope, self.steps, self.search)
        return {"prompt": prompt, "completion": self.turn.as_written()}


class Sampler:
    def __init__(self, seed: int) -> None:
        self._random = Random(seed)
        self._grammar = Grammar(self._random, {"INDICATOR": indicator})
        ideas = read_pairs(Path(__file__).with_name("ideas.tsv"))
        self._written = {
            kind: endlessly(list(pairs.items()), self._random)
            for kind, pairs in (("REQUEST", EXAMPLES), ("SEARCH", ideas))
        }

    def __iter__(self) -> Iterator[Example]:
        """An endless mixture. Turns that follow from a two-word prompt need few examples."""
        mixture = {
            self._first_try: 83,
            self._proposal: 8,
            self._repair: 4,
            self._closing: 1.5,
            self._decline: 2.5,
            self._lookup: 1.0,
        }
        while True:
            yield self._random.choices(list(mixture), list(mixture.values()))[0]()

    def _first_try(self) -> Example:
        task = self._written_or_drawn("REQUEST")
        return Example(task, _apply(task.formulas[0]))

    def _repair(self) -> Example:
        while True:
            task = self._written_or_drawn("REQUEST")
            right = task.formulas[0]
            if self._random.random() < 0.025:
                cause = self._random.choice(("no values", "the same value everywhere"))
                return Example(task, _apply(right, "f2"), [_step(_apply("0"), f"Mistake: f1 has {cause}. Check.")])
            # A doubt about the right answer teaches the model to stand by it.
            first = _applied(task, self._mistaken(task))
            if "Doubt" in first.observation:
                return Example(task, _apply(right, "f2"), [first])

    def _mistaken(self, task: Task) -> str:
        """A valid formula that is a slip away from the answer, or now and then the answer itself."""
        try:
            wrong = to_text(mistaken(parse(task.formulas[0], task.scope), self._random))
            return to_text(parse(wrong, task.scope))
        except FormulaError:
            return task.formulas[0]

    def _closing(self) -> Example:
        task, name = self._task(), self._random.choice(("f1", "f1", "f2", "f3"))
        scored = [_step(_turn("propose", formula=task.formulas[0]), "Scored")] * PROPOSALS
        finish = Example(task, _turn("finish", name=name), [_step(_apply("close", name), _COMPUTED.format(name))])
        refine = Example(task, _turn("refine"), scored, search=True)
        end = Example(task, _turn("finish"), [*scored, _step(refine.turn, "Refined")], search=True)
        return self._random.choice((finish, finish, refine, refine, end))

    def _proposal(self) -> Example:
        task, done = self._written_or_drawn("SEARCH"), self._random.choice((0, 0, 1, 1, 2))
        steps = [_step(_turn("propose", formula=formula), "Scored") for formula in task.formulas[:done]]
        return Example(task, _turn("propose", formula=task.formulas[done]), steps, search=True)

    def _decline(self) -> Example:
        search = self._random.random() < 0.12
        if self._random.random() < 0.4:
            task = Task(self._grammar.draw("CHATTER", self._language()).text, Scope(_BARS, ("sector",)), ())
            return Example(task, _turn("decline", reason="this is not a stock factor"), search=search)
        task = self._task()
        while len(task.needs) != 1 or not task.needs[0].isascii() or len(task.formulas[0]) > 45:
            task = self._task("SEARCH" if search else "REQUEST")
        lacking = replace(task, scope=Scope(_BARS, task.scope.text))
        return Example(lacking, _turn("decline", reason=f"the data has no {task.needs[0]} column"), search=search)

    def _lookup(self) -> Example:
        """An indicator's name is misspelt, so no hint comes with the request."""
        while True:
            text, formula = indicator(self._random, "en")
            task = self._on_a_panel(Phrase(text, formula))
            if not task or not (entries := named_in(text, task.scope)):
                continue
            name = next((name for name in entries[0].english if name in text and name[0].isupper()), "")
            query = misspelt(name, self._random)
            task = replace(task, request=text.replace(name, query))
            if len(name) < 7 or named_in(task.request, task.scope) or lookup(query, task.scope)[:1] != entries[:1]:
                continue
            turn = _turn("lookup", query=query.lower())
            found = _step(turn, f"{entries[0].english[0]}: {entries[0].formula_for(task.scope)}")
            plain = self._task()
            return self._random.choices(
                [
                    Example(task, turn),
                    Example(task, _apply(task.formulas[0]), [found]),
                    Example(plain, _apply(plain.formulas[0]), [_step(turn, "Nothing found.")]),
                ],
                (2, 2, 1),
            )[0]

    def _language(self) -> Language:
        return "zh" if self._random.random() < CHINESE_SHARE else "en"

    def _written_or_drawn(self, kind: str) -> Task:
        if self._random.random() > WRITTEN_SHARE:
            return self._task(kind)
        while not (task := self._on_a_panel(next(self._written[kind]))):
            pass
        return task

    def _task(self, kind: str = "REQUEST") -> Task:
        while True:
            language = self._language()
            shared = self._random.random() < _SHARED_WINDOW_SHARE
            self._grammar.shared_window = int(Slots(self._random, language).value("n")) if shared else None
            text, formula = self._grammar.draw(kind, language)
            if task := self._on_a_panel(Phrase(roughened(text, language, self._random), formula)):
                return task

    def _on_a_panel(self, phrase: Phrase) -> Task | None:
        """Invent a panel with the columns that the phrase uses. None if the formula is invalid, silly or long."""
        random = self._random
        names = set(re.findall(r"\b[^\W\d]\w*", re.sub(r"'.*?'", "", phrase.formula)))
        needs = sorted(names - {*OPERATORS, *_BARS, "returns", "DOLLARS", "GROUPS"})
        spare_amount = "close * volume" not in phrase.formula and random.random() < 0.5
        amount = ["amount"] if "amount" in needs or spare_amount else []
        others = random.sample(_BYSTANDERS, 2) if not needs and random.random() < 0.1 else []
        group = random.choice(_GROUP_COLUMNS)
        scope = Scope(tuple(dict.fromkeys([*_BARS, *amount, *needs, *others])), (group,))
        text = phrase.formula.replace("DOLLARS", "amount" if amount else "(close * volume)").replace("GROUPS", group)
        try:
            trees = [_unbracketed(parse(part, scope)) for part in text.split("; ")]
        except FormulaError:
            return None
        if not all(map(is_sensible, trees)) and random.random() > _SENSELESS_SHARE:
            return None
        formulas = tuple(map(to_text, trees))
        if len(formulas[0]) > _LONG_FORMULA and random.random() < 0.5:
            return None
        if any(len(formula) > _LONGEST_FORMULA or _NONSENSE.search(formula) for formula in formulas):
            return None
        return Task(phrase.text, scope, formulas, tuple(name for name in needs if name != "amount"))


def _unbracketed(node: Node) -> Node:
    """-a / b for -(a / b), and a * b / c for a * (b / c): one spelling to learn, and no bracket to foresee."""
    if not isinstance(node, Call):
        return node
    match Call(node.operator, tuple(map(_unbracketed, node.arguments))):
        case Call("neg", (Call("*" | "/" as operator, (left, right)),)) if not isinstance(left, Number):
            return Call(operator, (_unbracketed(Call("neg", (left,))), right))
        case Call("*", (first, Call("*" | "/" as operator, (left, right)))):
            return Call(operator, (_unbracketed(Call("*", (first, left))), right))
        case plain:
            return plain


def _turn(action: str, **arguments: str) -> Turn:
    return Turn(thought="", action=action, action_input=arguments)


def _apply(formula: str, name: str = "f1") -> Turn:
    return _turn("apply", formula=formula, name=name)


def _step(turn: Turn, observation: str) -> Step:
    return Step(thought="", action=turn.action, action_input=turn.action_input, observation=observation)


def _applied(task: Task, formula: str) -> Step:
    found = doubts(task.request, parse(formula, task.scope), task.scope)
    return _step(_apply(formula), " Doubt: ".join([_COMPUTED.format("f1"), *found]))
