"""What the other notations share: a table that gives each of their functions as a formula of ours."""

from collections.abc import Mapping
from typing import ClassVar

from localagent.formula.checker import FormulaError, nearest
from localagent.formula.native import Native
from localagent.formula.operators import OPERATORS
from localagent.formula.template import Template
from localagent.formula.tree import Node


class Foreign(Native):
    translations: ClassVar[Mapping[str, str]]
    """From their signature to our formula."""

    def function(self, name: str, *arguments: Node) -> Node:
        signatures = [signature for signature in self.translations if signature.startswith(f"{name}(")]
        if not signatures:
            known = {signature.partition("(")[0]: signature for signature in self.translations}
            close = nearest(name, known)
            advice = f"did you mean {known[close]}?" if close else "`localagent operators --dialect` lists them"
            if name in OPERATORS and name != (close or "").lower():
                advice = f"{OPERATORS[name].signature} is in our own notation, which needs no --dialect"
            raise FormulaError(f"this dialect has no function {name[:60]!r}; {advice}")
        for signature in signatures:
            parameters = signature.removeprefix(f"{name}(").removesuffix(")").split(", ")
            if len(parameters) == len(arguments):
                return self.translate(signature, dict(zip(parameters, arguments, strict=True)))
        raise FormulaError(f"wrong number of arguments ({len(arguments)}) for {' or '.join(signatures)}")

    def translate(self, signature: str, arguments: dict[str, Node]) -> Node:
        try:
            return Template(self.scope, arguments).read(self.translations[signature])
        except FormulaError as error:
            raise FormulaError(f"translating {signature}: {error.cause}") from None

    def column(self, name: str) -> Node:
        """Both sources ignore the case of a column's name."""
        if name in self.scope or name in self.scope.defined:
            return self.scope.resolve(name)
        return Template(self.scope).name(name.lower())
