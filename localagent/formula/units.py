"""Units of formulas: how a value changes when a column is rescaled, as prices and volumes are at a split."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from localagent.formula.operators import OPERATORS
from localagent.formula.registry import Rule
from localagent.formula.tree import Call, Name, Node, Number, parts


@dataclass(frozen=True)
class Unit:
    """A product of powers of base units or, if `logged`, the logarithm of one."""

    powers: tuple[tuple[str, float], ...] = ()
    logged: bool = False

    @classmethod
    def of(cls, base: str) -> "Unit":
        return cls(((base, 1),))

    def times(self, other: "Unit", exponent: float = 1) -> "Unit":
        powers = dict(self.powers)
        for base, power in other.powers:
            powers[base] = round(powers.get(base, 0) + power * exponent, 9)
        left = tuple(sorted((base, power) for base, power in powers.items() if power))
        return Unit(left, bool(left) and (self.logged or other.logged))

    def power_of(self, base: str) -> float:
        return dict(self.powers).get(base, 0)

    @property
    def linear(self) -> "Unit":
        """The unit of a difference between two such values."""
        return PURE if self.logged else self


PURE, PRICE, SHARES = Unit(), Unit.of("price"), Unit.of("shares")
COLUMN_UNITS: Mapping[str, Unit] = {
    **dict.fromkeys(("open", "high", "low", "close", "vwap"), PRICE),
    "volume": SHARES,
    "amount": PRICE.times(SHARES),
    "returns": PURE,
}
ALIKE = (Rule.SUM, Rule.DIFFERENCE, Rule.COMPARISON, Rule.CHOICE)
"""The rules whose operands must share a unit. A plain number fits any."""

Operand = tuple[Node, Unit | None]


def units_of(node: Node, columns: Mapping[str, Unit] = COLUMN_UNITS) -> dict[Node, Unit | None]:
    """The unit of every part: None for a column that is not listed, and for what has none, such as exp(close)."""
    units: dict[Node, Unit | None] = {}
    for part in parts(node):
        if isinstance(part, Call):
            units[part] = result_unit(part, [units[argument] for argument in part.arguments])
        else:
            units[part] = columns.get(part.name) if isinstance(part, Name) else PURE
    return units


def unit_of(node: Node, columns: Mapping[str, Unit] = COLUMN_UNITS) -> Unit | None:
    return units_of(node, columns)[node]


def is_sensible(node: Node) -> bool:
    """Whether it never adds or compares unlike things, such as a price and a volume."""
    units = units_of(node)
    for part in units:
        if isinstance(part, Call) and OPERATORS[part.operator].units in ALIKE:
            operands = operands_of(part, [units[argument] for argument in part.arguments])
            if len({unit.linear for each, unit in operands if unit and not isinstance(each, Number)}) > 1:
                return False
    return True


def operands_of(node: Call, units: Sequence[Unit | None]) -> list[Operand]:
    """The arguments whose units count, each with its own: not conditions, windows or other settings."""
    parameters = OPERATORS[node.operator].parameters_for(len(node.arguments))
    given = zip(parameters, node.arguments, units, strict=True)
    return [(argument, unit) for p, argument, unit in given if not (p.condition or p.kind.is_number)]


def result_unit(node: Call, units: Sequence[Unit | None]) -> Unit | None:
    """The unit of one call, given a unit for each of its arguments."""
    rule, operands = OPERATORS[node.operator].units, operands_of(node, units)
    if not operands or rule in (Rule.SHAPE, Rule.RATIO, Rule.COMPARISON):
        return PURE
    if rule in (Rule.SUM, Rule.DIFFERENCE) and all(unit and unit.linear == PURE for _, unit in operands):
        (_, left), (_, right) = operands
        return left and right and left.times(right, 1 if rule is Rule.SUM else -1)
    if rule in ALIKE:
        known = {unit for each, unit in operands if unit and not isinstance(each, Number)}
        if not known:
            return PURE if all(unit for _, unit in operands) else None
        return known.pop() if len(known) == 1 else None
    if rule is Rule.NUMBER:
        return PURE if all(unit == PURE for _, unit in operands) else None
    return _derived(rule, operands)


def _derived(rule: Rule, operands: list[Operand]) -> Unit | None:
    match rule, operands:
        case Rule.LEVEL, [(_, x), *_]:
            return x
        case Rule.SPREAD, [(_, Unit() as x), *_]:
            return x.linear
        case Rule.NEGATION, [(_, Unit() as x)]:
            return PURE.times(x, -1) if x.logged else x
        case Rule.VARIANCE, [(_, Unit() as x), *_]:
            return PURE.times(x.linear, 2)
        case ((Rule.COVARIANCE | Rule.SLOPE), [(_, Unit() as x), (_, Unit() as y), *_]):
            return x.linear.times(y.linear, 1 if rule is Rule.COVARIANCE else -1)
        case Rule.PRODUCT, [(Number(k), _), (_, Unit(_, True) as x)] | [(_, Unit(_, True) as x), (Number(k), _)]:
            return PURE.times(x, k)
        case Rule.QUOTIENT, [(_, Unit(_, True) as x), (Number(k), _)] if k:
            return PURE.times(x, 1 / k)
        case ((Rule.PRODUCT | Rule.QUOTIENT), [(_, Unit(_, False) as x), (_, Unit(_, False) as y)]):
            return x.times(y, 1 if rule is Rule.PRODUCT else -1)
        case Rule.SIZE, [(_, Unit(_, False) as x), *_]:
            return x
        case Rule.LOGARITHM, [(_, Unit(powers, False))]:
            return Unit(powers, logged=bool(powers))
        case Rule.ROOT, [(_, Unit(_, False) as x)]:
            return PURE.times(x, 0.5)
        case Rule.POWER, [(_, Unit(_, False) as x), (Number(k), _)]:
            return PURE.times(x, k)
        case Rule.POWER, [(_, Unit(())), (_, Unit(()))]:
            return PURE
    return None
