import sys

import numpy as np
import pandas as pd
import pytest

from localagent.errors import InputError
from localagent.formula.kernels.ranking import average_ranks

NAN, LARGEST = np.nan, sys.float_info.max


@pytest.mark.parametrize(
    ("row", "expected"),
    [
        ([3, NAN, -1, 3, -NAN], [2.5, NAN, 1, 2.5, NAN]),
        ([0.0, -0.0, 1e-300, -1e-300], [2.5, 2.5, 4, 1]),
        ([0.1 + 0.2, 0.3, -0.1 - 0.2, -0.3], [3.5, 3.5, 1.5, 1.5]),
        ([1 + 2**-35, 1 + 2**-37, 1], [3, 1.5, 1.5]),
        ([NAN, LARGEST, -LARGEST, 0], [NAN, 3, 1, 2]),
        ([NAN, NAN], [NAN, NAN]),
    ],
)
def test_ranks_of_a_row(row, expected):
    np.testing.assert_array_equal(average_ranks(np.array([row, row], dtype=float)), [expected, expected])


def test_agrees_with_pandas():
    matrix = np.random.default_rng(0).normal(size=(500, 100)).round(2).T
    matrix[matrix > 1.5] = NAN
    np.testing.assert_array_equal(average_ranks(matrix), pd.DataFrame(matrix).rank(axis=1))


def test_a_row_too_wide_for_the_keys_is_refused():
    assert average_ranks(np.arange(2.0**17)[None, ::-1])[0, 0] == 2**17
    with pytest.raises(InputError, match="131,072"):
        average_ranks(np.zeros((1, 2**17 + 1)))
