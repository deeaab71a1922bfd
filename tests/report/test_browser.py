import json
import os
import re
import shutil
import subprocess
import time
import tomllib
from dataclasses import replace

import pytest
from playwright.sync_api import expect, sync_playwright

from reproduce.commands.reporting import review
from reproduce.report.explorer import pack
from reproduce.report.render.document import Column, Document, Table, numbered
from reproduce.report.render.page import render_page

BROWSERS = {
    "chromium": ("chromium", "chromium-browser", "google-chrome"),
    "firefox": ("firefox-esr", "firefox"),
}
# Playwright cannot do that in a stock Firefox.
emulates_media = pytest.mark.parametrize("browser", ["chromium"], indirect=True)


@pytest.fixture(scope="module")
def downloads(tmp_path_factory):
    return tmp_path_factory.mktemp("downloads")


@pytest.fixture(scope="module", params=BROWSERS)
def browser(request, downloads):
    name = request.param
    path = next(filter(None, map(shutil.which, BROWSERS[name])), None)
    if path is None:
        if os.environ.get("CI"):
            pytest.fail(f"needs {name} on PATH; nothing is skipped in CI", pytrace=False)
        pytest.skip(f"needs {name} on PATH")
    # This channel drives a stock Firefox. The default needs Playwright's patched build.
    channel = "moz-firefox" if name == "firefox" else None
    with sync_playwright() as playwright:
        yield playwright[name].launch(
            executable_path=path, channel=channel, downloads_path=downloads, timeout=120_000
        )


@pytest.fixture
def visit(browser):
    """Opens a page, which may ask for nothing but itself, and log no error."""
    context, faults = browser.new_context(offline=True), []

    def visit(address):
        page = context.new_page()
        page.on("request", lambda r: r.url.startswith(("data:", "file:")) or faults.append(r.url))
        page.on("pageerror", lambda error: faults.append(error))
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


def until(holds):
    deadline = time.monotonic() + 20
    while not (found := holds()):
        assert time.monotonic() < deadline
        time.sleep(0.05)
    return found


def go_back(page):
    """Playwright's own waits for a load, which Firefox does not report within a page."""
    page.evaluate(
        "new Promise(done => { addEventListener('hashchange', () => done()); history.back(); })"
    )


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
    for one, other in (("reams", "codex-few-shot"), ("codex-few-shot", "reams")):
        page.select_option("#only", "")
        only = solved[one] - solved[other]
        expect(page.locator("#count")).to_contain_text(f" {len(only)} solved only by {one}")
        page.select_option("#only", label=one)
        assert listed(page) == only != set()
    page.select_option("#set", "gsm8k")
    page.select_option("#category", "18.01")
    assert listed(page) == {"18.01_Question_01"}


def test_the_plot_filter_parts_the_problems(page):
    everything = listed(page)
    page.select_option("#plot", "drawn")
    assert listed(page) == {"18.01_Question_01"}
    page.select_option("#plot", "none")
    assert listed(page) == everything - {"18.01_Question_01"}


def test_an_address_never_loses_a_filter_in_silence(page):
    page.evaluate("location.hash = 'explorer?method=resample&verdict=correct'")
    expect(page.locator("#method")).to_have_value("resample, seed 0")
    badges = page.locator(".problem > summary > .badge").all_text_contents()
    assert set(badges) == {"resample, seed 0: correct"}
    page.evaluate("location.hash = 'explorer?method=absent'")
    expect(page.locator("#method :checked")).to_have_text("absent (none here)")
    assert not listed(page)


def test_an_attempt_is_shown_with_its_mathematics_and_plot(page):
    page.select_option("#method", "reams-blind, seed 0")
    page.fill("#search", "18.01_Question_01")
    problem = page.locator(".problem")
    question = problem.locator(".written").first
    expect(question).to_contain_text("A pen costs $5 and a pad $6.")
    above, below = (part.bounding_box() for part in question.locator("mfrac > *").all())
    assert above["y"] < below["y"]
    for words in ("Reasoning", "import sympy", "and the key has 0", "A person wrote or fixed"):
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


@pytest.mark.parametrize("width", [340, 1280, 1500])
def test_the_page_fits_and_can_be_read_at_any_width(page, width):
    page.set_viewport_size({"width": width, "height": 800})
    page.fill("#search", "18.01_Question_01")
    page.select_option("#method", "reams")
    assert page.evaluate("document.documentElement.scrollWidth") <= width
    sizes = page.eval_on_selector_all("figure img", "all => all.map(img => img.naturalHeight)")
    assert len(sizes) >= 4
    assert min(sizes) > 100
    # A chart is 6.6 inches wide, with labels of 8 points.
    assert page.locator("figure img").first.bounding_box()["width"] * 8 / (6.6 * 72) > 10
    squeezed = page.eval_on_selector_all(
        "#method, #rival",
        """all => all.filter(select => {
            const given = select.offsetWidth;
            select.style.width = "max-content";
            return select.offsetWidth > given + 1;
        }).length""",
    )
    assert not squeezed
    page.locator("#filters").scroll_into_view_if_needed()
    if width < 1408:
        expect(page.locator("nav")).not_to_be_in_viewport()
        expect(page.locator("#up")).to_be_in_viewport()
        page.click("#up")
    expect(page.locator("nav")).to_be_in_viewport()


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
    linked = visit(page.url)
    assert listed(linked) == listed(page) == {"18.02_Question_01"}
    linked.click("#all")
    assert view_of(linked)[0] == opened[0]
    go_back(page)
    expect(page.locator(".prompt[open]")).to_have_count(1)
    assert view_of(page) == opened
    go_back(page)
    expect(page.locator("#search")).to_have_value("")
    go_back(page)
    expect(page.locator("#method")).to_have_value("")
    assert view_of(page) == start


def test_a_shared_address_a_reload_and_back_all_find_the_place(page, visit):
    def is_back_at(top):
        expect(page.locator("#count")).not_to_be_empty()
        until(lambda: abs(page.evaluate("scrollY") - top) < 3)

    page.locator(".problem > summary").nth(20).click()
    page.wait_for_url(lambda url: "open=" in url)
    expect(visit(page.url).locator(".problem[open] > summary")).to_be_in_viewport()
    page.bring_to_front()
    top = page.evaluate("scrollBy(0, 123), scrollY")
    until(lambda: page.evaluate("history.state.top") == top)
    page.reload()
    is_back_at(top)

    for link in (".own-link", "#table-comparisons a", ".point > a"):
        top = page.locator(link).first.evaluate("a => (a.scrollIntoView(), scrollY)")
        page.locator(link).first.press("Enter")
        until(lambda top=top: page.evaluate("scrollY") != top)
        go_back(page)
        is_back_at(top)


def test_the_focus_follows_a_link_each_time(page):
    for _ in range(2):
        page.locator(".point .explore a").first.press("Enter")
        expect(page.locator("#explorer")).to_be_focused()
        expect(page.locator("#filters")).to_be_in_viewport()
        page.keyboard.press("Tab")
        expect(page.locator("#set")).to_be_focused()
    link = page.locator(".point > a").first
    link.press("Enter")
    expect(page.locator(link.get_attribute("href"))).to_be_focused()


def test_the_replay_links_to_programs_that_are_counted_as_in_the_report(page, reported):
    replay = json.loads((reported / "results.json").read_text())["replays"][-1]
    page.get_by_role("link", name="the disputed ones").click()
    expect(page.locator("#verdict")).to_have_value("disputed")
    assert set() < listed(page) <= {name for names in replay["causes"].values() for name in names}
    page.select_option("#verdict", "correct")
    assert len(listed(page)) == replay["groups"]["automatic"]["correct"]
    page.select_option("#verdict", "manual")
    assert len(listed(page)) == replay["groups"]["manual"]["programs"]


@emulates_media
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


@emulates_media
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


WIDE = "+".join(f"{number}x" for number in range(100, 130)) + "=98765"
EXPLANATION = f"""### Plan
1. **Add** a*b + c*d, as in $x_1 * y_1$.
2. See ![this](plot.png), [that](page.html) and <b id="injected">more</b>.

$${WIDE}$$"""


@pytest.fixture
def explained(make_run, rewrite, graded_of):
    """A page of tables, and a run with explanations in Markdown that has lost its picture."""

    def explain(record):
        calls = [replace(call, completion=EXPLANATION) for call in record.calls]
        return record.model_copy(update={"calls": tuple(calls)})

    folder = make_run([("mathq", 13, ["reams-blind"])], chance=1)
    rewrite(folder, "records", explain)
    shutil.rmtree(folder / "plots")
    tables = (Table(f"t{n}", "Caption", [Column("Head")], [["Cell"]] * n) for n in range(1, 25))
    document = Document("Title", "", tuple(numbered(tables)))
    (folder / "report.html").write_text(render_page(document, {}, pack(graded_of(folder))), "utf-8")
    return folder


@pytest.fixture
def explanation(visit, explained):
    view = "#explorer?method=reams-blind&problem=18.01_Question_01"
    return visit((explained / "report.html").as_uri() + view)


def test_an_explanation_shows_its_markdown_but_no_markup_of_its_own(explanation):
    shown = explanation.locator(".markdown")
    expect(shown.get_by_role("heading")).to_have_text("Plan")
    expect(shown.locator("li strong")).to_have_text("Add")
    expect(shown.locator("li").first).to_contain_text("a*b + c*d")
    expect(shown.locator("li").last).to_have_text(EXPLANATION.splitlines()[2].removeprefix("2. "))
    expect(shown.locator("math")).to_have_count(2)
    expect(shown.locator("a, img, b")).to_have_count(0)


def test_a_lost_picture_gives_way_to_its_program_and_a_command(explanation, explained, visit):
    expect(explanation.locator(".attempt")).to_contain_text("reams regrade")
    review(explained, sample=True)
    page = visit((explained / "review.html").as_uri())
    expect(page.locator("[data-item]", has_text="reams regrade")).to_contain_text("import sympy")

    page.set_viewport_size({"width": 340, "height": 800})
    assert page.evaluate("document.documentElement.scrollWidth") <= 340
    assert page.locator("#save").evaluate(
        "e => e.scrollWidth <= e.clientWidth && e.scrollHeight <= e.clientHeight"
    )


def test_print_keeps_formulas_whole_and_captions_with_their_tables(explanation):
    printed = explanation.pdf(format="A4")
    text = subprocess.check_output(["pdftotext", "-layout", "-", "-"], input=printed).decode()
    assert "98765" in text
    pages = [re.findall("Caption|Head|Cell", page) for page in text.split("\f")]
    assert {page[-1] for page in pages if page} == {"Cell"}


@emulates_media
def test_a_printed_verdict_needs_no_background(explanation):
    explanation.emulate_media(media="print")
    expect(explanation.locator(".badge.correct").first).to_have_css("color", "rgb(0, 90, 140)")


@pytest.fixture
def saved(downloads, graded_of):
    """Presses the button, and gives the verdicts that the run then has."""

    def saved(page, folder):
        page.click("#save")
        # Firefox reports no download of a blob. A finished file has its own suffix, or none.
        (file,) = until(
            lambda: [
                f for f in downloads.iterdir() if f.suffix in ("", ".toml") and f.stat().st_size
            ]
        )
        if page.context.browser.browser_type.name == "firefox":
            assert file.name == "overrules.toml"
        shutil.move(file, folder / "overrules.toml")
        return {item: overrule.verdict for item, overrule in graded_of(folder).overrules.items()}

    return saved


def test_a_reviewer_enters_verdicts_and_saves_them_with_the_earlier_ones(
    visit, reported, tmp_path, graded_of, markup, saved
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
    saved(page, folder)

    item = first.get_attribute("data-item")
    now = graded_of(folder).overrules
    assert now == earlier | {item: now[item]} and len(now) == 2
    assert (now[item].verdict, now[item].reason) == ("correct", reason)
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


def test_two_tabs_keep_each_others_verdicts(visit, to_review, saved):
    one, other = (visit((to_review / "review.html").as_uri()) for _ in range(2))
    entered = {decide(one, 0, "correct"): "correct", decide(other, 1, "wrong"): "wrong"}
    for page in (one, other):
        expect(page.locator("#count")).to_contain_text("2 of 4")
        assert saved(page, to_review) == entered


def test_a_reason_with_no_verdict_is_pointed_out_before_saving(visit, to_review, graded_of, saved):
    page = visit((to_review / "review.html").as_uri())
    box = page.get_by_label("Reason").nth(2)
    box.fill("A doubt.")
    page.reload()
    page.click("#save")
    expect(box).to_be_focused()

    item = decide(page, 2, "wrong")
    assert saved(page, to_review) == {item: "wrong"}
    assert graded_of(to_review).overrules[item].reason == "A doubt."


def test_a_new_page_keeps_saved_and_unsaved_verdicts_and_obeys_the_file(visit, to_review, saved):
    page = visit((to_review / "review.html").as_uri())
    first = decide(page, 0, "correct")
    saved(page, to_review)
    unsaved = decide(page, 1, "wrong")
    file = to_review / "overrules.toml"
    file.write_text(file.read_text().replace('"correct"', '"approximate"'))

    review(to_review, limit=1, seed=1)
    page.reload()

    expect(page.locator(f"#item-{first}").get_by_label("only an estimate")).to_be_checked()
    assert saved(page, to_review) == {first: "approximate", unsaved: "wrong"}
    decide(page, -1, "none yet")
    assert saved(page, to_review) == {unsaved: "wrong"}
