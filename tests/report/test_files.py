import csv
import json
import os
import re
import shutil
import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import pytest

from reams.base.files import KIT
from reams.methods.prompts import Prompts
from reams.models.model import Origin
from reams.problems.sets import load_problems
from reproduce.analysis.results import Results
from reproduce.config.profile import load_profile
from reproduce.report.build import write_report
from reproduce.report.explorer import picture
from reproduce.report.frame import compose as composing
from reproduce.report.frame.compose import compose
from reproduce.report.render.document import Chart, Listings, Paragraph, Table
from reproduce.report.render.mathematics import with_mathematics
from reproduce.report.topics import provenance
from reproduce.report.topics.grading import measurements
from reproduce.report.writing.topic import Topic
from reproduce.store.folder import read_manifest, write_manifest
from reproduce.store.records import IsolationFacts
from tests.synthetic_run import FULL, summary

SYSTEMS = ["zero-shot", "reams", "codex-few-shot", "resample"]


def contents(folder):
    return {str(p.relative_to(folder)): p.read_bytes() for p in folder.rglob("*") if p.is_file()}


def table(folder, name):
    with (folder / "tables" / f"{name}.csv").open(encoding="utf-8", newline="") as file:
        return list(csv.DictReader(file))


@pytest.fixture
def blocks_of(graded_of):
    def blocks_of(folder):
        graded = graded_of(folder)
        return compose(graded, Results(graded)).blocks

    return blocks_of


def test_results_have_the_public_shape(reported):
    results = json.loads((reported / "results.json").read_text())
    assert results["format"] == 1
    assert results["scores"][0].keys() >= {
        "set",
        "method",
        "seed",
        "solved",
        "n",
        "interval",
        "by_category",
    }
    assert results["comparisons"][0].keys() >= {"set", "a", "b", "only_a", "only_b", "p", "p_holm"}
    assert results["claims"][0].keys() >= {"id", "verdict", "evidence"}


def test_the_same_records_give_the_same_bytes_with_no_slow_import(reported, tmp_path):
    copy = tmp_path / "elsewhere"
    shutil.copytree(reported, copy, ignore=shutil.ignore_patterns("re*t*.*", "tables", "figures"))
    assert not (copy / "results.json").exists()
    records = (copy / "records.jsonl").read_bytes().splitlines(keepends=True)
    (copy / "records.jsonl").write_bytes(b"".join(reversed(records)))
    program = (
        "import sys;"
        "from reproduce.cli import reams_app;"
        "reams_app()(['report', sys.argv[1]], standalone_mode=False);"
        "print(any(slow in sys.modules for slow in ('torch', 'pandas', 'scipy.stats')))"
    )
    command = [sys.executable, "-c", program, copy]
    done = subprocess.run(
        command, env=os.environ | {"PYTHONHASHSEED": "7"}, capture_output=True, text=True
    )
    assert done.stdout == f"{copy / 'report.html'}\nFalse\n", done.stderr
    ours, theirs = contents(reported), contents(copy)
    assert ours.keys() == theirs.keys()
    assert [name for name in ours if ours[name] != theirs[name]] == ["records.jsonl"]


def test_every_table_and_figure_comes_in_both_forms(reported, blocks_of):
    blocks = blocks_of(reported)
    figures = {block.name for block in blocks if isinstance(block, Chart)}
    assert figures >= {"headline", "ppo-curves"}
    for name in figures:
        assert (reported / "figures" / f"{name}.pdf").read_bytes().startswith(b"%PDF")
        assert "<text" in (reported / "figures" / f"{name}.svg").read_text("utf-8")
    for block in blocks:
        if isinstance(block, Table):
            assert len(table(reported, block.name)) == sum(len(row) > 1 for row in block.rows)
            assert "\\bottomrule" in (reported / "tables" / f"{block.name}.tex").read_text("utf-8")
            assert all(len(row) in (1, len(block.columns)) for row in block.rows)


def test_table_1_sets_published_beside_measured(reported):
    row = table(reported, "paper-tables-1-and-2")[0]
    score = json.loads((reported / "results.json").read_text())["scores"][0]["by_category"]["18.01"]
    assert row["REAMS zero-shot: Published"] == "76% (55–91)"
    assert row["REAMS zero-shot: Measured (detail)"] == f"{score['solved']}/{score['n']}"


def test_every_table_of_scores_names_its_models_and_keeps_gated_scores_apart(reported, blocks_of):
    score = re.compile(r"^[<>]?\d+%( to \d+%)?( \(\d+–\d+\))?$")
    checked = 0
    for block in blocks_of(reported):
        if not isinstance(block, Table):
            continue
        rows = [row for row in block.cells if len(row) > 1]
        for index, column in enumerate(block.columns):
            if "crashed" in column.title.lower():
                continue
            if gated := {"†" in row[0].text for row in rows if score.match(row[index].text)}:
                checked += 1
                # The table of solve rates has a block of rows for each kind.
                assert len(gated) == 1 or block.name in ("solve-rates", "scores"), (
                    block.name,
                    column.title,
                )
                assert re.search("stand-in|Codex", block.note), block.name
    assert checked > 30


def test_the_first_page_is_as_it_was(reported, blocks_of):
    """The one test of the wording. If you change that on purpose, write `page` to the file."""
    blocks = blocks_of(reported)
    first = blocks[
        : next(i for i, block in enumerate(blocks) if block.kind == "heading" and block.number)
    ]
    page = "".join(f"{b.lead} {b.text}\n\n".lstrip() for b in first if isinstance(b, Paragraph))
    assert page == Path(__file__).with_name("first-page.txt").read_text("utf-8")


def test_the_terminal_gives_the_reports_cautions(reported, blocks_of):
    notices = [b.text for b in blocks_of(reported) if getattr(b, "style", "") == "notice"]
    assert len(notices) == 2 and all(notice in summary(reported) for notice in notices)


def test_a_paragraph_links_to_the_topics_that_it_names_and_a_wrong_name_fails(
    make_run, blocks_of, monkeypatch
):
    folder, listed = make_run([("mathq", 3, ["zero-shot"])]), composing.TOPICS

    def links(*names):
        mine = Topic("mine", "Mine", section=lambda *_: [Paragraph("Mine.", see=names)])
        monkeypatch.setattr(composing, "TOPICS", (*listed, mine))
        [own] = (b for b in blocks_of(folder) if isinstance(b, Paragraph) and b.text == "Mine.")
        return [place for _, place in own.links]

    assert links("rates", "training") == ["section-rates", "appendix-rates"], "nothing was trained"
    with pytest.raises(ValueError, match="ratse"):
        links("ratse")


def test_text_stays_text_in_every_form(reported, markup):
    assert 'id="injected"' not in (reported / "report.html").read_text("utf-8")
    assert table(reported, "overrules")[0]["Reason"] == f"'{markup}"
    latex = (reported / "tables" / "overrules.tex").read_text("utf-8")
    assert r'\#panic("x") \textbackslash{}input\{x\} \$\_ \& 50\%' in latex


@pytest.mark.skipif(not shutil.which("pdftotext"), reason="needs Poppler's pdftotext")
def test_the_pdf_shows_markup_as_text_and_holds_no_question(reported):
    text = subprocess.check_output(["pdftotext", reported / "report.pdf", "-"], text=True)
    assert '#panic("x")' in text
    assert "A pen costs" not in text + (reported / "results.json").read_text()


@pytest.mark.parametrize(
    ("layout", "chance"),
    [
        ([("mathq", 13, SYSTEMS)], 0),
        ([("mathq", 13, SYSTEMS)], 1),
        ([("mine.csv", 1, SYSTEMS)], 0),
        ([("mathq", 13, ["codex-replay"])], 0.5),
    ],
    ids=["no solves", "all solves", "one problem", "one method"],
)
def test_extreme_runs_give_a_sensible_report(make_run, layout, chance):
    folder = make_run(layout, chance=chance)
    page = write_report(folder).read_text("utf-8").partition('<script id="data"')[0]
    text = re.sub(r'src="data:[^"]*"', "", page)
    assert not re.search(r"\b(nan|inf)\b|None(?! of)", text)
    assert "NaN" not in (folder / "results.json").read_text()
    assert not re.search("Reinforcement learning</h|table-(policies|blind|probe)", text), (
        "it takes no table"
    )
    places = set(re.findall(r'id="([^"]+)"', text))
    assert set(re.findall(r'href="#([^"?]+)', text)) <= places


@pytest.mark.skipif(not shutil.which("pdftotext"), reason="needs Poppler's pdftotext")
def test_the_longest_paper_has_at_most_eight_pages_and_its_findings_one(make_run):
    models = {
        "code": "CodeLlama-13b-Instruct-hf",
        "reason": "Llama-3.1-8B",
        "codet5": "codet5-base",
    }
    folder = make_run([(name, 26, methods) for name, _, methods in FULL], models=models)

    write_report(folder)
    text = subprocess.check_output(["pdftotext", "-layout", folder / "report.pdf", "-"], text=True)
    pages = text.split("\f")
    assert "Figure 1." in pages[0] and "Grading is automatic." in pages[0]
    assert any(re.search("(?m)^References$", page) for page in pages[:9])
    assert "The judge." in "".join(pages[:8])


def test_only_a_run_that_bears_on_the_paper_speaks_of_its_claims(make_run, graded_of):
    titles = set()
    for methods, has_claims in (
        (["zero-shot"], False),
        (["codet5"], False),
        (["codex-replay"], True),
    ):
        graded = graded_of(make_run([("mathq", 13, methods)], methods[0]))
        document = compose(graded, Results(graded))
        names = {block.name for block in document.blocks if isinstance(block, Table)}
        assert ("verdicts" in names) == has_claims and "claims" not in names
        titles.add(document.title)
    assert len(titles) == 3


def test_a_training_on_other_problems_is_not_said_to_be_on_the_scored_ones(make_run, graded_of):
    graded = graded_of(make_run([("mathq", 13, ["codet5-warm", "codet5-ppo"])]))
    document = compose(graded, Results(graded))
    [text] = [b.text for b in document.blocks if getattr(b, "lead", "") == "Training."]
    assert "trained-on" not in text and "mathQ" not in document.title


def test_a_variant_of_reams_is_compared_with_its_own_control(make_run, blocks_of):
    pair = ["reams-loop", "resample-tokens-loop"]
    folder = make_run([("mathq", 26, ["reams", *pair])], chance={pair[0]: 1, pair[1]: 0})
    write_manifest(
        folder, read_manifest(folder).model_copy(update={"profile": load_profile("study")})
    )
    text = next(b.text for b in blocks_of(folder) if isinstance(b, Paragraph) and pair[1] in b.text)
    assert re.search(r"REAMS \(reams-loop\).* 100%.*tokens-loop\).* 0%.* \+100 ", text)


def test_the_report_leads_with_the_systems_and_shows_its_prompts(make_run, blocks_of):
    layout = [("mathq", 26, SYSTEMS), ("starter", 26, SYSTEMS)]
    blocks = blocks_of(make_run(layout, chance={"zero-shot": 0, "reams": 0.7, "resample": 0}))
    paragraphs = [block for block in blocks if isinstance(block, Paragraph)]
    first = next(paragraph for paragraph in paragraphs if paragraph.style == "point")
    assert first.links == [("Section 2.1", "section-systems")] and first.explore
    [prompts] = (
        {listing.title: listing.text for column in block.columns for listing in column}
        for block in blocks
        if isinstance(block, Listings)
    )
    assert prompts["To explain, after a failure"] == Prompts().explain


def test_one_comparison_has_one_interval_everywhere(reported):
    (primary,) = [row for row in table(reported, "primary") if row["Problems"] == "All"]
    size, interval = primary["Difference (95% CI)"].lstrip("'").split(" (")
    for text in (summary(reported), (reported / "report.html").read_text("utf-8")):
        assert re.search(rf"{re.escape(size)} points? \(95% CI {re.escape(interval[:-1])};", text)


def test_the_judges_accuracy_is_that_in_its_docs():
    docs = (KIT / "docs/judge.md").read_text("utf-8")
    for row in measurements():
        assert f"| {row.right_accepted}/{row.right} | {row.wrong_accepted}/{row.wrong} |" in docs


def test_replies_are_credited_to_where_they_were_written_and_only_if_that_is_known(
    make_run, rewrite, graded_of
):
    folder = make_run([("mathq", 5, ["zero-shot"])])
    contained = {"isolation": IsolationFacts(containerized=True), "hardware": {"processor": "Here"}}
    write_manifest(folder, read_manifest(folder).model_copy(update=contained))
    laptop, served = Origin("m", "Laptop", False, "c" * 40), Origin("m", "a server", False)
    later = Origin("m", "Laptop", False, "d" * 40)
    origins = iter([None, laptop, later, Origin("m", "Here", True), served])

    def signed(record):
        calls = (replace(record.calls[0], origin=next(origins)),)
        return record.model_copy(update={"calls": calls})

    rewrite(folder, "records", signed)

    _, table = provenance.TOPIC.appendix(graded_of(folder), None)
    assert dict(table.rows)["Isolation of the programs"] == "containerized"
    assert dict(table.rows)["Replies: coder"] == (
        "1 with no record of where they were written, which may be another machine. "
        "1 written on Here, in a container. "
        "2 written on Laptop, outside containers, at commit ccccccc or ddddddd. "
        "1 written on a server."
    )


def test_a_run_that_has_only_begun_is_reported_and_only_the_kits_old_files_go(make_run):
    folder = make_run([("mathq", 3, ["reams", "resample"])])
    write_report(folder)
    assert len([*folder.glob("figures/headline.*"), *folder.glob("tables/cost.*")]) == 4
    for mine in ("tables/mine.tex", "figures/mine.svg"):
        (folder / mine).write_text("A reader's own.")
    (folder / "outcomes.jsonl").unlink()
    assert "The run is unfinished" in write_report(folder).read_text("utf-8")
    assert [path.name for path in folder.glob("figures/*")] == ["mine.svg"]
    assert not list(folder.glob("tables/cost.*")) and (folder / "tables/mine.tex").exists()


@pytest.mark.parametrize(
    "text",
    [
        "A pen costs $5 and a pad $6.",
        "Between $5-$10, or $1,000/$2,000.",
        "She had $ 5 and he has $ 6 = enough.",
        "It costs 5$ and then some more 6$ too",
        r"\$x\$ and `$y$`",
        r"$\def\a{\a\a}\a$",
        r"$\frac{$ is broken",
    ],
)
def test_what_is_not_mathematics_stays_text(text):
    assert with_mathematics(text) == text


@pytest.mark.parametrize(
    "text",
    [
        *["$x^2$", "$ x^2 $", "$$x^2$$", r"\(x^2\)", r"\[x^2\]", "$3, $x^2$", r"Find \sqrt{x^2}."],
        *["Is x^2 - 3^{40} even?", r"Sum $\sum_{1}^{\infty} 1/(x^2 + 1).", "What is $N(x^2)?"],
    ],
)
def test_mathematics_is_rendered(text):
    assert "<msup><mi>x</mi><mn>2</mn></msup>" in with_mathematics(text)


@pytest.mark.public_data
def test_no_question_of_mathq_shows_raw_latex():
    for entry in load_problems("mathq"):
        outside = re.sub("(?s)<math.*?</math>", "", with_mathematics(entry.problem.question))
        assert not re.search(r"\\[A-Za-z]|[\^_]\{|\$(?!\d)", outside), entry.problem.id


@pytest.mark.parametrize(
    "text",
    [
        r"$\text{<b>x</b>}$",
        r"$\href{page.html}{x}$",
        r"$\style{color:red}{x}$",
        r"$\text{&lt;b&gt;}$",
    ],
)
def test_mathematics_carries_no_markup_of_its_own(text):
    assert not re.search("<b>|href=|style=", with_mathematics(text))


def test_only_pictures_inside_the_run_are_embedded(reported, tmp_path):
    outside = shutil.copy(reported / "plots" / "line.png", tmp_path)
    assert picture(reported, "plots/line.png").startswith("data:image/png")
    assert picture(reported, outside) == picture(reported, "manifest.json") == ""
