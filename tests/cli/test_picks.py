from dataclasses import replace
from datetime import date, timedelta

import numpy as np
import polars as pl
import pytest

from localagent.errors import InputError
from localagent.formula.checker import Scope
from localagent.formula.engine import Engine
from localagent.formula.parser import parse
from localagent.runs.job import Setup
from localagent.runs.market import Market
from localagent.runs.picks import picks
from localagent.scoring.analysis import AnalysisOptions
from localagent.scoring.history import recent_history
from tests.scoring.markets import a_share_market, analysed

PANEL = a_share_market(days=70)


def market(panel=PANEL, delay=1, universe=None, end=None, **options):
    return Market(Setup(delay=delay, universe=universe, end=end, analysis=AnalysisOptions(**options)), panel)


@pytest.mark.parametrize(
    ("formula", "rules"),
    [
        ("ts_mean(returns, 5)", {"top": 5, "keep": 9}),
        ("ts_mean(rank(volume), 4)", {"top": 6, "delay": 0, "universe": "ts_mean(volume, 3) > 350"}),
        ("streak(returns > 0) > 1", {"top": 8, "trade_at": "open"}),
    ],
)
def test_picks_on_cut_data_are_the_backtests_orders(formula, rules):
    top = analysed(formula, PANEL, rebalance="daily", **rules).portfolios.top
    calendar, delay = PANEL.frame["date"].unique().sort().to_list(), rules.get("delay", 1)
    first = calendar.index(top.orders["date"][0])
    for place in range(first, len(calendar) - delay - 1):
        day = calendar[place]
        held = top.holdings.filter(date=calendar[place + delay - 1])["symbol"].to_list()
        found = picks(market(PANEL.before(day + timedelta(1)), **rules), formula, holdings=held)
        orders = {side: top.orders.filter(date=day, side=side)["symbol"].to_list() for side in ("buy", "sell")}
        assert (found.date, sorted(found.buy), sorted(found.sell)) == (day, orders["buy"], orders["sell"])


@pytest.mark.parametrize(
    ("formula", "universe", "share"),
    [
        ("signal", None, 0.1),
        ("ts_mean(returns, 5) + limit_up()", None, 0.2),
        ("ts_mean(rank(delta(close, 3)), 5)", "rank(ts_mean(volume, 4)) > 0.2", 0.7),
        ("ts_corr(returns, market_return(), 5)", None, 0.6),
        ("ema(close, 3)", None, 1),
    ],
)
def test_only_the_needed_history_is_computed_on(formula, universe, share):
    scope, last = Scope.of(PANEL), PANEL.frame["date"].max()
    node, members = parse(formula, scope), universe and parse(universe, scope)
    recent = recent_history(PANEL, node, members)
    whole, short = (Engine(panel, members, last) for panel in (PANEL, recent))
    assert recent.frame.height <= share * PANEL.frame.height
    np.testing.assert_allclose(*(engine.table(engine.values(node))["factor"] for engine in (short, whole)), rtol=1e-12)


def test_a_partial_last_day_is_refused_with_the_way_out():
    last = PANEL.frame["date"].max()
    partial = PANEL.filter((PANEL.frame["date"] < last) | (PANEL.frame["symbol"] < "000009"))
    partial, before = replace(partial, partial_last_day=True), last - timedelta(1)
    with pytest.raises(InputError, match=f"partial.*--end {before}"):
        picks(market(partial, top=3), "signal")
    assert picks(market(partial, top=3, end=before), "signal").date == before


@pytest.fixture
def morning(cli, tmp_path):
    """On the last day 600005 is limit-up, and 000001 is halted."""
    closes = {"000001.SZ": None, "000002.SZ": 10.1, "600003.SH": 10.2, "600004.SH": 10.3, "600005.SH": 11}
    bars = [(day, symbol, 10.0, f"股票{symbol[5]}") for symbol in closes for day in ("2024-03-04", "2024-03-05")]
    bars += [("2024-03-06", symbol, close, f"股票{symbol[5]}") for symbol, close in closes.items() if close]
    pl.DataFrame(bars, ["date", "symbol", "close", "股票名称"], orient="row").write_csv(tmp_path / "data.csv")
    return lambda *flags: cli("picks", "returns", "--top", 2, *flags)


def test_the_list_has_names_values_and_what_can_be_bought(morning):
    answer = morning("--json").json
    assert (answer["date"], answer["age_days"]) == ("2024-03-06", (date.today() - date(2024, 3, 6)).days)
    listed = [(pick["symbol"], pick["name"], round(pick["value"], 9), pick["can_buy"]) for pick in answer["picks"]]
    assert listed == [("600005.SH", "股票5", 0.1, False), ("600004.SH", "股票4", 0.03, True)]
    assert morning("--json", "--delay", 0).json["buy"] == ["600004.SH", "600003.SH"]
    shown = morning().stdout
    assert "limit-up" in shown
    assert "days old" in shown


@pytest.mark.parametrize(
    "content",
    [
        b"000002.SZ\n600003.SH\n",
        b"\xef\xbb\xbfsymbol\r\n2\r\nsh600003\r\n\r\n",
        b"000002.SZ,100\n600003.SH,200\n",
        b"1,000002.SZ\n2,600003.SH\n",
        b"000002.SZ, 600003.SH\n",
        b"symbol,date\n000002.SZ,2024-01-02\n600003.SH,2024-02-01\n",
        b"date,symbol,weight\n2024-01-02,600004.SH,1\n2024-02-01,000002.SZ,0.5\n2024-02-01,600003.SH,0.5\n",
        b"name,Ticker,bought\nA,000002.XSHE,2024-01-02\nB,600003.XSHG,2024-02-01\n",
        '证券代码,证券名称,股票余额\n="000002",万科,100\n600003,某股,200\n600004,已清仓,0\n合计,,300\n'.encode("gbk"),
    ],
)
def test_holdings_as_people_save_them(morning, tmp_path, content):
    (tmp_path / "held.csv").write_bytes(content)
    answer = morning("--json", "--holdings", "held.csv", "--keep", 3).json
    assert (answer["buy"], answer["sell"]) == (["600005.SH"], ["000002.SZ"])
    assert [pick["symbol"] for pick in answer["picks"]] == ["600005.SH", "600003.SH"]


@pytest.mark.parametrize("content", ["", "symbol\n"])
def test_holding_nothing(morning, tmp_path, content):
    (tmp_path / "held.csv").write_text(content)
    assert morning("--json", "--holdings", "held.csv").json["buy"] == ["600005.SH", "600004.SH"]


def test_a_saved_list_is_the_next_mornings_holdings(morning, tmp_path):
    (tmp_path / "held.txt").write_text("000001.SZ\n510300.SH\n")
    first = morning("--json", "--holdings", "held.txt", "--output", "list.csv").json
    assert first["sell"] == ["000001.SZ", "510300.SH"]
    assert "510300.SH" in first["warnings"][-1]
    again = morning("--json", "--holdings", "list.csv").json
    assert again["buy"] == again["sell"] == []


def test_bad_input_is_named(morning, cli, tmp_path):
    (tmp_path / "held.txt").write_text("AAPL\n")
    assert "none of 'AAPL'" in morning("--json", "--holdings", "held.txt").json["error"]
    assert "missing.txt" in morning("--json", "--holdings", "missing.txt").json["error"]
    assert "--keep 1 must be at least" in morning("--json", "--keep", 1).json["error"]
    assert "--top" in cli("picks", "returns", "--json").json["error"]
    assert "no values" in cli("picks", "ts_mean(close, 9)", "--top", 1, "--json").json["error"]


def test_a_screen_lists_only_those_that_pass(morning, cli):
    answer = cli("picks", "XG: C > REF(C, 1) * (1 + N / 1000);", "--param", "N=25", "--top", 4, "--json").json
    assert answer["buy"] == ["600004.SH", "600005.SH"]
    assert "Only 2 pass the screen" in answer["warnings"][-1]


@pytest.mark.parametrize(("formula", "universe"), [("signal", None), ("signal > 0", None), ("close", "signal > -9")])
def test_a_column_that_has_not_arrived_is_a_partial_day(formula, universe):
    arrived = (pl.col("date") < pl.col("date").max()) | (pl.col("symbol") < "000015")
    early = replace(PANEL, frame=PANEL.frame.with_columns(pl.when(arrived).then("signal")))
    with pytest.raises(InputError, match="partial: signal has values for"):
        picks(market(early, top=3, universe=universe), formula)
    assert picks(market(early, top=3), "delay(signal, 1)").buy == picks(market(top=3), "delay(signal, 1)").buy
