"""Whether a formula makes physical sense.

People leave out brackets and commas, and rely on the reader's knowing that a price is never added to a volume.
"""

from localagent.formula.printer import COMPARISONS
from localagent.formula.tree import Call, Name, Node, Number

# Powers of price and of shares, as the real and imaginary parts. None fits anything.
Unit = complex | None

_COLUMNS = {"volume": 1j, "amount": 1 + 1j, "returns": 0} | dict.fromkeys(("open", "high", "low", "close", "vwap"), 1)
_ALIKE = {"+", "-", "max", "min", *COMPARISONS}
_PURE = set(
    "and or not sign log exp tanh pct_change ts_zscore ts_skew ts_kurt ts_rank ts_argmax ts_argmin ts_rsquare "  # noqa: SIM905
    "ts_corr streak bars_since age rank zscore scale group_rank".split()
)


class _Mismatch(Exception):
    pass


def is_sensible(node: Node) -> bool:
    try:
        _unit(node)
    except _Mismatch:
        return False
    return True


def _unit(node: Node) -> Unit:
    if not isinstance(node, Call):
        return _COLUMNS.get(node.name) if isinstance(node, Name) else None
    operator, units = node.operator, [_unit(argument) for argument in node.arguments]
    if operator in _ALIKE or operator == "where":
        known = {unit for unit in units[-2:] if unit is not None}
        if len(known) > 1:
            raise _Mismatch
        return 0 if operator in COMPARISONS else next(iter(known), None)
    if operator in ("*", "ts_cov", "/", "ts_beta"):
        left, right = (0 if isinstance(a, Number) else unit for a, unit in zip(node.arguments[:2], units, strict=False))
        if left is None or right is None:
            return None
        return left + right if operator in ("*", "ts_cov") else left - right
    if operator in ("**", "signed_power", "sqrt", "ts_var", "ts_product"):
        return 0 if units[0] == 0 else None
    return 0 if operator in _PURE else units[0]
