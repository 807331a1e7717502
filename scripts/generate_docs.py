"""Write docs/formulas.md from the operators and the limits. A test keeps it current."""

from collections.abc import Iterable
from pathlib import Path

from localagent.files import write_text
from localagent.formula.limits import MAX_DEPTH, MAX_LENGTH, MAX_REGRESSORS, MAX_WINDOW
from localagent.formula.operators import OPERATORS, by_topic
from localagent.formula.printer import LONGEST_WRITTEN_OUT, usage_of
from localagent.formula.registry import Operator

# ruff: noqa: E501 (a row of a Markdown table is one line)
PAGE = Path(__file__).resolve().parents[1] / "docs/formulas.md"

TEXT = """\
<!-- Written by scripts/generate_docs.py; edit that or the operators. -->
# Formulas

```sh
localagent eval "-ts_corr(rank(open), rank(volume), 10)"
localagent eval "where(industry == '银行', 1 / 市盈率, 0)"
```

A formula looks like a Python expression, with Python's precedence, but is never run as code. Its names are the
data's columns, in any script, and `returns`, short for `pct_change(close, 1)`. Chinese names of the standard columns, such
as `收盘价`, work too, as does full-width punctuation. `cap`, `turnover`, `pe`, `pb`, `industry` and the like find a vendor's
column for the same thing, such as `total_mv` or `pbMRQ`.

Named indicators such as `rsi(6)` are in the [catalogue](catalogue.md), and other tools' notations in [dialects](dialects.md).

## Steps

```sh
localagent eval "gap = open / delay(close, 1) - 1; ts_mean(gap, 20) / ts_std(gap, 20)"
```

| Topic | Rule |
|---|---|
| Separators | `;` or a line break. A step goes on over several lines inside parentheses or around an operator; a continuing line that opens with `+` or `-` must be indented. ` # ` opens a comment. |
| The factor | The last step, named or not. Every other step needs a name. |
| Names | A step hides any column or earlier step of its name. One that holds a number can be a window: `n = 20; ts_mean(close, n)`. |
| Cost | A step is computed once, however often it is used, and so is any other part that is written twice. |
| Output | A long formula is shown and read back in steps. The saved expression is one line that stands alone: written out in full up to {written_out:,} characters, and past that in steps if they are shorter. |

## Rules

| Topic | Rule |
|---|---|
| Prices | A value is what could have been computed on its day: see [prices](prices.md) for splits and dividends. |
| Values | Each is a finite 64-bit float or missing. Dividing by zero, or the log of a negative number, gives missing; no epsilon is ever added. |
| Missing inputs | They make the result missing, even in `max`, `min`, `and` and `or`, unless the operator says otherwise. |
| Bars | Time is counted in each stock's own bars. A day on which it was halted is skipped. |
| Windows | `d` is a whole number of bars ending today, such as `20` or `12 * 21`. All d values must be there. It cannot be zero or negative, so nothing reads the future. |
| Windows that vary | In {varying}, `d` may be a formula: `ts_max(high, bars_since(limit_up()) + 1)`. A fraction of a bar is dropped. The result is missing where d is missing, under 1 (under 0 for `delay`, where 0 is today) or longer than the stock's history. |
| Truth | Comparisons and logic give 1 or 0, and anything but 0 is true. Write `a < b and b < c`, not `a < b < c`. |
| Text | A text column can be a `group`, a regressor of `residualize`, or compared with a string by `==` or `!=`. |
| Ties | Ranks, comparisons, the choice of a highest or lowest bar, rounding to whole numbers and the test for flatness look at 36 significant bits, so values that differ only by rounding error are equal. |
| Flat windows | Where all d values are equal, the deviation is 0, and correlation, z-score, skewness, kurtosis and R² are missing. |
| Universe | `--universe` chooses the stocks that cross-sectional operators, scores and the output see. Windows see all of a stock's bars. |

## Limits

{limits}

## Operators

`localagent operators` prints these tables.

{operators}

## Adding an operator

Write one function in `localagent/formula/operators/`, and a slow version of it in `tests/formula/reference.py`. The parser,
checker, read-back, search, the model's grammar and this page all work from that definition.

```py
@operator(Axis.TIME, Rule.SPREAD, Measure.DISPERSION, Trait.NEVER_NEGATIVE)
@said("the {{d}}-day range of {{x}}", "{{x}}的{{d}}日极差", aliases="ptp")
def ts_range(x: Array, d: Window) -> Shorthand:
    \"""Highest less lowest x of the last d bars.\"""
    return "ts_max(x, d) - ts_min(x, d)"
```

`Rule` gives its unit, which keeps it right across splits; `registry.py` explains each part. Then run
`python scripts/generate_docs.py`.
"""
NOTES = {
    "Regressions over time": """\
`ts_resid_std(returns, market_return(), 60)` is idiosyncratic volatility. The window must be longer than the number of
regressors. One that is flat, or that follows from the others, is left out of the fit. A fit that leaves under 2⁻³⁶ of the variance is
perfect: its residuals are 0.

""",
    "Calendar": """\
Weeks run from Monday to Sunday. The current week or month is never finished, even on its last day, as only a later date could
show that. One in which a stock has no bar is not counted. `weekly_std(weekly_return(), 52)` is the volatility of weekly returns.

""",
}


def table(header: tuple[str, ...], rows: Iterable[tuple[str, ...]]) -> str:
    return "\n".join(f"| {' | '.join(row)} |" for row in (header, ("---",) * len(header), *rows))


def operator_table(topic: str, operators: Iterable[Operator]) -> str:
    rows = []
    for operator in operators:
        counted = next((p.name for p in operator.parameters if p.kind.is_number), "")
        notes = [operator.summary.replace("*", r"\*")]
        notes += [f"Needs {counted} ≥ {operator.min_window}."] * (operator.min_window > 1)
        notes += [f"Short for `{operator.formula}`."] * bool(operator.formula)
        rows.append((f"`{usage_of(operator)}`", " ".join(notes)))
    return f"### {topic}\n\n{NOTES.get(topic, '')}{table(('Operator', 'Meaning'), rows)}"


def page() -> str:
    limits = [
        ("Characters, as typed and as saved", f"{MAX_LENGTH:,}"),
        ("Operators applied one to the result of another", f"{MAX_DEPTH:,}"),
        ("Bars in a window", f"{MAX_WINDOW:,}"),
        ("Regressors over time", f"{MAX_REGRESSORS:,}"),
    ]
    varying = (name for name, each in OPERATORS.items() if any(p.may_vary and p.name == "d" for p in each.parameters))
    return TEXT.format(
        limits=table(("Limit", "At most"), limits),
        operators="\n\n".join(operator_table(*each) for each in by_topic().items()),
        written_out=LONGEST_WRITTEN_OUT,
        varying=", ".join(f"`{name}`" for name in varying),
    )


if __name__ == "__main__":
    write_text(PAGE, page())
