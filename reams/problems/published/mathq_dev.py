"""`mathq-dev`: problems with mathQ's subjects and difficulty, and none of its own, to tune on.

They come from the test split of MATH (Hendrycks et al.) and from college_math (Tang et al.).
data/mathq/dev.jsonl lists them with their answers, and docs/problems.md says how they were chosen.
"""

import json

from reams.base.files import DATA
from reams.problem import Entry, Problem
from reams.problems.published.sources import fetch_source

# An id is one of these and a row's number, from 0. Each has a download, a file and a field.
_QUESTIONS = {
    "college": ("college-math", "evaluation/data/college_math/test.jsonl", "question"),
    "math": ("math-test", "src/data/math/test.jsonl", "problem"),
}


def mathq_dev() -> list[Entry]:
    questions = {
        f"{prefix}-{number}": json.loads(row)[field]
        for prefix, (source, path, field) in _QUESTIONS.items()
        for number, row in enumerate((fetch_source(source) / path).read_bytes().splitlines())
    }
    chosen = map(json.loads, (DATA / "mathq" / "dev.jsonl").read_bytes().splitlines())
    return [
        Entry(Problem(c["id"], questions[c["id"]], c["category"]), c["answer"], c["tags"])
        for c in chosen
    ]
