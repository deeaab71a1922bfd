"""The first page: what this run is, what was checked of it, and what it found."""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial

from reproduce.analysis import digits
from reproduce.analysis.grades.graded_run import MATHQ, GradedRun
from reproduce.analysis.paper import load_paper
from reproduce.analysis.results import Results
from reproduce.report.frame.cautions import cautions
from reproduce.report.render import charts
from reproduce.report.render.document import Block, Chart, Heading, Paragraph
from reproduce.report.topics import TOPICS
from reproduce.report.topics.systems import systems
from reproduce.report.writing import cells, prose
from reproduce.store.checked import read_checked
from rl_codet5.arms import PPO

MOST_FAULTS = 3
_PAPER = "Singh et al., “REAMS: Reasoning Enhanced Algorithm for Maths Solving” (arXiv 2509.16241)"


def titles(graded: GradedRun) -> tuple[str, str]:
    """The title and the subtitle."""
    manifest = graded.run.manifest
    if graded.is_study:
        return "REAMS, few-shot prompting and PPO, compared", f"A reproduction of {_PAPER}"
    if manifest.is_rehearsal:
        subject = "A rehearsal on random weights"
    elif methods := graded.methods(graded.benchmark or ""):
        first = next((m for m in methods if not graded.is_policy(m)), None)
        models = digits.listed(graded.models(first or methods[0]) or [first])
        where = prose.problem_set(graded.benchmark or "")
        subject = f"{models} on {where}" if first else f"Training {models} to write programs"
    else:
        subject = "Codex's published programs, run again" if graded.replays else "An unfinished run"
    return subject, f"A run of the REAMS kit, with the profile “{manifest.profile.name}”"


def first_page(graded: GradedRun, results: Results) -> Iterator[Block]:
    yield Paragraph(_abstract() if graded.is_study else _opening(graded), style="abstract")
    yield from box(graded)
    yield from cautions(graded)
    if graded.run.manifest.is_rehearsal:
        return
    if figure := _first_figure(graded, results):
        yield figure
    yield Heading("Findings", part="unnumbered")
    for topic in sorted(TOPICS, key=lambda topic: not topic.is_result):
        if topic.finding and (finding := topic.finding(graded, results)):
            yield replace(finding, style="point", see=[topic.name])


def _abstract() -> str:
    paper = load_paper().text
    return (
        "In REAMS, a language model writes a program for a mathematics problem. If the answer key "
        "shows that it is wrong, a second model explains the mathematics and the first tries "
        f"again. The paper reports {paper.reams:g}% on the {paper.problems} problems of mathQ, "
        f"against {paper.codex:g}% for Codex's few-shot baseline, which retries with solved "
        "examples. It finds reinforcement learning (PPO) not worth its cost. It has no public code "
        "and was graded by eye. We implement all three, and grade by program."
    )


def _opening(graded: GradedRun) -> str:
    sets = (
        f"{f'{len(own):,}' if place else digits.counted(len(own), 'problem')} of "
        f"{prose.problem_set(name)}"
        for place, (name, own) in enumerate(graded.problems.items())
    )
    return (
        f"This run scores {digits.counted(len(graded.run.manifest.methods), 'method')} on "
        f"{digits.listed(sets)}, and grades every output automatically. The kit reproduces "
        f"{_PAPER}, and its own study of that paper is in results/study."
    )


def box(graded: GradedRun) -> Iterator[Paragraph]:
    """What the default run checked on the reader's machine."""
    if (checked := read_checked(graded.run.folder)) is None:
        if graded.is_study:
            text = "“nox -s reproduce” writes it again, and says here what your machine confirmed."
            yield Paragraph(text, "This copy has not been checked.", "box")
        return
    verdict = "The stored study is NOT confirmed." if checked.faults else "Checked here"
    more = len(checked.faults) - MOST_FAULTS
    faults = [*checked.faults[:MOST_FAULTS], *[f"checked.json has {more} more"] * (more > 0)]
    heading = f"Checked {checked.where}: {'; '.join(faults)}." if faults else f"{checked.where}."
    lines = {
        verdict: heading,
        "Generated.": checked.generated,
        "Recomputed.": checked.recomputed,
        "Audited.": checked.audited,
        "Taken on trust.": checked.trusted,
    }
    yield from (Paragraph(text, lead, "box") for lead, text in lines.items())


def _first_figure(graded: GradedRun, results: Results) -> Chart | None:
    """The systems, and the ways of retrying in the words that the profile gives them all."""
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
    rates = {system.label: system.rate for system in systems(graded, results)}
    if rates:
        methods += [PPO, *(arm for row in results.trained_on for arm in row.arms)]
    lines = {cells.named(graded, curve.method): curve.points for curve in shown}
    published = load_paper().text.reams if shown[0].set == MATHQ else None
    left = "The bars are the systems, with 95% confidence intervals. " if rates else ""
    return Chart(
        "headline",
        f"Strict scores on {digits.counted(shown[0].n, 'problem')} of "
        f"{prose.problem_set(shown[0].set)}. {left}Each step of a line is one more try at those "
        f"still unsolved, and costs are per problem. {cells.ran(graded, methods)}",
        partial(charts.against_cost, systems=rates, lines=lines, published=published),
        max(1.7, 0.11 * len(lines) + 0.25),
    )
