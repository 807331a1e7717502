"""How a value changes when a split rescales its stock's prices and volumes."""

from collections.abc import Sequence

from localagent.formula.operators import OPERATORS
from localagent.formula.registry import Axis, Rule, Trait
from localagent.formula.tree import Call, Node, Number
from localagent.formula.units import ALIKE, COLUMN_UNITS, PRICE, PURE, Unit, operands_of, result_unit
from localagent.panel.aliases import vendor_column
from localagent.panel.panel import Panel

OWN_DAY = Unit.of("own day")
"""The unit of a column such as eps, which is on its own day's basis. What is made with it stays as it was that day."""
UNMOVED = ("turnover", "cap", "float_cap", "pe", "pb", "ps", "pcf", "roe", "is_st")
"""What a split does not change."""
ON_THE_TICK = ("floor", "ceil", "round")
CLIPS = ("winsorize", "winsorize_mad")
SHIFTS = ("neutralize", "residualize")
"""Across stocks, these subtract from x something that hardly depends on one stock."""


def column_units(panel: Panel) -> dict[str, Unit]:
    columns = panel.numeric_columns
    unmoved = (*filter(None, (vendor_column(name, columns) for name in UNMOVED)), *panel.text_columns, "symbol")
    return {**dict.fromkeys(unmoved, PURE), **COLUMN_UNITS, **dict.fromkeys(panel.prices, PRICE)}


def rescaling(unit: Unit) -> Unit:
    """The part of a unit that follows the stock's basis. Money does not: a sum paid stays what it was."""
    price, shares = unit.power_of("price"), unit.power_of("shares")
    money = min(price, shares, key=abs) if price * shares > 0 else 0
    left = PURE.times(Unit((("price", price - money), ("shares", shares - money))))
    return Unit(left.powers, unit.logged and bool(left.powers))


def exact_unit(node: Call, units: Sequence[Unit | None]) -> Unit | None:
    """The call's unit, or None if no factor can put its value on another basis, as with `close + 1`."""
    operator = OPERATORS[node.operator]
    operands = operands_of(node, units)
    if operator.axis is Axis.CROSS:
        return _across_stocks(node, units[0])
    if operator.axis is Axis.ELEMENT and any(unit == OWN_DAY for _, unit in operands):
        return PURE if operator.units in (Rule.COMPARISON, Rule.RATIO) else OWN_DAY
    parameters = operator.parameters_for(len(units))
    conditions = [unit for parameter, unit in zip(parameters, units, strict=True) if parameter.condition]
    known = [(each, unit) for each, unit in operands if unit]
    if len(known) < len(operands) or any(not unit or rescaling(unit).logged for unit in conditions):
        return None
    if node.operator in ON_THE_TICK:  # A price is rounded as it traded, and only then rescaled.
        return known[0][1]
    unit = result_unit(node, units) if _scales(node, known) else None
    if unit is None and all(rescaling(each) == PURE for _, each in known):
        unit = PURE
    if any(each == OWN_DAY for _, each in known) and unit != PURE and operator.units is not Rule.SHAPE:
        return OWN_DAY if all(rescaling(each) == PURE for _, each in known) else unit
    return unit


def _scales(node: Call, operands: list[tuple[Node, Unit]]) -> bool:
    """`result_unit` lets a plain number stand for any unit. Here only 0 can."""
    rule, units = OPERATORS[node.operator].units, [unit for _, unit in operands]
    if rule in (Rule.SUM, Rule.DIFFERENCE) and all(unit.linear == PURE for unit in units):
        return True
    if rule in ALIKE:
        sized = {unit for each, unit in operands if each != Number(0.0)}
        return len(sized) <= 1 and (len(set(units)) == 1 or not any(unit.logged for unit in sized))
    if rule is Rule.RATIO:
        return not any(unit.logged for unit in units)
    return rule is not Rule.LEVEL or not any(unit.logged for unit in units[1:])


def _across_stocks(node: Call, unit: Unit | None) -> Unit | None:
    """A stock's standing follows its own basis, among the other stocks as they traded. Their average does not."""
    if unit == OWN_DAY:
        return PURE if OPERATORS[node.operator].units is Rule.SHAPE else OWN_DAY
    if node.operator in CLIPS:
        return unit or PURE
    follows = node.operator in ("rank", *SHIFTS) or Trait.AFFINE in OPERATORS[node.operator].traits
    return None if follows and (unit is None or rescaling(unit) != PURE) else PURE
