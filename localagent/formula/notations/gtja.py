"""The notation of Guotai Junan's Alpha191 report: `SUM((CLOSE>DELAY(CLOSE,1)?VOLUME:0),26)`."""

import math
import re
from collections.abc import Mapping
from typing import Any, ClassVar, NoReturn

from localagent.formula.checker import FormulaError, Invocation
from localagent.formula.notations.constants import MISSING
from localagent.formula.notations.foreign import C_SIGNS, Foreign, blanked
from localagent.formula.printer import Binding
from localagent.formula.reader import Reader
from localagent.formula.tree import Call, Node, Number, Text

VARIABLES = {
    "RET": "returns",
    "DTM": "where(open <= delay(open, 1), 0, max(high - open, delta(open, 1)))",
    "DBM": "where(open >= delay(open, 1), 0, open - low)",
    "TR": "max(high, delay(close, 1)) - min(low, delay(close, 1))",
    "HD": "delta(high, 1)",
    "LD": "-delta(low, 1)",
}
MISSPELT = {"HGIH": "HIGH", "L": "LOW", "VOL": "VOLUME", "DELAT": "DELTA", "MA": "MEAN", "SMEAN": "SMA"}
# The report's misplaced brackets and signs, where only one repair makes sense.
ERRATA = {
    "MAX(((RET<0)?STD(RET,20):CLOSE)^2),5)": "MAX(((RET<0)?STD(RET,20):CLOSE)^2,5))",
    "STD(CLOSE:20),0": "STD(CLOSE,20):0",
    "CORR(RANK(VOLUME),RANK(VWAP)),6),2)": "CORR(RANK(VOLUME),RANK(VWAP),6),2))",
    "?((-1*TSRANK(ABS(DELTA(CLOSE,7)),60))*SIGN(DELTA(CLOSE,7)):(-1*VOLUME))": (
        "?((-1*TSRANK(ABS(DELTA(CLOSE,7)),60))*SIGN(DELTA(CLOSE,7))):(-1*VOLUME)"
    ),
}
OVER_KEPT_DAYS = {"SUM": "ts_sum_if", "MEAN": "ts_mean_if", "STD": "ts_std_if", "REGBETA": "ts_beta_if"}
SEQUENCE = "SEQUENCE"


class Gtja(Foreign):
    title = "Guotai Junan's Alpha191"
    infix: ClassVar[Mapping[str, tuple[str, Binding]]] = {
        **C_SIGNS,
        "=": ("==", Binding.COMPARISON),
        **dict.fromkeys(("&", "AND"), ("and", Binding.AND)),
        **dict.fromkeys(("|", "OR"), ("or", Binding.OR)),
    }
    has_ternary = True
    simplifies = True
    translations: ClassVar[Mapping[str, str]] = {
        "ABS(A)": "abs(A)",
        "LOG(A)": "log(A)",
        "SIGN(A)": "sign(A)",
        "MAX(A, B)": "max(A, B)",
        "MIN(A, B)": "min(A, B)",
        "RANK(A)": "rank(A)",
        "DELAY(A, n=1)": "delay(A, n)",
        "DELTA(A, n)": "delta(A, n)",
        "SUM(A, n)": "ts_sum(A, n)",
        "PROD(A, n)": "ts_product(A, n)",
        "MEAN(A, n)": "ts_mean(A, n)",
        "STD(A, n)": "ts_std(A, n)",
        "TSMAX(A, n)": "ts_max(A, n)",
        "TSMIN(A, n)": "ts_min(A, n)",
        "TSRANK(A, n)": "ts_rank(A, n)",
        "HIGHDAY(A, n)": "ts_argmax(A, n)",
        "LOWDAY(A, n)": "ts_argmin(A, n)",
        "CORR(A, B, n)": "ts_corr(A, B, n)",
        "COVIANCE(A, B, n)": "ts_cov(A, B, n)",
        "COVARIANCE(A, B, n)": "ts_cov(A, B, n)",
        "COUNT(c, n)": "count(c, n)",
        "SUMIF(A, n, c)": "ts_sum(where(c, A, 0), n)",
        "FILTER(A, c)": "where(c, A, 0 / 0)",
        "SMA(A, n, m)": "smooth(A, m / n)",
        "WMA(A, n)": f"halflife_mean(A, n, {math.log(0.5, 0.9)})",
        "DECAYLINEAR(A, n)": "wma(A, n)",
        "REGBETA(A, B, n)": "ts_beta(A, B, n)",
        "REGRESI(A, B, n)": "ts_residual(A, B, n)",
        "SEQUENCE(n)": "1 to n, as B in REGBETA, REGRESI or CORR",
    }
    lacking: ClassVar[Mapping[str, str]] = {
        "SUMAC": "is ambiguous: the report gives it, and the MAX and MIN around it, no window; write SUM(A, n)"
    }

    def __init__(self, *arguments: Any) -> None:
        super().__init__(*arguments)
        self._sequences: dict[Node, tuple[Node, ...]] = {}
        """What stands for each SEQUENCE until a regression takes it, and its length if it has one."""

    def reader(self, text: str) -> Reader:
        for printed, repaired in ERRATA.items():
            if found := re.search(r"\s*".join(map(re.escape, printed)), text):
                text = text.replace(found[0], repaired.ljust(len(found[0])))
                self.notes.append(f"the report misprints {printed}; it is read as {repaired}")
        return _Reader(blanked(text, r"\.(?=[*/^])"), self)

    def spelling(self, name: str) -> str:
        if (name := name.upper()) in MISSPELT:
            self.stretched = True
            self.notes.append(f"{name} is read as {MISSPELT[name]}")
        return MISSPELT.get(name, name)

    def name(self, name: str) -> Node:
        if name in self.scope.defined or name in self.scope:
            return self.scope.resolve(name)
        name = self.spelling(name)
        if index := re.fullmatch("B[AE]NCHMARKINDEX(OPEN|HIGH|LOW|CLOSE)", name):
            return self.joined(name, f"benchmark_{index[1].lower()}", "an index's bars")
        if name in ("MKT", "SMB", "HML"):
            return self.joined(name, name.lower(), "the Fama-French factors' daily returns")
        if name == "SELF":
            self.recognised = True
            raise FormulaError("SELF, the factor's value on the day before, is ambiguous: its first value is missing")
        if name == SEQUENCE:
            return self._sequence()
        return self.written(VARIABLES[name]) if name in VARIABLES else self.column(name)

    def function(self, name: str, *arguments: Node) -> Node:
        match arguments:
            case (Number(),) if name == SEQUENCE:
                return self._sequence(*arguments)
            case (_, Number(length)) if name in ("MAX", "MIN") and length > 1 and length % 1 == 0:
                name = f"TS{name}"
            case (series, time, *given) if name in ("REGBETA", "REGRESI", "CORR") and time in self._sequences:
                lengths = {*given, *self._sequences[time]}
                if len(lengths) != 1:
                    raise FormulaError(f"the window of {name} is ambiguous; write {name}(A, SEQUENCE(n), n)")
                if name != "CORR":
                    return self.apply("ts_slope" if name == "REGBETA" else "ts_resid", series, *lengths)
                arguments = (series, self.apply("age"), *lengths)
            case (_, _, _, _, *_) if name == "REGRESI":
                return self.apply("ts_residual", *arguments)
            case (*series, window) if name in OVER_KEPT_DAYS and (kept := _kept_days(series)):
                self.notes.append("a window over FILTER counts all days, and uses those of them that FILTER keeps")
                return self.apply(OVER_KEPT_DAYS[name], *kept, window)
        if name == SEQUENCE or any(argument in self._sequences for argument in arguments):
            raise FormulaError("SEQUENCE(n) can only be the second argument of REGBETA, REGRESI or CORR")
        return super().function(name, *arguments)

    def misfit(self, typed: Invocation, signatures: str) -> str:
        wanted = signatures.removesuffix(")").partition("(")[2].split(", ")
        if missing := wanted[len(typed.arguments) :]:
            what = " and ".join("the window n" if each == "n" else each for each in missing)
            return f"this is ambiguous: {what} of {signatures} is missing"
        return super().misfit(typed, signatures)

    def _sequence(self, *length: Node) -> Node:
        mark = Text(f"{SEQUENCE} {len(self._sequences) + 1}")
        self._sequences[mark] = length
        return mark


def _kept_days(series: list[Node]) -> list[Node] | None:
    """The series without their FILTERs, then the condition, if they are all filtered by the same one."""
    filters = [each.arguments for each in series if isinstance(each, Call) and each.operator == "where"]
    if filters and [(each[0], each[2]) for each in filters] == [(filters[0][0], MISSING)] * len(series):
        return [*(each[1] for each in filters), filters[0][0]]
    return None


class _Reader(Reader):
    def label(self) -> None:
        """`=` compares, so there are no steps."""

    def unexpected(self, wanted: str) -> NoReturn:
        missing = {"(": "an operator before this bracket", ",": "a function's name before this list"}
        if self.ahead.text in missing and wanted != "a value":
            self.fail(f"this is ambiguous: {missing[self.ahead.text]} is missing", self.ahead)
        super().unexpected(wanted)
