"""TongDaXin's symbols, names and functions, as formulas of ours."""

import math
import re
import tomllib
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import replace
from functools import cache
from importlib.resources import files
from typing import Any, ClassVar, NoReturn

from localagent.formula.checker import FormulaError, Invocation
from localagent.formula.native import Native
from localagent.formula.notations.foreign import Foreign
from localagent.formula.notations.tdx import words
from localagent.formula.notations.tdx.statements import ReadsTheFuture, Statements
from localagent.formula.printer import COMPARISONS, Binding
from localagent.formula.reader import Reader
from localagent.formula.tree import Call, Name, Node, Number, Text, call, substitute
from localagent.panel.aliases import PRICES

# Looser than < and >, as in C: A > B = 1 is (A > B) = 1.
EQUALITY = Binding.NOT
ZERO_IS_ALL = {signature.partition("(")[0] for signature in words.FUNCTIONS if signature.endswith(", 0)")}
SPECIAL_TREATMENT = re.compile(r"S?\*?S?T?")
INDEX = re.compile(r"(?:SH|SZ)?(?:999999|399\d{3})\$(\w+)|SH000\d{3}\$(\w+)")


class Tdx(Foreign):
    title = "TongDaXin"
    infix: ClassVar[Mapping[str, tuple[str, Binding]]] = {
        **{symbol: Native.infix[symbol] for symbol in (*"+-*/<>", "<=", ">=")},
        **dict.fromkeys(("=", "=="), ("==", EQUALITY)),
        **dict.fromkeys(("<>", "!="), ("!=", EQUALITY)),
        **dict.fromkeys(("AND", "&&"), ("and", Binding.AND)),
        **dict.fromkeys(("OR", "||"), ("or", Binding.OR)),
    }
    prefix: ClassVar[Mapping[str, tuple[str, Binding]]] = {"-": ("neg", Binding.SIGN), "!": ("not", Binding.SIGN)}
    translations: ClassVar[Mapping[str, str]] = words.FUNCTIONS
    lacking: ClassVar[Mapping[str, str]] = words.LACKING
    repeating = frozenset(("MAX", "MIN"))
    simplifies = True
    has_lines = True

    def reader(self, text: str) -> Reader:
        for name, value in self.parameters.items():
            self.define(name.upper(), value)
        return Statements(text, self)

    def spelling(self, name: str) -> str:
        return words.SYNONYMS.get(name, name)

    def name(self, name: str) -> Node:
        if name in self.scope.defined:
            return self.scope.defined[name]
        if name in words.VARIABLES:
            self.stretched |= name == "VOLUME"
            return self._in_its_units(self.written(words.VARIABLES[name]))
        if node := self._special(Invocation(name)):
            return node
        with suppress(FormulaError):
            if (node := self.column(name)) != Name("returns"):
                return node
        if name in self.signatures:
            raise FormulaError(f"{name} is a function: write {self.signatures[name][-1].text}")
        if name in system_indicators():
            return self._indicator(Invocation(name))
        raise FormulaError(f"{name[:60]} is no line, column or parameter; set a parameter with --param {name[:60]}=9")

    def invoke(self, typed: Invocation) -> Node:
        if typed.line:
            typed = Invocation(f"{typed.name}.{typed.line}", typed.arguments)
        if node := self._special(typed):
            return node
        if typed.name in words.VARIABLES and not typed.arguments:
            return self.name(typed.name)
        return super().invoke(typed)

    def function(self, name: str, *arguments: Node) -> Node:
        match arguments:
            case (_, Number(back)) if name == "REF" and back < 0:
                self._refuse("REF", "takes the value of a later bar when N is negative")
            case (series, Call() | Name() as length) if name in ZERO_IS_ALL and not _is_positive(length):
                zero = Number(0.0)
                ever, within = (self.fitting(Invocation(name, (series, each))) for each in (zero, length))
                return self.apply("where", self.apply("==", length, zero), ever, within)
        if name in ("ZTPRICE", "DTPRICE") and not self.scope.estimated:
            self.notes.append(f"{name} rounds to the cent, which is right only for prices as they traded")
        return super().function(name, *arguments)

    def apply(self, name: str, *arguments: Node) -> Node:
        """An estimated price never equals a limit in cents, so it is the gap between the two that is rounded."""
        if name in COMPARISONS and self.scope.estimated:
            for side, (price, limit) in enumerate((arguments, arguments[::-1])):
                match limit:
                    case Call("/", (Call("round", (Call("*", (exact, Number(100))),)), Number(100))) if _is_price(
                        price
                    ):
                        # A limit on half a cent is rounded up, and the 0.025 leaves room for the estimate's error.
                        cents = self.written("round((X - P) * 100 - 0.025)", {"X": price, "P": exact})
                        return super().apply(name, *(cents, Number(0.0))[:: -1 if side else 1])
        return super().apply(name, *arguments)

    def translate(self, signature: str, arguments: dict[str, Node]) -> Node:
        if isinstance(length := arguments.get("N"), Number):
            arguments = arguments | {"N": Number(float(math.floor(round(length.value, 9))))}
        return super().translate(signature, arguments)

    def _in_its_units(self, node: Node) -> Node:
        """`node` is written for a volume in shares and an amount in yuan."""
        shares, money = self.scope.trade_units or (1, 1)
        volume, amount, exchanged = Name("volume"), Name("amount"), dict[Node, Node]()
        if shares != 1:
            exchanged |= {call("/", volume, shares): volume, volume: call("*", volume, shares)}
        if money != 1:
            exchanged[amount] = call("*", amount, money)
        return substitute(node, exchanged)

    def _special(self, typed: Invocation) -> Node | None:
        """What reads the future, other data, another period or an indicator's line."""
        name, _, period = typed.name.partition("#")
        if name in words.FUTURE:
            self._refuse(name, words.FUTURE[name])
        if period in words.LONGER_PERIODS:
            self._refuse(f"#{period}", "gives each day the value at the end of its period")
        if period == "DAY":
            daily = replace(typed, name=name)
            return self.invoke(daily) if typed.arguments else self.name(name)
        if period:
            self.recognised = True
            raise FormulaError(f"#{period[:60]} needs bars of another period than a day")
        if "$" in name:
            index = INDEX.fullmatch(name)
            if not (index and (field := f"INDEX{(index[1] or index[2])[0]}") in words.OTHER_DATA):
                return self.joined(name, _column_for(typed), "another security's bars")
            self.notes.append(f"{name} is read from the benchmark, which should be that index")
            return self.joined(name, *words.OTHER_DATA[field])
        if "." in name:
            indicator, _, line = name.partition(".")
            return self._indicator(Invocation(indicator, typed.arguments, line=line))
        return self._other_data(typed)

    def _other_data(self, typed: Invocation) -> Node | None:
        name, advice = typed.name, ""
        match typed.arguments:
            case (Text(mark),) if name in ("NAMELIKE", "NAMEINCLUDE") and SPECIAL_TREATMENT.fullmatch(mark):
                self.notes.append("a test of the name for ST is read from is_st, which does not tell ST from *ST")
                return self.joined(name, "is_st", "to know which stocks were ST on each date")
            case (Number(field),):
                name = f"{name}({field:g})"
                if typed.name == "DYNAINFO" and field in words.OF_THE_BAR:
                    advice = f" (for each bar's own, write {words.OF_THE_BAR[int(field)]})"
        if name in words.OTHER_DATA:
            return self._in_its_units(self.joined(name, *words.OTHER_DATA[name]))
        if typed.name not in words.FIELDS:
            return None
        what = words.FIELDS[typed.name] + advice
        if any(isinstance(argument, Call) for argument in typed.arguments):
            self.recognised = True
            raise FormulaError(f"{name} needs {what}; --join its value as a column, and write that in its place")
        return self.joined(name, _column_for(typed), what)

    def _indicator(self, typed: Invocation) -> Node:
        if typed.name not in system_indicators():
            self.recognised = typed.line is not None and typed.name not in self.scope.defined
            known = ", ".join(sorted(system_indicators()))
            raise FormulaError(f"there is no system indicator {typed.name[:60]}; paste its lines, or use {known}")
        definition = system_indicators()[typed.name]
        values: dict[str, Node] = {name: Number(float(value)) for name, value in definition["parameters"].items()}
        if len(typed.arguments) > len(values):
            raise FormulaError(f"{typed.name} takes the parameters {', '.join(values)}")
        values |= dict(zip(values, typed.arguments, strict=False))
        outputs = re.findall(r"(\w+):(?!=)", definition["lines"])
        if typed.line not in re.findall(r"(\w+):", definition["lines"]) and (typed.line or len(outputs) > 1):
            self.recognised = True
            raise FormulaError(f"write one of {', '.join(f'{typed.name}.{line}' for line in outputs)}")
        inner = Tdx(replace(self.scope, defined={}), values, typed.line)
        return inner.reader(definition["lines"]).read()

    def _refuse(self, name: str, reason: str) -> NoReturn:
        self.recognised = True
        raise ReadsTheFuture(name, reason)


def _column_for(typed: Invocation) -> str:
    """finance_30 for FINANCE(30), and winner_close for WINNER(C)."""
    arguments = (each.name if isinstance(each, Name) else getattr(each, "value", "") for each in typed.arguments)
    pieces = [typed.name, *(f"{each:g}" if isinstance(each, float) else each for each in arguments)]
    column = re.sub(r"\W+", "_", "_".join(pieces).lower())
    return column if re.match("[a-z]", column) else f"security_{column}"


def _is_price(node: Node) -> bool:
    if isinstance(node, Call):
        return node.operator == "delay" and _is_price(node.arguments[0])
    return isinstance(node, Name) and node.name in PRICES


def _is_positive(node: Node) -> bool:
    """Whether it is plainly a count of bars plus something, as BARSLAST(c) + 1 is."""
    match node:
        case Call("+", (Call("bars_since" | "streak" | "ts_argmax" | "ts_argmin"), Number(more))):
            return more > 0
    return isinstance(node, Call) and node.operator == "bars_to_sum"


@cache
def system_indicators() -> dict[str, Any]:
    return tomllib.loads(files(__package__).joinpath("indicators.toml").read_text(encoding="utf-8"))
