"""How much data one panel may hold. Everything is kept in memory."""

from localagent.errors import InputError

MAX_BYTES = 4 * 10**9
MAX_ROWS = 30_000_000
MAX_CELLS = 100_000_000  # Dates x symbols: cross-sectional work fills in the whole grid.
MAX_SPARSE_CELLS = 10_000_000
SPARSE = 0.02


def refuse_past(limit: int, size: int, unit: str) -> None:
    if size > limit:
        raise InputError(
            f"the data is too large: {size:,} {unit}, where the limit is {limit:,}; keep fewer stocks or years"
        )


def refuse_grid(rows: int, symbols: int, dates: int) -> None:
    """A small file must not ask for gigabytes because its stocks hardly ever trade on the same dates."""
    cells = symbols * dates
    refuse_past(MAX_CELLS, cells, "dates x symbols")
    if cells > MAX_SPARSE_CELLS and rows < SPARSE * cells:
        raise InputError(
            f"the data is too sparse: {rows:,} rows fill {rows / cells:.1%} of {dates:,} dates x {symbols:,} symbols; "
            "check that those columns are the right ones, or keep fewer stocks or years"
        )
