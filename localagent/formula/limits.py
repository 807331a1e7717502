"""How large a formula may be. Each limit is several times what published factors need."""

MAX_LENGTH = 10_000
"""Characters, both as typed and as saved."""

MAX_DEPTH = 100
"""Operators applied one to the result of another."""

MAX_WINDOW = 5_000
"""Bars: about twenty years."""
