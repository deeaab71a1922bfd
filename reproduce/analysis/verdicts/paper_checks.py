"""The paper's figures, checked by computation against each other and against mathQ's labels."""

import json
import math

from reams.base.files import DATA
from reams.problem import MATH_TOPICS
from reproduce.analysis.paper import Paper


def summed(paper: Paper, column: str) -> tuple[int, int]:
    """The least and the most problems that Tables 1 and 2 can mean, for one of their systems."""
    cells = [(row[column].percent, paper.course_problems) for row in paper.table1.values()]
    cells += [(paper.table2[column].percent, paper.topic_problems * len(MATH_TOPICS))]
    # A cell that is not within a tenth of a whole count may stand for either of its neighbours.
    counts = [p * n / 100 for p, n in cells]
    counts = [round(count) if abs(count - round(count)) < 0.1 else count for count in counts]
    return sum(map(math.floor, counts)), sum(map(math.ceil, counts))


def codex_gaps(paper: Paper) -> list[tuple[float, float, str]]:
    """Where Table 1 differs from mathQ's labels: the printed percentage, theirs, and the course."""
    gaps = []
    for course, row in paper.table1.items():
        zero_shot, few_shot = paper.mathq_labels[course]
        # The few-shot score includes the problems that were solved zero-shot.
        for column, count in (
            ("codex-zero-shot", zero_shot),
            ("codex-few-shot", zero_shot + few_shot),
        ):
            if row[column].percent != (labelled := 100 * count / paper.course_problems):
                gaps.append((row[column].percent, labelled, course))
    return gaps


def mathq_in_math() -> tuple[int, list[int]]:
    """How many of mathQ's problems are from MATH's training split, and how many have each level."""
    found = list(map(json.loads, (DATA / "mathq" / "in-math.jsonl").read_bytes().splitlines()))
    levels = [sum(line["level"] == level for line in found) for level in range(1, 6)]
    return sum(line["split"] == "train" for line in found), levels
