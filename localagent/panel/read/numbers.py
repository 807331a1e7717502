"""Numbers as people and spreadsheets write them: $318.89, 1.234,5, 51.34M, 3.2亿, (12), 0.96%, --."""

import polars as pl

from localagent.errors import InputError
from localagent.panel.log import PLACE, Log, quoted

SAMPLE = 20_000
EXPONENTS = {"%": -2, "k": 3, "m": 6, "mn": 6, "mio": 6, "b": 9, "bn": 9, "mrd": 9, "t": 12}
EXPONENTS |= {"千": 3, "万": 4, "百万": 6, "亿": 8, "万亿": 12}
NUMBER_LIKE = r"^\W*\d[\d.,'’\s]*\S{0,4}\s*$"

_MISSING = r"(?i)^\s*(|null|none|nan|nat|<?na>?|#?n[/.]a\b.*|\\n|[-–—－]+|\.|停牌)\s*$"
_NOISE = r"""^(?:'|=")|"$|(?:us|hk|[acr])?\p{Sc}|usd|eur|gbp|chf|cny|rmb|hkd|jpy|元|股|手|\+"""
_SUFFIX = f"({'|'.join(sorted(EXPONENTS, key=len, reverse=True))})$"
_OTHER = {".": ",", ",": "."}
_AMBIGUOUS = r"^-?[1-9]\d{0,2}[.,]\d{3}$"


def is_missing(cells: pl.Series) -> pl.Series:
    return cells.str.contains(_MISSING).fill_null(True)


def decimal_marks(frame: pl.DataFrame, usual: str | None, log: Log) -> dict[str, str]:
    """Each text column's decimal mark: from its own cells, else from the other columns', else the `usual` one.

    `usual` is None in a file with semicolons, where 1.234 and 1,234 could each mean either.
    """
    if frame.width == 1:
        return {}
    sample = frame.gather_every(len(frame) // SAMPLE + 1)
    digits = {column.name: _split(column)[0] for column in sample if column.dtype == pl.String}
    votes = {
        name: {mark: int(cells.str.contains(_proof(mark)).sum()) for mark in ".,"} for name, cells in digits.items()
    }
    marks = {name: max(count, key=count.__getitem__) for name, count in votes.items() if any(count.values())}
    proven = set(marks.values())
    shared = proven.pop() if len(proven) == 1 else usual
    for name in (name for name in digits if name not in marks):
        doubtful = sample.filter(digits[name].str.contains(_AMBIGUOUS))
        if shared is None and not doubtful.is_empty():
            raise InputError(
                f"{log.where(doubtful[PLACE][0])}: {quoted(doubtful[name][0])} could have decimals or thousands; "
                "pass --decimal . or --decimal ,"
            )
        marks[name] = shared or "."
    return marks


def parse_numbers(cells: pl.Series, mark: str) -> pl.Series:
    """Floats, null where a cell is not a number."""
    plain = cells if mark == "." else cells.str.replace_many([",", "."], [".", ","])
    numbers = plain.cast(pl.Float64, strict=False)
    rest = (numbers.is_null() & cells.is_not_null()).arg_true()
    return numbers.scatter(rest, _parse_decorated(cells.gather(rest), mark)) if len(rest) else numbers


def _proof(mark: str) -> str:
    """Matches numbers that make sense only with this decimal mark."""
    point, group = f"[{mark}]", f"[{_OTHER[mark]}]"
    return (
        rf"^-?(\d*{point}(\d{{1,2}}|\d{{4,}}|\d+e-?\d+)|(0|\d{{4,}}){point}\d+"
        rf"|\d{{1,3}}({group}\d{{2,3}})*{group}\d{{3}}({point}\d+|{group}\d{{3}}))$"
    )


def _split(cells: pl.Series) -> tuple[pl.Series, pl.Series]:
    """The signed digits and the suffix of each cell, without currency signs, spaces and quotes."""
    text = cells.str.normalize("NFKC").str.to_lowercase().str.strip_chars().str.replace_all(_NOISE, "")
    text = text.str.replace_all(r"[ '’](\d{3})\b", "$1").str.replace_all(r"(\D|^) +| +(\D|$)", "$1$2")
    text = text.str.replace("−", "-").str.replace(r"^\((.+)\)$|^([\d.,]+)-$", "-$1$2")
    return text.str.replace(_SUFFIX, ""), text.str.extract(_SUFFIX)


def _parse_decorated(cells: pl.Series, mark: str) -> pl.Series:
    digits, suffix = _split(cells)
    group = f"[{_OTHER[mark]}]"
    digits = digits.str.extract(rf"^-?(\d*|[1-9]\d{{0,2}}({group}\d{{2,3}})*{group}\d{{3}})([{mark}]\d*)?(e-?\d+)?$", 0)
    # As an exponent, a suffix costs no rounding: 51.34M is exactly 51340000.
    exponent = suffix.replace_strict({name: f"e{power}" for name, power in EXPONENTS.items()}, default="")
    plain = digits.str.replace_all(group, "").str.replace(",", ".", literal=True)
    return (plain + exponent).cast(pl.Float64, strict=False)
