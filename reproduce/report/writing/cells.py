"""The cells, notes and kinds of table that the sections share."""

from collections.abc import Iterable, Iterator, Sequence

from reproduce.analysis import digits
from reproduce.analysis.grades.graded_run import GradedRun
from reproduce.analysis.inference.estimates import Gain, Rate
from reproduce.analysis.measures.scores import crashed
from reproduce.analysis.measures.splits import Split
from reproduce.analysis.paper import load_paper
from reproduce.analysis.statistics import Interval
from reproduce.report import explorer
from reproduce.report.render.document import Cell, Column, Table

NOT_RUN = Cell("not run", tone="muted")
METHOD = Column("Method", "left")
_DAGGER = " †\N{NO-BREAK SPACE}Answer-gated: it is told whether to try again."

# More than this would not fit across a page, so a wider table is set in parts.
MOST_COLUMNS = 7

Row = Sequence[Cell | str]


def named(graded: GradedRun, method: str) -> str:
    return f"{method}†" if graded.gated(method) else method


def linked(graded: GradedRun, set_name: str, *methods: str) -> Cell:
    """A method's name, leading to its attempts; or a pair's, leading to where they disagree."""
    text = " − ".join(named(graded, method) for method in methods)
    return Cell(text, explore=filters(graded, set_name, *methods))


def filters(graded: GradedRun, set_name: str, *methods: str) -> dict[str, str]:
    """The explorer's view of one method, or of where two disagree, under their first seeds."""
    return {"set": set_name} | {
        role: explorer.label(graded, method, next(iter(graded.grades[set_name, method])))
        for role, method in zip(("method", "rival"), methods, strict=False)
    }


def by_seed(values: Iterable[object]) -> str:
    return ", ".join(map(str, values))


def counts(rate: Rate) -> str:
    """As in 23/25; under three seeds, 21, 23, 22 of 25; with two missed retries, 21–23/25."""
    pairs = zip(rate.solved, rate.missed_retries, strict=True)
    solved = by_seed(f"{low}–{low + missed}" if missed else low for low, missed in pairs)
    return f"{solved} of {rate.n}" if len(rate.solved) > 1 else f"{solved}/{rate.n}"


def level(rate: Rate) -> str:
    limits = (rate.value, rate.at_most) if any(rate.missed_retries) else (rate.value,)
    return " to ".join(dict.fromkeys(digits.percent(limit, rate.n) for limit in limits))


def rate_text(rate: Rate) -> str:
    return f"{level(rate)} ({digits.span(rate.interval, rate.n)})" if rate.interval else level(rate)


def rate_cell(rate: Rate | None) -> Cell:
    return Cell(rate_text(rate), counts(rate)) if rate else NOT_RUN


def crashes(graded: GradedRun, set_name: str, method: str) -> str:
    share = crashed(graded.every(set_name, method))
    return "none ran" if share is None else f"{share:.0%}"


def gain_text(gain: Gain) -> str:
    return difference(gain.value, gain.interval, gain.n)


def difference(value: float, interval: Interval | None, n: int) -> str:
    span = digits.signed_span(interval, n) if interval else "no test"
    return f"{digits.points(value, n)} ({span})"


def comparing(a: str, b: str) -> list[Column]:
    """The columns of `compared`."""
    only = centred(a, b, under="Solved, by seed, only by")
    return [Column("n"), *only, *centred("Difference (95% CI)", "p")]


def compared(gain: Gain) -> list[str]:
    only = map(by_seed, (gain.only_a, gain.only_b))
    return [str(gain.n), *only, gain_text(gain), digits.p_value(gain.p)]


def stand_ins(graded: GradedRun, methods: Iterable[str]) -> set[str]:
    writers = {pair for method in methods for pair in graded.writers(method).items()}
    return {name for role, name in writers if load_paper().is_stand_in(role, name)}


def models_of(graded: GradedRun, methods: Sequence[str]) -> str:
    """Each model that wrote for these methods, with its roles, and whether it is a stand-in."""
    roles: dict[str, list[str]] = {}
    for method in methods:
        for role, name in graded.writers(method).items():
            roles.setdefault(name, []).append(role)
    standing_in = stand_ins(graded, methods)
    models = []
    for name, own in roles.items():
        mark = "; stand-in" if name in standing_in else ""
        models.append(f"{name} ({', '.join(dict.fromkeys(own))}{mark})")
    models += dict.fromkeys(graded.models(m)[0] for m in methods if m in graded.replays)
    return digits.listed(models)


def ran(graded: GradedRun, methods: Iterable[str], dagger: bool = False) -> str:
    """The note under every table and figure that holds a measurement."""
    known = [method for method in methods if method in graded.run.manifest.methods]
    note = f"Models: {models_of(graded, known)}."
    return note + _DAGGER if dagger or any(map(graded.gated, known)) else note


def left(*titles: str) -> list[Column]:
    return [Column(title, "left") for title in titles]


def centred(*titles: str, under: str = "") -> list[Column]:
    return [Column(title, group=under) for title in titles]


def under_sets(rows: Iterable[tuple[str, Row]]) -> list[Row]:
    """The rows, under a heading for each set. Sets are never pooled."""
    parts: dict[str, list[Row]] = {}
    for set_name, row in rows:
        parts.setdefault(set_name, [[set_name]]).append(row)
    return [row for part in parts.values() for row in part]


def split_tables(
    graded: GradedRun, name: str, caption: str, part: str, splits: Sequence[Split]
) -> Iterator[Table]:
    """A column for each method, and a row for each part of each set."""
    methods = list(dict.fromkeys(split.method for split in splits))
    tables = -(-len(methods) // MOST_COLUMNS)
    for index in range(tables):
        shown = methods[len(methods) * index // tables : len(methods) * (index + 1) // tables]
        rates = {(s.set, s.part, s.method): s.rate for s in splits if s.method in shown}
        yield Table(
            name,
            caption,
            [Column(part, "left"), *(Column(named(graded, method)) for method in shown)],
            under_sets(
                (set_name, [label, *(rate_cell(rates.get((set_name, label, m))) for m in shown)])
                for set_name, label in dict.fromkeys(key[:2] for key in rates)
            ),
            ran(graded, shown),
        )
