"""Phrases that name a catalogue entry, with its parameters left out, listed or named."""

from random import Random

from localagent.assistant.names import SPELT_OUT
from localagent.catalogue.entries import CATALOGUE, Entry
from localagent.formula.checker import Scope
from training.data.grammar import choose
from training.data.slots import Language, Phrase, Slots

_SCOPE = Scope(("open", "high", "low", "close", "volume", "amount"), ("sector",))
_POPULAR = frozenset(
    "rsi atr natr macd macd_signal macd_histogram bias rsv williams_r cci roc amihud obv bollinger_upper beta "  # noqa: SIM905
    "bollinger_lower bollinger_percent_b bollinger_width parkinson downside_deviation sharpe kdj_k psy cmf drawdown "
    "efficiency_ratio max_drawdown volume_ratio garman_klass true_range".split()
)
_ENTRIES = [entry for entry in CATALOGUE if entry.formula_for(_SCOPE)]
_WEIGHTS = [4 if entry.key in _POPULAR else 1 for entry in _ENTRIES]

_WINDOWED = {
    "en": "{n-} NAME|{n-} NAME|NAME {n@}|NAME({n})|NAME {n}|NAME with a {n-} [window|lookback]|NAME, period {n}",
    "zh": "{n-}NAME|{n-}NAME|{n@}的NAME|NAME({n})|NAME，[周期|窗口|参数][为|取|]{n}",
}
_LISTED = {"en": "NAME(LIST)|NAME with [parameters |]LIST|NAME LIST", "zh": "NAME(LIST)|NAME，参数[为|]LIST"}
_NAMED = {
    "d": {"en": "[window #|# days|period #]", "zh": "[窗口#|#日|周期#]"},
    "k": {"en": "# standard deviations", "zh": "#倍标准差"},
    "fast": {"en": "[fast #|short window #|a #-day fast average]", "zh": "[快线#|短周期#]"},
    "slow": {"en": "[slow #|long window #|a #-day slow average]", "zh": "[慢线#|长周期#]"},
    "signal": {"en": "[signal #|a #-day signal]", "zh": "信号线#"},
    "smooth": {"en": "smoothing #", "zh": "平滑#"},
    "skip": {"en": "skipping # days", "zh": "跳过#日"},
}


def indicator(random: Random, language: Language) -> Phrase:
    entry = random.choices(_ENTRIES, _WEIGHTS)[0]
    name = random.choice(entry.english if language == "en" or random.random() < 0.35 else entry.chinese)
    wording, parameters = _with_parameters(entry, random, language)
    formula = f"{entry.key}({', '.join(f'{value:g}' for value in parameters.values())})"
    if entry.key in SPELT_OUT:
        formula = entry.formula_for(_SCOPE, **parameters) or ""
    return Phrase(wording.replace("NAME", name), formula)


def _with_parameters(entry: Entry, random: Random, language: Language) -> tuple[str, dict[str, float]]:
    names, slots = list(entry.defaults), Slots(random, language)
    if not names or random.random() < 0.15 or any(character.isdigit() for character in entry.english[0]):
        return "NAME", {}
    if names[0] == "d" and (len(names) == 1 or (names[1] in ("k", "smooth", "q") and random.random() < 0.5)):
        while slots.value("n") < 4:
            slots = Slots(random, language)
        wording = choose(_WINDOWED[language], random)
        for form in ("", "-", "@"):
            wording = wording.replace(f"{{n{form}}}", slots.phrase("n", form).text)
        return wording, {"d": slots.value("n")}
    if not _NAMED.keys() >= set(names) or ("d" not in entry.defaults and "slow" not in entry.defaults):
        return "NAME", {}
    values = {name: _other_value(name, entry.defaults[name], random) for name in names}
    if random.random() < 0.55:
        return choose(_LISTED[language], random).replace("LIST", ", ".join(f"{v:g}" for v in values.values())), values
    parts = [choose(_NAMED[name][language], random).replace("#", f"{value:g}") for name, value in values.items()]
    return ("NAME with " + " and ".join(parts) if language == "en" else "NAME，" + "，".join(parts)), values


def _other_value(name: str, default: float, random: Random) -> float:
    if random.random() < 0.3:
        return default
    return random.choice((1, 1.5, 2, 2.5, 3)) if name == "k" else max(2, round(default * random.uniform(0.65, 1.4)))
