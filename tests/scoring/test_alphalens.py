from datetime import date

import numpy as np
import polars as pl
import pytest

from localagent.panel.panel import Panel
from tests.scoring.markets import analysed


@pytest.mark.filterwarnings("ignore")
def test_ic_and_quantile_returns_match_alphalens(us_panel):
    alphalens = pytest.importorskip("alphalens")
    frame = us_panel.before(date(2013, 9, 1)).frame
    frame = frame.filter(pl.len().over("symbol") == pl.col("date").n_unique())
    frame = frame.with_columns(signal=pl.col("volume") * pl.col("close"))
    table = frame.to_pandas().set_index(["date", "symbol"]).sort_index()
    data = alphalens.utils.get_clean_factor_and_forward_returns(
        table["signal"], table["close"].unstack(), periods=(5,), filter_zscore=None
    )
    ic = alphalens.performance.factor_information_coefficient(data)["5D"].dropna()
    analysis = analysed("signal", Panel(frame), delay=0)

    assert analysis.scored_bars == len(data) > 50_000
    assert analysis.metrics.rank_ic == pytest.approx(ic.mean(), abs=1e-6)
    # alphalens lets rounding error break a tie between two returns, which moves a single day a little more.
    np.testing.assert_allclose(list(analysis.daily_rank_ic.values()), ic, atol=5e-5)
    for field, demeaned in (("mean_return", False), ("excess_return", True)):
        theirs, _ = alphalens.performance.mean_return_by_quantile(data, demeaned=demeaned)
        ours = [getattr(quantile, field) for quantile in analysis.quantiles]
        np.testing.assert_allclose(ours, theirs["5D"], atol=1e-9)
