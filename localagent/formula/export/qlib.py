"""Writing Qlib's expressions."""

from collections.abc import Mapping
from typing import ClassVar

from localagent.formula.export.writer import IDENTITIES, Writer
from localagent.formula.limits import MAX_LENGTH
from localagent.formula.operators import OPERATORS
from localagent.formula.printer import COMPARISONS
from localagent.formula.registry import Axis, Kind
from localagent.formula.tree import Call, Name, Node, Number, call, fold, size_of

LOGIC = ("and", "or", "not")
EARLY_WEIGHTS = "Qlib's EMA rescales its early weights, so it agrees with ours only once its start has faded"


class QlibWriter(Writer):
    title = "Qlib"
    functions: ClassVar[Mapping[str, str]] = {
        "**": "Power({x}, {y})",
        "and": "And({x}, {y})",
        "or": "Or({x}, {y})",
        "not": "Not({x})",
        "abs": "Abs({x})",
        "sign": "Sign({x})",
        "log": "Log({x})",
        "max": "Greater({x}, {y})",
        "min": "Less({x}, {y})",
        "where": "If({c}, {a}, {b})",
        "delay": "Ref({x}, {d})",
        "delta": "Delta({x}, {d})",
        "ts_sum": "Sum({x}, {d})",
        "ts_mean": "Mean({x}, {d})",
        "ts_median": "Med({x}, {d})",
        "ts_min": "Min({x}, {d})",
        "ts_max": "Max({x}, {d})",
        "ts_std": "Std({x}, {d})",
        "ts_var": "Var({x}, {d})",
        "ts_mad": "Mad({x}, {d})",
        "ts_skew": "Skew({x}, {d})",
        "ts_kurt": "Kurt({x}, {d})",
        "ts_quantile": "Quantile({x}, {d}, {q})",
        "ts_rank": "Rank({x}, {d})",
        "ts_slope": "Slope({x}, {d})",
        "ts_rsquare": "Rsquare({x}, {d})",
        "ts_resid": "Resi({x}, {d})",
        "ts_corr": "Corr({x}, {y}, {d})",
        "ts_cov": "Cov({x}, {y}, {d})",
        "ema": "EMA({x}, {d})",
        "rma": "EMA({x}, 1 / {d})",
        "smooth": "EMA({x}, {a})",
    }
    identities: ClassVar[Mapping[str, str]] = {
        **IDENTITIES,
        # Qlib's own WMA is too small by a factor of d.
        "wma": "ts_mean(x, d) + ts_slope(x, d) * ((d - 1) / 6)",
    }
    columns: ClassVar[Mapping[str, str]] = {name: f"${name}" for name in ("open", "high", "low", "close", "volume")}
    refusals: ClassVar[Mapping[str, str]] = {
        **dict.fromkeys(("ts_argmax", "ts_argmin"), "its IdxMax and IdxMin take the oldest of equal values"),
        **dict.fromkeys(("cumsum", "cummax", "cummin", "age"), "its history starts wherever the query does"),
    }
    caveats: ClassVar[Mapping[str, str]] = {
        **dict.fromkeys(("ema", "rma", "smooth"), EARLY_WEIGHTS),
        **dict.fromkeys(("ts_corr", "ts_rsquare"), "Qlib's Corr and Rsquare are missing if a deviation is under 2e-5"),
    }

    def column(self, name: str) -> Node:
        if name in self.columns or name == "returns":
            return super().column(name)
        if not (name.isascii() and name.islower()):
            self.refuse(f"its fields have lower-case Latin names, unlike {name}")
        self.notes.append(f"Qlib's data must have the field ${name}")
        return Name(name)

    def operation(self, node: Call, original: Node) -> Node:
        match node:
            case Call("neg", (inner,)):  # Its expressions have no minus sign of their own.
                return call("*", -1, inner)
            case Call("wma" | "rma" | "smooth", (inner, Number(1))):
                return inner
            case Call("smooth", (_, Number(0))):
                self.refuse("a weight of 0 means something else to its EMA")
            case Call(name, arguments) if OPERATORS[name].axis is Axis.TIME:
                given = zip(OPERATORS[name].parameters_for(len(arguments)), arguments, strict=True)
                if name in self.functions and any(p.kind is Kind.SERIES and isinstance(a, Number) for p, a in given):
                    self.refuse(f"it cannot apply {name} to a constant")
        return super().operation(node, original)

    def program(self, node: Node) -> str:
        node = _as_number(fold(node, _typed))
        if size_of(node) > MAX_LENGTH:
            self.refuse("it has no steps, and written out the formula is too long")
        return self.write(node, {})

    def write(self, node: Node, names: Mapping[Node, str]) -> str:
        return f"${node.name}" if isinstance(node, Name) else super().write(node, names)


def _typed(node: Node, arguments: list[Node]) -> Node:
    """In Qlib conditions are booleans: their sum is an `or`, and `And` on numbers is bitwise."""
    if not isinstance(node, Call):
        return node
    conditions = len(arguments) if node.operator in LOGIC else node.operator == "where"
    if node.operator == "!=" and arguments[1] == Number(0) and _is_boolean(arguments[0]):
        return arguments[0]
    typed = (_as_boolean(each) if place < conditions else _as_number(each) for place, each in enumerate(arguments))
    return Call(node.operator, tuple(typed))


def _is_boolean(node: Node) -> bool:
    return isinstance(node, Call) and node.operator in (*COMPARISONS, *LOGIC)


def _as_boolean(node: Node) -> Node:
    return node if _is_boolean(node) else call("!=", node, 0)


def _as_number(node: Node) -> Node:
    return call("where", node, 1, 0) if _is_boolean(node) else node
