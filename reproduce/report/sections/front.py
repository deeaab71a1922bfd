"""The first page: what this run found, and how sure that is."""

from collections import Counter
from collections.abc import Iterator, Sequence
from functools import partial

from reams.methods.interface import MOST_CUT_OFF
from reams.methods.programs import MOST_CRASHES
from reproduce.analysis import digits
from reproduce.analysis.grades.graded_run import MATHQ, GradedRun
from reproduce.analysis.inference.estimates import LENIENT, rate
from reproduce.analysis.measures.programs import Stage
from reproduce.analysis.measures.scores import crashed
from reproduce.analysis.paper import load_paper
from reproduce.analysis.results import Results
from reproduce.analysis.rl.training import arms_in
from reproduce.analysis.verdicts.claims import Assessment
from reproduce.report.findings.rates import main_methods
from reproduce.report.render import charts
from reproduce.report.render.document import Block, Chart, Heading, Paragraph
from reproduce.report.sections.grading import accuracy_in_words
from reproduce.report.sections.rehearsal import rehearsal_notices
from reproduce.report.writing import cells, prose
from reproduce.report.writing.topic import Finding
from rl_codet5.arms import WARM

MOST_DOTS = 6
_TABLES = "the paper's own tables"


def first_page(graded: GradedRun, results: Results, findings: Sequence[Finding]) -> Iterator[Block]:
    yield Paragraph(_abstract(graded, results, findings), "Abstract.", "abstract")
    yield from cautions(graded, results.stages)
    if graded.run.manifest.is_rehearsal:
        return
    yield Heading("Findings", part="unnumbered")
    yield from (finding.point() for finding in findings if finding.on_first_page)
    yield Paragraph(accuracy_in_words(), "Grading is automatic.", "point", ["grading"])
    yield from list(_curves(graded, results)) or _picture(graded, results)


def focus(graded: GradedRun, results: Results) -> tuple[str, list[str]] | None:
    """The set that the run is chiefly about, and its main methods."""
    if results.primary and graded.is_policy(results.primary.whole.a):
        return results.primary.whole.set, graded.methods(results.primary.whole.set)
    set_name = graded.benchmark
    return main_methods(graded) or ((set_name, graded.methods(set_name)) if set_name else None)


def _abstract(graded: GradedRun, results: Results, findings: Sequence[Finding]) -> str:
    paper, manifest = load_paper().text, graded.run.manifest
    text = (
        "In REAMS, a language model writes a Python program for each mathematics problem. If the "
        "answer key shows that the program is wrong, a second model explains the mathematics and "
        "the first tries again. With CodeLlama 13B and Llama 3.1 8B, the paper reports "
        f"{paper.reams:g}% on mathQ, a set of {paper.problems} problems from university courses "
        f"and the MATH competition set. The earlier Codex model had {paper.codex:g}%. The paper "
        "has no public code, and its outputs were graded by eye. We implemented REAMS from its "
        "description, and grade every program automatically."
    )
    if manifest.is_rehearsal:
        return text
    arms = arms_in(graded)
    if any(arm.algorithm == "ppo" for arm in arms.values()):
        is_all = all(map(graded.is_policy, manifest.methods))
        text += " This run repeats only" if is_all else " We also repeat"
        text += " the paper's experiment in reinforcement learning (PPO)"
        text += ", after a warm start that teaches by imitation." if WARM in arms else "."
    if names := sorted(cells.stand_ins(graded, manifest.methods)):
        text += f" This run used {digits.listed(names)} in place of the paper's models."
    if not graded.benchmark:
        text += " No model has finished a set of problems in this run."
    shown = [finding for finding in findings if finding.on_first_page]
    # A lead over one control would mislead without the others.
    leading = [f.headline for place, f in enumerate(shown) if place < 2 or f.name == "reasoning"]
    if results.primary:
        leading.insert(1, f"The difference was {prose.points(results.primary.whole)}.")
    return prose.sentences([text, *leading, tally(graded, results.claims)])


def cautions(graded: GradedRun, stages: Sequence[Stage]) -> Iterator[Paragraph]:
    """What a reader must know before any number. The other cautions share one notice."""
    manifest = graded.run.manifest
    yield from (Paragraph(text, lead, "notice") for lead, text in rehearsal_notices(graded.run))
    if names := sorted(cells.stand_ins(graded, manifest.methods)):
        yield Paragraph(
            f"The scores of {digits.listed(names)} test the method, but can neither confirm nor "
            "refute what the paper reports for its own models.",
            "Stand-in models.",
            "notice",
        )
    notes = []
    if graded.unfinished:
        left = digits.counted(len(graded.unfinished), "score is", "scores are")
        notes.append(f"The run is unfinished: {left} still to come. Run it again to resume it.")
    if manifest.isolation and not manifest.isolation.containerized:
        notes.append("The run was not containerized.")
    if any(len(its.seeds) == 1 for m, its in manifest.methods.items() if graded.is_trained(m)):
        notes.append(
            "Two trainings of one algorithm can differ by many points, so an arm gets an interval "
            "and a test only with several seeds (rl.seeds)."
        )
    reasonings = [stage for stage in stages if (stage.method, stage.role) == ("reams", "reason")]
    cut_off, written = sum(s.cut_off for s in reasonings), sum(s.replies for s in reasonings)
    if cut_off > MOST_CUT_OFF * written:
        notes.append(
            f"In the whole run, {cut_off} of REAMS's {written} explanations reached the token "
            "limit and were cut off. Whole ones might help more."
        )
    notes += _of_crashes(graded)
    notes += _of_the_replies(graded)
    if manifest.omitted:
        notes.append(f"It went without {digits.listed(manifest.omitted)}, whose download failed.")
    for name, reading in manifest.readings.items():
        if left_out := len(reading.left_out):
            rows = f"{left_out:,} of the {left_out + reading.problems:,} rows of {name}"
            notes.append(f"{rows} could not be used, and were left out.")
    if graded.overrules:
        count = digits.counted(len(graded.overrules), "verdict")
        notes.append(f"A reviewer set {count} in place of the judge's.")
    if notes:
        yield Paragraph(" ".join(notes), "Note.", "notice", ["unfinished", "readings", "overrules"])


def _of_crashes(graded: GradedRun) -> Iterator[str]:
    """An untrained policy is expected to crash, and Codex's programs are not ours to fix."""
    shares = {
        (set_name, method): crashed(graded.every(set_name, method)) or 0
        for set_name in graded.sets
        for method in graded.methods(set_name)
        if not graded.is_policy(method)
    }
    if many := [score for score in shares if shares[score] > MOST_CRASHES]:
        set_name, method = worst = max(many, key=shares.__getitem__)
        yield (
            f"Over a third of the programs crashed in {digits.counted(len(many), 'score')}, most "
            f"in {method} on {set_name} ({shares[worst]:.0%}). Suspect the prompt."
        )


def _of_the_replies(graded: GradedRun) -> Iterator[str]:
    """What a server did, or is said to be, that the scores do not show."""
    calls = [call for record in graded.run.records for call in record.calls]
    for role, facts in graded.run.manifest.models.items():
        own = [call for call in calls if call.role == role]
        of_all = f"of the {role} model's {len(own):,} recorded replies"
        if filtered := sum(call.finish == "filtered" for call in own):
            yield (
                f"A content filter withheld {filtered:,} {of_all}. A problem that was then not "
                "solved counts as solved only under lenient grading."
            )
        if thought := sum(bool(call.thoughts) for call in own):
            yield f"In {thought:,} {of_all}, it thought before it answered."
        if facts.stated_precision:
            yield (
                f"The profile states that the {role} model was served in "
                f"{facts.stated_precision}, which the kit cannot check."
            )


def tally(graded: GradedRun, assessments: Sequence[Assessment]) -> str:
    counts = Counter(claim.verdict for claim in assessments)
    if not (tested := len(assessments) - counts["not_tested"]):
        return f"This run tests none of the {len(assessments)} claims that we list."
    subjects = _without_a_model(graded, assessments)
    text = f"This run can test {tested} of the {len(assessments)} claims that we list"
    if subjects == [_TABLES]:
        held = counts["reproduced"] or "none"
        return f"{text}, and only by adding up {_TABLES}. The tables support {held} of them."
    parts = [
        f"{counts[verdict]} {'is' if counts[verdict] == 1 else 'are'} {verdict.replace('_', ' ')}"
        for verdict in ("reproduced", "not_reproduced", "inconclusive")
        if counts[verdict]
    ]
    about = f", all about {' or '.join(subjects)}" * bool(subjects)
    return f"{text}{about}: {digits.listed(parts)}."


def _without_a_model(graded: GradedRun, assessments: Sequence[Assessment]) -> list[str]:
    """What the tested claims are about, if none of them needs a model."""
    of_tables = {claim.id for claim in load_paper().claims if claim.measure == "tables"}
    subjects = []
    for claim in (claim for claim in assessments if claim.verdict != "not_tested"):
        if claim.id in of_tables:
            subjects.append(_TABLES)
        elif claim.measured and set(claim.measured.methods) <= set(graded.replays):
            subjects.append("Codex's published programs")
        else:
            return []
    return list(dict.fromkeys(subjects))


def _curves(graded: GradedRun, results: Results) -> Iterator[Chart]:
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
        return
    lines = {cells.named(graded, curve.method): curve.points for curve in shown}
    published = load_paper().text.reams if shown[0].set == MATHQ else None
    yield Chart(
        "headline",
        f"{prose.on(shown[0].n, shown[0].set)}, each step of a line is one more try at those still "
        f"unsolved, and its mark is the method's strict score. {cells.ran(graded, methods)}",
        partial(charts.against_cost, lines=lines, published=published),
        max(1.7, 0.11 * len(lines) + 0.25),
    )


def _picture(graded: GradedRun, results: Results) -> Iterator[Chart]:
    paper = load_paper().text
    published = {"zero-shot": paper.zero_shot, "reams": paper.reams}
    published |= dict.fromkeys(graded.replays, paper.codex)
    set_name, methods = focus(graded, results) or (MATHQ, [])
    shown = [(set_name, method) for method in sorted(methods[:MOST_DOTS], key=graded.gated)]
    shown += [(MATHQ, method) for method in graded.replays[-1:]]
    rows = []
    for name, method in shown:
        strict, lenient = rate(graded, name, method), rate(graded, name, method, solved=LENIENT)
        if strict and lenient:
            is_replay = method in graded.replays
            label = "Codex's programs on mathQ" if is_replay else prose.subject(graded, method)
            rows.append(
                charts.Estimate(
                    label + "†" * graded.gated(method),
                    strict.value,
                    None if is_replay else strict.interval,
                    lenient.value,
                    [published[method] / 100] if name == MATHQ and method in published else [],
                )
            )
    if rows:
        strictly = "strict grading" + (", with 95% CI" if any(row.interval for row in rows) else "")
        keys = (strictly, "lenient bound", "the paper, with its models")
        notes = (
            f"Solve rates on {prose.problem_set(set_name)}.",
            "† The answer key tells it when to try again." * any(map(graded.gated, methods)),
            "Codex's programs are fixed, so they have no CI." * bool(graded.replays),
            cells.ran(graded, [method for _, method in shown], dagger=False),
        )
        yield Chart(
            "headline",
            prose.sentences(notes),
            partial(charts.dots, rows=rows, axis="Problems solved (%)", keys=keys, whole=True),
            charts.dots_height(rows),
        )
