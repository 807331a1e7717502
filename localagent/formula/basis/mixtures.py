"""Refusing the formulas whose value would be mostly the error of an estimated price."""

from localagent.errors import InputError
from localagent.formula.operators import OPERATORS
from localagent.formula.registry import Rule
from localagent.formula.tree import Call, Name, Node, Number, fold, parts
from localagent.formula.units import ALIKE, COLUMN_UNITS, PRICE, PURE, Unit, operands_of, result_unit
from localagent.panel.panel import Panel

ESTIMATE = Unit.of("estimate")


def refuse_mixtures(node: Node, panel: Panel) -> None:
    """An estimated level is good to some tenths of a percent, which is all that separates two prices of one day."""
    columns = {**COLUMN_UNITS, **dict.fromkeys(panel.prices, PRICE), **dict.fromkeys(panel.estimated, ESTIMATE)}

    def unit_of(part: Node, units: list[Unit | None]) -> Unit | None:
        if not isinstance(part, Call):
            return columns.get(part.name, PURE) if isinstance(part, Name) else PURE
        rule, unit = OPERATORS[part.operator].units, result_unit(part, units)
        levels = [each for operand, each in operands_of(part, units) if each and not isinstance(operand, Number)]
        unlike = rule in ALIKE and len(set(levels)) > len({_as_price(each) for each in levels})
        if unlike or (unit and unit.power_of("estimate") and _as_price(unit) == PURE):
            raise _error(part, panel)
        # The error in a difference of two estimates is as small a part of it.
        is_change = rule is Rule.SPREAD or (rule is Rule.DIFFERENCE and len(levels) == 2)
        return None if is_change and unit and unit.power_of("estimate") else unit

    fold(node, unit_of)


def _as_price(unit: Unit) -> Unit:
    power = unit.power_of("estimate")
    return unit.times(PRICE, power).times(ESTIMATE, -power)


def _error(node: Node, panel: Panel) -> InputError:
    names = [part.name for part in parts(node) if isinstance(part, Name)]
    adjusted = ", ".join(name for name in names if name in panel.estimated)
    traded = ", ".join(name for name in names if name in ("amount", *panel.prices) and name not in panel.estimated)
    return InputError(
        f"the formula sets {traded} against {adjusted}. In this data only the latter is adjusted, so their ratio holds "
        "later splits and dividends, and these cannot be taken out exactly. --join the adjustment factor, or export "
        "unadjusted prices; --no-adjust takes the columns as written"
    )
