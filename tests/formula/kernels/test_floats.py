import numpy as np
import pytest

from localagent.formula.kernels.floats import aligned, compared, rounded


@pytest.mark.parametrize("comparison", [np.less, np.less_equal, np.greater, np.greater_equal, np.equal, np.not_equal])
@pytest.mark.parametrize("constant", [0.3, -0.05, 1.0, -2.0, 0.0, 5e-324, 1e305])
def test_a_constant_ties_with_exactly_the_values_that_a_column_of_it_would(comparison, constant):
    y = np.array([constant])
    x = (np.abs(y).view(np.int64) + np.arange(-140_000, 140_000)).clip(0).view(np.float64)
    x = np.concatenate([x, -x])
    np.testing.assert_array_equal(compared(comparison, x, y), comparison(rounded(x), rounded(y)))
    np.testing.assert_array_equal(compared(comparison, y, x), comparison(rounded(y), rounded(x)))


@pytest.mark.parametrize("shape", [(0,), (1,), (3, 5), (70_001,)])
def test_aligned_arrays_have_the_shape_and_start_on_a_cache_line(shape):
    array = aligned(shape)
    assert array.shape == shape
    assert not array.size or array.ctypes.data % 64 == 0
