"""The catalogue for a formula's scope. Its file is read only once a formula names something that is no operator."""

import unicodedata

from localagent.formula.checker import Invocation, Scope
from localagent.formula.tree import Node


def indicator(typed: Invocation, scope: Scope) -> Node | None:
    from localagent.catalogue import entries

    return entries.indicator(typed, scope)


def called(text: str, scope: Scope) -> str:
    """`rsi()` for a lone `rsi`. Inside a formula a bare name is never an entry: it may be a column left unjoined."""
    name = unicodedata.normalize("NFKC", text).strip()
    if not name.isidentifier() or name in scope or name in scope.defined:
        return text
    from localagent.catalogue.entries import entry_called

    return f"{name}()" if entry_called(name) else text
