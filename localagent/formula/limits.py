"""How large a formula may be. Each limit is several times what published factors need."""

MAX_LENGTH = 10_000
"""Characters, both as typed and as saved."""

MAX_DEPTH = 100
"""Operators applied one to the result of another."""

MAX_WINDOW = 5_000
"""Bars: about twenty years."""

MAX_REGRESSORS = 12
"""In a regression over time, whose cost grows with the square of their number."""

MAX_COUNT = 100_000
"""Stocks, weeks, months or years."""
