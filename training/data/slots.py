"""The numbers and names in a phrase.

`n`, `m` (longer than n, so drawn first), `j` and `k` (short) are windows: `{n}` is "20", `{n-}` "20-day",
`{n_}` "20 days" and `{n@}` "over the last 20 days". `p` is a small return, `q` a fraction and `r` one minus it:
`{q%}` is "80%" and `{q^}` "80th". `rest` is a small share and `top` one minus it.
`c` is a multiple, `big`, `round` and `level` thresholds, `new` a made-up column and `label` a group's name.
"""

from functools import cached_property
from math import inf
from random import Random
from typing import Literal, NamedTuple

Language = Literal["en", "zh"]

_USUAL_WINDOWS = (5, 5, 5, 10, 10, 10, 20, 20, 20, 20, 60, 60, 30, 30, 14, 15, 21, 21, 63, 120, 126, 250, 252, 252)
_LONG_WINDOWS = (20, 20, 26, 30, 40, 50, 60, 60, 63, 90, 100, 120, 126, 200, 250, 252)
_VALUES = {
    "k": (1, 2, 2, 3, 3, 4, 5, 5, 5, 6, 7, 10, 10, 20),
    "p": (0.01, 0.02, 0.02, 0.03, 0.04, 0.05, 0.05, 0.07, 0.08, 0.1, 0.015, 0.095, 0.2),
    "q": (0.05, 0.1, 0.2, 0.25, 0.3, 0.4, 0.6, 0.7, 0.75, 0.8, 0.9, 0.95),
    "rest": (0.05, 0.1, 0.1, 0.2, 0.2, 0.25, 0.3),
    "c": (2, 2, 2, 3, 3, 3, 1.5, 1.5, 2.5, 4, 5, 1.2),
    "big": (5, 10, 20, 50, 100, 1000, 500000, 1000000),
    "level": (20, 25, 30, 30, 40, 50, 60, 70, 70, 80),
}
_COMPLEMENTS = {"r": "q", "top": "rest"}
_CALENDAR = {
    "en": {5: "week", 10: "2 week", 21: "month", 63: "3 month", 126: "6 month", 252: "year"},
    "zh": {5: "一周", 10: "两周", 21: "一个月", 63: "三个月", 126: "半年", 252: "一年"},
}
_DURING = {
    "en": ("over {}", "over the last {}", "over the past {}", "over {}", "in the last {}", "in the past {}",
           "across the last {}", "during the past {}", "for the last {}", "within the last {}", "of the past {}",
           "over a {} window", "over a rolling {} window", "over the trailing {}", "across {}", "on a {} window",
           "over the last {}", "over the past {}", "with a {} lookback", "using the last {}", "from the last {}"),
    "zh": ("过去{}", "过去{}", "近{}", "最近{}", "{}内", "过去{}内", "过去{}中", "在过去{}里",
           "近{}", "最近{}内", "最近{}里", "{}"),
}  # fmt: skip
_COLUMN_PARTS = (  # noqa: SIM905
    "adj bid ask flow net buy sell float free inst fund borrow iv oi beta2 score alpha sig cash yld cost debt "
    "sales ebit capex rd esg tone news block odd lot fee trades orders depth margin north retail est rev gross"
).split()
_MAGNITUDES = {
    "en": (("k", 1e3), (",000", 1e3), (" million", 1e6), (",000,000", 1e6), (" billion", 1e9)),
    "zh": (("万", 1e4), ("亿", 1e8), ("亿", 1e8)),
}
_LABELS = ("Energy", "Financials", "Utilities", "Health Care", "Technology", "银行", "医药生物", "电子", "食品饮料")


class Phrase(NamedTuple):
    text: str
    formula: str


class Slots:
    """The values drawn for one use of a rule."""

    def __init__(self, random: Random, language: Language) -> None:
        self._random, self._language = random, language
        self._values: dict[str, float] = {}

    def phrase(self, name: str, form: str) -> Phrase:
        if name == "new":
            return Phrase(self._column.replace("_", self._random.choice("__ ")), self._column)
        if name == "label":
            return Phrase(*[self._label] * 2)
        if name == "round":
            return self._round_number()
        value = self.value(name)
        if form in ("%", "^"):
            return Phrase(f"{value * 100:g}{'%' if form == '%' else 'th'}", f"{value:.10g}")
        return Phrase(self._span(int(value), form) if form else f"{value:.10g}", f"{value:.10g}")

    def _round_number(self) -> Phrase:
        count, (unit, size) = self._random.choice((1, 2, 3, 5, 10, 20, 30, 50, 100, 200, 500)), self._magnitude
        count = self._values.setdefault("round", count)
        return Phrase(f"{count}{unit}", f"{count * size:.0f}")

    @cached_property
    def _magnitude(self) -> tuple[str, float]:
        return self._random.choice(_MAGNITUDES[self._language])

    @cached_property
    def _column(self) -> str:
        return "_".join(self._random.sample(_COLUMN_PARTS, self._random.choice((1, 2, 2))))

    @cached_property
    def _label(self) -> str:
        return repr(self._random.choice(_LABELS))

    def fix(self, name: str, value: float) -> None:
        self._values[name] = value

    def value(self, name: str) -> float:
        while name not in self._values:
            value = self._draw(name)
            too_long = name == "n" and value >= self._values.get("m", inf)
            if name in _COMPLEMENTS or not (too_long or value in self._values.values()):
                self._values[name] = value
        return self._values[name]

    def _draw(self, name: str) -> float:
        random = self._random
        if name in _COMPLEMENTS:
            return round(1 - self.value(_COMPLEMENTS[name]), 2)
        if name in _VALUES:
            return random.choice(_VALUES[name])
        if name == "m":
            return random.choice(_LONG_WINDOWS) if random.random() < 0.85 else random.randint(12, 180)
        if random.random() < 0.62:
            return random.choice(_USUAL_WINDOWS)
        return random.randint(2, random.choice((9, 9, 30, 30, 30, 99, 200)))

    def _span(self, days: int, form: str) -> str:
        random = self._random
        if days in _CALENDAR[self._language] and random.random() < 0.03:
            span = _CALENDAR[self._language][days]
        elif self._language == "zh":
            span = f"{days}{random.choice(('日', '日', '天', '个交易日'))}"
        else:
            span = f"{days}-day" if form == "-" else f"{days} {random.choice(('days', 'days', 'sessions', 'bars'))}"
        return random.choice(_DURING[self._language]).format(span) if form == "@" else span
