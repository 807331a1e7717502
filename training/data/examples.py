"""Lessons of every kind that the specialist needs, from what a model wrote one by one and from the phrase tables."""

import re
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import partial
from importlib.resources import files
from importlib.resources.abc import Traversable
from pathlib import Path
from random import Random
from typing import TypeVar

from localagent.assistant.doubts import Evidence, assumed_numbers, inherited, missing, numbers_in, unasked
from localagent.assistant.names import EARLIER
from localagent.assistant.specialist import REASONS
from localagent.formula.checker import FormulaError
from localagent.formula.operators import OPERATORS
from localagent.formula.printer import to_text
from localagent.formula.tree import Call, Name, Node, parts, substitute
from localagent.formula.units import is_sensible
from localagent.request.reading import read_request
from localagent.request.vocabulary import is_chinese
from training.data.follow_ups import follow_up
from training.data.grammar import Grammar, choose
from training.data.indicators import indicator
from training.data.lessons import STEP_NAMES, Lesson, clauses_of_spans, scope_with, unmarked, with_step_names
from training.data.noise import roughened
from training.data.slots import Language
from training.data.spelling import as_written, respelt
from training.data.variation import with_other_numbers

Row = TypeVar("Row")

WORKED, WRITTEN = files("localagent.assistant") / "worked", Path(__file__).with_name("written")
CHINESE_SHARE = 0.45
FOLLOW_UP_SHARE = 0.22
_LONGEST_FORMULA = 130
_GROUP_COLUMNS = ("sector",) * 8 + ("industry",) * 8 + ("行业", "gics_sector", "sw_industry", "subindustry")
_NONSENSE = re.compile(
    r"--|-\(-|\b(rank|zscore|abs|log|sign|sqrt|demean|neutralize|group_rank)\(\1\(|(log|sqrt)\((-|returns\)|delta|pct)|"
    r"\b(\w+) (> ts_max|< ts_min)\(\3,|\b(abs|sign)\(((close|open|high|low|volume|amount)\)|ts_std|rank)|"
    r"\(high - low\) / \(high - low\)|"
    r"\b(tanh|exp|clip)\((\w+\()?(volume|amount)|\b(max|min)\((close|open|high|low), (high|low)\)"
)
_YES_OR_NO = re.compile(r"[<>]|==|^(not |every|any|cross_|new_|limit_|between|top|bottom)")
_LISTS = {
    "en": (", ", " and ", " and ", ", and ", "; ", ". ", "\n- ", "\n#. ", " #) ", " AND ", ", or "),
    "zh": ("，", "，", "，", "且", "，并且", "，同时", "；", "、", " #.", "；#、", "\n#. ", "，或者"),
}
_TITLES = {
    "en": "[Signal|Definition|Factor|Alpha|Feature|Idea|MyFactor|Note|Description|Score|Custom factor|Variable]: ",
    "zh": "[因子|定义|因子说明|思路|指标|计算方法]：",
}


def rows(*tables: Traversable) -> list[list[str]]:
    lines = (line for table in tables for line in table.read_text(encoding="utf-8").splitlines())
    return [line.replace("\\n", "\n").split("\t") if "\\neq" not in line else line.split("\t") for line in lines]


class Sampler:
    def __init__(self, seed: int, follow_ups: float = FOLLOW_UP_SHARE) -> None:
        self._random, self._follow_ups = Random(seed), follow_ups
        self._grammar = Grammar(self._random, {"INDICATOR": indicator})
        tidy = [
            table for table in sorted(WORKED.iterdir(), key=str) if table.name not in ("factors.tsv", "conditions.tsv")
        ]
        edits, conditions = rows(*sorted(WRITTEN.glob("edits/*.tsv"))), rows(WORKED / "conditions.tsv")
        self._next = {
            "tidy": self._endlessly(rows(*tidy)),
            "factors": self._endlessly(rows(WORKED / "factors.tsv")),
            "edits": self._endlessly(edits),
            "recipes": self._endlessly(rows(*sorted(WRITTEN.glob("recipes/*.tsv")))),
            **{name: self._endlessly(rows(WRITTEN / f"{name}.tsv")) for name in ("declines", "ideas")},
        }
        endings = [row[1:] for row in edits if re.search(rf"\b{EARLIER}\b", row[2]) and not _YES_OR_NO.search(row[0])]
        for name, table in {
            "conditions": conditions,
            "chatter": rows(WRITTEN / "chatter.tsv"),
            "endings": endings,
        }.items():
            for language in ("en", "zh"):
                self._next[f"{name} {language}"] = self._endlessly([r for r in table if _language_of(r[0]) == language])
        self.dropped: Counter[str] = Counter()

    def __iter__(self) -> Iterator[Lesson]:
        mixture: dict[Callable[[], Lesson | None], float] = {
            partial(self._written, "factors"): 12,
            partial(self._written, "tidy"): 20,
            partial(self._drawn, "REQUEST"): 2,
            partial(self._drawn, "INDICATOR"): 2.5,
            partial(self._drawn, "LAGGED"): 1.5,
            partial(self._screen, (1,)): 11,
            partial(self._screen, (2, 2, 2, 2, 3, 3, 3, 4, 5)): 1,
            self._recipe: 38,
            self._finished_off: 1.5,
            self._follow_up: 92 * self._follow_ups / (1 - self._follow_ups),
            self._decline: 2,
            self._search: 1.5,
        }
        while True:
            if lesson := self._random.choices(list(mixture), list(mixture.values()))[0]():
                yield with_other_numbers(lesson, self._random) if self._random.random() < 0.6 else lesson

    def _written(self, table: str) -> Lesson | None:
        request, formula = next(self._next[table])
        return self._lesson(self._chatty(request) if table == "tidy" else request, formula)

    def _drawn(self, kind: str) -> Lesson | None:
        language = self._language()
        text, formula = self._grammar.draw(kind, language)
        lesson = self._lesson(self._chatty(roughened(text, language, self._random)), formula)
        return lesson if lesson and len(lesson.formulas[0]) < 80 and not _NONSENSE.search(lesson.formulas[0]) else None

    def _screen(self, sizes: Sequence[int]) -> Lesson | None:
        random, language = self._random, self._language()
        conditions = [self._condition(language) for _ in range(random.choice(sizes))]
        link, names = random.choice(_LISTS[language]), "abcdefgh"[: len(conditions)]
        marked = [f"{{{name}:{text.rstrip('.。')}}}" for name, (text, _) in zip(names, conditions, strict=True)]
        listing = "".join(link.replace("#", str(n)) * ("#" in link or n > 1) + text for n, text in enumerate(marked, 1))
        request = self._grammar.draw("SCREEN", language).text.replace(
            "@", listing.lstrip("；") if names[1:] else marked[0]
        )
        steps = [f"{name} = {formula}" for name, (_, formula) in zip(names, conditions, strict=True)]
        joined = (" or " if re.search("or|或", link) else " and ").join(names)
        return self._lesson(
            self._chatty(request), "; ".join([*steps, f"h = {joined}"]) if names[1:] else conditions[0][1]
        )

    def _condition(self, language: Language) -> Sequence[str]:
        if self._random.random() < 0.58:
            return next(self._next[f"conditions {language}"])
        return self._grammar.draw("CLAUSE", language)

    def _recipe(self) -> Lesson | None:
        return self._lesson(*next(self._next["recipes"]))

    def _finished_off(self) -> Lesson | None:
        """A factor, and then what a follow-up would have done to it."""
        request, formula = next(self._next[self._random.choice(("factors", "tidy"))])
        language = _language_of(request)
        ending, edited = next(self._next[f"endings {language}"])
        if _YES_OR_NO.search(formula) or len(request) > (30 if language == "zh" else 90):
            return None
        stop = "，" if language == "zh" else self._random.choice((". ", ", "))
        marked = f"{{a:{request.rstrip('.。?？')}}}{stop}{{b:{ending}}}"
        return self._lesson(marked, f"a = {formula}; b = {re.sub(rf'{EARLIER}(?!_)', 'a', edited)}")

    def _follow_up(self) -> Lesson | None:
        chance, language = self._random.random(), self._language()
        other = self._written(self._random.choice(("factors", "tidy"))) if chance < 0.8 else self._screen((1,))
        if not other or other.clauses or len(earlier := other.formulas[0]) > 80 or len(other.scope.numeric) > 13:
            return None
        earlier = earlier.replace(other.scope.text[0], "sector")
        kind = self._random.random()
        if kind < 0.3:
            edit = follow_up(earlier, language, self._random)
            return edit and self._lesson(*edit, earlier=earlier)
        if kind < 0.35:  # In a conversation, a request need not be about the factor before it.
            return self._lesson(*next(self._next[self._random.choice(("factors", "tidy"))]), earlier=earlier)
        own, request, formula = next(self._next["edits"])
        keeps_it_whole = re.search(rf"\b{EARLIER}\b", formula) and not set(numbers_in(formula)) & set(numbers_in(own))
        fits = keeps_it_whole and bool(_YES_OR_NO.search(own)) == bool(_YES_OR_NO.search(earlier))
        return self._lesson(request, formula, earlier=earlier if fits and chance < 0.5 else own)

    def _decline(self) -> Lesson | None:
        chance, scope = self._random.random(), scope_with((), self._random.choice(_GROUP_COLUMNS))
        if chance < 0.4:
            _, request, formula = next(self._next["edits"])
            why = "edit"
            # Only words that could not be a request by themselves.
            if not re.search(rf"^(-|\w+\(){EARLIER}\b", formula) and not re.search(
                "make|instead|change|改|换", request
            ):
                return None
        elif chance < 0.5:
            request, why = (follow_up("ts_mean(close, 20)", self._language(), self._random) or ("hello",))[0], "edit"
        elif chance < 0.65:
            request, why = self._grammar.draw("CHATTER", self._language()).text, "other"
        else:
            request, why = next(self._next["declines"])
        return Lesson(read_request(request, scope), scope, refusal=REASONS[why], search=why == "other" and chance > 0.9)

    def _search(self) -> Lesson | None:
        written = self._random.random() < 0.65
        idea, formulas = next(self._next["ideas"]) if written else self._grammar.draw("SEARCH", self._language())
        return self._lesson(idea, formulas, search=True)

    def _lesson(self, marked: str, program: str, earlier: str | None = None, search: bool = False) -> Lesson | None:
        """On an invented panel that has its columns. None if it is invalid, long, or says more than its words."""
        request, spans = unmarked(marked)
        group = self._random.choice(_GROUP_COLUMNS)
        group = group if "GROUPS" in program or self._random.random() < 0.5 else "industry"
        program, earlier = (text and _in_our_names(text, group) for text in (program, earlier))
        steps = [re.sub(r"^[a-h] = ", "", step) for step in program.split("; ")]
        names = dict(zip(re.findall(r"(?:^|; )([a-h]) = ", program), STEP_NAMES, strict=False))
        steps = [re.sub(r"\b[a-h]\b(?!')", lambda name: names.get(name[0], name[0]), step) for step in steps]
        used = set(re.findall(r"\b[^\W\d]\w*\b(?!\()", re.sub(r"'.*?'", "", " ".join([*steps, earlier or ""]))))
        scope = scope_with(sorted(used - {"returns", "and", "or", "not", group, EARLIER, *STEP_NAMES}), group)
        reading = read_request(request, scope)
        try:
            nodes = [respelt(as_written(step, with_step_names(scope)), reading, scope) for step in steps]
            earlier = earlier and to_text(as_written(earlier, scope))
        except FormulaError:
            return self._drop("invalid")
        clauses: list[range] | None = []
        if len(nodes) > 1 and not search:
            runs = clauses_of_spans(reading, [span for _, span in spans])
            if runs is None or [name for name, _ in spans] != list(names)[: len(spans)] or len(nodes) - len(runs) > 1:
                return self._drop("marks")
            nodes, clauses = _merged(nodes, [*runs, *[range(0)] * (len(nodes) - len(runs))])
        lesson = Lesson(reading, scope, tuple(map(to_text, nodes)), tuple(clauses or ()), earlier, search=search)
        if not reading.parts or max(map(len, lesson.formulas)) > _LONGEST_FORMULA:
            return self._drop("long")
        if not search and not _follows_from_its_words(lesson, nodes):
            return self._drop("numbers")
        return lesson if clauses or search or earlier else _in_steps(lesson, nodes[0])

    def _drop(self, why: str) -> None:
        self.dropped[why] += 1

    def _chatty(self, request: str) -> str:
        chance, language = self._random.random(), _language_of(request)
        if chance < 0.04:
            return choose(_TITLES[language], self._random) + request
        if chance > 0.18:
            return request
        chatter, stop = next(self._next[f"chatter {language}"])[0], "，" if language == "zh" else ". "
        first, second = (chatter, request) if chance < 0.11 else (request, chatter)
        return f"{first.rstrip('.。')}{stop}{second}"

    def _language(self) -> Language:
        return "zh" if self._random.random() < CHINESE_SHARE else "en"

    def _endlessly(self, table: Sequence[Row]) -> Iterator[Row]:
        """Every row once before any comes again."""
        while True:
            yield from self._random.sample(table, len(table))


def _language_of(text: str) -> Language:
    return "zh" if is_chinese(text) else "en"


def _in_our_names(formula: str, group: str) -> str:
    formula = re.sub(r"\b(GROUPS|sector|industry)\b", group, formula)
    return re.sub(r"\bmarket_cap\b", "cap", formula.replace("DOLLARS", "amount"))


def _merged(nodes: list[Node], runs: list[range]) -> tuple[list[Node], list[range] | None]:
    """Steps that share a clause cannot be told apart, so the whole is then one step."""
    places = [place for run in runs for place in run]
    if len(places) == len(set(places)):
        return nodes, runs
    whole: dict[Node, Node] = {}
    for name, node in zip(STEP_NAMES, nodes, strict=False):
        whole[Name(name)] = substitute(node, whole)
    return [whole[Name(STEP_NAMES[len(nodes) - 1])]], None


def _follows_from_its_words(lesson: Lesson, nodes: Sequence[Node]) -> bool:
    earlier = inherited(lesson.reading, Evidence.of([], [lesson.earlier or ""]), lesson.earlier or "")
    for text, node in zip(lesson.formulas, nodes, strict=True):
        doubts = [doubt.thing for doubt in unasked(lesson.reading, text, Name("close"), earlier)]
        if any(thing[0].isdigit() for thing in doubts) or not (_has_entry(node) or is_sensible(node)):
            return False
    return bool(
        lesson.earlier
        or not any(set(assumed_numbers(lesson.reading, text)) - {20, 252, 100} for text in lesson.formulas)
    )


def _has_entry(node: Node) -> bool:
    return any(isinstance(part, Call) and part.operator not in OPERATORS for part in parts(node))


def _in_steps(lesson: Lesson, node: Node) -> Lesson:
    """A step for each condition, where each plainly has a clause of its own."""
    conditions: list[Node] = []
    while isinstance(node, Call) and node.operator == "and":
        node, last = node.arguments
        conditions.insert(0, last)
    texts, clauses = [to_text(each) for each in (node, *conditions)], lesson.reading.parts
    if not 1 < len(texts) == len(clauses) < len(STEP_NAMES):
        return lesson
    for text, part, condition in zip(texts, clauses, (node, *conditions), strict=True):
        if missing(lesson.reading, [part], Evidence.of([condition], [text])):
            return lesson
    runs = (*(range(place, place + 1) for place in range(len(texts))), range(0))
    return replace(lesson, formulas=(*texts, " and ".join(STEP_NAMES[: len(texts)])), clauses=runs)
