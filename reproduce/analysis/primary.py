"""The profile's one primary test, with the seeds of each method pooled within each problem."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import PurePath

from reams.problems.problem import COURSES, MATH_TOPICS
from reproduce.analysis import statistics
from reproduce.analysis.estimates import Gain, gain, in_categories, solved_by_seed
from reproduce.analysis.ledger import Ledger

PARTS = {"the courses": COURSES, "MATH": MATH_TOPICS}


@dataclass(frozen=True)
class PooledTest:
    gain: Gain
    p: float | None
    """None where one method contains the other, and so cannot lose."""


@dataclass(frozen=True)
class Primary:
    whole: PooledTest
    parts: dict[str, PooledTest]
    """The courses and MATH apart. They describe the result, and are no further tests of it."""


def primary(ledger: Ledger) -> Primary | None:
    """None where the profile names no primary test, or its two methods have not both finished."""
    if not (planned := ledger.run.manifest.profile.get("primary")):
        return None
    set_name, pair = PurePath(planned["set"]).name, (planned["a"], planned["b"])
    if (whole := _pooled(ledger, set_name, *pair, None)) is None:
        return None
    parts = {
        name: found
        for name, categories in PARTS.items()
        if (found := _pooled(ledger, set_name, *pair, in_categories(ledger, set_name, categories)))
    }
    return Primary(whole, parts if len(parts) > 1 else {})


def _pooled(
    ledger: Ledger, set_name: str, a: str, b: str, among: Sequence[str] | None
) -> PooledTest | None:
    if (found := gain(ledger, set_name, a, b, among)) is None:
        return None
    if found.contained:
        return PooledTest(found, None)
    names = [name for name in ledger.shared(set_name, [a, b]) if among is None or name in among]
    solved = (solved_by_seed(ledger, set_name, method, names) for method in (a, b))
    return PooledTest(found, statistics.pooled_exact_test(*solved))
