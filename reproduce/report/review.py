"""A sample of a run's outputs for a reviewer to judge, with the methods hidden."""

import hashlib
from collections.abc import Sequence
from itertools import chain, zip_longest
from pathlib import Path

from reams.errors import InputError
from reams.files import write_atomically
from reams.progress import say
from reproduce.analysis.digits import counted
from reproduce.analysis.overrules import item_of
from reproduce.report.explorer import answer_text, picture, shortened
from reproduce.report.mathematics import with_mathematics
from reproduce.report.page import TEMPLATES
from reproduce.store.folder import OVERRULES, load_run
from reproduce.store.records import Record

_HEADER = """\
# To overrule the judge, take the # off an entry's four lines and fill it in.
# A verdict is correct, approximate, wrong, no_answer or unjudgeable.
# `reams report` reads this file in the run's folder.
format = 1
"""
_ENTRY = """
# [[overrule]] # output {number}
# item = "{item}"
# verdict = ""
# reason = ""
"""


def draw(records: Sequence[Record], limit: int, seed: int) -> dict[str, Record]:
    """Distinct outputs by item, from each verdict in turn, so that the rare ones are seen too."""

    def place(item: str, purpose: str) -> bytes:
        return hashlib.sha256(f"{seed} {purpose} {item}".encode()).digest()

    shown = {
        item_of(record): record
        for record in sorted(records, key=lambda record: record.key, reverse=True)
        if record.status in ("ok", None) and (record.output.strip() or record.figures)
    }
    queues: dict[tuple[str, bool], list[str]] = {}
    for item in sorted(shown, key=lambda item: place(item, "draw")):
        queues.setdefault((shown[item].verdict, bool(shown[item].figures)), []).append(item)
    drawn = [item for item in chain.from_iterable(zip_longest(*queues.values())) if item][:limit]
    # Shuffled again, or an output's place would give its verdict away.
    return {item: shown[item] for item in sorted(drawn, key=lambda item: place(item, "order"))}


def write_review(folder: Path, out: Path, limit: int, seed: int) -> Path:
    run = load_run(folder)
    problems = {(problem.set, problem.id): problem for problem in run.problems}
    known = [record for record in run.records if (record.set, record.problem) in problems]
    if not (sample := draw(known, limit, seed)):
        raise InputError(
            f"No attempt in {folder} printed or drew anything: there is none to review."
        )
    outputs = [
        {
            "item": item,
            "question": with_mathematics(problems[record.set, record.problem].question),
            "answer": answer_text(problems[record.set, record.problem]),
            "output": shortened(record.output),
            "plots": [url for figure in record.figures if (url := picture(folder, figure.png))],
            "verdict": record.verdict,
            "reason": record.reason,
        }
        for item, record in sample.items()
    ]
    page = out / "review.html"
    write_atomically(page, TEMPLATES.get_template("review.html").render(outputs=outputs))
    if (out / OVERRULES).exists():
        say(f"{out / OVERRULES} is there already, and was left as it is.")
    else:
        entries = (_ENTRY.format(number=n, item=item) for n, item in enumerate(sample, 1))
        write_atomically(out / OVERRULES, _HEADER + "".join(entries))
    say(
        f"Drew {counted(len(sample), 'output')}. Put your own verdicts in {folder / OVERRULES}, "
        f"then run: reams report {folder}"
    )
    return page
