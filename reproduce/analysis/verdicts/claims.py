"""A verdict on each of the paper's claims, by the rule and the tolerances of data/paper/."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Literal

from reams.methods.prompts import Prompts
from reams.problem import COURSES, MATH_TOPICS
from reproduce.analysis import digits
from reproduce.analysis.grades.graded_run import MATHQ, GradedRun
from reproduce.analysis.inference.estimates import (
    LENIENT,
    STRICT,
    gain,
    in_categories,
    rate,
    rates_in,
)
from reproduce.analysis.measures.programs import libraries
from reproduce.analysis.paper import Claim, load_paper
from reproduce.analysis.rl.trained_on import as_the_paper_reads
from reproduce.analysis.statistics import Interval, ratio_interval
from reproduce.analysis.verdicts.paper_checks import mathq_in_math, summed
from rl_codet5.arms import COLD

ClaimVerdict = Literal["reproduced", "not_reproduced", "inconclusive", "not_tested"]

_PARTS = {"courses": COURSES, "topics": MATH_TOPICS}
_GRADINGS = (STRICT, LENIENT)
_KINDEST_FIRST = ("reproduced", "inconclusive", "not_reproduced")
_NO_TEST = ", which supports no test"


@dataclass(frozen=True)
class Measurement:
    set: str
    methods: tuple[str, ...]
    n: int
    value: float | None
    """By strict grading."""
    interval: Interval | None
    """It holds the value under either grading. None where the data cannot bound it."""
    text: str
    lenient: float | None = None


@dataclass(frozen=True)
class Assessment:
    id: str
    verdict: ClaimVerdict
    evidence: str
    statement: str
    place: str
    experiment: str
    tolerance: tuple[float, float] | None
    measured: Measurement | None = None
    direction: str | None = None
    """What other models or problems showed. It is never a verdict."""


def decide(interval: Interval | None, tolerance: Interval) -> ClaimVerdict:
    if interval is None:
        return "inconclusive"
    if tolerance[0] <= interval[0] and interval[1] <= tolerance[1]:
        return "reproduced"
    if interval[1] < tolerance[0] or tolerance[1] < interval[0]:
        return "not_reproduced"
    return "inconclusive"


def assessments(graded: GradedRun) -> tuple[Assessment, ...]:
    return tuple(_rule(graded, claim) for claim in load_paper().claims)


def _rule(graded: GradedRun, claim: Claim) -> Assessment:
    assessment = Assessment(
        claim.id, "not_tested", claim.untestable, claim.statement, claim.place, "", claim.tolerance
    )
    if claim.tolerance is None:
        return assessment
    if graded.run.manifest.is_rehearsal:
        return replace(assessment, evidence="A rehearsal gives no verdict.")
    tolerance = claim.tolerance[0] / 100, claim.tolerance[1] / 100
    if claim.measure == "tables":
        return _from_the_tables(assessment, claim, tolerance)
    if claim.measure == "levels":
        return _from_the_levels(graded, assessment, tolerance)
    candidates = (
        _measure(graded, claim, set_name, methods)
        for set_name in dict.fromkeys((MATHQ, graded.benchmark or MATHQ))
        for methods in claim.methods
    )
    measured = next(filter(None, candidates), None)
    names = methods = measured.methods if measured else claim.methods[0]
    if measured is None and methods[0] == COLD and (found := as_the_paper_reads(graded)):
        view, arms = found
        names, methods = (digits.listed(arms), *methods[1:]), (arms[0], *methods[1:])
        measured = _measure(view, claim, MATHQ, methods)
    assessment = replace(assessment, experiment=" against ".join(names), measured=measured)
    if measured is None:
        return replace(assessment, evidence="Its experiment did not run.")

    paper = load_paper()
    writers = {role: name for method in methods for role, name in graded.writers(method).items()}
    replayed = methods[0] in graded.replays
    stand_ins = dict.fromkeys(n for role, n in writers.items() if paper.is_stand_in(role, n))
    reasons = []
    if stand_ins:
        reasons.append(f"a stand-in ({', '.join(stand_ins)})")
    elif not replayed and not paper.models.keys() & writers.keys():
        reasons.append("an unnamed model")
    if measured.set != MATHQ:
        reasons.append(f"other problems ({measured.set})")
    if reasons:
        evidence = f"Run on {' and '.join(reasons)}."
        return replace(assessment, evidence=evidence, direction=_direction(graded, measured))

    models = digits.listed(dict.fromkeys(m for method in methods for m in graded.models(method)))
    gated = ", answer-gated" if graded.gated(methods[0]) else ""
    evidence = f"{measured.text}{gated}. Model: {models}."
    if replayed:
        evidence = f"{measured.text}, from the published programs."
    assessment = replace(
        assessment, verdict=decide(measured.interval, tolerance), evidence=evidence
    )
    return (
        _under_every_prompt(graded, claim, assessment, tolerance)
        if "code" in writers
        else assessment
    )


def _under_every_prompt(
    graded: GradedRun, claim: Claim, assessment: Assessment, tolerance: Interval
) -> Assessment:
    """The paper gives no prompts, so the kindest of ours decides, and one alone refutes nothing."""
    assert assessment.measured
    profile = graded.run.manifest.profile
    forms: dict[Prompts, dict[str, str]] = {}
    for name in profile.methods:
        if (its := profile.settings_of(name)) == profile.settings.model_copy(
            update={"prompts": its.prompts}
        ):
            forms.setdefault(its.prompts, {})[profile.base_of(name)] = name
    forms.pop(profile.settings.prompts, None)
    verdicts, evidence = {assessment.verdict}, assessment.evidence
    starts = {profile.settings.prompts.program_start}
    for prompts, names in forms.items():
        methods = [names.get(method, "") for method in assessment.measured.methods]
        if all(methods) and (other := _measure(graded, claim, MATHQ, methods)):
            verdicts.add(decide(other.interval, tolerance))
            starts.add(prompts.program_start)
            evidence += f" Under the prompt of {methods[0]}: {other.text}."
    if verdicts == {"not_reproduced"} and len(starts) < 2:
        verdicts = {"inconclusive"}
        evidence += " It fell short, but under only one form of the prompt."
    return replace(assessment, verdict=min(verdicts, key=_KINDEST_FIRST.index), evidence=evidence)


def _measure(
    graded: GradedRun, claim: Claim, set_name: str, methods: Sequence[str]
) -> Measurement | None:
    among = in_categories(graded, set_name, _PARTS[claim.part]) if claim.part in _PARTS else None
    if len(methods) == 2:
        return _gain(graded, claim, set_name, methods, among)
    strict, lenient = (rate(graded, set_name, methods[0], among, rule) for rule in _GRADINGS)
    if strict is None or lenient is None:
        return None
    n = strict.n
    if claim.measure == "libraries":
        return _courses_with_both(graded, set_name, methods[0], n)
    bounds = strict.interval and lenient.interval and (strict.interval[0], lenient.interval[1])
    low, high = (digits.percent(found.value, n) for found in (strict, lenient))
    text = f"{low} of {n} by strict grading and {high} by lenient"
    if methods[0] in graded.replays and n == _problems_in(claim):
        # These are all the programs that there are, so only the grading is in doubt.
        bounds = strict.value, lenient.value
    else:
        text += f" (95% CI {digits.span(bounds, n)})" if bounds else _NO_TEST
    return Measurement(set_name, (*methods,), n, strict.value, bounds, text, lenient.value)


def _gain(
    graded: GradedRun, claim: Claim, set_name: str, methods: Sequence[str], among: list[str] | None
) -> Measurement | None:
    """A fair grader treats both methods alike, so the gain is taken under each grading."""
    a, b = methods
    strict, lenient = (gain(graded, set_name, a, b, among, rule) for rule in _GRADINGS)
    if strict is None or lenient is None:
        return None
    n, is_relative = strict.n, claim.measure == "relative gain"
    on = f"on {digits.counted(n, 'problem')}"
    if is_relative and strict.relative is None:
        text = f"Undefined, since {strict.b} solved nothing {on}"
        return Measurement(set_name, (*methods,), n, None, None, text)
    values, intervals, texts = [], [], []
    for found, rule in zip((strict, lenient), _GRADINGS, strict=True):
        value, interval = found.value, found.interval
        if is_relative:
            base = rates_in(graded, found, among, rule)[1]
            value /= base.value
            interval = interval and base.interval and ratio_interval(interval, base.interval)
        values.append(value)
        intervals.append(interval)
        size = digits.points(value, n) + ("%" if is_relative else " points")
        texts.append(digits.with_ci(size, interval, n))
    text = f"{texts[0]} {on}"
    if texts[0] != texts[1]:
        text += f", and {texts[1]} by lenient grading"
    if strict.interval is None:
        text += _NO_TEST
    first, second = intervals
    bounds = first and second and (min(first[0], second[0]), max(first[1], second[1]))
    return Measurement(set_name, (*methods,), n, values[0], bounds, text, values[1])


def _problems_in(claim: Claim) -> int:
    paper = load_paper()
    courses, topics = paper.course_problems * len(COURSES), paper.topic_problems * len(MATH_TOPICS)
    return {"courses": courses, "topics": topics}.get(claim.part, courses + topics)


def _from_the_tables(assessment: Assessment, claim: Claim, tolerance: Interval) -> Assessment:
    paper = load_paper()
    n, (low, high) = paper.text.problems, summed(paper, claim.methods[0][0])
    counts = " to ".join(dict.fromkeys(map(str, (low, high))))
    shares = " to ".join(dict.fromkeys(f"{count / n:.1%}" for count in (low, high)))
    return replace(
        assessment,
        verdict=decide((low / n, high / n), tolerance),
        evidence=f"Tables 1 and 2 sum to {counts} of {n} problems, which is {shares}.",
        experiment="the paper's tables, summed",
    )


def _from_the_levels(graded: GradedRun, assessment: Assessment, tolerance: Interval) -> Assessment:
    """A census of both sides. What the easier problems are worth to a model is only evidence."""
    paper, (trained, own) = load_paper(), mathq_in_math()
    hard, whole = (sum(n[3:]) / sum(n) for n in (own, paper.math_test_levels))
    evidence = (
        f"Table 2's figures for GPT-4 and PaLM 2 are those for MATH's whole test split, where "
        f"{whole:.0%} of problems have level 4 or 5. Of mathQ's {sum(own)}, {hard:.0%} do, and "
        f"{trained} are from the training split. On the test split, arXiv 2309.17452 gives "
        f"{paper.models['code'].named} {paper.code_llama_on_math_test:g}%, where the paper has "
        f"{paper.table2['zero-shot'].percent:g}%."
    )
    rates = [
        rate(graded, name, "zero-shot", in_categories(graded, name, MATH_TOPICS))
        for name in (MATHQ, "math-sample")
        if name in graded.sets
    ]
    shares = [
        f"{digits.percent(r.value, r.n)} of {r.n} (95% CI {digits.span(r.interval, r.n)})"
        for r in rates
        if r and r.interval
    ]
    if len(shares) == 2:
        evidence += (
            f" Here {digits.listed(graded.models('zero-shot'))} solved {shares[0]} from mathQ, and "
            f"{shares[1]} drawn from the same topics of the test split."
        )
    verdict = decide((hard - whole, hard - whole), tolerance)
    return replace(assessment, verdict=verdict, evidence=evidence, experiment="MATH's own levels")


def _courses_with_both(graded: GradedRun, set_name: str, method: str, n: int) -> Measurement:
    """A census, with no sampling error. A problem that was not run could only add a course."""
    used = libraries(graded, set_name, method)
    both = sum({"numpy", "sympy"} <= used.get(course, {}).keys() for course in COURSES)
    value = both / len(COURSES)
    whole = n >= len(COURSES) * load_paper().course_problems
    text = f"{both} of {len(COURSES)} courses, in {digits.counted(n, 'program')}"
    return Measurement(set_name, (method,), n, value, (value, value if whole else 1.0), text)


def _direction(graded: GradedRun, measured: Measurement) -> str | None:
    """A gain has a sign that can carry over to other models. A solve rate does not."""
    if len(measured.methods) < 2:
        return None
    if measured.interval is None:
        return "cannot be told"
    if measured.interval[0] > 0:
        return "a gain, " + (
            "by construction" if graded.contains(*measured.methods) else "as claimed"
        )
    if measured.interval[1] < 0:
        return "a loss, against the claim"
    return "no clear difference"
