"""The data of the HTML's problem explorer: every attempt, packed for templates/explorer.js."""

import base64
import gzip
import json
from collections import defaultdict
from functools import partial
from itertools import count
from pathlib import Path
from typing import Any

from reams.base.errors import InputError
from reams.judge import describe
from reams.judge.lenient import RULES
from reproduce.analysis.grades.graded_run import Grade, GradedRun, method_order
from reproduce.analysis.grades.overrules import item_of, overrule_of
from reproduce.config.registry import is_replay
from reproduce.report.render.mathematics import with_markdown, with_mathematics
from reproduce.store.journal import ends
from reproduce.store.records import Record, StoredProblem

# A runaway program prints a great deal. Its start and its end are what a reader needs.
shortened = partial(ends, each=3000)

_PNG = b"\x89PNG\r\n\x1a\n"


def answer_text(problem: StoredProblem) -> str:
    try:
        return describe(problem.answer)
    except InputError:
        # A run may be older or newer than the judge's format.
        return json.dumps(problem.answer, ensure_ascii=False)


def picture(folder: Path, name: str | None) -> str:
    """A plot as a data URL, or nothing. A run from someone else may name any file."""
    if name is None:
        return ""
    path = (folder / name).resolve()
    if not path.is_relative_to(folder.resolve()) or not path.is_file():
        return ""
    content = path.read_bytes()
    encoded = base64.b64encode(content).decode()
    return f"data:image/png;base64,{encoded}" if content.startswith(_PNG) else ""


def label(graded: GradedRun, method: str, seed: int) -> str:
    """What the explorer calls a method under one seed."""
    return f"{method}, seed {seed}" if graded.run.manifest.methods[method].seeds[1:] else method


def _standing(grade: Grade | None, method: str) -> str:
    """The explorer counts as `correct` just what the report does."""
    if grade is None:
        return "unfinished"
    return "manual" if is_replay(method) and grade.problem.solved_by_hand else grade.verdict


def pack(graded: GradedRun) -> str:
    """Gzipped JSON in base 64: a fifth of the size, and nothing in it can end a script element."""
    # Each distinct text gets a number, since methods share prompts, programs and plots.
    texts, folder = defaultdict(count(1).__next__, {"": 0}), graded.run.folder
    pictures: dict[str | None, int] = {}

    def attempt(record: Record, grade: Grade | None) -> dict[str, Any]:
        for figure in record.figures:
            if figure.png not in pictures:
                pictures[figure.png] = texts[picture(folder, figure.png)]
        overrule = overrule_of(record, graded.overrules)
        rules = [rule for own, rule in grade.disputed if own is record] if grade else []
        draws = [times for own, times in grade.samples if own is record] if grade else []
        return {
            "number": record.attempt,
            "item": item_of(record),
            "status": record.status,
            "verdict": record.verdict,
            "overruled": overrule and {"judge": overrule.judge, "reason": overrule.reason},
            "reason": texts[record.reason],
            "final": texts[shortened(record.final or "")],
            "lenient": texts[RULES[rules[0]]] if rules else 0,
            "samples": sum(draws),
            "literal": record.literal,
            "stated": record.reasoning_states_answer,
            "calls": [
                {
                    "role": call.role,
                    "model": texts[call.model],
                    "prompt": texts[call.prompt],
                    "reply": texts[call.completion],
                    "prose": texts[with_markdown(call.completion)]
                    if record.program is None or call is not record.calls[-1]
                    else 0,
                    "tokens": call.tokens,
                    "finish": call.finish,
                }
                for call in record.calls
            ],
            "program": None if record.program is None else texts[record.program],
            "output": texts[shortened(record.output)],
            "stderr": texts[shortened(record.stderr)],
            "plots": [pictures[figure.png] for figure in record.figures],
        }

    outcomes = {outcome.key: outcome for outcome in graded.run.outcomes}
    tried: dict[tuple[str, str], list[dict[str, Any]]] = {}
    order = sorted(graded.attempts.keys() | outcomes, key=lambda k: (method_order(k[2]), k))
    for key in order:
        set_name, name, method, seed = key
        grade = graded.grades.get((set_name, method), {}).get(seed, {}).get(name)
        chosen = outcomes[key].attempt if key in outcomes else None
        tried.setdefault((set_name, name), []).append(
            {
                "method": label(graded, method, seed),
                "gated": graded.gated(method),
                "verdict": _standing(grade, method),
                "disputed": bool(grade and grade.disputed),
                "chosen": grade.chosen.attempt if grade and grade.chosen else chosen,
                "attempts": [attempt(record, grade) for record in graded.attempts.get(key, ())],
            }
        )
    problems = [
        {
            "set": set_name,
            "id": name,
            "category": problem.category,
            "question": problem.question,
            "html": with_mathematics(problem.question),
            "answer": answer_text(problem),
            "tags": problem.tags,
            "ends": tried[set_name, name],
        }
        for set_name in dict.fromkeys([*graded.sets, *graded.problems])
        for name, problem in graded.problems[set_name].items()
        if (set_name, name) in tried
    ]
    data = json.dumps({"problems": problems, "texts": list(texts)}, separators=(",", ":"))
    return base64.b64encode(gzip.compress(data.encode(), compresslevel=5, mtime=0)).decode()
