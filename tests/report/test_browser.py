import json
import os
import shutil

import pytest
from playwright.sync_api import expect, sync_playwright

BROWSERS = ("chromium", "chromium-browser", "google-chrome")


@pytest.fixture(scope="module")
def browser():
    path = next(filter(None, map(shutil.which, BROWSERS)), None)
    if path is None:
        if os.environ.get("CI"):
            pytest.fail("needs chromium on PATH; nothing is skipped in CI", pytrace=False)
        pytest.skip("needs chromium on PATH")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=path, timeout=120_000)


@pytest.fixture(scope="module")
def opened(browser, reported):
    """One page for all these tests. It may ask for nothing but itself, and log no error."""
    page = browser.new_context(offline=True).new_page()
    faults = []
    page.on("request", lambda r: r.url.startswith(("data:", "file:")) or faults.append(r.url))
    page.on("pageerror", faults.append)
    page.on("console", lambda message: message.type == "error" and faults.append(message.text))
    page.goto((reported / "report.html").as_uri())
    expect(page.locator("#count")).to_have_text("26 of 26 problems", timeout=60_000)
    return page, faults


@pytest.fixture
def page(opened):
    page, faults = opened
    page.fill("#search", "")
    page.select_option("#set", "mathq")
    yield page
    assert not faults


def listed(page):
    return set(page.locator(".problem > summary > .strong").all_text_contents())


def test_filters_agree_with_the_scores(page, reported):
    results = json.loads((reported / "results.json").read_text())
    solved = {
        score["method"]: {
            name
            for name, mark in zip(results["problems"]["mathq"], score["marks"], strict=True)
            if mark == "1"
        }
        for score in results["scores"]
        if score["set"] == "mathq"
    }
    page.select_option("#method", "reams")
    page.select_option("#verdict", "correct")
    assert listed(page) == solved["reams"]
    page.select_option("#verdict", "")
    page.select_option("#rival", "codex-few-shot")
    assert listed(page) == solved["reams"] ^ solved["codex-few-shot"] != set()
    page.select_option("#set", "gsm8k")
    page.click("#table-comparisons a")
    expect(page.locator("#rival")).to_have_value("codex-few-shot")
    assert listed(page) == solved["reams"] ^ solved["codex-few-shot"]
    page.select_option("#set", "gsm8k")
    page.select_option("#category", "18.01")
    assert listed(page) == {"18.01_Question_01"}


def test_table_5_opens_an_attempt_with_its_mathematics_and_plot(page):
    page.click("#table-paper-table-5 a")
    expect(page.locator("#count")).to_have_text("1 of 26 problems")
    page.select_option("#method", "reams-blind, seed 0")
    problem = page.locator(".problem")
    question = problem.locator(".written").first
    expect(question).to_contain_text("A pen costs $5 and a pad $6.")
    above, below = (part.bounding_box() for part in question.locator("mfrac > *").all())
    assert above["y"] < below["y"]
    for words in ("Reasoning", "import sympy", "and the key has 0"):
        expect(problem).to_contain_text(words)
    expect(problem.locator(".plot")).to_have_js_property("naturalWidth", 200)
    problem.locator(".prompt summary").first.click()
    expect(problem.locator(".prompt pre").first).to_contain_text("\\frac")


def test_text_stays_text(page, markup):
    page.fill("#search", "18.02_Question_01")
    page.select_option("#method", "zero-shot")
    for part in (".written", ".program", ".output"):
        expect(page.locator(f".problem {part}")).to_have_text(markup)
    assert page.locator("#injected").count() == 0


@pytest.mark.parametrize("width", [340, 1500])
def test_nothing_runs_off_the_page_and_no_figure_is_empty(page, width):
    page.set_viewport_size({"width": width, "height": 800})
    page.fill("#search", "18.01_Question_01")
    page.select_option("#method", "reams")
    assert page.evaluate("document.documentElement.scrollWidth") <= width
    sizes = page.eval_on_selector_all("figure img", "all => all.map(img => img.naturalHeight)")
    assert len(sizes) >= 8
    assert min(sizes) > 100
