"""The paired comparisons that the profile fixed beforehand."""

from collections.abc import Iterator, Sequence
from functools import partial

from reproduce.analysis import digits
from reproduce.analysis.comparisons import Comparison
from reproduce.analysis.estimates import Gain, Rate
from reproduce.analysis.ledger import Ledger
from reproduce.analysis.primary import Primary
from reproduce.analysis.results import Results
from reproduce.analysis.statistics import ALPHA, POWER
from reproduce.report import cells, charts
from reproduce.report.document import Block, Cell, Chart, Column, Heading, Paragraph, Table, absent

# Half a page. A longer forest is drawn in parts.
MOST_ROWS = 24


def comparisons(ledger: Ledger, results: Results) -> Iterator[Block]:
    yield Heading("Comparisons")
    if results.primary:
        yield _primary(ledger, results.primary)
    if results.gains:
        yield Paragraph(
            "The profile fixed these pairs before the run. Each is compared on the problems that "
            "both methods had, by McNemar's exact test on those that only one solved. Each seed "
            "has its own test, and Holm's correction runs over all the tests of a set. The "
            "intervals are not corrected. “Detectable” is the smallest true difference that one "
            f"such test would find {POWER:.0%} of the time, for methods that disagree as often as "
            "these."
        )
        seeds = {
            gain: [
                c for c in results.comparisons if (c.set, c.a, c.b) == (gain.set, gain.a, gain.b)
            ]
            for gain in results.gains
        }
        if tested := {gain: rows for gain, rows in seeds.items() if not gain.contained}:
            yield _tests(ledger, tested)
        if nested := {gain: rows for gain, rows in seeds.items() if gain.contained}:
            yield _rescues(ledger, nested)
        yield from _forest(ledger, results.gains)
    else:
        yield absent("None of the profile's pairs of methods has run on the same problems.")
    if results.cochran:
        yield Table(
            "cochran",
            "Cochran's Q: whether the methods differ at all, under their first seeds. Its p-value "
            "is approximate, and rough where few problems are solved.",
            [Column("Methods", "left", width=1), *map(Column, ("Problems", "Q", "p"))],
            cells.under_sets(
                (
                    test.set,
                    [
                        ", ".join(cells.named(ledger, method) for method in test.methods),
                        *(str(test.n), f"{test.q:.1f}", digits.p_value(test.p)),
                    ],
                )
                for test in results.cochran
            ),
            cells.ran(ledger, [method for test in results.cochran for method in test.methods]),
        )
    else:
        yield absent("Cochran's Q needs three blind or three answer-gated methods on one set.")


def _primary(ledger: Ledger, primary: Primary) -> Table:
    whole = primary.whole.gain
    return Table(
        "primary",
        f"The primary test, fixed before the run: {cells.pair_named(ledger, whole)} on "
        f"{whole.set}. It is exact, and pools the seeds within each problem. Every other test in "
        "this report is secondary, those of its parts included.",
        [Column("Problems", "left"), *map(Column, ("n", "Only a", "Only b", "Difference", "p"))],
        [
            [
                name,
                str(test.gain.n),
                *map(cells.by_seed, (test.gain.only_a, test.gain.only_b)),
                cells.gain_text(test.gain),
                "none" if test.p is None else digits.p_value(test.p),
            ]
            for name, test in ({"all": primary.whole} | primary.parts).items()
        ],
        _note(ledger, [whole]),
    )


def _note(ledger: Ledger, gains: Sequence[Gain]) -> str:
    note = cells.ran(ledger, [method for gain in gains for method in (gain.a, gain.b)])
    if any(gain.missed_retries for gain in gains):
        note += " A missed retry counts as a failure, and the interval covers both of its ends."
    return note


def _forest(ledger: Ledger, gains: Sequence[Gain]) -> Iterator[Chart]:
    parts: list[list[charts.Estimate]] = [[]]
    for set_name in dict.fromkeys(gain.set for gain in gains):
        rows = [charts.Estimate(set_name)]
        for gain in (gain for gain in gains if gain.set == set_name):
            each = [(a - b) / gain.n for a, b in zip(gain.only_a, gain.only_b, strict=True)]
            label, ticks = cells.pair_named(ledger, gain), each if each[1:] else []
            rows.append(charts.Estimate(label, gain.value, gain.interval, gain.contained, ticks))
        if parts[-1] and len(parts[-1]) + len(rows) > MOST_ROWS:
            parts.append([])
        parts[-1] += rows
    keys = ("paired difference", "a gain by construction", "one seed")
    for index, rows in enumerate(parts):
        own = [gain for gain in gains if charts.Estimate(gain.set) in rows]
        yield Chart(
            "forest",
            f"The comparisons, {'continued' if index else 'with 95% intervals'}. "
            f"{_note(ledger, own)}",
            partial(charts.dots, rows=rows, axis="Difference in solve rate (points)", keys=keys),
            charts.dots_height(rows),
        )


def _tests(ledger: Ledger, tested: dict[Gain, list[Comparison]]) -> Table:
    def row(gain: Gain, tests: list[Comparison]) -> cells.Row:
        clear = all(test.p_holm is not None and test.p_holm < ALPHA for test in tests)
        smallest = max(test.detectable or float("inf") for test in tests)
        return [
            cells.linked(ledger, gain.set, gain.a, gain.b),
            str(gain.n),
            cells.by_seed(gain.only_a),
            cells.by_seed(gain.only_b),
            cells.gain_text(gain),
            _p_values([test.p for test in tests]),
            Cell(_p_values([test.p_holm for test in tests]), tone="strong" if clear else ""),
            f"{100 * smallest:.0f}" if smallest <= 1 else "none",
        ]

    titles = ("n", "Only a", "Only b", "Difference", "p", "Holm's p", "Detectable")
    return Table(
        "comparisons",
        "The paired tests, with differences in points. Under several seeds, each seed's counts "
        f"and the range of their p-values are given. Bold is under {ALPHA} for every seed.",
        [Column("a − b", "left"), *map(Column, titles)],
        cells.under_sets((gain.set, row(gain, tests)) for gain, tests in tested.items()),
        _note(ledger, list(tested)),
    )


def _p_values(values: Sequence[float | None]) -> str:
    known = [value for value in values if value is not None]
    return "–".join(dict.fromkeys(map(digits.p_value, (min(known), max(known)))))


def _rescues(ledger: Ledger, nested: dict[Gain, list[Comparison]]) -> Table:
    rows = []
    for gain, seeds in nested.items():
        for row in seeds:
            assert row.rescue is not None
            rescued, failed = row.rescue.rescued, row.rescue.failed
            share = "nothing failed"
            if failed:
                found = Rate(failed, (rescued,), rescued / failed, row.rescue.interval, (0,))
                share = cells.rate_text(found)
            label = cells.pair_named(ledger, gain) + f", seed {row.seed}" * (len(seeds) > 1)
            counts = map(str, (row.n, row.only_a, row.only_b, failed))
            rows.append((gain.set, [label, *counts, share]))
    return Table(
        "rescues",
        "Pairs in which one method starts with the other, and cannot lose to it. No p-value "
        "applies, so the share of the first stage's failures that were rescued is given.",
        [Column("a − b", "left"), *map(Column, ("n", "Only a", "Only b", "Failures", "Rescued"))],
        cells.under_sets(rows),
        _note(ledger, list(nested)),
    )
