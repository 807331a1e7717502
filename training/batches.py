"""Examples as tokens, packed into batches of one shape."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass

import torch
from torch import Tensor

ROWS, WIDTH = 3, 256
_WAITING = 24
"""Rows are filled from this many examples at a time, which leaves little padding."""
IGNORED = -100

Piece = tuple[str, bool]
"""Text that is tokenised by itself, and whether the model is to learn to write it."""
Example = list[tuple[int, bool]]


@dataclass(frozen=True)
class Batch:
    tokens: Tensor
    positions: Tensor
    targets: Tensor
    examples: Tensor
    """Which example each token belongs to, from 1. Padding is 0."""

    def mask(self, dtype: torch.dtype) -> Tensor:
        """A token sees only the earlier ones of its own example."""
        seen = (self.examples[:, :, None] == self.examples[:, None, :]).tril()
        return torch.zeros(seen.shape, dtype=dtype).masked_fill_(~seen, torch.finfo(dtype).min)[:, None]


def tokenised(pieces: Sequence[Piece], tokenize: Callable[[str], list[int]]) -> Example:
    return [(token, learnt) for text, learnt in pieces for token in tokenize(text)]


def batches(examples: Iterable[Example]) -> Iterator[Batch]:
    """Examples that are longer than a row are left out."""
    waiting: list[Example] = []
    rows: list[list[Example]] = []
    for example in examples:
        if len(example) <= WIDTH + 1:
            waiting.append(example)
        if len(waiting) >= _WAITING:
            rows.append(_filled_row(waiting))
        if len(rows) == ROWS:
            yield _batch(rows)
            rows = []


def _filled_row(waiting: list[Example]) -> list[Example]:
    """Takes the oldest example, and then always the longest that still fits."""
    row = [waiting.pop(0)]
    while fitting := [each for each in waiting if sum(len(other) - 1 for other in (*row, each)) <= WIDTH]:
        row.append(max(fitting, key=len))
        waiting.remove(row[-1])
    return row


def _batch(rows: list[list[Example]]) -> Batch:
    cells, number = [], 0
    for row in rows:
        line = []
        for example in row:
            number += 1
            for position, (following, learnt) in enumerate(example[1:]):
                line.append((example[position][0], position, following if learnt else IGNORED, number))
        cells.append(line + [(0, 0, IGNORED, 0)] * (WIDTH - len(line)))
    return Batch(*torch.tensor(cells).permute(2, 0, 1).contiguous())
