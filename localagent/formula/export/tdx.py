"""Writing TongDaXin's formulas."""

from collections.abc import Mapping
from typing import ClassVar

from localagent.formula.export.writer import IDENTITIES, Writer
from localagent.formula.notations.constants import MISSING
from localagent.formula.operators import OPERATORS
from localagent.formula.registry import Kind, Reach
from localagent.formula.tree import Call, Name, Node, Number, call, parts, substitute
from localagent.panel.trade_units import TradeUnits

LOTS = Name("volume in lots")


class TdxWriter(Writer):
    title = "TongDaXin"
    symbols: ClassVar[Mapping[str, str]] = {"==": "=", "!=": "<>", "and": "AND", "or": "OR"}
    functions: ClassVar[Mapping[str, str]] = {
        "**": "POW({x}, {y})",
        "not": "NOT({x})",
        "abs": "ABS({x})",
        "sign": "SIGN({x})",
        "log": "LN({x})",
        "exp": "EXP({x})",
        "sqrt": "SQRT({x})",
        "max": "MAX({x}, {y})",
        "min": "MIN({x}, {y})",
        "where": "IF({c}, {a}, {b})",
        "fill_null": "IF(ISVALID({x}), {x}, {v})",
        "floor": "FLOOR({x})",
        "ceil": "CEILING({x})",
        "round": "ROUND({x})",
        "atan": "ATAN({x})",
        "sin": "SIN({x})",
        "cos": "COS({x})",
        "delay": "REF({x}, {d})",
        "ts_sum": "SUM({x}, {d})",
        "ts_mean": "MA({x}, {d})",
        "ts_min": "LLV({x}, {d})",
        "ts_max": "HHV({x}, {d})",
        "ts_product": "MULAR({x}, {d})",
        "ts_std": "STD({x}, {d})",
        "ts_var": "VAR({x}, {d})",
        "ts_mad": "AVEDEV({x}, {d})",
        "ts_argmax": "HHVBARS({x}, {d})",
        "ts_argmin": "LLVBARS({x}, {d})",
        "ts_slope": "SLOPE({x}, {d})",
        "ts_corr": "RELATE({x}, {y}, {d})",
        "wma": "WMA({x}, {d})",
        "ema": "EMA({x}, {d})",
        "rma": "SMA({x}, {d}, 1)",
        "smooth": "DMA({x}, {a})",
        "cumsum": "SUM({x}, 0)",
        "cummax": "HHV({x}, 0)",
        "cummin": "LLV({x}, 0)",
        "cross_above": "CROSS({x}, {y})",
        "cross_below": "CROSS({y}, {x})",
        "count": "COUNT({c}, {d})",
        "every": "EVERY({c}, {d})",
        "any": "EXIST({c}, {d})",
        "streak": "BARSLASTCOUNT({c})",
        "bars_since": "BARSLAST({c})",
        "bars_since_first": "BARSSINCE({c})",
        "bars_to_sum": "SUMBARS({x}, {total})",
        "bars_below": "TOPRANGE({x})",
        "value_when": "VALUEWHEN({c}, {x})",
        "suppress": "FILTER({c}, {d})",
        "age": "(BARSCOUNT(CLOSE) + 1)",
        "weekday": "IF(WEEKDAY, WEEKDAY, 7)",
        "day": "DAY",
        "month": "MONTH",
        "year": "YEAR",
    }
    identities: ClassVar[Mapping[str, str]] = {
        **IDENTITIES,
        # Whether its COVAR divides by d or by d - 1 is not published.
        "ts_cov": "s = ts_std(x, d) * ts_std(y, d); where(s == 0, 0, s * ts_corr(x, y, d))",
        "ts_rsquare": "ts_slope(x, d) ** 2 * (d * (d + 1) / 12) / ts_var(x, d)",
        "ts_resid": "x - ts_mean(x, d) - ts_slope(x, d) * ((d - 1) / 2)",
        "hold": "stop = fill_null(exit, 0); value_when(fill_null(enter, 0) or stop, where(stop, 0 / 0, x))",
    }
    columns: ClassVar[Mapping[str, str]] = {
        **{name: name.upper() for name in ("open", "high", "low", "close", "amount")},
        LOTS.name: "VOL",
    }
    missing = "DRAWNULL"
    varying_windows = True

    def __init__(self, node: Node) -> None:
        super().__init__(node)
        recursive = (part for part in parts(node) if isinstance(part, Call) and _remembers(part))
        self._remembered = set(parts(*(argument for part in recursive for argument in part.arguments)))

    def column(self, name: str) -> Node:
        return call("*", LOTS, 100) if name == "volume" else super().column(name)

    def operation(self, node: Call, original: Node) -> Node:
        name, arguments = node.operator, node.arguments
        lowered = super().operation(node, original)
        if name not in self.functions or not arguments:
            return lowered
        last = OPERATORS[name].parameters[-1]
        if name in ("ema", "rma") and original in self._remembered:
            # Its averages start at once. What is recursive on top of one must start where ours does.
            begun = call("bars_since_first", call("==", arguments[0], arguments[0]))
            lowered = call("where", call(">=", call("+", begun, 1), arguments[1]), lowered, MISSING)
        elif last.may_vary and not isinstance(arguments[-1], Number) and name != "delay":
            # To it a window of 0 is all bars so far, and a weight over 1 is no gap.
            if last.kind is Kind.FRACTION:
                lowered = call(
                    "smooth", call("where", call("<=", arguments[1], 1), arguments[0], MISSING), arguments[1]
                )
            else:
                lowered = call("where", call(">=", arguments[-1], 1), lowered, MISSING)
        self._lowered[lowered] = lowered
        return lowered

    def program(self, node: Node) -> str:
        steps, result = self.steps(node, "X")
        return "\n".join([*(f"{name}:={text};" for name, text in steps), f"FACTOR:{result};"])


def in_lots_and_yuan(node: Node, units: TradeUnits) -> Node:
    """For a formula that was written on data in other units than shares and yuan."""
    volume, amount = Name("volume"), Name("amount")
    return substitute(node, {volume: volume if units.shares == 1 else LOTS, amount: call("/", amount, units.money)})


def _remembers(node: Call) -> bool:
    return OPERATORS[node.operator].reach is Reach.HISTORY
