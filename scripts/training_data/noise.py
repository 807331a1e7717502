"""What people do to a request, and what a model does to a formula."""

import re
from random import Random

from localagent.formula.tree import Call, Name, Node, Number, walk
from scripts.training_data.grammar import choose
from scripts.training_data.slots import Language

# Words that the glossary lacks, so that the model learns to read past its placeholder.
_FILLERS = ("那种", "大概", "咱们", "老板", "所谓", "经典", "简易", "策略")
_WINDOW = {
    "en": r"(\d+)-day (?!window)| (?:over|in) the (?:last|past) (\d+) (?:days|sessions|bars)",
    "zh": r"(?:过去|最近)(\d+)(?:日|天|个交易日)[内中的]?|(\d+)日",
}
_AT_THE_END = {
    "en": ", [#-day window|# days|window #|lookback #|over # days|n=#|using # days|on a #-day window]| (# days)",
    "zh": "，[窗口#天|#日|周期#|N=#|回看#天|按#天算]|（#日）",
}
# Without its window beside it, such a word would mean today's value.
_FIXED_IN_PLACE = (
    r"-day (?:\w+ )?(?:return|high|low|change|lag)|return (?:over|in)|ago|week|month|year|"
    r"[日天内中的](?:收益率?|涨跌?幅|最[高低]价)(?![的标均波偏峰与和])|前|滞后|[周月年]"
)


def roughened(text: str, language: Language, random: Random) -> str:
    text = " ".join(text.split())
    if random.random() < 0.16:
        text = _with_window_last(text, language, random)
    if language == "zh" and random.random() < 0.1:
        place = random.choice([0, len(text), *(mark.end() for mark in re.finditer("[，的]", text))])
        return text[:place] + random.choice(_FILLERS) + text[place:]
    if language == "en" and random.random() < 0.06 and (words := re.findall(r"\b[a-z]{6,}\b", text)):
        word = random.choice(words)
        return text.replace(word, misspelt(word, random), 1)
    return text


def _with_window_last(text: str, language: Language, random: Random) -> str:
    """Move a lone window to the end: "mean of x over 9 days" becomes "mean of x, 9-day window"."""
    if len(set(re.findall(r"\d+", text))) != 1 or re.search(_FIXED_IN_PLACE, text):
        return text
    found = re.search(_WINDOW[language], text)
    if not found or re.search(r"\d", rest := re.sub(_WINDOW[language], "", text)):
        return text
    return rest + choose(_AT_THE_END[language], random).replace("#", found[1] or found[2])


def misspelt(word: str, random: Random) -> str:
    if len(word) < 4:
        return word
    i = random.randrange(1, len(word) - 2)
    return word[:i] + random.choice(("", word[i] * 2, word[i + 1] + word[i])) + word[i + 1 + (random.random() < 0.3) :]


def mistaken(node: Node, random: Random) -> Node:
    """The formula with one number or column changed, or one operator left out."""
    target = random.choice(list(walk(node)))
    if isinstance(target, Number):
        wrong: Node = Number(random.choice((5.0, 10.0, 20.0, 60.0))) if target.value > 1 else target
    elif isinstance(target, Name) and target.name in ("open", "high", "low", "close", "volume", "returns"):
        wrong = Name(random.choice(("close", "close", "returns", "volume", "high")))
    else:
        inner = target.arguments[0] if isinstance(target, Call) and target.arguments else target
        wrong = inner if isinstance(inner, Call) or inner in (Name("close"), Name("volume")) else target
    return _replaced(node, target, wrong)


def _replaced(node: Node, old: Node, new: Node) -> Node:
    if node == old:
        return new
    if isinstance(node, Call):
        return Call(node.operator, tuple(_replaced(argument, old, new) for argument in node.arguments))
    return node
