import numpy as np
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st

from localagent.scoring.sameness import same_factor

ROWS = 10_000
SHAPES = {
    "normal": lambda rng: rng.normal(size=ROWS),
    "heavy tails": lambda rng: rng.lognormal(0, 4, ROWS) * 1e-12,
    "near one": lambda rng: 1 + rng.normal(size=ROWS) * 1e-4,
    "coin": lambda rng: rng.permutation(np.arange(ROWS) % 2).astype(float),
    "rare flag": lambda rng: (rng.random(ROWS) < 0.002).astype(float),
    "rare amounts": lambda rng: (rng.random(ROWS) < 0.01) * rng.normal(size=ROWS),
    "counts": lambda rng: rng.poisson(0.3, ROWS).astype(float),
}
every_shape = pytest.mark.parametrize("shape", SHAPES)


def sample(shape, seed=0):
    return SHAPES[shape](np.random.default_rng(seed))


def same(candidate, answer):
    return same_factor(*(pl.Series(values, dtype=pl.Float64).fill_nan(None) for values in (candidate, answer)))


@every_shape
@given(power=st.integers(-12, 12), shift=st.floats(-100, 100))
def test_positive_scale_and_shift_do_not_matter(shape, power, shift):
    answer = sample(shape)
    assert same((answer + shift * np.abs(answer).mean()) * 10.0**power, answer)


@every_shape
def test_the_opposite_sign_is_another_factor(shape):
    assert not same(-sample(shape), sample(shape))


@every_shape
def test_another_draw_is_another_factor(shape):
    assert not same(sample(shape, seed=1), sample(shape))


@every_shape
def test_a_constant_matches_nothing_that_varies(shape):
    assert not same(np.ones(ROWS), sample(shape))
    assert not same(sample(shape), np.ones(ROWS))


@pytest.mark.parametrize("place", ["first", "lowest", "middle", "highest"])
@pytest.mark.parametrize("wrong", [1e30, -1e30, 7.0])
@pytest.mark.parametrize(("count", "expected"), [(50, True), (51, False)])
def test_half_a_percent_of_rows_may_differ_by_any_amount(place, wrong, count, expected):
    answer = sample("normal")
    order = {"first": np.arange(ROWS), "lowest": answer, "middle": abs(answer), "highest": -answer}[place].argsort()
    candidate = 3 * answer + 1
    candidate[order[:count]] = wrong
    assert same(candidate, answer) is expected


@pytest.mark.parametrize(("extra", "expected"), [(2, True), (3, False)])
def test_a_rare_signal_is_judged_on_the_rows_where_either_fires(extra, expected):
    rows = np.arange(ROWS)
    assert same(rows < 400 + extra, rows < 400) is expected
    assert same(rows < 400, rows < 400 + extra) is expected


def test_differing_rows_may_move_the_median_of_a_flag():
    rows = np.arange(ROWS)
    assert same(rows < 5010, rows < 4990)


def test_the_shift_applies_to_the_middle_rows_too():
    answer = sample("counts")
    assert not same(np.where(answer > 0, answer + 4, 0), answer)


def test_a_tiny_factor_survives_a_large_shift():
    answer = np.exp(sample("normal")) * 2e-9
    assert same(answer - 3, answer)
    assert same(answer, answer - 3)


def test_rounding_residue_on_zeros_is_no_difference():
    answer = sample("rare amounts")
    noisy = answer + 1e-17 * sample("normal", seed=1)
    assert same(noisy, answer)
    assert same(answer, noisy)


@pytest.mark.parametrize(("error", "expected"), [(1e-8, True), (1e-5, False)])
def test_relative_tolerance(error, expected):
    answer = sample("normal")
    assert same(answer * (1 + error * sample("normal", seed=1)), answer) is expected


def test_high_correlation_or_equal_order_is_not_enough():
    prices = 100 + sample("normal").cumsum()
    short, long = (np.convolve(prices, np.ones(d) / d)[20:ROWS] for d in (5, 6))
    assert np.corrcoef(short, long)[0, 1] > 0.999
    assert not same(short, long)
    returns = sample("normal") / 50
    assert not same(np.log1p(returns), returns)


@pytest.mark.parametrize(("missing", "expected"), [(100, True), (101, False), (ROWS, False)])
def test_the_candidate_must_cover_the_answer(missing, expected):
    answer = sample("normal")
    assert same(np.where(np.arange(ROWS) < missing, np.nan, answer), answer) is expected


def test_the_candidate_may_cover_more_than_the_answer():
    candidate = sample("normal")
    assert same(candidate, np.where(np.arange(ROWS) < 5000, np.nan, candidate))


def test_an_answer_without_values_matches_nothing():
    assert not same(sample("normal"), np.full(ROWS, np.nan))
