"""A search as it stood at the end of its last round, so that an interrupted one can go on."""

import time
from pathlib import Path

from pydantic import BaseModel, ValidationError

from localagent.errors import InputError
from localagent.files import write_text
from localagent.formula.parser import parse
from localagent.formula.printer import to_text
from localagent.search.core import Core
from localagent.search.refinement import Refinement


class Checkpoint(BaseModel):
    """It holds formulas and no values: computing the collection again is quick beside the trials that found it."""

    rounds: int
    spent: int
    seconds: float
    exhausted: bool
    seen: list[str]
    collection: list[tuple[str, int | None]]
    """Each formula, and the number of the seed that it stems from."""


def save(path: Path, refinement: Refinement, *, exhausted: bool) -> None:
    trials, candidates = refinement.trials, refinement.collection.candidates
    seeds: dict[Core | None, int] = {core: number for number, core in enumerate(refinement.cores)}
    checkpoint = Checkpoint(
        rounds=refinement.rounds,
        spent=trials.spent,
        seconds=time.monotonic() - trials.started,
        exhausted=exhausted,
        seen=sorted(trials.seen),
        collection=[(to_text(each.node), seeds.get(each.core)) for each in candidates],
    )
    write_text(path, checkpoint.model_dump_json())


def restore(path: Path, refinement: Refinement) -> bool:
    """Returns whether the search had run out of formulas."""
    trials, collection = refinement.trials, refinement.collection
    try:
        checkpoint = Checkpoint.model_validate_json(path.read_bytes())
        cores = [None if seed is None else refinement.cores[seed] for _, seed in checkpoint.collection]
    except (ValidationError, IndexError):
        raise InputError(f"{path} is damaged or of another search: delete it to start this search afresh") from None
    collection.candidates = []
    for (formula, _), core in zip(checkpoint.collection, cores, strict=True):
        node = parse(formula, refinement.scope)
        collection.add(node, core, trials.sketch(node))
    refinement.rounds, trials.spent, trials.seen = checkpoint.rounds, checkpoint.spent, set(checkpoint.seen)
    trials.started = time.monotonic() - checkpoint.seconds
    return checkpoint.exhausted
