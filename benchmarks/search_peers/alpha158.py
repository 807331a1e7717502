"""Qlib's Alpha158 under ridge and under LightGBM, trained on the search's own dates and target.

Each is tuned on the last fifth of the search period and then fitted again on all of it. Both may weight recent dates
as `discover` does, and both have the styles regressed out of their forecast, as `discover` has.
"""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from itertools import product
from typing import Any

import lightgbm
import numpy as np
import polars as pl

from localagent.combine.sample import Matrix, Sample
from localagent.errors import InputError
from localagent.formula.checker import Scope
from localagent.formula.engine import Engine
from localagent.formula.kernels.floats import Floats, Mask
from localagent.formula.parser import parse
from localagent.formula.tree import Name, call
from localagent.scoring.alpha158 import ALPHA158
from localagent.search.study import Study

TUNING_STEP = 4
"""Neighbouring dates share most of their label, so tuning uses every fourth. The final fit uses all."""
RIDGES = (0.0001, 0.001, 0.01, 0.1, 1.0)
TREES: dict[str, Any] = {"learning_rate": 0.06, "feature_fraction": 0.3, "max_bin": 63, "verbose": -1, "seed": 0}
SHAPES = ({"num_leaves": 15, "min_data_in_leaf": 1000}, {"num_leaves": 63, "min_data_in_leaf": 300})
ROUNDS = (100, 200, 300)

Forecaster = Callable[[Matrix], Any]


class Alpha158:
    def __init__(self, study: Study, sample: Sample, threads: int) -> None:
        """`sample` is the whole search period."""
        self._panel, self._sample, self._threads = study.panel, sample, threads
        self._engine, scope, nodes = Engine(study.panel), Scope.of(study.panel), []
        for formula in ALPHA158.values():
            with suppress(InputError):  # VWAP0 needs a vwap.
                nodes.append(parse(formula, scope, "qlib"))
        self._nodes = nodes
        dates = study.panel.frame["date"]
        self._later = (dates >= study.split.holdout_start).to_numpy()
        self._rows = np.flatnonzero((dates <= study.split.search_end).to_numpy())[study.scorer.rows.take(sample.cells)]
        days, cut, gap = np.arange(len(sample.dates)), len(sample.dates) * 4 // 5, study.horizon + study.delay
        self._training, self._validation = (days < cut - gap) & (days % TUNING_STEP == 0), days >= cut
        self._every = np.ones(len(days), np.bool_)

    def ridge(self) -> tuple[Floats, dict[str, Any]]:
        """On each feature's rank across stocks."""
        features = np.nan_to_num(self._features(ranked=True) - np.float32(0.5), copy=False)

        def fitted(dates: Mask, recent: bool) -> Callable[[float], Forecaster]:
            moments = np.zeros((features.shape[1],) * 2), np.zeros(features.shape[1])
            for day in np.flatnonzero(dates):
                valid, weight = self._sample.valid[day], self._sample.recency[day] if recent else 1
                x, basis = features[self._rows[day, valid]], self._sample.basis[day][:, valid]
                x -= basis.T @ (basis @ x)
                moments = moments[0] + weight * x.T @ x, moments[1] + weight * x.T @ self._sample.label[day, valid]
            gram, payoffs = moments
            unit = np.eye(len(gram)) * gram.diagonal().mean()
            return lambda ridge: lambda x: x @ np.linalg.solve(gram + ridge * unit, payoffs).astype(np.float32)

        fits = {recent: fitted(~self._validation, recent) for recent in (False, True)}
        recent, ridge = max(product(fits, RIDGES), key=lambda pair: self._validated(fits[pair[0]](pair[1]), features))
        return self._held_out(fitted(self._every, recent)(ridge), features), {"recent": recent, "ridge": ridge}

    def lightgbm(self) -> tuple[Floats, dict[str, Any]]:
        """On the features as they are, as in Qlib's own benchmark."""
        features, scores = self._features(ranked=False), {}

        def trained(dates: Mask, shape: int, recent: bool, rounds: int, scale: int) -> lightgbm.Booster:
            cells = self._sample.valid & dates[:, None]
            weights = np.broadcast_to(self._sample.recency[:, None] if recent else 1.0, cells.shape)[cells]
            table = lightgbm.Dataset(features[self._rows[cells]], self._sample.label[cells], weight=weights)
            sized = {"min_data_in_leaf": SHAPES[shape]["min_data_in_leaf"] * scale, "lambda_l2": 500 * scale}
            return lightgbm.train(TREES | SHAPES[shape] | sized | {"num_threads": self._threads}, table, rounds)

        def first(booster: lightgbm.Booster, rounds: int) -> Forecaster:
            return lambda x: booster.predict(x, num_iteration=rounds, num_threads=self._threads)

        for shape, recent in product(range(len(SHAPES)), (False, True)):
            booster = trained(self._training, shape, recent, max(ROUNDS), 1)
            for rounds in ROUNDS:
                scores[shape, recent, rounds] = self._validated(first(booster, rounds), features)
        shape, recent, rounds = max(scores, key=scores.__getitem__)
        booster = trained(self._every, shape, recent, rounds, TUNING_STEP)
        return self._held_out(first(booster, rounds), features), {**SHAPES[shape], "recent": recent, "rounds": rounds}

    def _features(self, *, ranked: bool) -> Matrix:
        features = np.empty((self._panel.frame.height, len(self._nodes)), np.float32)
        for place, node in enumerate(self._nodes):
            features[:, place] = self._engine.array(call("rank", node) if ranked else node).clip(-1e30, 1e30)
        return features

    def _validated(self, forecaster: Forecaster, features: Matrix) -> float:
        dates = np.flatnonzero(self._validation)[::2]
        forecast = np.zeros(self._rows[dates].shape, np.float32)
        forecast[self._sample.valid[dates]] = forecaster(features[self._rows[dates][self._sample.valid[dates]]])
        return float(self._sample.daily(self._sample.residual(forecast, dates), dates).mean())

    def _held_out(self, forecaster: Forecaster, features: Matrix) -> Floats:
        """On the whole panel's rows, missing before the holdout."""
        forecast = np.full(len(features), np.nan)
        forecast[self._later] = forecaster(features[self._later])
        frame = self._panel.frame.with_columns(forecast=pl.Series(forecast, nan_to_null=True))
        return Engine(replace(self._panel, frame=frame)).array(self._sample.evaluator.neutral(Name("forecast")))
