"""The pages in a real browser, where there is a Chromium."""

import shutil

import pytest

from localagent.report.page import render_report
from localagent.runs.compare import compare
from localagent.runs.job import Setup
from localagent.runs.market import Market
from tests.scoring.markets import a_share_market, analysed

PANEL = a_share_market()
DESKTOP, PHONE = 1280, 360


@pytest.fixture(scope="module")
def browser():
    playwright = pytest.importorskip("playwright.sync_api")
    if not (chromium := shutil.which("chromium") or shutil.which("chromium-browser") or shutil.which("google-chrome")):
        pytest.skip("needs Chromium")
    with playwright.sync_playwright() as driver:
        yield driver.chromium.launch(executable_path=chromium)


@pytest.fixture
def opened(browser, tmp_path):
    """Opens a page offline. It must fit the width, fetch nothing and log no error."""
    pages, problems = [], []

    def open_page(html, width):
        (tmp_path / "page.html").write_text(html, encoding="utf-8")
        page = browser.new_page(viewport={"width": width, "height": 800}, offline=True, has_touch=width == PHONE)
        pages.append(page)
        page.on("console", lambda message: problems.append(message.text))
        page.on("pageerror", problems.append)
        page.on("request", lambda request: request.is_navigation_request() or problems.append(request.url))
        page.goto((tmp_path / "page.html").as_uri())
        assert page.evaluate("document.documentElement.scrollWidth") <= width
        return page

    yield open_page
    for page in pages:
        page.close()
    assert problems == []


@pytest.mark.parametrize(("width", "language"), [(DESKTOP, "en"), (PHONE, "zh")])
def test_a_chart_shows_its_values_under_the_pointer_or_a_finger(opened, width, language):
    analysis = analysed("signal > 1", PANEL, top=5)
    page = opened(render_report(expression="signal" * 40, analysis=analysis, language=language), width)
    strip, readout = (
        page.locator(".strips").first.locator("i").last,
        "strip => getComputedStyle(strip, '::after').content",
    )
    assert strip.evaluate(readout) == "none"
    strip.tap() if width == PHONE else strip.hover()
    assert f"{analysis.portfolios.top.net.total_return:.2%}" in strip.evaluate(readout)


@pytest.mark.parametrize("width", [DESKTOP, PHONE])
def test_a_comparison_sorts_and_names_the_pair_under_the_pointer(opened, width):
    result = compare(Market(Setup(), PANEL), [f"delay(signal, {days})" for days in range(1, 23)])
    page = opened(result.to_html(), width)
    page.get_by_role("button", name="3m").click()
    best_first = sorted(result.factors, key=lambda row: -row.rank_ic_3m)
    assert page.locator("summary").all_text_contents() == [row.name for row in best_first]
    page.locator("canvas").hover(position={"x": 2, "y": 2})
    strongest = result.sorted_by("rank_ic").factors[0].name
    assert page.text_content("#pointed") == f"{strongest} and {strongest}: 1.00"
