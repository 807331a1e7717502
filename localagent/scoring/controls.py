"""How much of a factor is something already known: the three styles, and the user's own controls."""

import math
from collections.abc import Callable, Mapping, Sequence
from functools import partial

import numpy as np
import polars as pl

from localagent.errors import InputError
from localagent.formula import parser
from localagent.formula.checker import Scope
from localagent.formula.kernels.floats import Floats
from localagent.formula.tree import Node
from localagent.panel.panel import Panel
from localagent.scoring.scorer import MIN_STOCKS_FOR_RESIDUAL, Scorer, mean_of
from localagent.scoring.sections import partial_correlation, rank_dates

Parser = Callable[[str], Node]


def parse_controls(controls: Sequence[str], panel: Panel, parse: Parser | None = None) -> dict[str, Node | None]:
    """Each control's formula, or None for a text column. `parse` may know more names than the panel's columns."""
    parse = parse or partial(parser.parse, scope=Scope.of(panel))
    parsed: dict[str, Node | None] = {}
    for control in map(str.strip, controls):
        try:
            parsed[control] = None if control in panel.text_columns else parse(control)
        except InputError as error:
            raise InputError(f"--control: {error}") from error
    return parsed


def style_correlations(scorer: Scorer, moments: Floats) -> dict[str, float | None]:
    """The mean daily rank correlation with each style, from the factor's moments against the label and styles."""
    return {
        style: mean_of(partial_correlation(moments[:, [0, place]][:, :, [0, place]]))
        for place, style in enumerate(scorer.style_formulas, start=2)
    }


def apply_controls(
    scorer: Scorer, factor: Floats, parsed: Mapping[str, Node | None]
) -> tuple[dict[str, float | None], Floats]:
    """The factor's correlation with each control, and its daily rank IC beyond them and the styles together."""
    texts = [name for name, node in parsed.items() if node is None]
    numbers = {name: scorer.matrix(node) for name, node in parsed.items() if node is not None}
    correlations = {
        name: _correlation_ratio(factor, _groups(scorer, [name]))
        if name in texts
        else mean_of(partial_correlation(_moments([factor, numbers[name]], _groups(scorer, []))[0]))
        for name in parsed
    }
    variables = [factor, scorer.forward_returns, *scorer.styles.values(), *numbers.values()]
    return correlations, partial_correlation(_moments(variables, _groups(scorer, texts))[0])


def _groups(scorer: Scorer, columns: Sequence[str]) -> Floats:
    """A number for each combination of the text columns' values; NaN where one is missing."""
    if not columns:
        return np.zeros(scorer.engine.layout.shape)
    code = pl.when(pl.all_horizontal(pl.col(columns).is_not_null())).then(pl.struct(columns).rank("dense"))
    return scorer.engine.layout.to_matrix(scorer.engine.panel.frame.select(code.cast(pl.Float64)).to_series())


def _correlation_ratio(factor: Floats, groups: Floats) -> float | None:
    """The root of the share of the ranks' variance that the groups explain, beyond what as many random ones would."""
    within, freedom_within = _moments([factor], groups)
    total, freedom = _moments([factor], groups * 0)
    with np.errstate(all="ignore"):
        explained = mean_of(1 - (within[:, 0, 0] / freedom_within) / (total[:, 0, 0] / freedom))
    return None if explained is None else math.sqrt(max(explained, 0))


def _moments(variables: Sequence[Floats], groups: Floats) -> tuple[Floats, Floats]:
    """Each date's sums of products of the variables' ranks about their groups' means, and its degrees of freedom."""
    valid = ~np.isnan(groups)
    for variable in variables:
        valid &= ~np.isnan(variable)
    valid &= valid.sum(axis=1, keepdims=True) >= MIN_STOCKS_FOR_RESIDUAL
    date = np.nonzero(valid)[0]
    _, first, cell, size = np.unique(
        groups[valid] * len(valid) + date, return_index=True, return_inverse=True, return_counts=True
    )
    ranks = np.array([rank_dates(variable, valid) for variable in variables], dtype=np.float64)
    for rank in ranks:
        rank[valid] -= (np.bincount(cell, rank[valid]) / size)[cell]
    return np.einsum("ids,jds->dij", ranks, ranks), np.bincount(date[first], size - 1, len(valid)).astype(np.float64)
