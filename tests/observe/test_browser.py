"""The page in headless Chromium, at the width of a small phone."""

import shutil
from contextlib import contextmanager
from dataclasses import replace

import pytest
from playwright.sync_api import expect, sync_playwright

from processor.observe.metrics import Metrics
from processor.observe.page import live
from processor.observe.page.file_report import FileReport
from processor.observe.server import serving
from processor.report import Report
from tests.conftest import require
from tests.observe.streams import FIELD, KEY, SHAPES, VALUE, hostile, shaped

WIDTH = 360
# Those of the page's own elements that reach past the screen or out of their card.
OVERFLOWING = """() => [...document.querySelectorAll("body *:not(.chart *)")].filter((each) => {
  const box = each.parentElement.closest(".card") ?? document.documentElement;
  return each.getBoundingClientRect().right > box.getBoundingClientRect().right + 1;
}).map((each) => each.outerHTML.slice(0, 80))"""

expect.set_options(timeout=60_000)


@pytest.fixture(scope="module")
def browser():
    require(path := shutil.which("chromium"), "install Chromium")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=path, args=["--disable-gpu"])


@pytest.fixture(autouse=True)
def _no_cache(monkeypatch):
    monkeypatch.setattr(live, "FRESH_S", 0)
    monkeypatch.setattr(live, "LONGEST_FRESH_S", 0)


@contextmanager
def visiting(browser, address, **options):
    """Fails if the page logs an error, or asks for anything that is not under `address`."""
    errors, requests = [], []
    with browser.new_context(viewport={"width": WIDTH, "height": 740}, **options) as context:
        tab = context.new_page()
        tab.on("console", lambda line: line.type == "error" and errors.append(line.text))
        tab.on("pageerror", errors.append)
        tab.on("request", lambda request: requests.append(request.url))
        tab.goto(address)
        yield tab
    assert errors == []
    assert [url for url in requests if not url.startswith(address)] == []


def assert_fits(tab):
    assert tab.evaluate("() => document.documentElement.scrollWidth") <= WIDTH
    assert tab.evaluate(OVERFLOWING) == []


def assert_shows_markup_as_text(tab):
    expect(tab.locator("#episodes")).to_contain_text(KEY)
    expect(tab.locator("#map .annotation")).to_have_count(2)
    expect(tab.locator("#source")).to_have_text(FIELD)
    expect(tab.locator("#episodes")).to_contain_text(FIELD)
    for text in (FIELD, f"mode={VALUE}", "100%"):
        expect(tab.locator("#clusters")).to_contain_text(text)
    # The second trace is the rings around the drifting device's records.
    ring = tab.locator("#map .trace").nth(1).locator(".point").first
    ring.hover(force=True)
    expect(tab.locator("#pointed")).to_contain_text(KEY)
    assert tab.locator("img, a, b:text-is('pump')").count() == 0
    assert_fits(tab)


def test_the_live_page_from_no_model_to_drift_and_trouble(browser):
    metrics, page = Metrics(), live.LivePage(FIELD)
    with (
        serving(metrics, "127.0.0.1", 0, page) as port,
        visiting(browser, f"http://127.0.0.1:{port}/") as tab,
    ):
        expect(tab.get_by_text("No model yet")).to_be_visible()
        page.observe(replace(hostile()[4], ready=True))
        expect(tab.locator("#tiles")).to_contain_text("Baseline50%")
        expect(tab.locator("#status")).to_have_text("Live")
        page.observe(hostile()[-1])
        metrics.observe(Report(paused_by=VALUE))
        expect(tab.locator("#troubles")).to_have_text(VALUE)
        assert_shows_markup_as_text(tab)
        first, second = tab.locator("#clusters button").all()
        first.drag_to(second)
        first.hover()
        tab.mouse.down()
        tab.evaluate("() => draw()")  # a refresh in the middle of a click
        tab.mouse.up()
        expect(tab.locator("#map .annotation")).to_have_count(1)


def test_a_report_needs_nothing_but_itself(browser, tmp_path):
    report = FileReport(FIELD)
    for each in hostile():
        report.observe(each)
    (path := tmp_path / "report.html").write_bytes(report.html())
    with visiting(browser, path.as_uri(), color_scheme="dark") as tab:
        expect(tab.locator("#status")).to_have_text("Report")
        assert_shows_markup_as_text(tab)
        assert tab.locator("#cost .js-line, #drift .js-line").count() == 2

        def ranges():
            return tab.evaluate("() => [byId('map').layout.xaxis.range, frame.x]")

        box = tab.locator("#map").bounding_box()
        tab.mouse.move(box["x"] + 80, box["y"] + 80)
        tab.mouse.down()
        tab.mouse.move(box["x"] + 180, box["y"] + 180, steps=3)
        tab.mouse.up()
        tab.wait_for_function("() => frame.zoom")
        tab.evaluate("() => draw()")
        (low, high), (whole_low, whole_high) = ranges()
        assert whole_low < low < high < whole_high


def test_it_follows_the_model_through_every_shape(browser):
    page = live.LivePage("pumps")
    with (
        serving(Metrics(), "127.0.0.1", 0, page) as port,
        visiting(browser, f"http://127.0.0.1:{port}/") as tab,
    ):
        for name, (_, k, width) in SHAPES.items():
            page.observe(shaped(name)[-1])
            expect(tab.locator("#tiles")).to_contain_text(f"Clusters{k}in {width:,} feature")
            expect(tab.locator("#map .trace").last.locator(".point")).to_have_count(k)
            assert tab.locator("#clusters tr").count() == k
            assert not {"NaN", "undefined", "null"} & set(tab.inner_text("main").split())
            assert_fits(tab)
        page.observe(replace(hostile()[-1], drift=None))
        expect(tab.locator("#tiles")).to_contain_text("Not watched")
        expect(tab.locator("#map .annotation")).to_have_count(2)
