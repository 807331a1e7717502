"""One spelling for formulas that give the same values, and one key for those that get the same score."""

from localagent.formula.operators import named
from localagent.formula.registry import Trait
from localagent.formula.tree import Call, Name, Node, Number, call

IDENTITY_OVER_ONE_BAR, IDEMPOTENT = named(Trait.IDENTITY_OVER_ONE_BAR), named(Trait.IDEMPOTENT)
SYMMETRIC, AFFINE, INCREASING = named(Trait.SYMMETRIC), named(Trait.AFFINE), named(Trait.INCREASING)
MIRRORED = {">": "<", ">=": "<="}


def simplified(node: Node) -> Node:
    """The same values with nothing to cross out."""
    if not isinstance(node, Call):
        return node
    node = Call(node.operator, tuple(simplified(argument) for argument in node.arguments))
    match node:
        case Call("neg", (Call("neg", (x,)),)) | Call("*", (Number(1.0), x)):
            return x
        case Call("*" | "/" | "**", (x, Number(1.0))) | Call("+" | "-", (x, Number(0.0))):
            return x
        case Call("*", (Number(-1.0), x)) | Call("*", (x, Number(-1.0))) if not isinstance(x, Number):
            return simplified(call("neg", x))
        case Call("pct_change", (Name("close"), Number(1.0))):
            return Name("returns")
        case Call("delay", (Call("delay", (x, Number(inner))), Number(outer))):
            return call("delay", x, inner + outer)
        case Call("-", (x, Call("delay", (y, d)))) if x == y:
            return call("delta", x, d)
        case Call("-", (Call("/", (x, Call("delay", (y, d)))), Number(1.0))) if x == y:
            return simplified(call("pct_change", x, d))
        case Call("/", (Call("delta", (x, d)), Call("delay", lagged))) if lagged == (x, d):
            return simplified(call("pct_change", x, d))
        case Call("rank", (Call("demean" | "zscore", (x,)),)):
            return simplified(call("rank", x))
        case Call(operator, (x, Number(1.0))) if operator in IDENTITY_OVER_ONE_BAR:
            return x
        case Call(operator, (Call(again, _) as x,)) if operator == again and operator in IDEMPOTENT:
            return x
    return node


def stripped(node: Node, *, ranked: bool) -> Node:
    """Without the outer steps that change at most the sign of the score. `ranked` scores see only the order."""
    match node:
        case Call(operator, (x,)) if operator in AFFINE or (ranked and operator in INCREASING):
            return stripped(x, ranked=ranked)
        case Call("+" | "-" | "*" | "/", (x, Number(value))) | Call("+" | "-" | "*", (Number(value), x)) if value:
            return stripped(x, ranked=ranked)
    return node


def key(node: Node, *, ranked: bool) -> str:
    """Equal for formulas whose scores are equal up to sign."""
    match node := stripped(simplified(node), ranked=ranked):
        case Call("ts_sum", arguments):
            node = Call("ts_mean", arguments)
        case Call("ts_var", arguments) if ranked:
            node = Call("ts_std", arguments)
        case Call("-", arguments):
            return f"-{sorted(map(spelling, arguments))}"
    return spelling(node)


def spelling(node: Node) -> str:
    """Equal for formulas that differ only in the order of interchangeable arguments."""
    if not isinstance(node, Call):
        return repr(node)
    operator, arguments = node.operator, [spelling(argument) for argument in node.arguments]
    if operator in MIRRORED:
        operator, arguments = MIRRORED[operator], arguments[::-1]
    elif operator in SYMMETRIC:
        arguments[:2] = sorted(arguments[:2])
    return f"{operator}({','.join(arguments)})"
