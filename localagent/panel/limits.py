"""How much data one panel may hold. Everything is kept in memory."""

from localagent.errors import InputError

MAX_BYTES = 4 * 10**9
MAX_ROWS = 30_000_000
MAX_CELLS = 100_000_000  # Dates x symbols: cross-sectional work fills in the whole grid.


def refuse_past(limit: int, size: int, unit: str) -> None:
    if size > limit:
        raise InputError(
            f"the data is too large: {size:,} {unit}, where the limit is {limit:,}; keep fewer stocks or years"
        )
