"""Which parts of a formula become whole columns, and which exist only a block at a time."""

from collections import defaultdict
from collections.abc import Container, Sequence

from localagent.formula.engine.execution import is_fusable
from localagent.formula.tree import Call, Node

MOST_INPUTS = 8
"""A chain's inputs are all in memory at once, so a sum of many ranks is taken in parts."""


def stages(calls: Sequence[Call], kept: Container[Call]) -> list[list[Call]]:
    """Divide calls that each follow their arguments into chains, in an order in which they can run.

    A chain's last call becomes a column: because it is the result or is to be `kept`, because it or its user needs
    whole columns, because two chains use it, or because the chain has inputs enough.
    """
    users: dict[Node, set[Call]] = defaultdict(set)
    chains: dict[Call, list[Call]] = {}
    ends = _ends(calls, kept)
    for call in reversed(calls):
        owner = next(iter(users[call])) if len(users[call]) == 1 else call
        if call in ends or not is_fusable(owner):
            owner = call
        chains.setdefault(owner, []).append(call)
        for argument in call.arguments:
            users[argument].add(owner)
    return [chain[::-1] for chain in reversed(chains.values())]


def _ends(calls: Sequence[Call], kept: Container[Call]) -> set[Call]:
    """The calls that become columns whoever uses them."""
    ends, inputs = set[Call](), dict[Node, set[Call]]()
    for call in calls:
        inputs[call] = {column for argument in call.arguments for column in inputs.get(argument, ())}
        if call in kept or not is_fusable(call) or len(inputs[call]) >= MOST_INPUTS:
            ends.add(call)
            inputs[call] = {call}
    return ends
