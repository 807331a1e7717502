"""Examples as tokens, and batches of them without padding."""

import json
import re
import zlib
from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import accumulate, pairwise
from pathlib import Path

from llama_cpp import Llama

# The model chooses each string value of a turn, and where it ends. The grammar forces the rest.
VALUE = re.compile(rb'"(\w+)":"([^"]*")')
WHOLE_EVERY = 4
"""One example in this many is a whole turn, as is every closing turn. The rest skip the JSON, a fifth of the work."""
_CLOSING = re.compile(rb'"action":"(finish|refine)"')
_EASY_VALUES = {b"thought", b"name"}


@dataclass(frozen=True)
class Example:
    key: int
    tokens: list[int]
    chosen: list[int]
    """Positions of the tokens to learn."""
    read: list[int]
    """Positions of the tokens that the model sees. They keep their places when others are left out."""


def tokenised(line: bytes, vocabulary: Llama) -> Example:
    """Uses llama.cpp's tokenizer, the one that the model will meet."""
    record, key = json.loads(line), zlib.crc32(line)
    completion = record["completion"].encode()
    prompt, answer = (vocabulary.tokenize(text, add_bos=False) for text in (record["prompt"].encode(), completion))
    whole = key % WHOLE_EVERY == 0 or _CLOSING.search(completion)
    values = [value for value in VALUE.finditer(completion) if whole or value[1] not in _EASY_VALUES]
    spans = pairwise(accumulate((len(vocabulary.detokenize([token])) for token in answer), initial=0))
    chosen = [
        position
        for position, (start, end) in enumerate(spans, len(prompt))
        if any(start < value.end(2) and value.start(2) < end for value in values)
    ]
    read = range(chosen[-1]) if whole else (*range(len(prompt)), *(position - 1 for position in chosen))
    return Example(key, prompt + answer, chosen, list(read))


@dataclass
class Batch:
    """A prefix tree of examples, one row a token, so that what they begin with in common is computed once."""

    tokens: list[int] = field(default_factory=list)
    positions: list[int] = field(default_factory=list)
    paths: list[list[int]] = field(default_factory=list)
    """Each example's rows. Those that it added to the tree come last."""
    added: list[int] = field(default_factory=list)
    predictors: list[int] = field(default_factory=list)
    targets: list[int] = field(default_factory=list)
    target_counts: list[int] = field(default_factory=list)
    keys: list[int] = field(default_factory=list)
    _children: dict[tuple[int, int], int] = field(default_factory=dict)

    def add(self, example: Example) -> None:
        before, row, path = len(self.tokens), -1, {}
        for position in example.read:
            token = example.tokens[position]
            row = self._children.setdefault((row, token), len(self.tokens))
            if row == len(self.tokens):
                self.tokens.append(token)
                self.positions.append(position)
            path[position] = row
        if len(self.tokens) > before:
            self.paths.append(list(path.values()))
            self.added.append(len(self.tokens) - before)
        self.predictors += [path[position - 1] for position in example.chosen]
        self.targets += [example.tokens[position] for position in example.chosen]
        self.target_counts.append(len(example.chosen))
        self.keys.append(example.key)

    def misses(self, guesses: list[int]) -> Iterator[tuple[int, list[int]]]:
        """Each example that was got wrong: its key, and the guesses up to the first wrong one."""
        for key, (start, end) in zip(self.keys, pairwise(accumulate(self.target_counts, initial=0)), strict=True):
            if wrong := [place for place in range(start, end) if guesses[place] != self.targets[place]]:
                yield key, guesses[start : wrong[0] + 1]


def batches(path: Path, vocabulary: Llama, size: int, seen: set[int]) -> Iterator[Batch]:
    """Batches of about `size` rows, without end. Examples not yet `seen` come first, so the file may be regenerated."""
    lines = sorted(path.read_bytes().splitlines(), key=lambda line: zlib.crc32(line) in seen)
    batch = Batch()
    while lines:
        for line in lines:
            batch.add(tokenised(line, vocabulary))
            if len(batch.tokens) >= size or len(batch.keys) >= size:
                yield batch
                batch = Batch()
