"""The profile's one primary test."""

from dataclasses import dataclass
from pathlib import PurePath

from reproduce.analysis.grades.graded_run import GradedRun
from reproduce.analysis.inference.estimates import LENIENT, Gain, gain, in_parts


@dataclass(frozen=True)
class Primary:
    whole: Gain
    lenient: Gain
    """The same test, with both methods graded by the lenient rules."""
    parts: dict[str, Gain]
    """The courses and MATH apart. They describe the result, and are no further tests of it."""


def primary(graded: GradedRun) -> Primary | None:
    """None where the profile names no primary test, or its two methods have not both finished."""
    if not (planned := graded.run.manifest.profile.primary):
        return None
    set_name, a, b = PurePath(planned.set).name, planned.a, planned.b
    whole, lenient = gain(graded, set_name, a, b), gain(graded, set_name, a, b, solved=LENIENT)
    if whole is None or lenient is None:
        return None
    parts = {
        name: found
        for name, among in in_parts(graded, set_name).items()
        if (found := gain(graded, set_name, a, b, among))
    }
    return Primary(whole, lenient, parts if len(parts) > 1 else {})


def focus(graded: GradedRun, first: Primary | None) -> tuple[str, list[str]]:
    """The set that the run is chiefly about, and its main methods. Empty if no model finished."""
    if first and graded.is_policy(first.whole.a):
        return first.whole.set, graded.methods(first.whole.set)
    set_name = graded.benchmark or ""
    return graded.main_methods if graded.main_methods[1] else (set_name, graded.methods(set_name))
