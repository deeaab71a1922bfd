"""Outputs for a reviewer to judge, with the methods hidden: the disputed ones, or a sample."""

import hashlib
import json
from collections.abc import Iterable, Sequence
from itertools import chain, zip_longest
from pathlib import Path
from typing import Any

from reams.base.errors import InputError
from reams.base.files import write_atomically
from reams.base.progress import say
from reams.judge.lenient import RULES, Rule
from reproduce.analysis.digits import counted, listed
from reproduce.analysis.grades.graded_run import GradedRun, grade_run
from reproduce.analysis.grades.overrules import is_judged_by_its_program, item_of, overrule_of
from reproduce.analysis.verdicts.claims import assessments
from reproduce.report.explorer import answer_text, picture, shortened
from reproduce.report.render.mathematics import with_mathematics
from reproduce.report.render.page import render
from reproduce.store.folder import OVERRULES, load_run
from reproduce.store.records import Record

SAMPLE, MOST_DISPUTED = 50, 500

_VERDICTS = {
    "": "none yet",
    "correct": "correct",
    "wrong": "wrong",
    "approximate": "only an estimate",
    "no_answer": "no answer",
    "unjudgeable": "cannot be judged",
}


def write_review(folder: Path, out: Path, limit: int | None, seed: int, sample: bool) -> Path:
    graded = grade_run(load_run(folder))
    known = graded.run.records
    disputed = {} if sample else _disputed(graded, graded.grades)
    claims, deciding = _undecided(graded) if disputed else ([], set[str]())
    if disputed:
        order = sorted(
            disputed, key=lambda item: (item not in deciding, _place(seed, "order", item))
        )
        shown = {item: disputed[item][0] for item in order[: limit or MOST_DISPUTED]}
        done = f"Wrote {len(shown)} of the {counted(len(disputed), 'disputed output')}."
    else:
        undecided = [record for record in known if not overrule_of(record, graded.overrules)]
        shown = draw(undecided, limit or SAMPLE, seed)
        done = f"Drew {counted(len(shown), 'output')}."
        done = done if sample else f"No output is disputed. {done}"
    decided = {
        overrule.item: record
        for record in known
        if (overrule := overrule_of(record, graded.overrules))
    }
    if not shown and not decided:
        raise InputError(
            f"No attempt in {folder} printed or drew anything, so none can be reviewed."
        )

    overrules = {i: {"verdict": o.verdict, "reason": o.reason} for i, o in graded.overrules.items()}
    page = render(
        "review.html",
        "review.js",
        outputs=[
            _shown(graded, item, record, disputed.get(item))
            for item, record in (shown | decided).items()
        ],
        new=len(shown),
        disputed=bool(disputed),
        deciding=len(deciding & shown.keys()),
        claims=claims
        and f"the inconclusive {'claims' if claims[1:] else 'claim'} {listed(claims)}",
        overrules=json.dumps(overrules),
        # What the browser remembers of this run must not pass to another.
        run=hashlib.sha256(
            f"{folder.resolve()!a} {graded.run.manifest.created}".encode()
        ).hexdigest(),
    )
    write_atomically(out / "review.html", page)
    say(
        f"{done} Enter your verdicts on the page, and save them as {folder / OVERRULES}. "
        f"Then run: reams report {folder}"
    )
    return out / "review.html"


def draw(records: Sequence[Record], limit: int, seed: int) -> dict[str, Record]:
    """Distinct outputs by item, from each verdict in turn, so that the rare ones are seen too."""
    shown = {
        item_of(record): record
        for record in sorted(records, key=lambda record: record.key, reverse=True)
        if record.status in ("ok", None) and (record.output.strip() or record.figures)
    }
    queues: dict[tuple[str, bool], list[str]] = {}
    for item in sorted(shown, key=lambda item: _place(seed, "draw", item)):
        queues.setdefault((shown[item].verdict, bool(shown[item].figures)), []).append(item)
    drawn = [item for item in chain.from_iterable(zip_longest(*queues.values())) if item][:limit]
    # Shuffled again, or an output's place would give its verdict away.
    return {item: shown[item] for item in sorted(drawn, key=lambda i: _place(seed, "order", i))}


def _place(seed: int, purpose: str, item: str) -> bytes:
    return hashlib.sha256(f"{seed} {purpose} {item}".encode()).digest()


def _disputed(
    graded: GradedRun, scored: Iterable[tuple[str, str]]
) -> dict[str, tuple[Record, Rule]]:
    """Of these sets and methods, by item."""
    return {
        item_of(record): (record, rule)
        for key in scored
        for grades in graded.grades[key].values()
        for grade in grades.values()
        for record, rule in grade.disputed
    }


def _undecided(graded: GradedRun) -> tuple[list[str], set[str]]:
    """The inconclusive claims that rest on disputed outputs, and those outputs."""
    items = {
        claim.id: _disputed(graded, [(claim.measured.set, m) for m in claim.measured.methods])
        for claim in assessments(graded)
        if claim.verdict == "inconclusive" and claim.measured
    }
    return [name for name in items if items[name]], set[str]().union(*items.values())


def _shown(
    graded: GradedRun, item: str, record: Record, dispute: tuple[Record, Rule] | None
) -> dict[str, Any]:
    problem = graded.problems[record.set][record.problem]
    plots = [picture(graded.run.folder, figure.png) for figure in record.figures]
    # Only its program shows that an output is a simulation's, or what a lost picture held.
    is_simulation = dispute and dispute[1] == "simulation"
    needs_program = is_judged_by_its_program(record) or is_simulation or not all(plots)
    return {
        "item": item,
        "question": with_mathematics(problem.question),
        "answer": answer_text(problem),
        "program": record.program if needs_program else None,
        "output": shortened(record.output),
        "error": record.status not in ("ok", None) and (record.last_error or record.reason),
        "plots": plots,
        # Only these two close the gap between the bounds.
        "choices": {v: _VERDICTS[v] for v in ("", "correct", "wrong")} if dispute else _VERDICTS,
        "verdict": record.verdict,
        "reason": record.reason,
        "rule": dispute and RULES[dispute[1]],
    }
