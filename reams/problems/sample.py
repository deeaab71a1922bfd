"""Fixed, seeded samples of a problem set."""

import hashlib
from collections import Counter
from collections.abc import Sequence
from fractions import Fraction

from reams.base.errors import InputError
from reams.problem import Entry


def sample(entries: Sequence[Entry], limit: int | None, seed: int) -> list[Entry]:
    """At most `limit` entries, in the set's own order; all of them if `limit` is None.

    The seed puts the whole set in one queue and a sample is the front of it, so smaller samples
    nest in larger. The queue holds one problem of each category, then the categories in
    proportion to their sizes. A `group` stays whole: a sample ends before the first group that
    does not fit, but always holds one.
    """
    if limit is None or limit >= len(entries):
        return list(entries)
    if limit < 1:
        raise InputError(f"A sample holds at least 1 problem, not {limit}. Raise the limit.")
    chosen: list[int] = []
    for group in _queue(entries, seed):
        if chosen and len(chosen) + len(group) > limit:
            break
        chosen += group
    return [entries[index] for index in sorted(chosen)]


def _queue(entries: Sequence[Entry], seed: int) -> list[list[int]]:
    groups: dict[str, list[int]] = {}
    for index, entry in enumerate(entries):
        name = f"group {entry.tags['group']}" if "group" in entry.tags else f"id {entry.problem.id}"
        groups.setdefault(name, []).append(index)

    # A hash, unlike `random.shuffle`, depends on neither the file's order nor Python's version.
    shuffled = sorted(groups, key=lambda name: hashlib.sha256(f"{seed} {name}".encode()).digest())
    category = {name: entries[group[0]].problem.category for name, group in groups.items()}
    sizes = Counter(category.values())
    taken: Counter[str] = Counter()
    place = {}
    for name in shuffled:
        place[name] = Fraction(taken[category[name]], sizes[category[name]])
        taken[category[name]] += 1
    return [groups[name] for name in sorted(shuffled, key=place.__getitem__)]
