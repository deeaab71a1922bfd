"""A verdict on each of the paper's claims, by the rule and the tolerances of data/paper/."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Literal

from reams.problems.problem import COURSES, MATH_TOPICS
from reproduce.analysis import digits
from reproduce.analysis.estimates import ACCEPTED, gain, in_categories, rate
from reproduce.analysis.ledger import MATHQ, Ledger
from reproduce.analysis.paper import Claim, load_paper
from reproduce.analysis.programs import libraries
from reproduce.analysis.replay import shortfall
from reproduce.analysis.statistics import Interval

ClaimVerdict = Literal["reproduced", "not_reproduced", "inconclusive", "not_tested"]

_PARTS = {"courses": COURSES, "topics": MATH_TOPICS}


@dataclass(frozen=True)
class Measurement:
    set: str
    methods: tuple[str, ...]
    n: int
    value: float | None
    interval: Interval | None
    """None where the data cannot bound the value."""
    text: str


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


def assessments(ledger: Ledger) -> tuple[Assessment, ...]:
    return tuple(_rule(ledger, claim) for claim in load_paper().claims)


def _rule(ledger: Ledger, claim: Claim) -> Assessment:
    assessment = Assessment(
        claim.id, "not_tested", claim.untestable, claim.statement, claim.place, "", claim.tolerance
    )
    if claim.tolerance is None:
        return assessment
    if ledger.run.manifest.is_rehearsal:
        return replace(assessment, evidence="A rehearsal gives no verdict.")
    candidates = (
        _measure(ledger, claim, set_name, methods)
        for set_name in dict.fromkeys((MATHQ, ledger.benchmark or MATHQ))
        for methods in claim.methods
    )
    measured = next(filter(None, candidates), None)
    methods = measured.methods if measured else claim.methods[0]
    assessment = replace(assessment, experiment=" against ".join(methods), measured=measured)
    if measured is None:
        return replace(assessment, evidence="Its experiment did not run.")

    paper = load_paper()
    writers = {role: name for method in methods for role, name in ledger.writers(method).items()}
    replayed = methods[0] in ledger.replays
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
        return replace(assessment, evidence=evidence, direction=_direction(ledger, measured))

    low, high = claim.tolerance
    models = digits.listed(dict.fromkeys(m for method in methods for m in ledger.models(method)))
    evidence = f"{measured.text}{', answer-gated' * ledger.gated(methods[0])}. Model: {models}."
    if replayed:
        evidence = f"{measured.text}, from the published programs. {shortfall(ledger, methods[0])}"
    return replace(
        assessment,
        verdict=decide(measured.interval, (low / 100, high / 100)),
        evidence=evidence.strip(),
    )


def _measure(
    ledger: Ledger, claim: Claim, set_name: str, methods: Sequence[str]
) -> Measurement | None:
    """Under the paper's conventions, in which a simulation's estimate is a solution."""
    among = in_categories(ledger, set_name, _PARTS[claim.part]) if claim.part in _PARTS else None
    if len(methods) == 1:
        if (found := rate(ledger, set_name, methods[0], among, ACCEPTED)) is None:
            return None
        n = found.n
        if claim.measure == "libraries":
            return _courses_with_both(ledger, set_name, methods[0], n)
        text = (
            f"{digits.percent(found.value, n)} ({digits.span(found.interval, n)}): "
            f"{digits.listed(found.solved)} of {n}"
        )
        return Measurement(set_name, (*methods,), n, found.value, found.interval, text)

    if (lead := gain(ledger, set_name, methods[0], methods[1], among, ACCEPTED)) is None:
        return None
    n, on = lead.n, f"on {digits.counted(lead.n, 'problem')}"
    value, interval, unit = lead.value, lead.interval, " points"
    if claim.measure == "relative gain":
        if lead.relative is None:
            text = f"Undefined, since {lead.b} solved nothing {on}"
            return Measurement(set_name, (*methods,), n, None, None, text)
        base = sum(lead.solved_b) / len(lead.seeds) / n
        value, interval, unit = lead.relative, (interval[0] / base, interval[1] / base), "%"
    text = f"{digits.points(value, n)}{unit} ({digits.signed_span(interval, n)}) {on}"
    return Measurement(set_name, (*methods,), n, value, interval, text)


def _courses_with_both(ledger: Ledger, set_name: str, method: str, n: int) -> Measurement:
    """A census, with no sampling error. A problem that was not run could only add a course."""
    used = libraries(ledger, set_name, method)
    both = sum({"numpy", "sympy"} <= used.get(course, {}).keys() for course in COURSES)
    value = both / len(COURSES)
    whole = n >= len(COURSES) * load_paper().course_problems
    text = f"{both} of {len(COURSES)} courses, in {digits.counted(n, 'program')}"
    return Measurement(set_name, (method,), n, value, (value, value if whole else 1.0), text)


def _direction(ledger: Ledger, measured: Measurement) -> str | None:
    """A gain has a sign that can carry over to other models. A level does not."""
    if len(measured.methods) < 2:
        return None
    if measured.interval and measured.interval[0] > 0:
        return "a gain, " + (
            "by construction" if ledger.contains(*measured.methods) else "as claimed"
        )
    if measured.interval and measured.interval[1] < 0:
        return "a loss, against the claim"
    return "no clear difference"
