import html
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


def test_every_public_name_is_what_it_says():
    assert [getattr(localagent, name).__name__ for name in localagent.__all__] == localagent.__all__


def test_keywords_mean_what_the_flags_do(cli, small_data, small_market):
    day = f"{small_market.frame['date'][100]:%Y%m%d}"
    result = localagent.evaluate(FORMULA, small_data, start=day, rebalance="daily", cost_bps=3)
    flags = ("--start", day, "--rebalance", "daily", "--cost-bps", 3, "--json")
    assert result.to_dict()["analysis"] == cli("eval", FORMULA, "--data", small_data, *flags).json["analysis"]
    assert f"{result.values['date'].min():%Y%m%d}" == day


def shapes(result, frame):
    series = result.to_pandas()
    bars = frame.to_pandas().sample(frac=1, random_state=0)
    on_bars = bars.sort_values("date").groupby("symbol")["close"].pct_change(5).mul(-1)
    return {
        "series": (series, frame),
        "as Qlib indexes it": (series.swaplevel().rename_axis(["instrument", "datetime"]), frame),
        "unnamed levels": (series.rename_axis([None, None]), frame),
        "wide": (series.unstack().rename_axis(index=None), frame),
        "long": (result.values.reverse(), frame),
        "dates as text": (result.values.with_columns(pl.col("date").dt.strftime("%Y%m%d")).to_pandas(), frame),
        "on the data's index": (on_bars, bars),
        "on the data's rows": (frame.select(-pl.col("close").pct_change(5).over("symbol")).to_series(), frame),
    }


def test_values_computed_elsewhere_score_as_their_formula_does(small_market):
    frame = small_market.frame
    result = localagent.evaluate(FORMULA, frame)
    for name, (values, data) in shapes(result, frame).items():
        metrics = localagent.evaluate(values, data).metrics
        assert metrics.model_dump() == pytest.approx(result.metrics.model_dump(), abs=1e-9), name


def test_such_values_are_never_carried_to_another_day(small_market):
    mondays = localagent.evaluate(FORMULA, small_market).values.filter(pl.col("date").dt.weekday() == 1).drop_nulls()
    assert localagent.evaluate(mondays, small_market).values.drop_nulls().equals(mondays)


def test_values_that_cannot_be_placed_are_refused(small_market, small_data):
    values = localagent.evaluate(FORMULA, small_market).values
    for given, cause in [
        (values["factor"], "cannot tell which bars"),
        (values.with_columns(symbol=pl.lit("NOPE")), "none of the values"),
        (pl.concat([values, values.with_columns(pl.col("factor") + 1)]), "more than one"),
        (values.with_columns(pl.col("date").dt.strftime("%d/%m/%Y")), "convert the dates"),
    ]:
        with pytest.raises(localagent.InputError, match=cause):
            localagent.evaluate(given, small_data)


def test_frames_work_where_paths_do(small_market, small_data, tmp_path):
    extra = small_market.frame.select("date", "symbol", score=pl.col("high") / pl.col("low"))
    extra.write_csv(path := tmp_path / "extra.csv")
    expected = localagent.evaluate("score", small_data, joins=path).values
    for data, joins in [(small_data, [extra]), (small_market.frame, extra.to_pandas()), (small_market, extra)]:
        assert localagent.evaluate("score", localagent.load(data, joins=joins)).values.equals(expected)


def test_a_loaded_panel_remembers_its_file(small_data):
    panel = localagent.load(small_data)
    assert localagent.evaluate(FORMULA, panel).provenance.data == str(small_data)
    with pytest.raises(localagent.InputError, match="being read"):
        localagent.evaluate(FORMULA, panel, output=small_data)


def test_a_batch_takes_a_list_and_a_frame(small_market, default_gguf, tmp_path):
    requests = [{"request": "20-day average volume", "formulas": ["ts_mean(volume, 20)"]}]
    results = [localagent.batch(requests, small_market.frame, runs=tmp_path) for _ in range(2)]
    assert [result.ran for result in results] == [1, 0] and results[1].table["correct"].to_list() == [True]
    assert localagent.replay(results[0].table["run"][0], use_model=False).identical


def test_the_library_compares_blends_and_picks_as_the_commands_do(cli, small_data):
    library = localagent.Library("kept.db")
    library.add(FORMULA, small_data, name="reversal_5")
    library.add(localagent.evaluate("-ts_corr(close, volume, 10)", small_data), localagent.load(small_data), name="pv")
    blend = library.blend(name="both")
    assert set(blend.weights) == {"reversal_5", "pv"} and len(library.compare().comparison.factors) == 3
    flags = ("--data", small_data, "--library", "kept.db", "--json")
    compared = localagent.compare(["library", "rsi(6)"], small_data, library=library)
    assert compared.to_dict()["factors"] == cli("compare", "library", "rsi(6)", *flags).json["factors"]
    picked = localagent.picks("both", small_data, top=5, library=library)
    assert picked.to_dict() == cli("picks", "both", "--top", 5, *flags).json
    assert (
        localagent.export("pv", to="qlib", library=library).text
        == cli("export", "pv", "--to", "qlib", *flags).json["text"]
    )
    assert [factor.name for factor in library.remove("pv")] == ["pv"]


def test_a_discovered_set_is_shown_kept_and_replayed(cli, small_market):
    found = localagent.discover(data=small_market.frame, factors=3, trials=60)
    assert found.search.factors[0].expression in html.unescape(html.unescape(found._repr_html_()))
    kept = localagent.Library().add(found, small_market.frame, name="set", members=True)
    assert len(kept.factors) == len(found.to_dict()["factors"])
    assert localagent.replay(found, small_market.frame).identical


def test_a_follow_up_runs_on_the_earlier_runs_data_or_asks_for_it(small_data, small_market, tmp_path, monkeypatch):
    turns = (apply(FORMULA), FINISH, apply("rank(last)"), FINISH) * 2
    monkeypatch.setattr("localagent.runs.models.load_model", lambda _: scripted(*turns))
    first = localagent.mine("5-day reversal", small_data, horizon=3, runs=tmp_path)
    second = localagent.mine("rank it", earlier=first, runs=tmp_path)
    assert (second.expression, second.simulated, second.analysis.horizon) == (f"rank({FORMULA})", False, 3)

    first = localagent.mine("5-day reversal", small_market.frame, runs=tmp_path)
    with pytest.raises(localagent.InputError, match="give the data again"):
        localagent.mine("rank it", earlier=first, runs=tmp_path)
    assert localagent.mine("rank it", small_market.frame, earlier=first, runs=tmp_path).values.equals(second.values)


def test_the_default_model_is_sure_of_an_operator_that_shortens_its_word(small_market, default_gguf, tmp_path):
    result = localagent.mine("90-day variance of returns", small_market, runs=tmp_path)
    assert (result.status, result.expression) == ("finished", "ts_var(returns, 90)")
