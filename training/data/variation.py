"""The same lesson with other numbers, so that the model learns to copy them and not to recall them."""

import re
from dataclasses import replace
from random import Random

from localagent.assistant.doubts import numbers_in
from localagent.assistant.rescaling import rescalings
from localagent.request.quantities import Unit
from localagent.request.reading import paraphrase
from training.data.lessons import Lesson
from training.data.slots import Slots

_NUMBER = re.compile(r"(?<![\w.^])\d+(?:\.\d+)?(?![\d_])")
_AS_TYPED = re.compile(r"(?<![\d.^_])(\d+(?:\.\d+)?)(%?)")
_FREE = {0, 1, 2, 100, 252}


def with_other_numbers(lesson: Lesson, random: Random) -> Lesson:
    """Only if the words give every number, since one may follow from another. The order of windows is kept."""
    quantities = lesson.reading.quantities
    used = {number for formula in lesson.formulas for number in numbers_in(formula)}
    fixed = _FREE | {
        value for entry in lesson.reading.entries for value in entry.defaults.values() if len(entry.defaults) > 1
    }
    before = set(numbers_in(lesson.earlier or ""))
    if any(rescalings(lesson.reading, lesson.earlier or "")) or not used - _FREE - before <= {
        each.value for each in quantities
    }:
        return lesson
    free = {each.value: each.unit for each in quantities if each.value in used - fixed - before}
    windows = sorted(value for value, unit in free.items() if unit is Unit.BARS and value > 3)
    drawn: set[float] = set()
    while len(drawn) < len(windows):
        if (window := Slots(random, "en").value("n")) > 3 and window not in fixed:
            drawn.add(window)
    change = dict(zip(windows, sorted(drawn), strict=True))
    shares = [value for value, unit in free.items() if unit is Unit.SHARE]
    if len(shares) == 1 and shares[0] < 0.5:
        change[shares[0]] = random.choice(
            (random.randint(1, 12) / 100, random.randint(1, 9) / 20, random.randint(1, 19) / 200)
        )
    kept = ({each.value for each in quantities} | before) - change.keys()
    if not kept.isdisjoint(change.values()):
        return lesson

    def changed(text: str) -> str:
        return _NUMBER.sub(lambda old: f"{change[float(old[0])]:g}" if float(old[0]) in change else old[0], text)

    def retyped(old: re.Match[str]) -> str:
        whole = 100 if old[2] else 1
        new = change.get(round(float(old[1]) / whole, 9))
        return old[0] if new is None else f"{new * whole:g}{old[2]}"

    parts = tuple(replace(part, words=changed(part.words)) for part in lesson.reading.parts)
    if lesson.reading.language == "zh":  # The model reads the user's own words too, and the two must agree.
        parts = tuple(replace(part, text=_AS_TYPED.sub(retyped, part.text)) for part in parts)
        if any(_NUMBER.findall(paraphrase(new.text)) != _NUMBER.findall(new.words) for new in parts):
            return lesson
    return replace(lesson, reading=replace(lesson.reading, parts=parts), formulas=tuple(map(changed, lesson.formulas)))
