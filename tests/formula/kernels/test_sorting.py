import numpy as np
import pandas as pd
import pytest

from localagent.formula.kernels import ranking, sorting
from localagent.formula.kernels.sorting import fastest_sort, quicksort, radix_sort

random = np.random.default_rng(0)
NOISE = random.normal(size=(6, 1500))
STYLES = {
    "noise": NOISE,
    "ties": NOISE.round(),
    "flat": NOISE * 0,
    "mostly zero": NOISE * (NOISE > 1.5),
    "heavy tails": np.exp(100 * NOISE),
    "two clusters": NOISE.round(2) + 1e6 * (NOISE > 0),
    "extremes": random.choice([-1.7e308, 1.7e308, 1e-300, 0.0, -1.0], NOISE.shape),
    "narrow": NOISE[:, :3],
}
MISSING = random.random(NOISE.shape) < np.array([0, 0.05, 0.5, 0.9, 0.999, 1])[:, None]


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("style", STYLES)
@pytest.mark.parametrize("sort", [quicksort, radix_sort])
def test_either_sort_gives_the_ranks_of_pandas(sort, style, monkeypatch):
    monkeypatch.setattr(ranking, "fastest_sort", lambda _: sort)
    values = np.where(MISSING[:, : STYLES[style].shape[1]], np.nan, STYLES[style])
    np.testing.assert_array_equal(ranking.average_ranks(values), pd.DataFrame(values).rank(axis=1))


@pytest.mark.parametrize(
    ("seconds", "winner"), [({quicksort: 1, radix_sort: 2}, quicksort), ({quicksort: 2, radix_sort: 1}, radix_sort)]
)
def test_the_faster_sort_is_chosen(seconds, winner, monkeypatch):
    monkeypatch.setattr(sorting, "_seconds", lambda sort, *_: seconds[sort])
    monkeypatch.setattr(sorting, "_race", sorting._race.__wrapped__)
    assert fastest_sort(5000) is winner
