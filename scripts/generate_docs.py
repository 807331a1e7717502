"""Write docs/formulas.md from the operators, the limits and the catalogue. A test keeps it current."""

from collections.abc import Iterable
from pathlib import Path

from localagent.catalogue.entries import CATALOGUE
from localagent.files import write_text
from localagent.formula.limits import MAX_DEPTH, MAX_LENGTH, MAX_WINDOW
from localagent.formula.operators import OPERATORS
from localagent.formula.printer import usage_of
from localagent.formula.registry import Axis
from localagent.formula.template import STAND_INS

# ruff: noqa: E501 (a row of a Markdown table is one line)
PAGE = Path(__file__).resolve().parents[1] / "docs/formulas.md"

TEXT = """\
<!-- Written by scripts/generate_docs.py; edit that, the operators or the catalogue. -->
# Formulas

```sh
localagent eval "-ts_corr(rank(open), rank(volume), 10)"
localagent eval "where(industry == '银行', 1 / 市盈率, 0)"
```

A formula looks like a Python expression, with Python's precedence, but is never run as code. Its names are the
data's columns, in any script, and `returns`, short for `pct_change(close, 1)`. Chinese names of the standard columns, such
as `收盘价`, work too, as do line breaks and full-width punctuation.
For Qlib's and WorldQuant's notations, see [dialects](dialects.md).

## Rules

| Topic | Rule |
|---|---|
| Values | Each is a finite 64-bit float or missing. Dividing by zero, or the log of a negative number, gives missing; no epsilon is ever added. |
| Missing inputs | They make the result missing, even in `max`, `min`, `and` and `or`, unless the operator says otherwise. |
| Bars | Time is counted in each stock's own bars. A day on which it was halted is skipped. |
| Windows | `d` is a whole number of bars ending today, such as `20` or `12 * 21`. All d values must be there. It cannot be zero or negative, so nothing reads the future. |
| Truth | Comparisons and logic give 1 or 0, and anything but 0 is true. Write `a < b and b < c`, not `a < b < c`. |
| Text | A text column can be a `group`, a regressor of `residualize`, or compared with a string by `==` or `!=`. |
| Ties | Ranks, comparisons, `ts_argmax`, `ts_argmin` and the test for flatness look at 36 significant bits, so values that differ only by rounding error are equal. |
| Flat windows | Where all d values are equal, the deviation is 0, and correlation, z-score, skewness, kurtosis and R² are missing. |
| Universe | `--universe` chooses the stocks that cross-sectional operators, scores and the output see. Windows see all of a stock's bars. |

## Limits

{limits}

## Operators

`localagent operators` prints these tables.

{operators}

## Catalogue

These {count} named factors are ordinary formulas with parameters. `localagent catalogue QUERY` finds one by any of
its English or Chinese names, and the agent can look them up too. `eval` and `--universe` take them too:

```sh
localagent eval rsi
localagent eval "macd(fast=8, slow=17)"
localagent eval "-rank(乖离率(6)) * rank(atr() / close)"
```

Inside a larger formula an entry needs its parentheses, and its numbers go by position. In the table, the name of
another entry stands for its formula, with the same parameters.

The tests compare the standard indicators with TA-Lib. Three conventions differ from it: recursive averages start
from the first value and not from a first mean, which fades with time; Bollinger bands use the sample deviation; and
`cmo` uses Chande's plain sums.

{catalogue}

Where the data lacks a column, entries and dialects use the first of these that it has:

{stand_ins}
"""


def table(header: tuple[str, ...], rows: Iterable[tuple[str, ...]]) -> str:
    return "\n".join(f"| {' | '.join(row)} |" for row in (header, ("---",) * len(header), *rows))


def operator_table(axis: Axis) -> str:
    rows = []
    for operator in OPERATORS.values():
        if operator.axis is axis:
            shortest = f" Needs d ≥ {operator.min_window}." if operator.min_window > 1 else ""
            rows.append((f"`{usage_of(operator)}`", operator.summary.replace("*", r"\*") + shortest))
    return table((axis.value.capitalize(), "Meaning"), rows)


def page() -> str:
    limits = [
        ("Characters, as typed and as written out in full", f"{MAX_LENGTH:,}"),
        ("Operators applied one to the result of another", f"{MAX_DEPTH:,}"),
        ("Bars in a window", f"{MAX_WINDOW:,}"),
    ]
    entries = [
        (f"`{entry.signature}`", f"{entry.english[0]}, {entry.chinese[0]}", entry.meaning, f"`{entry.template}`")
        for entry in CATALOGUE
    ]
    stand_ins = [(f"`{column}`", ", ".join(f"`{each}`" for each in others)) for column, others in STAND_INS.items()]
    return TEXT.format(
        limits=table(("Limit", "At most"), limits),
        operators="\n\n".join(map(operator_table, Axis)),
        count=len(CATALOGUE),
        catalogue=table(("Entry", "Name", "Meaning", "Formula"), entries),
        stand_ins=table(("Column", "Stand-ins"), stand_ins),
    )


if __name__ == "__main__":
    write_text(PAGE, page())
