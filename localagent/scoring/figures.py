"""How figures are written, in the terminal and in the report alike."""

MISSING = "–"


def decimal(value: float | None, places: int = 3) -> str:
    return MISSING if value is None else f"{value:z.{places}f}"


def percent(value: float | None, places: int = 1) -> str:
    return MISSING if value is None else f"{value:z,.{places}%}"
