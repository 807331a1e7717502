"""Qlib's expressions: `Mean($close, 5) / $close`."""

import re
from collections.abc import Mapping
from typing import ClassVar

from localagent.formula.native import Native
from localagent.formula.notations.foreign import Foreign
from localagent.formula.printer import Binding
from localagent.formula.tree import Call, Name, Node, Number

# In Qlib the oldest of equal values wins, and with us the newest. This much a bar outweighs our rounding to 36 bits,
# yet is far finer than the 32-bit floats that Qlib keeps; the 1e-100 lets it work on zeros.
TILT = "1e-10 * age() * (abs(x) + 1e-100)"


class Qlib(Foreign):
    title = "Qlib"
    infix: ClassVar[Mapping[str, tuple[str, Binding]]] = {
        **Native.infix,
        "&": ("and", Binding.BIT_AND),
        "|": ("or", Binding.BIT_OR),
    }
    prefix: ClassVar[Mapping[str, tuple[str, Binding]]] = {**Native.prefix, "~": ("not", Binding.SIGN)}
    translations: ClassVar[Mapping[str, str]] = {
        "Abs(x)": "abs(x)",
        "Sign(x)": "sign(x)",
        "Log(x)": "log(x)",
        "Power(x, y)": "x ** y",
        "Add(x, y)": "x + y",
        "Sub(x, y)": "x - y",
        "Mul(x, y)": "x * y",
        "Div(x, y)": "x / y",
        "Greater(x, y)": "max(x, y)",
        "Less(x, y)": "min(x, y)",
        "Gt(x, y)": "x > y",
        "Ge(x, y)": "x >= y",
        "Lt(x, y)": "x < y",
        "Le(x, y)": "x <= y",
        "Eq(x, y)": "x == y",
        "Ne(x, y)": "x != y",
        "And(x, y)": "x and y",
        "Or(x, y)": "x or y",
        "Not(x)": "not x",
        "If(c, a, b)": "where(c, a, b)",
        "Ref(x, d)": "delay(x, d)",
        "Delta(x, d)": "delta(x, d)",
        "Mean(x, d)": "ts_mean(x, d)",
        "Sum(x, d)": "ts_sum(x, d)",
        "Std(x, d)": "ts_std(x, d)",
        "Var(x, d)": "ts_var(x, d)",
        "Skew(x, d)": "ts_skew(x, d)",
        "Kurt(x, d)": "ts_kurt(x, d)",
        "Max(x, d)": "ts_max(x, d)",
        "Min(x, d)": "ts_min(x, d)",
        "IdxMax(x, d)": f"d - ts_argmax(x - {TILT}, d)",
        "IdxMin(x, d)": f"d - ts_argmin(x + {TILT}, d)",
        "Quantile(x, d, q)": "ts_quantile(x, d, q)",
        "Med(x, d)": "ts_median(x, d)",
        "Mad(x, d)": "ts_mad(x, d)",
        "Rank(x, d)": "ts_rank(x, d)",
        "Count(x, d)": "ts_sum(fill_null(x == x, 0), d)",
        "Slope(x, d)": "ts_slope(x, d)",
        "Rsquare(x, d)": "ts_rsquare(x, d)",
        "Resi(x, d)": "ts_resid(x, d)",
        "WMA(x, d)": "wma(x, d)",
        "EMA(x, d)": "ema(x, d)",
        "Corr(x, y, d)": "ts_corr(x, y, d)",
        "Cov(x, y, d)": "ts_cov(x, y, d)",
    }

    def function(self, name: str, *arguments: Node) -> Node:
        match arguments if name == "EMA" else ():
            case (series, Call("/", (Number(1), Number(bars) as window))) if bars > 1 and bars % 1 == 0:
                return self.apply("rma", series, window)
            case (_, Number(weight)) if 0 < weight < 1:
                return self.apply("smooth", *arguments)
        return super().function(name, *arguments)

    def name(self, name: str) -> Node:
        self.recognised |= re.match(r"\$[a-z]", name) is not None
        self.stretched |= not (name.startswith("$") or name in self.scope.defined)
        # A vendor's own `change` column is usually in money, while Qlib's is a return.
        return Name("returns") if name == "$change" else self.column(name.removeprefix("$"))
