import subprocess
import sys

import alphalens
import polars as pl
import pytest

import localagent
from tests.scripted import FINISH, apply, scripted

FORMULA = "-pct_change(close, 5)"


def test_a_path_a_frame_and_a_panel_give_one_result(small_data, small_market):
    frame, panel = small_market.frame, localagent.load(small_data)
    results = [localagent.evaluate(FORMULA, data=data) for data in (str(small_data), frame, frame.to_pandas(), panel)]
    assert all(result.values.equals(results[0].values) and result.metrics == results[0].metrics for result in results)
    assert localagent.rank_ic(FORMULA, panel) == pytest.approx(results[0].metrics.rank_ic, abs=1e-12)


def test_alphalens_takes_the_factor_and_agrees(us_panel):
    whole = us_panel.frame.filter(pl.len().over("symbol") == pl.col("date").n_unique(), pl.col("symbol") < "B")
    result = localagent.evaluate(FORMULA, data=whole, delay=0)
    prices = whole.to_pandas().pivot(index="date", columns="symbol", values="close")
    prices.index = prices.index.astype("datetime64[ns]")
    clean = alphalens.utils.get_clean_factor_and_forward_returns(
        result.to_pandas(), prices, periods=(5,), filter_zscore=None
    )
    theirs = alphalens.performance.factor_information_coefficient(clean).mean().item()
    assert result.metrics.rank_ic == pytest.approx(theirs, abs=1e-6)


def test_mine_returns_a_typed_result_and_prints_nothing(small_market, tmp_path, monkeypatch, capfd):
    monkeypatch.setattr("localagent.runs.models.load_model", lambda _: scripted(apply(FORMULA), FINISH))
    result = localagent.mine("5-day reversal", data=small_market.frame, seed=1, runs=tmp_path)
    assert isinstance(result, localagent.MineResult)
    assert (result.status, result.expression, result.output) == ("finished", FORMULA, None)
    assert result.to_pandas().index.names == ["date", "asset"]
    assert capfd.readouterr() == ("", "")


def test_bad_input_raises_one_kind_of_error(small_market):
    with pytest.raises(localagent.InputError, match="horizon"):
        localagent.evaluate("close", small_market, horizon=0)
    with pytest.raises(localagent.InputError, match="empty"):
        localagent.mine("", small_market)


def test_importing_loads_no_model_and_prints_nothing():
    code = "import sys; from localagent import mine; assert 'llama_cpp' not in sys.modules"
    done = subprocess.run([sys.executable, "-c", code], capture_output=True)
    assert (done.returncode, done.stdout, done.stderr) == (0, b"", b"")


def test_keywords_mean_what_the_flags_do(cli, small_data, small_market):
    day = f"{small_market.frame['date'][100]:%Y%m%d}"
    result = localagent.evaluate(FORMULA, small_data, start=day, rebalance="daily", cost_bps=3)
    flags = ("--start", day, "--rebalance", "daily", "--cost-bps", 3, "--json")
    assert result.to_dict()["analysis"] == cli("eval", FORMULA, "--data", small_data, *flags).json["analysis"]
    assert f"{result.values['date'].min():%Y%m%d}" == day
