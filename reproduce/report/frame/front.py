"""The first page: what this run found, and how sure that is."""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial

from reproduce.analysis.grades.graded_run import MATHQ, GradedRun
from reproduce.analysis.paper import load_paper
from reproduce.analysis.results import Results
from reproduce.report.frame.cautions import cautions
from reproduce.report.render import charts
from reproduce.report.render.document import Block, Chart, Heading, Paragraph
from reproduce.report.topics import TOPICS
from reproduce.report.topics.claims import tally
from reproduce.report.writing import cells, prose


def first_page(graded: GradedRun, results: Results) -> Iterator[Block]:
    yield Paragraph(_abstract(results), "Abstract.", "abstract")
    yield from cautions(graded)
    if graded.run.manifest.is_rehearsal:
        return
    yield Heading("Findings", part="unnumbered")
    for topic in TOPICS:
        if topic.finding and (finding := topic.finding(graded, results)):
            yield replace(finding, style="point", see=[topic.name])
    if figure := _against_cost(graded, results):
        yield figure


def _abstract(results: Results) -> str:
    paper = load_paper().text
    return (
        "In REAMS, a language model writes a Python program for each mathematics problem. If the "
        "answer key shows that the program is wrong, a second model explains the mathematics and "
        "the first tries again. With CodeLlama 13B and Llama 3.1 8B, the paper reports "
        f"{paper.reams:g}% on mathQ, a set of {paper.problems} problems from university courses "
        f"and the MATH competition set. The earlier Codex model had {paper.codex:g}%. The paper "
        "has no public code, and its outputs were graded by eye. We implemented REAMS from its "
        f"description, and grade every program automatically. {tally(results.claims)}"
    )


def _against_cost(graded: GradedRun, results: Results) -> Chart | None:
    """Where the run compares ways of retrying, in the words that the profile gives them all."""
    profile = graded.run.manifest.profile
    shown = [
        c
        for c in results.curves
        if profile.settings_of(c.method).prompts == profile.settings.prompts
    ]
    methods = [curve.method for curve in shown]
    is_about_training = results.primary and graded.is_policy(results.primary.whole.a)
    if sum(map(graded.gated, methods)) < 2 or is_about_training:
        return None
    lines = {cells.named(graded, curve.method): curve.points for curve in shown}
    published = load_paper().text.reams if shown[0].set == MATHQ else None
    return Chart(
        "headline",
        f"{prose.on(shown[0].n, shown[0].set)}, each step of a line is one more try at those still "
        f"unsolved, and its mark is the method's strict score. {cells.ran(graded, methods)}",
        partial(charts.against_cost, lines=lines, published=published),
        max(1.7, 0.11 * len(lines) + 0.25),
    )
