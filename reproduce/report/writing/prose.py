"""Methods, sets and numbers as a sentence gives them."""

from collections.abc import Iterable

from reams.problems.sets import SETS
from reproduce.analysis import digits
from reproduce.analysis.grades.graded_run import GradedRun
from reproduce.analysis.inference.estimates import Gain, rates_in
from reproduce.analysis.statistics import ALPHA
from reproduce.config.built_in import BUILT_IN
from reproduce.report.writing import cells
from rl_codet5.data.sets import RL_SETS, VALIDATION


def method(graded: GradedRun, name: str) -> str:
    is_own = name in graded.run.manifest.profile.methods
    return name if is_own or name not in BUILT_IN else BUILT_IN[name].title or name


def subject(graded: GradedRun, name: str) -> str:
    """At the start of a sentence. A name that a user chose keeps its case."""
    words = method(graded, name)
    return words if words == name else words[0].upper() + words[1:]


def problem_set(name: str) -> str:
    return SETS[name].title if name in SETS else RL_SETS.get(name, name)


def on(n: int, set_name: str) -> str:
    return f"On {digits.counted(n, 'problem')} of {problem_set(set_name)}"


def points(gain: Gain, p: bool = False) -> str:
    size = digits.points(gain.value, gain.n)
    test = f"; {p_value(gain.p)}" if p and gain.p is not None else ""
    unit = "point" if size in ("+1", "−1") else "points"
    return digits.with_ci(f"{size} {unit}", gain.interval, gain.n, test)


def both_solved(graded: GradedRun, gain: Gain, p: bool = False) -> str:
    a, b = map(cells.level, rates_in(graded, gain))
    return (
        f"{method(graded, gain.a)} solved {a} and {method(graded, gain.b)} {b}, "
        f"a difference of {points(gain, p)}"
    )


def scored(graded: GradedRun, gains: Iterable[Gain]) -> str:
    parts = [f"{points(gain)} against {method(graded, gain.b)}" for gain in gains]
    return f"scored {digits.listed(parts)}."


def p_value(p: float) -> str:
    shown = digits.p_value(p)
    return f"p < {shown[1:]}" if shown.startswith("<") else f"p = {shown}"


def outcome(graded: GradedRun, gain: Gain, p: float | None) -> str:
    """A sentence on which of two methods did better, by a p-value that may have been corrected."""
    a, b = subject(graded, gain.a), method(graded, gain.b)
    if gain.interval is None:
        chose = "on the problems that chose their checkpoints"
        why = chose if gain.set == VALIDATION else "from a single training"
        return f"{a} cannot be ranked against {b} {why}."
    if p is None:
        return f"{a} and {b} share a first try, so no test applies."
    if gain.p is not None and gain.p < ALPHA <= p:
        return (
            f"{a} {'led' if gain.value > 0 else 'trailed'} {b}, but the difference is significant "
            "only before the correction for multiple tests."
        )
    if p >= ALPHA:
        return f"{a} was not clearly better or worse than {b}."
    return f"{a} did {'better' if gain.value > 0 else 'worse'} than {b}."


def sentences(parts: Iterable[str | None]) -> str:
    return " ".join(filter(None, parts))
