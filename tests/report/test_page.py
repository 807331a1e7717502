import re
import tomllib
from dataclasses import replace
from datetime import date
from html.parser import HTMLParser
from pathlib import Path

import polars as pl
import pytest

from localagent.agent.turn import Step
from localagent.panel.panel import Panel
from localagent.report import words
from localagent.report.page import write_report
from localagent.report.provenance import Provenance
from localagent.scoring.figures import significant
from localagent.scoring.scorer import Metrics
from localagent.search.outcome import Fold, Member, RunnerUp, SearchOutcome
from tests.scoring.markets import a_share_market, analysed, rough_market

PANEL = rough_market()
MARKUP = '</title><b class="mine">银行 & {{ 7 * 7 }}</b>'


class Page(HTMLParser):
    def __init__(self, path):
        super().__init__()
        self.text, self.tags, self.attributes = "", [], []
        self.feed(path.read_text(encoding="utf-8"))
        self.text = " ".join(self.text.split())

    def handle_starttag(self, tag, attrs):
        self.tags.append(tag)
        self.attributes += attrs

    def handle_data(self, data):
        self.text += f" {data}"


@pytest.fixture
def report(tmp_path):
    def written(**parts):
        write_report(tmp_path / "report.html", **{"expression": "noise", "analysis": None, **parts})
        return Page(tmp_path / "report.html")

    return written


def member(expression):
    return Member(expression=expression, reading=expression, weight=0.25, turnover=0.4, t=3.2, loss=0.0012)


def outcome(**changes):
    facts = {
        "expression": "noise",
        "objective": "residual_rank_ic",
        "trials": 2000,
        "search_start": date(2020, 1, 2),
        "search_end": date(2021, 6, 30),
        "metrics": Metrics(rank_ic=0.0511),
        "score": 0.0422,
        "luck": 0.0233,
        "runners_up": [RunnerUp(expression="-close", score=0.0355)],
        "holdout_start": date(2021, 7, 1),
        "holdout_end": date(2021, 12, 31),
        "holdout": Metrics(rank_ic=0.0044),
        "holdout_score": 0.0031,
        "holdout_standard_error": 0.01,
        "p_value": 0.378,
        "verdict": "not_supported",
        "reason": "The holdout score could be chance.",
    }
    return SearchOutcome(**facts | changes)


def test_the_page_stands_alone_and_shows_the_scores(report):
    analysis = analysed("noise", PANEL)
    page = report(analysis=analysis, simulated=True)
    assert [label for name, label in page.attributes if name == "aria-label"] == [
        "Cumulative rank IC",
        "Return by quantile",
        "Long-short",
        "Long-only excess",
        "Decay",
        "Rank IC by year",
    ]
    assert "script" not in page.tags
    assert not {"src", "href"} & dict(page.attributes).keys()
    assert f"Rank IC {analysis.metrics.rank_ic:.4f}" in page.text
    assert f"after costs {analysis.portfolios.long_short.net.annual_return:.1%}" in page.text
    assert "Simulated market" in page.text
    assert "no clear link" in page.text


def test_the_summary_says_which_way_a_factor_points(report):
    future = pl.col("close").shift(-6).over("symbol") / pl.col("close") + 0.2 * pl.col("noise")
    page = report(analysis=analysed("-future", Panel(PANEL.frame.with_columns(future=future))))
    assert "Higher values were followed by lower 5-day returns" in page.text


def test_outside_text_stays_text(report):
    control = f"noise + (sector == '{MARKUP}')"
    page = report(
        expression=MARKUP,
        request=MARKUP,
        reading=MARKUP,
        warnings=[MARKUP],
        provenance=Provenance(data=MARKUP, universe=MARKUP, price_basis=MARKUP, survivors_only=True),
        analysis=analysed("noise", PANEL, controls=(control,)),
        steps=[Step(thought=MARKUP, action=MARKUP, action_input={MARKUP: MARKUP}, observation=MARKUP)],
        search=outcome(reason=MARKUP, runners_up=[RunnerUp(expression=MARKUP, score=0)], factors=[member(MARKUP)] * 2),
    )
    assert page.text.count(MARKUP) == 21
    assert ("class", "mine") not in page.attributes


def test_a_search_sets_the_holdout_beside_the_search_period(report):
    text = report(analysis=analysed("noise", PANEL), search=outcome()).text
    for shown in ("Not supported", "Score 0.0422 0.0031", "0.0511 0.0044", "2,000", "0.0233", "-close 0.0355", "0.378"):
        assert shown in text
    assert "Score 0.0422 –" in report(search=outcome(holdout_score=None, p_value=None)).text


def test_a_set_shows_its_members_and_its_walk_forward(report):
    fold = Fold(start=date(2021, 1, 4), end=date(2021, 6, 30), factors=7, score=0.031, standard_error=0.009)
    text = report(search=outcome(factors=[member("open"), member("volume")], walk_forward=[fold])).text
    assert "volume volume 0.250 3.2 0.0012 40%" in text
    assert "2021-01-04 2021-06-30 7 0.0310 0.0090" in text


def test_a_run_without_a_factor(report):
    page = report(expression=None, request="low P/E \udcff", warnings=["The data has no pe column."])
    assert "ended without a factor" in page.text
    assert "no pe column" in page.text
    assert "svg" not in page.tags


@pytest.mark.parametrize(("days", "stocks", "charts"), [(70, 1, 0), (7, 24, 3), (9, 24, 6)])
def test_little_data_draws_what_it_can(report, days, stocks, charts):
    assert report(analysis=analysed("close", rough_market(stocks=stocks, days=days))).tags.count("svg") == charts


def test_the_backtest_its_years_and_the_latest_list(report):
    analysis = analysed("signal", a_share_market(), top=5)
    provenance = Provenance(data="bars.csv", universe="age() > 5", price_basis="as traded", survivors_only=True)
    page, top, best = (
        report(analysis=analysis, provenance=provenance),
        analysis.portfolios.top,
        analysis.latest.picks[0],
    )
    year = top.by_year[2021]
    assert f"2021 {year.gross:.1%} {year.net:.1%} {year.benchmark:.1%} {year.excess:.1%}" in page.text
    assert f"{best.symbol} {best.name} 1 {significant(best.value)}" in page.text
    assert "Data bars.csv Universe age() > 5 Prices as traded Survivors only yes" in page.text
    assert page.text.index("Long-only excess") < page.text.index("Long-short")
    last_point = f"{top.end}\nExcess  {top.excess.total_return:.2%}"
    assert ("data-values", last_point) in page.attributes


@pytest.mark.parametrize("formula", ["signal > 1", "-returns"])
@pytest.mark.parametrize("searched", [False, True])
def test_a_chinese_page_has_no_english_prose(report, formula, searched):
    panel = replace(a_share_market(), frequency="weekly" if searched else "daily")
    analysis = analysed(formula, panel, top=5, keep=8, sell_tax_bps=5, trade_at="open", controls=("volume",))
    page = report(
        analysis=analysis.model_copy(update={"warnings": ()}),
        search=outcome(reason="") if searched else None,
        provenance=Provenance(
            data="the simulated market",
            universe=None,
            price_basis="as traded (estimated), adjusted from volume",
            survivors_only=True,
        ),
        language="zh",
    )
    prose = page.text.rpartition("}")[2]
    assert "前 5 只股票的回测" in prose
    assert set(re.findall(r"\b[a-z]{3,}\b", prose)) <= {"noise", "volume", "close", "localagent", "picks"}


def test_every_phrase_of_the_report_has_its_chinese():
    folder = Path(words.__file__).parent
    sources = "".join(path.read_text(encoding="utf-8") for path in (*folder.glob("*.html"), *folder.glob("*.py")))
    phrases = {re.sub(r'"\s+"', "", text) for text in re.findall(r'\b_\(\s*"((?:[^"]|"\s+")+)"', sources)}
    chinese = tomllib.loads((folder / "chinese.toml").read_text(encoding="utf-8"))
    assert len(phrases) > 100
    assert phrases <= chinese.keys()
    for english, translation in chinese.items():
        assert set(re.findall(r"{\w+}", english)) - {"{s}"} == set(re.findall(r"{\w+}", translation))
