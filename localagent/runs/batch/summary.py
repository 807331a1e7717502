"""What a results table says as a whole."""

from typing import Any

import polars as pl


def summarise(table: pl.DataFrame) -> dict[str, Any]:
    return {
        "jobs": table.height,
        "statuses": dict(table["status"].value_counts().sort("status").iter_rows()),
        "agreement": _agreement(table).to_dicts(),
        "accuracy": _accuracy(table).to_dicts(),
    }


def _agreement(table: pl.DataFrame) -> pl.DataFrame:
    """Per model: the requests on which all seeds gave one expression, and the mean share giving the commonest."""
    commonest = pl.col("expression").drop_nulls().unique_counts().max().fill_null(0) / pl.len()
    return (
        table.group_by("model", "request", maintain_order=True)
        .agg(share=commonest)
        .group_by("model", maintain_order=True)
        .agg(requests=pl.len(), unanimous=(pl.col("share") == 1).sum(), mean_share=pl.col("share").mean())
    )


def _accuracy(table: pl.DataFrame) -> pl.DataFrame:
    """Per model, overall and by each label. An unsure run's best guess counts, but is not saved.

    A wrong answer is flagged if it was doubted or gave no factor.
    """
    marked = table.filter(pl.col("correct").is_not_null())
    flagged = pl.col("doubted").fill_null(True) | pl.col("expression").is_null()
    right, saved = pl.col("correct"), pl.col("status") == "finished"
    parts = [marked.with_columns(group=pl.lit("all"))]
    parts += [
        marked.with_columns(group=label).drop_nulls("group").sort("group") for label in ("language", "difficulty")
    ]
    return (
        pl.concat(parts)
        .group_by("model", "group", maintain_order=True)
        .agg(
            jobs=pl.len(),
            correct=right.mean(),
            right_and_saved=(right & saved).mean(),
            wrong_and_saved=(~right & saved).mean(),
            wrong_flagged=flagged.filter(~right).mean(),
        )
        .sort("model", maintain_order=True)
    )
