"""Units of formulas: what may be added to what, and what must cancel.

Adjusting for a split rescales a stock's whole past, so the level of an adjusted price or volume tells of splits to
come. A formula is sound if its values stay the same when each stock's prices, or its volumes, are multiplied by any
constant. Amounts and other columns may keep their level, but an amount never meets an adjusted price.
Where the data has the levels as they traded, they may stay in the price itself and in a ratio such as `eps / close`.
"""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

import polars as pl

from localagent.formula.operators import OPERATORS
from localagent.formula.printer import to_text
from localagent.formula.registry import Axis, Rule
from localagent.formula.tree import Call, Name, Node, Number, call
from localagent.formula.tree import parts as parts_of
from localagent.formula.units import ALIKE, PURE, Operand, Unit, operands_of, result_unit
from localagent.panel.panel import Panel

SHIFT_MATTERS = (Rule.SIZE, Rule.RATIO, Rule.NUMBER, Rule.LOGARITHM, Rule.ROOT, Rule.POWER)
"""A split shifts a logged price, and these do not pass a shift on as it came."""
PRICE, VOLUME, AMOUNT = "close", "volume", "amount"
ADJUSTED_NAME = re.compile(r"adj|vwap|复权|(^|_)(open|high|low|close|volume)($|_)", re.IGNORECASE)


class UnitError(ValueError):
    """The message says what to change."""


Measured = tuple[Node, Unit]


@dataclass(frozen=True)
class Units:
    bases: Mapping[str, str]
    """For each numeric column, the column whose unit it has."""
    adjusted: frozenset[str]
    """The bases whose level must cancel."""
    traded_levels: bool = False

    @classmethod
    def of(cls, panel: Panel) -> "Units":
        """A column that stays near the close is a price. A `vwap` that does not was adjusted differently."""
        bases = {name: PRICE if _is_price(panel, name) else name for name in panel.numeric_columns}
        return cls(
            bases, frozenset(base for base in bases.values() if ADJUSTED_NAME.search(base)), panel.has_traded_levels
        )

    def repaired(self, node: Node) -> Node:
        """The formula itself if it is sound, else its obvious normalisation. Raises UnitError if there is none."""
        names = {part.name for part in parts_of(node) if isinstance(part, Name)}
        per_share = any(self.bases.get(name, PRICE) not in (PRICE, VOLUME, AMOUNT) for name in names)
        if self.traded_levels and (per_share or node == Name(PRICE)):
            return replace(self, adjusted=self.adjusted - {PRICE, VOLUME})._repaired(node)
        return self._repaired(node)

    def _repaired(self, node: Node) -> Node:
        return self._level_free(self._measure(node))[0]

    def _leaks(self, unit: Unit) -> bool:
        return any(base in self.adjusted for base, _ in unit.powers)

    def _level_free(self, measured: Measured) -> Measured:
        return self._pure(measured) if self._leaks(measured[1]) else measured

    def _pure(self, measured: Measured) -> Measured:
        """Divide a price by the close, and anything else by its own recent average."""
        node, unit = measured
        if unit.logged:
            return call("-", node, call("ts_mean", node, 20)), PURE
        bare = isinstance(node, Name)
        for base, power in unit.powers:
            usual: Node = Name(base) if base == PRICE and not bare else call("ts_mean", Name(base), 20 if bare else 60)
            node = call("/" if power > 0 else "*", node, usual if abs(power) == 1 else call("**", usual, abs(power)))
        return node, PURE

    def _unlogged(self, measured: Measured) -> Measured:
        if not measured[1].logged:
            return measured
        return self._pure(measured) if self._leaks(measured[1]) else (measured[0], PURE)

    def _measure(self, node: Node) -> Measured:
        if isinstance(node, Name) and node.name in self.bases:
            return node, Unit.of(self.bases[node.name])
        if not isinstance(node, Call):
            return node, PURE
        parts = [self._measure(argument) for argument in node.arguments]
        operator = node.operator
        if operator in ("+", "-"):
            return self._sum(operator, *parts)
        if operator in ("*", "/"):
            return self._product(operator, *parts)
        parts = self._operands(node, parts)
        node = Call(operator, tuple(part for part, _ in parts))
        if OPERATORS[operator].units in ALIKE:
            self._shared(operands_of(node, [unit for _, unit in parts]))
        unit = result_unit(node, [unit for _, unit in parts])
        if unit is None:
            parts = [self._level_free(part) for part in parts]
            node, unit = Call(operator, tuple(part for part, _ in parts)), PURE
        self._keep_amount_from_prices(node, unit)
        return node, unit

    def _operands(self, node: Call, parts: list[Measured]) -> list[Measured]:
        """The arguments, repaired where the operator would let a level through."""
        operator = OPERATORS[node.operator]
        if operator.axis is Axis.CROSS:
            return [self._level_free(part) for part in parts]
        given = zip(operator.parameters_for(len(parts)), parts, strict=True)
        return [
            self._level_free(part)
            if parameter.may_vary
            else self._unlogged(part)
            if parameter.condition or operator.units in SHIFT_MATTERS
            else part
            for parameter, part in given
        ]

    def _sum(self, operator: str, left: Measured, right: Measured) -> Measured:
        node = call(operator, left[0], right[0])
        if all(unit.logged or unit == PURE for _, unit in (left, right)):
            return node, left[1].times(right[1], 1 if operator == "+" else -1)
        for (constant, _), other in ((right, left), (left, right)):
            # Guards against zero, as in `high - low + 0.001` or `log(1 + volume)`.
            if operator == "+" and isinstance(constant, Number) and 0 < constant.value <= 1 and self._leaks(other[1]):
                return other
        return node, self._shared([left, right])

    def _product(self, operator: str, left: Measured, right: Measured) -> Measured:
        if operator == "*" and {left[0], right[0]} == {Name(PRICE), Name(VOLUME)} and AMOUNT in self.bases:
            return self._measure(Name(AMOUNT))
        left, right = self._unlogged(left), self._unlogged(right)
        node, unit = call(operator, left[0], right[0]), left[1].times(right[1], 1 if operator == "*" else -1)
        self._keep_amount_from_prices(node, unit)
        return node, unit

    def _shared(self, parts: Sequence[Operand]) -> Unit:
        """The one unit of values that are added, compared or chosen between."""
        varying = [(node, unit) for node, unit in parts if unit and not isinstance(node, Number)]
        if not varying:
            return PURE
        first, unit = varying[0]
        for node, other in parts:
            if not isinstance(node, Number):
                if other != unit:
                    raise UnitError(
                        f"{to_text(first)} and {to_text(node)} have different units. "
                        "Put each in pct_change(x, 5) or ts_zscore(x, 20) first."
                    )
            elif self._leaks(unit) and (node.value != 0 or unit.logged):
                raise UnitError(
                    f"the level of {to_text(first)} leaks future splits. "
                    "Use a ratio such as x / ts_mean(x, 20) in its place."
                )
        return unit

    def _keep_amount_from_prices(self, node: Node, unit: Unit) -> None:
        if {PRICE, AMOUNT} <= dict(unit.powers).keys():
            raise UnitError(
                f"{to_text(node)} mixes amount with adjusted prices, which leaks future splits. "
                "Use returns in place of prices."
            )


def _is_price(panel: Panel, name: str) -> bool:
    if name in ("open", "high", "low", PRICE, VOLUME, AMOUNT):
        return name not in (VOLUME, AMOUNT)
    ratios = panel.frame.group_by("symbol").agg((pl.col(name) / pl.col(PRICE)).median())[name]
    return bool(ratios.is_between(0.97, 1.03).all())
