"""Sets that list rows of MATH's test split (Hendrycks et al.) and of college_math (Tang et al.).

A file in data/mathq/ has each set's ids and answers. docs/problems.md says how they were chosen.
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


def listed(name: str) -> list[Entry]:
    chosen = list(map(json.loads, (DATA / "mathq" / name).read_bytes().splitlines()))
    questions = {
        f"{prefix}-{number}": json.loads(row)[field]
        for prefix, (source, path, field) in _QUESTIONS.items()
        if any(line["id"].startswith(prefix) for line in chosen)
        for number, row in enumerate((fetch_source(source) / path).read_bytes().splitlines())
    }
    return [
        Entry(Problem(c["id"], questions[c["id"]], c["category"]), c["answer"], c["tags"])
        for c in chosen
    ]
