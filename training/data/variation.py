"""The same lesson with other numbers, so that the model learns to copy them and not to recall them."""

import re
from dataclasses import replace
from random import Random

from localagent.assistant.doubts import numbers_in
from localagent.request.quantities import Unit
from training.data.lessons import Lesson
from training.data.slots import Slots

_NUMBER = re.compile(r"(?<![\w.^])\d+(?:\.\d+)?(?![\d_])")
_FREE = {0, 1, 2, 100, 252}


def with_other_numbers(lesson: Lesson, random: Random) -> Lesson:
    """Only if the words give every number, since one may follow from another. The order of windows is kept."""
    quantities = lesson.reading.quantities
    used = {number for formula in lesson.formulas for number in numbers_in(formula)}
    fixed = _FREE | {
        value for entry in lesson.reading.entries for value in entry.defaults.values() if len(entry.defaults) > 1
    }
    before = set(numbers_in(lesson.earlier or ""))
    if not used - _FREE - before <= {each.value for each in quantities}:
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

    parts = tuple(replace(part, words=changed(part.words)) for part in lesson.reading.parts)
    return replace(lesson, reading=replace(lesson.reading, parts=parts), formulas=tuple(map(changed, lesson.formulas)))
