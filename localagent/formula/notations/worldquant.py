"""The notation of Kakushadze's "101 Formulaic Alphas": `(returns < 0) ? stddev(returns, 20) : close`."""

import math
import re
from collections.abc import Mapping
from typing import Any, ClassVar

from localagent.formula.native import Native, worked_out
from localagent.formula.notations.foreign import C_SIGNS, Foreign
from localagent.formula.printer import COMPARISONS, Binding
from localagent.formula.template import Template
from localagent.formula.tree import Call, Name, Node, Number


class WorldQuant(Foreign):
    title = "WorldQuant's 101 alphas"
    infix: ClassVar[Mapping[str, tuple[str, Binding]]] = C_SIGNS
    prefix: ClassVar[Mapping[str, tuple[str, Binding]]] = {**Native.prefix, "!": ("not", Binding.SIGN)}
    has_ternary = True
    translations: ClassVar[Mapping[str, str]] = {
        "abs(x)": "abs(x)",
        "log(x)": "log(x)",
        "sign(x)": "sign(x)",
        "signedpower(x, p)": "signed_power(x, p)",
        "min(x, y)": "min(x, y)",
        "max(x, y)": "max(x, y)",
        "rank(x)": "rank(x)",
        "scale(x)": "scale(x)",
        "scale(x, a)": "a * scale(x)",
        "indneutralize(x, group)": "neutralize(x, group)",
        "delay(x, d)": "delay(x, d)",
        "delta(x, d)": "delta(x, d)",
        "sum(x, d)": "ts_sum(x, d)",
        "product(x, d)": "ts_product(x, d)",
        "stddev(x, d)": "ts_std(x, d)",
        "correlation(x, y, d)": "ts_corr(x, y, d)",
        "covariance(x, y, d)": "ts_cov(x, y, d)",
        "decay_linear(x, d)": "wma(x, d)",
        "ts_min(x, d)": "ts_min(x, d)",
        "ts_max(x, d)": "ts_max(x, d)",
        "ts_argmin(x, d)": "d - ts_argmin(x, d)",
        "ts_argmax(x, d)": "d - ts_argmax(x, d)",
        "ts_rank(x, d)": "ts_rank(x, d)",
    }

    def __init__(self, *arguments: Any) -> None:
        super().__init__(*arguments)
        self.averages: list[tuple[Node, Node]] = []
        """Each `adv20` and the like that has been read, in money and in shares."""

    def name(self, name: str) -> Node:
        average = re.fullmatch(r"adv(\d{1,9})", name.lower())
        if not average or name in self.scope:
            return self.column(re.sub(r"(?i)^IndClass\.", "", name))
        days = Number(float(average[1]))
        in_money = Template(self.scope, {"d": days}).read("ts_mean(amount, d)")
        self.averages.append((in_money, Call("ts_mean", (Name("volume"), days))))
        return in_money

    def spelling(self, name: str) -> str:
        return name.lower()

    def function(self, name: str, *arguments: Node) -> Node:
        if name in ("min", "max") and arguments:
            last = worked_out(arguments[-1])
            if isinstance(last, Number) and last.value >= 2:
                name = f"ts_{name}"
        return super().function(name, *arguments)

    def translate(self, signature: str, arguments: dict[str, Node]) -> Node:
        window = worked_out(arguments["d"]) if "d" in arguments else None
        if isinstance(window, Number) and 1 <= window.value < math.inf:
            arguments = arguments | {"d": Number(float(math.floor(window.value)))}
        return super().translate(signature, arguments)

    def apply(self, name: str, *arguments: Node) -> Node:
        # The paper defines adv20 in money, yet also asks whether it is less than volume. There the units must agree.
        if name in ("/", "-", *COMPARISONS) and any(map(_counts_shares, arguments)):
            arguments = tuple(
                next((in_shares for in_money, in_shares in self.averages if argument is in_money), argument)
                for argument in arguments
            )
        return super().apply(name, *arguments)


def _counts_shares(node: Node) -> bool:
    """Whether this is volume, alone or times something without a unit."""
    match node:
        case Call("*", (Number() | Call("rank"), other) | (other, Number() | Call("rank"))):
            return other == Name("volume")
    return node == Name("volume")
