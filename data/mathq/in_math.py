"""Finds mathQ's 90 problems in MATH, and draws `math-sample`: `python -m data.mathq.in_math`.

It writes in-math.jsonl and math-sample.jsonl beside itself. mathQ retyped its questions, so each
is matched to the problem of its topic with the most similar letters and digits.
"""

import hashlib
import json
import re
from collections import Counter
from difflib import SequenceMatcher
from pathlib import Path
from typing import Any

import pyarrow.parquet

from reams.problem import MATH_TOPICS
from reams.problems.published.sources import fetch_source
from reams.problems.sets import load_problems
from reams.replies.worked_solution import final_answer

HERE = Path(__file__).parent
EACH_TOPIC = 45
LAYOUT = r"\\(?:[dt]?frac|left|right|(?:math|text)[a-z]*|[cl]?dots?|times|(?:begin|end)\{\w+\})"

Row = dict[str, Any]


def math() -> list[Row]:
    test = (fetch_source("math-test") / "src/data/math/test.jsonl").read_bytes().splitlines()
    train = pyarrow.parquet.read_table(fetch_source("math-train") / "data/math/train.parquet")
    splits = {
        "test": list(map(json.loads, test)),
        "train": [r | {"problem": r["prompt"][0]["content"]} for r in train.to_pylist()],
    }
    return [
        row | {"split": split, "row": number, "topic": row["type"].replace("&", "and")}
        for split, rows in splits.items()
        for number, row in enumerate(rows)
    ]


def letters(question: str) -> str:
    return re.sub(r"[^a-z0-9]", "", re.sub(LAYOUT, "", question).lower())


def nearest(question: str, rows: list[Row]) -> Row:
    matcher = SequenceMatcher(b=letters(question), autojunk=False)
    best, found = 0.0, rows[0]
    for row in rows:
        matcher.set_seq1(letters(row["problem"]))
        if matcher.quick_ratio() > best and (ratio := matcher.ratio()) > best:
            best, found = ratio, row
    return found


def level(row: Row) -> int:
    return int(row["level"][-1])


def write(name: str, lines: list[Row]) -> None:
    (HERE / name).write_text("".join(json.dumps(line) + "\n" for line in lines), "utf-8")


def main() -> None:
    rows = math()
    by_topic = {topic: [row for row in rows if row["topic"] == topic] for topic in MATH_TOPICS}
    found = {
        e.problem.id: nearest(e.problem.question, by_topic[e.problem.category])
        for e in load_problems("mathq")
        if e.problem.category in MATH_TOPICS
    }
    write(
        "in-math.jsonl",
        [
            {"id": i, "split": r["split"], "row": r["row"], "level": level(r)}
            for i, r in found.items()
        ],
    )

    taken = {entry.problem.id for entry in load_problems("mathq-dev")}
    taken |= {f"math-{row['row']}" for row in found.values() if row["split"] == "test"}
    drawn = []
    for topic, own in by_topic.items():
        test = {f"math-{row['row']}": row for row in own if row["split"] == "test"}
        order = sorted(test.keys() - taken, key=lambda i: hashlib.sha256(i.encode()).digest())
        drawn += [
            {"id": i, "category": topic, "answer": final_answer(test[i]["solution"])}
            | {"tags": {"level": level(test[i])}}
            for i in order[:EACH_TOPIC]
        ]
    write("math-sample.jsonl", drawn)
    test_levels = Counter(level(row) for row in rows if row["split"] == "test")
    print("The test split's levels:", sorted(test_levels.items()))


if __name__ == "__main__":
    main()
