"""What people do to a request, and what a model does to a formula."""

import re
from random import Random

from localagent.formula.tree import Call, Name, Node, Number, walk
from scripts.training_data.slots import Language

# Words that the glossary lacks, so that the model learns to read past its placeholder.
_FILLERS = ("那种", "大概", "咱们", "老板", "所谓", "经典", "简易", "策略")


def roughened(text: str, language: Language, random: Random) -> str:
    text = " ".join(text.split())
    if language == "zh" and random.random() < 0.1:
        place = random.choice([0, len(text), *(mark.end() for mark in re.finditer("[，的]", text))])
        return text[:place] + random.choice(_FILLERS) + text[place:]
    if language == "en" and random.random() < 0.06 and (words := re.findall(r"\b[a-z]{6,}\b", text)):
        word = random.choice(words)
        return text.replace(word, misspelt(word, random), 1)
    return text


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
