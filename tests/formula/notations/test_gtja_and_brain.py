"""Each function against pandas, on tables of dates by stocks."""

import re

import numpy as np
import pandas as pd
import polars as pl
import pytest
from scipy import stats

from localagent.formula.checker import FormulaError, Scope
from localagent.formula.engine import Engine
from localagent.formula.notations.brain import Brain
from localagent.formula.notations.gtja import Gtja
from localagent.formula.parser import parse
from localagent.panel.panel import Panel

DAYS, STOCKS = 30, 9
RANDOM = np.random.default_rng(0)
x, y, o = (pd.DataFrame(RANDOM.normal(size=(DAYS, STOCKS))) for _ in range(3))
c, k = np.exp(y), pd.DataFrame(RANDOM.integers(0, 3, (DAYS, STOCKS)).astype(float))
holes, high, low = x.where(k > 1), c + abs(x), c - abs(o)
SECTORS = np.arange(STOCKS) % 2


def window(function, d, *tables):
    def one(day, stock):
        return function(*(table.to_numpy()[day - d + 1 : day + 1, stock] for table in tables))

    return pd.DataFrame([[one(day, s) if day >= d - 1 else np.nan for s in range(STOCKS)] for day in range(DAYS)])


def shifted(values):
    n = len(values)
    return 1 / n + (values.rank() - 1) / (n - 1) * (1 - 2 / n)


def by_date(function, *tables):
    return pd.DataFrame([function(*(table.iloc[day] for table in tables)) for day in range(DAYS)])


def in_sector(table, function):
    return table.T.groupby(SECTORS).transform(function).T


def residuals(y, x):
    return y - np.polyval(np.polyfit(x, y, 1), x)


def standard(row):
    return (row - row.mean()) / row.std()


def decayed(ratio):
    return window(lambda w: np.average(w, weights=ratio ** np.arange(4)[::-1]), 4, x)


def held():
    return x.where(k > 1).mask(y > 1, np.inf).ffill().replace(np.inf, np.nan)


def unchanged():
    days = pd.DataFrame({stock: np.arange(DAYS) for stock in range(STOCKS)})
    return days - days.where(k.diff().abs() > 0).ffill()


linear = window(lambda w: np.average(w, weights=[1, 2, 3, 4]), 4, x)
rank, rolling, time = x.rank(axis=1, pct=True), x.rolling(4), np.arange(4)
since_high, since_low = (window(lambda w, f=f: f(w[::-1]), 4, x) for f in (np.argmax, np.argmin))
slope, residual = (
    window(lambda a, b: np.polyfit(b, a, 1)[0], 4, x, y),
    window(lambda a, b: residuals(a, b)[-1], 4, x, y),
)

GTJA = {
    "ABS(X)*SIGN(Y)+LOG(CLOSE)": abs(x) * np.sign(y) + y,
    "MAX(X,1)+MIN(X,0)+MAX(X,Y)": np.maximum(x, 1) + np.minimum(x, 0) + np.maximum(x, y),
    "MAX(X,4)-MIN(X,4)": rolling.max() - rolling.min(),
    "TSMAX(X,4)+TSMIN(X,4)": rolling.max() + rolling.min(),
    "RANK(X)+TSRANK(X,4)": rank + rolling.rank(pct=True),
    "DELAY(X)+DELAY(X,2)*DELTA(X,3)": x.shift(1) + x.shift(2) * x.diff(3),
    "SUM(X,4)*MEAN(X,4)+STD(X,4)+PROD(X,4)": rolling.sum() * rolling.mean() + rolling.std() + window(np.prod, 4, x),
    "HIGHDAY(X,4)-2*LOWDAY(X,4)": since_high - 2 * since_low,
    "CORR(X,Y,4)+COVIANCE(X,Y,4)+COVARIANCE(X,Y,4)": rolling.corr(y) + 2 * rolling.cov(y),
    "COUNT(X>0 & Y>0 || K=1,4)": ((x > 0) & (y > 0) | (k == 1)).rolling(4).sum(),
    "SUMIF(X,4,Y>0)": (x * (y > 0)).rolling(4).sum(),
    "MEAN(FILTER(X,Y>0),4)": (x * (y > 0)).rolling(4).sum() / (y > 0).rolling(4).sum(),
    "SMA(X,7,2)": x.ewm(alpha=2 / 7, adjust=False).mean(),
    "WMA(X,4)": decayed(0.9),
    "DECAYLINEAR(X,4)": linear,
    "REGBETA(X,Y,4)+REGRESI(X,Y,4)": slope + residual,
    "REGBETA(X,SEQUENCE(4))+REGBETA(X,SEQUENCE,4)": 2 * window(lambda w: np.polyfit(time, w, 1)[0], 4, x),
    "X>0?X.*Y./2:-Y^2": (x * y / 2).where(x > 0, -(y**2)),
    "DTM": np.maximum(high - o, o.diff()) * (o.diff() > 0),
    "DBM": (o - low) * (o.diff() < 0) + 0 * o.diff(),
    "TR": np.maximum(high - low, np.maximum(abs(high - c.shift()), abs(low - c.shift()))),
    "HD+2*LD+RET": high.diff() - 2 * low.diff() + c / c.shift() - 1,
}
BRAIN = {
    "abs(x) * sign(y) + log(close) + exp(x) + sqrt(close)": abs(x) * np.sign(y) + y + np.exp(x) + np.sqrt(c),
    "tanh(x) + arc_tan(x) + sigmoid(x)": np.tanh(x) + np.arctan(x) + 0.5 + np.tanh(x / 2) / 2,
    "floor(x) + ceiling(y) + round(x)": np.floor(x) + np.ceil(y) + x.round(),
    "s_log_1p(x) + inverse(x) + reverse(y)": np.sign(x) * np.log1p(abs(x)) + 1 / x - y,
    "add(x, y, holes, filter=true) + subtract(x, y)": 2 * x + holes.fillna(0),
    "multiply(x, y, 2) + divide(x, y) + power(x, 2)": 2 * x * y + x / y + x**2,
    "signed_power(x, 2) + max(x, y, 1) + min(x, 5)": x * abs(x) + np.maximum(np.maximum(x, y), 1) + x,
    "less(k, 1) + 2 * less_equal(k, 1) + 4 * equal(k, 1)": (k < 1) + 2.0 * (k <= 1) + 4 * (k == 1),
    "greater(k, 1) + 2 * greater_equal(k, 1) + 4 * not_equal(k, 1)": (k > 1) + 2.0 * (k >= 1) + 4 * (k != 1),
    "and(x > 0, not(k)) + 2 * or(x > 0, k)": ((x > 0) & (k == 0)) + 2.0 * ((x > 0) | (k > 0)),
    "if_else(is_nan(holes), y, holes) + is_not_nan(holes)": holes.fillna(y) + holes.notna(),
    "to_nan(k, value=1)": k.mask(k == 1),
    "left_tail(right_tail(x, minimum=-1), maximum=1)": x.where(abs(x) <= 1),
    "tail(x, lower=0, upper=1, newval=9)": x.mask((x > 0) & (x < 1), 9),
    "purify(pasteurize(x)) /* a\ncomment */ # another": x,
    "a = k > 1;\ntrade_when(a, x, y - 1);": held(),
    "ts_delay(x, 2) * ts_delta(x, 3) + ts_returns(close, 2) + log_diff(close)": (
        x.shift(2) * x.diff(3) + c / c.shift(2) - 1 + y.diff()
    ),
    "ts_sum(x, 4) * ts_mean(x, 4) + ts_product(x, 4)": rolling.sum() * rolling.mean() + window(np.prod, 4, x),
    "ts_median(x, 4) + ts_percentage(x, 4, percentage=0.2)": rolling.median() + rolling.quantile(0.2),
    "ts_min(x, 4) * ts_max(x, 4)": rolling.min() * rolling.max(),
    "ts_arg_max(x, 4) - 2 * ts_arg_min(x, 4)": since_high - 2 * since_low,
    "ts_av_diff(x, 4) + ts_min_diff(x, 4) * ts_max_diff(x, 4)": (
        x - rolling.mean() + (x - rolling.min()) * (x - rolling.max())
    ),
    "ts_scale(x, 4, constant=1)": window(lambda w: (w[-1] - w.min()) / np.ptp(w) + 1, 4, x),
    "ts_rank(x, 4) + rank(x, rate=0)": rolling.rank(pct=True) + rank,
    "ts_std_dev(x, 4) + ts_zscore(x, 4) + ts_ir(x, 4)": rolling.std() + x / rolling.std(),
    "ts_skewness(x, 4) + ts_kurtosis(x, 4)": rolling.skew() + rolling.kurt(),
    "ts_corr(x, y, 4) + ts_covariance(x, y, 4)": rolling.corr(y) + rolling.cov(y),
    "ts_decay_linear(x, 4) + ts_decay_exp_window(x, 4, factor=0.7)": linear + decayed(0.7),
    "ts_backfill(holes, 3) + ts_backfill(holes, lookback=3)": 2 * holes.ffill(limit=2),
    "kth_element(holes, 3, k=1)": holes.ffill(limit=2),
    "ts_count_nans(holes, 4)": holes.isna().rolling(4).sum(),
    "days_from_last_change(k)": unchanged(),
    "last_diff_value(k, 3)": k.shift(1).mask(unchanged() == 1, k.shift(2)).where(unchanged() < 2),
    "ts_regression(x, y, 4) + ts_regression(x, y, 4, rettype=2)": residual + slope,
    "ts_regression(x, y, 4, 0, 1)": window(lambda a, b: np.polyfit(b, a, 1)[1], 4, x, y),
    "ts_regression(x, ts_step(1), 4, rettype=3)": window(lambda w: w[-1] - residuals(w, time)[-1], 4, x),
    "ts_regression(x, y, 4, lag=1, rettype=6)": rolling.corr(y.shift()) ** 2,
    "quantile(x) + quantile(y, driver=cauchy, sigma=2)": by_date(
        lambda a, b: 0 * a + stats.norm.ppf(shifted(a)) + 2 * stats.cauchy.ppf(shifted(b)), x, y
    ),
    'quantile(x, driver="uniform")': by_date(lambda a: shifted(a) - shifted(a).mean(), x),
    "zscore(x) + normalize(y)": by_date(lambda a, b: standard(a) + b - b.mean(), x, y),
    "normalize(x, useStd=true, limit=1)": by_date(standard, x).clip(-1, 1),
    "scale(x, scale=4) + scale_down(x)": by_date(lambda a: 4 * a / abs(a).sum() + (a - a.min()) / np.ptp(a), x),
    "winsorize(x, std=1)": by_date(lambda a: a.clip(a.mean() - a.std(), a.mean() + a.std()), x),
    "regression_neut(x, y) + vector_neut(x, y)": by_date(
        lambda a, b: residuals(a, b) + a - b * (a @ b) / (b @ b), x, y
    ),
    "group_neutralize(x, densify(subindustry)) + group_median(y, sector)": (
        x - in_sector(x, "mean") + in_sector(y, "median")
    ),
    "group_rank(x, sector) + group_zscore(x, industry)": in_sector(x, lambda a: a.rank(pct=True) + standard(a)),
    "group_mean(x, close, sector)": in_sector(x * c, "sum") / in_sector(c, "sum"),
    "group_mean(x, 1, market) + group_rank(x, market)": rank.add(x.mean(axis=1), axis=0),
    'group_neutralize(x, bucket(rank(y), range="0.5, 1, 0.5"))': by_date(
        lambda a, b: a - a.groupby(b.rank() > 4.5).transform("mean"), x, y
    ),
    "!(k == 0) && x > 0 ? adv4 : nan": c.rolling(4).mean().where((k > 0) & (x > 0)),
}


@pytest.fixture(scope="module")
def engine():
    tables = {"x": x, "y": y, "k": k, "holes": holes, "close": c, "volume": c, "open": o, "high": high, "low": low}
    frame = pl.DataFrame(
        {
            "date": np.tile(np.datetime64("2020-01-01") + np.arange(DAYS), STOCKS),
            "symbol": np.repeat([f"S{stock}" for stock in range(STOCKS)], DAYS),
            "sector": np.repeat(SECTORS.astype(str), DAYS),
            **{name: table.to_numpy().T.ravel() for name, table in tables.items()},
        },
        nan_to_null=True,
    )
    return Engine(Panel(frame))


@pytest.mark.parametrize(("dialect", "formula"), [*(("gtja", f) for f in GTJA), *(("brain", f) for f in BRAIN)])
def test_equals_the_reference(dialect, formula, engine):
    values = engine.values(parse(formula, Scope.of(engine.panel), dialect)).to_numpy()
    np.testing.assert_allclose(values, (GTJA | BRAIN)[formula].to_numpy(float).T.ravel(), 1e-7, 1e-9)


@pytest.mark.parametrize(("notation", "references"), [(Gtja, GTJA), (Brain, BRAIN)])
def test_every_function_has_a_reference(notation, references):
    used = set(re.findall(r"(\w+)\(", " ".join(references)))
    assert {signature.partition("(")[0] for signature in notation.translations} <= used


@pytest.mark.parametrize(
    ("dialect", "formula", "message"),
    [
        ("gtja", "STD(X)", r"ambiguous: the window n of STD\(A, n\) is missing"),
        ("gtja", "SMA(X,60)", "ambiguous: m of SMA"),
        ("gtja", "REGBETA(X,SEQUENCE)", "window of REGBETA is ambiguous"),
        ("gtja", "SUM(SEQUENCE(3),3)", "only be the second argument"),
        ("gtja", "BANCHMARKINDEXCLOSE", "--benchmark FILE"),
        ("gtja", "CSRANK(X)", r"did you mean RANK\(A\)"),
        ("qlib", "CSRank($x)", r"rank\(x\) is in our own notation"),
        ("qlib", "MA($x, 5)", r"did you mean Mean\(x, d\)"),
        ("brain", "ts_std(x, 5)", "ts_std_dev"),
        ("brain", "ts_decay_linear(x, 5, dense=true)", "no translation"),
        ("brain", "winsorize(x, k=3)", r"winsorize\(x, std=4\)"),
        ("brain", "ts_quantile(x, 5)", "ours of that name is another thing"),
        ("brain", "group_rank(x, bucket(x, range='0,1,0'))", "write bucket"),
    ],
)
def test_refuses(dialect, formula, message, engine):
    with pytest.raises(FormulaError, match=message):
        parse(formula, Scope.of(engine.panel), dialect)
