import numpy as np
import pytest
from scipy import stats
from statsmodels.api import OLS

from localagent.scoring.significance import newey_west, student_tail


def noise_ics(random, days, horizon, stocks=12):
    """Daily ICs of a factor that never changes, against overlapping sums of unpredictable, fat-tailed returns."""
    prices = random.standard_t(4, (days + horizon, stocks)).cumsum(axis=0)
    forward = stats.zscore(prices[horizon:] - prices[:-horizon], axis=1)
    return (forward * np.resize([-1, 1], stocks)).mean(axis=1)


@pytest.mark.parametrize(("days", "horizon"), [(60, 5), (250, 1), (250, 5), (250, 20)])
def test_noise_passes_one_time_in_twenty(days, horizon):
    random = np.random.default_rng(days + horizon)
    p = np.array([newey_west(noise_ics(random, days, horizon), horizon).p_one_sided for _ in range(1000)])
    assert 0.035 < np.mean((p < 0.05) | (p > 0.95)) / 2 < 0.065


def test_a_real_effect_passes():
    assert newey_west(noise_ics(np.random.default_rng(0), 250, 5) + 0.2, 5).p_one_sided < 0.001


def test_standard_error_is_statsmodels_with_the_bias_divided_out():
    daily = noise_ics(np.random.default_rng(1), 400, 5)
    peer = OLS(daily, np.ones(400)).fit(cov_type="HAC", cov_kwds={"maxlags": 25})
    kept = 1 - 24 / (15 * 26) - 26 / 400 + (26 / 400) ** 2 / 3
    padded = np.pad(daily, 30, constant_values=np.nan)
    assert newey_west(padded, 5).standard_error == pytest.approx(peer.bse[0] / kept**0.5)


@pytest.mark.parametrize("daily", [[], [np.nan] * 50, [0.1] * 50, np.linspace(0, 1, 19)])
def test_too_little_to_test(daily):
    assert newey_west(np.array(daily), 5) is None


@pytest.mark.parametrize("freedom", [2, 4.5, 60])
@pytest.mark.parametrize("t", [-3, 0, 1.7, 12])
def test_student_tail(t, freedom):
    assert student_tail(t, freedom) == pytest.approx(stats.t.sf(t, freedom), rel=1e-4, abs=0)
