"""`mathq-dev`: problems with mathQ's subjects and difficulty, and none of its own, to tune on.

They come from the test split of MATH (Hendrycks et al.) and from college_math (Tang et al.).
"""

import hashlib
import json
import re
from collections.abc import Iterator, Mapping
from itertools import islice
from typing import Any

from reams.problem import Entry, Problem
from reams.problems.published.sources import fetch_source
from reams.replies.worked_solution import final_answer

# How many problems of levels 1 to 5 mathQ has in each of its MATH topics.
LEVELS = {
    "Prealgebra": (4, 6, 3, 2, 0),
    "Algebra": (4, 7, 2, 2, 0),
    "Number Theory": (3, 4, 1, 4, 3),
    "Counting and Probability": (3, 6, 2, 1, 3),
    "Intermediate Algebra": (1, 2, 4, 6, 2),
    "Precalculus": (3, 6, 3, 2, 1),
}
# The `idx` of those problems of the test split that are in mathQ.
IN_MATHQ = frozenset({70, 694, 1200, 1214, 1220, 3477, 3492, 3595})
# mathQ has 25 problems for each course, and two courses of linear algebra, for which college_math
# has too few usable ones.
COLLEGE = {
    "calculus": ("18.01", 25),
    "vector_calculus": ("18.02", 25),
    "differential_equation": ("18.03", 25),
    "probability": ("18.05", 25),
    "linear_algebra": ("18.06", 50),
}
# college_math has no discrete mathematics. Hard problems of these topics stand in for 6.042.
DISCRETE = {"Number Theory": 13, "Counting and Probability": 12}

# Rows of college_math whose answers are plainly wrong (model-labelled). Others may be too.
WRONG_ANSWERS = frozenset({1665, 2026, 2048, 2094})

# Its answers are copied from textbooks. Only a formula that ends in one value makes a sound key.
_FORMULA = re.compile(r"(?:Solution is:)?\s*\$*([^$]+)\$*\.?")
_VALUE = re.compile(r"(?:\(.*\)\s*=|(?:[^=,]+=)*)\s*(\([^=]+\)|[^=,;]+)", re.DOTALL)
_WORDS = re.compile(r"^No|(?<![\\a-zA-Z{])[a-zA-Z]{3}|\\(?:text|math|[cl]?dots|int|quad|pm|vec)")
# Lists, series, working over several lines, and families of vectors.
_NO_VALUE = re.compile(r"\$\[|\\sum|\\prod|\{aligned|c_\{\d\}.*\{array", re.DOTALL)
# A question that has several parts, or that points to the rest of its book.
_NOT_ALONE = re.compile(
    r"\b(?:Example|Exercise|Problem|Theorem|Figure|Table|[Ss]ketch|[Pp]lot|[Gg]raph)|\([ab]\)"
    # These rows hold the answers of another exercise.
    r"|Wronskian of a given set"
)


def mathq_dev() -> list[Entry]:
    return [*_from_college_math(), *_from_math()]


def _from_college_math() -> Iterator[Entry]:
    rows = _shuffled("college-math", "evaluation/data/college_math/test.jsonl")
    for topic, (course, count) in COLLEGE.items():
        usable = {
            # Two of its books share exercises, in other words.
            (*re.findall(r"\d", row["question"]), answer): Entry(
                Problem(f"college-{number}", row["question"], course), answer
            )
            for number, row in rows
            if row["data_topic"] == f"college_math.{topic}"
            and number not in WRONG_ANSWERS
            and (answer := _one_value(row["answer"]))
            and not _NOT_ALONE.search(row["question"])
        }
        yield from islice(usable.values(), count)


def _one_value(answer: str) -> str | None:
    formula = _FORMULA.fullmatch(answer.strip())
    value = formula and _VALUE.fullmatch(formula[1].strip().rstrip("."))
    if not value or _WORDS.search(value[1]) or _NO_VALUE.search(answer):
        return None
    # The judge knows an equation's free constants by their capital letter.
    return " ".join(re.sub(r"(?<![a-z\\])c(?![a-z]| \\omega)", "C", value[1]).split())


def _from_math() -> Iterator[Entry]:
    pools: dict[tuple[str, int], list[Mapping[str, Any]]] = {}
    for _, row in _shuffled("math-test", "src/data/math/test.jsonl"):
        # mathQ has no diagrams.
        if row["idx"] not in IN_MATHQ and "[asy]" not in row["problem"]:
            topic, level = row["type"].replace("&", "and"), int(row["level"][-1])
            pools.setdefault((topic, level), []).append(row)

    def drawn(topic: str, level: int, count: int, category: str) -> Iterator[Entry]:
        for row in (pools[topic, level].pop() for _ in range(count)):
            problem = Problem(f"math-{row['idx']}", row["problem"], category)
            yield Entry(problem, final_answer(row["solution"]) or "", {"level": level})

    for topic, count in DISCRETE.items():
        yield from drawn(topic, 4, count, "6.042")
    for topic, counts in LEVELS.items():
        for level, count in enumerate(counts, 1):
            yield from drawn(topic, level, count, topic)


def _shuffled(source: str, path: str) -> list[tuple[int, Mapping[str, Any]]]:
    """Each row with its number from 0, in an order that no version of Python changes."""
    rows = map(json.loads, (fetch_source(source) / path).read_bytes().splitlines())
    return sorted(enumerate(rows), key=lambda row: hashlib.sha256(b"%d" % row[0]).digest())
