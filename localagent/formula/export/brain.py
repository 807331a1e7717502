"""Writing WorldQuant BRAIN's expressions."""

from collections.abc import Mapping
from functools import reduce
from typing import ClassVar

from localagent.formula.export.writer import IDENTITIES, Writer
from localagent.formula.tree import Call, Name, Node, call

GROUPS = ("sector", "industry", "subindustry")
RANKS = "BRAIN's ranks run from 0 to 1 and ours from 1 / n to 1: the order is the same"
DIVISOR = "if BRAIN's deviations divide by n, they differ from ours (n - 1) by a constant factor"


class BrainWriter(Writer):
    title = "WorldQuant BRAIN"
    symbols: ClassVar[Mapping[str, str]] = {"and": "&&", "or": "||"}
    functions: ClassVar[Mapping[str, str]] = {
        "**": "power({x}, {y})",
        "not": "not({x})",
        **{name: f"{name}({{x}})" for name in ("abs", "sign", "log", "sqrt", "rank", "zscore", "scale")},
        "max": "max({x}, {y})",
        "min": "min({x}, {y})",
        "signed_power": "signed_power({x}, {p})",
        "where": "if_else({c}, {a}, {b})",
        "fill_null": "if_else(is_nan({x}), {v}, {x})",
        "floor": "floor({x})",
        "atan": "arc_tan({x})",
        "delay": "ts_delay({x}, {d})",
        "delta": "ts_delta({x}, {d})",
        **{
            name: f"{name}({{x}}, {{d}})"
            for name in ("ts_sum", "ts_mean", "ts_median", "ts_min", "ts_max", "ts_product", "ts_rank", "ts_zscore")
        },
        "ts_std": "ts_std_dev({x}, {d})",
        "ts_argmax": "ts_arg_max({x}, {d})",
        "ts_argmin": "ts_arg_min({x}, {d})",
        "ts_corr": "ts_corr({x}, {y}, {d})",
        "ts_cov": "ts_covariance({x}, {y}, {d})",
        "ts_beta": "ts_regression({y}, {x}, {d}, rettype=2)",
        "ts_slope": "ts_regression({x}, ts_step(1), {d}, rettype=2)",
        "ts_rsquare": "ts_regression({x}, ts_step(1), {d}, rettype=6)",
        "ts_resid": "ts_regression({x}, ts_step(1), {d}, rettype=0)",
        "wma": "ts_decay_linear({x}, {d})",
        "hold": "trade_when({enter}, {x}, {exit})",
        "cs_mean": "group_mean({x}, 1, market)",
        "cs_median": "group_median({x}, market)",
        "cs_weighted_mean": "group_mean({x}, {w}, market)",
        "demean": "group_neutralize({x}, market)",
        "winsorize": "winsorize({x}, std={k})",
        "neutralize": "group_neutralize({x}, {group})",
        "group_mean": "group_mean({x}, 1, {group})",
        "group_weighted_mean": "group_mean({x}, {w}, {group})",
        **{name: f"{name}({{x}}, {{group}})" for name in ("group_rank", "group_median", "group_zscore")},
        "residualize": "regression_neut({y}, {x})",
    }
    identities: ClassVar[Mapping[str, str]] = {**IDENTITIES, "value_when": "hold(c, x, 0)"}
    columns: ClassVar[Mapping[str, str]] = {
        name: name for name in ("open", "high", "low", "close", "volume", "vwap", "cap", "returns", *GROUPS)
    }
    missing = "nan"
    refusals: ClassVar[Mapping[str, str]] = {
        **dict.fromkeys(("ema", "rma", "smooth"), "its averages have a window, and none is recursive"),
        **dict.fromkeys(("ts_skew", "ts_kurt"), "ours is bias-corrected, and its own is not known to be"),
        "ts_quantile": "its function of that name transforms a rank",
    }
    caveats: ClassVar[Mapping[str, str]] = {
        **dict.fromkeys(("rank", "ts_rank", "group_rank"), RANKS),
        **dict.fromkeys(("ts_std", "ts_zscore", "ts_cov", "zscore", "group_zscore", "winsorize"), DIVISOR),
    }

    def column(self, name: str) -> Node:
        if name == "amount":
            self.refuse("it has no field for the column amount; write vwap * volume")
        if name in GROUPS:
            self.notes.append(f"BRAIN uses its own {name} groups")
        return super().column(name)

    def operation(self, node: Call, original: Node) -> Node:
        match node:
            case Call("hold", (enter, x, leave)):  # It asks whether they are above 0.
                node = call("hold", self._positive(enter), x, self._positive(leave))
            case Call("residualize", (_, *regressors)) if any(Name(group) in regressors for group in GROUPS):
                self.refuse("its regression takes no groups; use neutralize")
            case Call("residualize", (_, _, _, *_)):
                node = _one_at_a_time(node.arguments)
        return super().operation(node, original)

    def program(self, node: Node) -> str:
        steps, result = self.steps(node, "x")
        return "\n".join([*(f"{name} = {text};" for name, text in steps), result])

    def _positive(self, node: Node) -> Node:
        is_condition = isinstance(node, Call) and node.operator in (
            "<",
            "<=",
            ">",
            ">=",
            "==",
            "!=",
            "and",
            "or",
            "not",
        )
        return node if is_condition else self.lowered(call("!=", node, 0))


def _one_at_a_time(series: tuple[Node, ...]) -> Call:
    """Each regressor is taken out of y and of the later ones, among the stocks that have them all."""
    y, first, *later = series
    first = call("+", first, call("*", 0, reduce(lambda total, each: call("+", total, each), later, y)))
    while later:
        y, first, *later = list[Node](call("residualize", each, first) for each in (y, *later))
    return call("residualize", y, first)
