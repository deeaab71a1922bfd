import json
import os
import shutil
import tomllib

import pytest
from playwright.sync_api import expect, sync_playwright

from reproduce.commands.reporting import review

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


@pytest.fixture
def visit(browser):
    """Opens a page, which may ask for nothing but itself, and log no error."""
    context, faults = browser.new_context(offline=True), []

    def visit(address):
        page = context.new_page()
        page.on("request", lambda r: r.url.startswith(("data:", "file:")) or faults.append(r.url))
        page.on("pageerror", faults.append)
        page.on("console", lambda message: message.type == "error" and faults.append(message.text))
        page.goto(address)
        expect(page.locator("#count")).not_to_be_empty(timeout=60_000)
        return page

    yield visit
    context.close()
    assert not faults


@pytest.fixture
def page(visit, reported):
    return visit((reported / "report.html").as_uri())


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


def test_an_attempt_is_shown_with_its_mathematics_and_plot(page):
    page.select_option("#method", "reams-blind, seed 0")
    page.fill("#search", "18.01_Question_01")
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
    for part in ("> summary .written", ".program", ".output"):
        expect(page.locator(f".problem {part}")).to_have_text(markup)
    assert page.locator("#injected").count() == 0


@pytest.mark.parametrize("width", [340, 1500])
def test_nothing_runs_off_the_page_and_no_figure_is_empty(page, width):
    page.set_viewport_size({"width": width, "height": 800})
    page.fill("#search", "18.01_Question_01")
    page.select_option("#method", "reams")
    assert page.evaluate("document.documentElement.scrollWidth") <= width
    sizes = page.eval_on_selector_all("figure img", "all => all.map(img => img.naturalHeight)")
    assert len(sizes) >= 4
    assert min(sizes) > 100


def view_of(page):
    return page.evaluate(
        """() => [
            [...document.querySelectorAll("#filters select, #filters input")].map(e => e.value),
            [...document.querySelectorAll("details")].map(e => [e.open, e.firstChild.textContent]),
        ]"""
    )


def test_a_link_a_reload_and_back_all_keep_the_view(page, visit):
    start = view_of(page)
    page.select_option("#method", "reams")
    page.locator("#search").press_sequentially("18.0")
    page.locator(".problem > summary").nth(1).click()
    page.locator(".prompt > summary").first.click()
    page.wait_for_url(lambda url: url.count("open=") == 2)
    opened = view_of(page)
    assert view_of(visit(page.url)) == opened != start
    page.reload()
    expect(page.locator(".prompt[open]")).to_have_count(1)
    assert view_of(page) == opened

    page.click(".own-link")
    expect(page.locator("#count")).to_have_text("1 of 26 problems")
    assert listed(visit(page.url)) == listed(page) == {"18.02_Question_01"}
    page.go_back()
    expect(page.locator(".prompt[open]")).to_have_count(1)
    assert view_of(page) == opened
    page.go_back()
    expect(page.locator("#search")).to_have_value("")
    page.go_back()
    expect(page.locator("#method")).to_have_value("")
    assert view_of(page) == start


def test_the_focus_follows_a_link_each_time(page):
    for _ in range(2):
        page.locator(".point .explore a").first.press("Enter")
        expect(page.locator("#explorer")).to_be_focused()
        expect(page.locator("#filters")).to_be_in_viewport()
        page.keyboard.press("Tab")
        expect(page.locator("#set")).to_be_focused()
    page.locator(".point > a").first.press("Enter")
    expect(page.locator("#section-primary")).to_be_focused()


def test_the_replay_links_to_programs_that_are_counted_as_in_the_report(page, reported):
    replay = json.loads((reported / "results.json").read_text())["replays"][-1]
    page.get_by_role("link", name="the disputed ones").click()
    expect(page.locator("#verdict")).to_have_value("disputed")
    assert set() < listed(page) <= {name for names in replay["causes"].values() for name in names}
    page.select_option("#verdict", "correct")
    assert len(listed(page)) == replay["groups"]["automatic"]["correct"]
    page.select_option("#verdict", "manual")
    assert len(listed(page)) == replay["groups"]["manual"]["programs"]


@pytest.mark.parametrize(("media", "width"), [("screen", 1280), ("print", 700)])
def test_nothing_is_cut_on_a_desktop_or_on_a4(page, media, width):
    page.fill("#search", "18.02_Question_01")
    page.select_option("#method", "reams")
    page.set_viewport_size({"width": width, "height": 800})
    page.emulate_media(media=media)
    cut = page.eval_on_selector_all(
        ".scroll, pre, .written",
        """all => all
            .filter(e => e.scrollWidth > e.clientWidth + 1 || e.scrollHeight > e.clientHeight + 4)
            .map(e => e.closest("[id]").id)""",
    )
    assert cut == []
    expect(page.locator(".program").first).to_be_visible()


def test_the_dark_theme_is_for_screens_alone(page):
    def brightness():
        colours = page.eval_on_selector(
            "body", "e => [getComputedStyle(e).backgroundColor, getComputedStyle(e).color]"
        )
        return [int(colour[4:].partition(",")[0]) > 128 for colour in colours]

    assert brightness() == [True, False]
    page.emulate_media(color_scheme="dark")
    assert brightness() == [False, True]
    page.emulate_media(media="print")
    assert brightness() == [True, False]


def test_a_reviewer_enters_verdicts_and_saves_them_with_the_earlier_ones(
    visit, reported, tmp_path, graded_of, markup
):
    folder = shutil.copytree(reported, tmp_path / "run")
    earlier = graded_of(folder).overrules
    review(folder)
    page = visit((folder / "review.html").as_uri())
    first = page.locator("[data-item]").first
    reason = f'{markup} "é" \x7f 😀'
    first.get_by_label("correct").check()
    first.get_by_label("Reason").fill(reason)
    page.reload()
    expect(page.locator("#count")).to_contain_text("2 of ")
    with page.expect_download() as download:
        page.click("#save")
    download.value.save_as(folder / download.value.suggested_filename)

    item = first.get_attribute("data-item")
    saved = graded_of(folder).overrules
    assert saved == earlier | {item: saved[item]} and len(saved) == 2
    assert (saved[item].verdict, saved[item].reason) == ("correct", reason)
    assert tomllib.loads((folder / "overrules.toml").read_text("utf-8"))["format"] == 1


@pytest.fixture
def to_review(make_run):
    folder = make_run([("mathq", 13, ["zero-shot"])])
    review(folder, limit=4)
    return folder


def decide(page, place, verdict):
    section = page.locator("[data-item]").nth(place)
    section.get_by_label(verdict, exact=True).check()
    return section.get_attribute("data-item")


def saved(page, folder, graded_of):
    with page.expect_download() as download:
        page.click("#save")
    download.value.save_as(folder / "overrules.toml")
    return {item: overrule.verdict for item, overrule in graded_of(folder).overrules.items()}


def test_two_tabs_keep_each_others_verdicts(visit, to_review, graded_of):
    one, other = (visit((to_review / "review.html").as_uri()) for _ in range(2))
    entered = {decide(one, 0, "correct"): "correct", decide(other, 1, "wrong"): "wrong"}
    for page in (one, other):
        expect(page.locator("#count")).to_contain_text("2 of 4")
        assert saved(page, to_review, graded_of) == entered


def test_a_reason_with_no_verdict_is_pointed_out_before_saving(visit, to_review, graded_of):
    page = visit((to_review / "review.html").as_uri())
    box = page.get_by_label("Reason").nth(2)
    box.fill("A doubt.")
    page.reload()
    page.click("#save")
    expect(box).to_be_focused()

    item = decide(page, 2, "wrong")
    assert saved(page, to_review, graded_of) == {item: "wrong"}
    assert graded_of(to_review).overrules[item].reason == "A doubt."


def test_a_new_page_keeps_saved_and_unsaved_verdicts_and_obeys_the_file(
    visit, to_review, graded_of
):
    page = visit((to_review / "review.html").as_uri())
    first = decide(page, 0, "correct")
    saved(page, to_review, graded_of)
    unsaved = decide(page, 1, "wrong")
    file = to_review / "overrules.toml"
    file.write_text(file.read_text().replace('"correct"', '"approximate"'))

    review(to_review, limit=1, seed=1)
    page.reload()

    expect(page.locator(f"#item-{first}").get_by_label("only an estimate")).to_be_checked()
    assert saved(page, to_review, graded_of) == {first: "approximate", unsaved: "wrong"}
    decide(page, -1, "none yet")
    assert saved(page, to_review, graded_of) == {unsaved: "wrong"}
