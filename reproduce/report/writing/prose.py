"""Methods, sets and numbers as a sentence gives them."""

from collections.abc import Sequence

from reams.problems.sets import SETS
from reproduce.analysis import digits
from reproduce.analysis.grades.graded_run import GradedRun
from reproduce.analysis.inference.comparisons import Secondary
from reproduce.analysis.inference.estimates import Gain, rates_in
from reproduce.analysis.statistics import ALPHA
from reproduce.config.built_in import BUILT_IN
from reproduce.report.writing import cells
from rl_codet5.data.sets import RL_SETS


def method(graded: GradedRun, name: str) -> str:
    """A variant is called by its base, with its own name in brackets."""
    profile = graded.run.manifest.profile
    if (base := profile.base_of(name)) != name:
        return f"{BUILT_IN[base].title or base} ({name})"
    if (arm := profile.every_arm().get(name)) and arm.title:
        # Its settings may have made it another algorithm than its name says.
        return arm.title if arm.title == BUILT_IN[name].title else f"{arm.title} ({name})"
    is_own = name in profile.methods or name not in BUILT_IN
    return name if is_own else BUILT_IN[name].title or name


def subject(graded: GradedRun, name: str) -> str:
    """At the start of a sentence. A name that a user chose keeps its case."""
    words = method(graded, name)
    return words if words == name else words[0].upper() + words[1:]


def problem_set(name: str) -> str:
    return SETS[name].title if name in SETS else RL_SETS.get(name, name)


def on(n: int, set_name: str) -> str:
    return f"On {digits.counted(n, 'problem')} of {problem_set(set_name)}"


def points(gain: Gain, p: float | None = None) -> str:
    size = digits.points(gain.value, gain.n)
    unit = "point" if size in ("+1", "−1") else "points"
    test = "" if p is None else f"; {p_value(p)}"
    return digits.with_ci(f"{size} {unit}", gain.interval, gain.n, test)


def p_value(p: float) -> str:
    shown = digits.p_value(p)
    return f"p < {shown[1:]}" if shown.startswith("<") else f"p = {shown}"


def comparison(graded: GradedRun, gain: Gain, p: float | None = None) -> str:
    """The one sentence that gives a comparison's numbers."""
    a, b = map(cells.level, rates_in(graded, gain))
    return (
        f"{on(gain.n, gain.set)}, {method(graded, gain.a)} solved {a} and "
        f"{method(graded, gain.b)} {b}, a difference of {points(gain, p)}."
    )


def ranking(graded: GradedRun, gains: Sequence[Gain], tests: Sequence[Secondary] = ()) -> str:
    """One method against all of its rivals, so that no win is told without the losses."""
    corrected = {test.gain.pair: test.p_holm for test in tests}
    rivals: dict[str, list[str]] = {}
    for gain in gains:
        verb = standing(gain, corrected.get(gain.pair, gain.p))
        rivals.setdefault(verb, []).append(method(graded, gain.b))
    clauses = (f"{verb} {digits.listed(names)}" for verb, names in rivals.items())
    return f"{subject(graded, gains[0].a)} {'. It '.join(clauses)}."


def standing(gain: Gain, corrected: float | None) -> str:
    if gain.p is None or corrected is None:
        return "cannot be ranked by any test against"
    if corrected < ALPHA:
        return "did better than" if gain.value > 0 else "did worse than"
    if gain.p < ALPHA:
        return "differed, but only before the correction for multiple tests, from"
    return "was not clearly better or worse than"
