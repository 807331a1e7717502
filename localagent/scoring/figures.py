"""How figures are written, in the terminal and in the report alike."""

MISSING = "–"
PERIOD = {"daily": "day", "weekly": "week", "monthly": "month", "quarterly": "quarter", "yearly": "year"}
"""What one bar spans, from the shortest to the longest."""


def decimal(value: float | None, places: int = 3) -> str:
    return MISSING if value is None else f"{value:z.{places}f}"


def percent(value: float | None, places: int = 1) -> str:
    return MISSING if value is None else f"{value:z,.{places}%}"


def p_value(value: float | None) -> str:
    return "<0.001" if value is not None and value < 0.001 else decimal(value)


def significant(value: float | None) -> str:
    """A factor's own value, which may be of any size."""
    if value is None:
        return MISSING
    return f"{value:z,.0f}" if abs(value) < 1e15 and (value.is_integer() or abs(value) >= 1e4) else f"{value:#.5g}"
