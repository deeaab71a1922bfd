"""The paper's figures, checked by computation against each other and against mathQ's labels."""

import math
from dataclasses import dataclass

from reams.problem import MATH_TOPICS
from reproduce.analysis.digits import listed
from reproduce.analysis.paper import Paper, Published
from reproduce.analysis.statistics import clopper_pearson

_CODEX = ("codex-zero-shot", "codex-few-shot")
_REAMS = ("zero-shot", "reams")


@dataclass(frozen=True)
class Check:
    subject: str
    agrees: bool
    finding: str
    is_slip: bool = False
    """It differs by no more than one problem, as a mistake in rounding would."""


def nearest_count(percent: float, n: int) -> int:
    return round(percent * n / 100)


def attainable(percent: float, n: int) -> bool:
    """Whether some count out of `n` prints as this percentage, rounded or cut short."""
    scale = 10 ** len(f"{percent:g}".partition(".")[2])
    exact = 100 * scale * nearest_count(percent, n) / n
    return round(percent * scale) in (round(exact), int(exact))


def summed(paper: Paper, column: str) -> tuple[int, int]:
    """The least and the most problems that Tables 1 and 2 can mean, for one of their systems."""
    cells = [(row[column].percent, paper.course_problems) for row in paper.table1.values()]
    cells += [(paper.table2[column].percent, paper.topic_problems * len(MATH_TOPICS))]
    # A cell that is not within a tenth of a whole count may stand for either of its neighbours.
    counts = [p * n / 100 for p, n in cells]
    counts = [round(count) if abs(count - round(count)) < 0.1 else count for count in counts]
    return sum(map(math.floor, counts)), sum(map(math.ceil, counts))


def check_paper(paper: Paper) -> tuple[Check, ...]:
    text, topics = paper.text, paper.topic_problems * len(MATH_TOPICS)
    return (
        _intervals(paper, topics),
        _sum(paper, "zero-shot", text.zero_shot_solved, topics),
        _sum(paper, "reams", nearest_count(text.reams, text.problems), topics),
        _count("Section 7, zero-shot", text.zero_shot, text.problems),
        _count("Abstract, REAMS", text.reams, text.problems),
        *(_count(f"Table 2, {m}", paper.table2[m].percent, topics) for m in _REAMS),
        _lead(paper),
        _codex_counts(paper),
        _codex_courses(paper),
        *(_codex_topics(paper, column, topics) for column in _CODEX),
        _codex_total(paper),
    )


def _count(subject: str, percent: float, n: int) -> Check:
    count = nearest_count(percent, n)
    nearest = f"{count} of {n} is {100 * count / n:.2f}%"
    if attainable(percent, n):
        return Check(subject, True, f"{percent:g}% is a whole count: {nearest}.")
    return Check(subject, False, f"No count out of {n} gives {percent:g}%: {nearest}.", True)


def _intervals(paper: Paper, topics: int) -> Check:
    cells = [(row[m], paper.course_problems) for row in paper.table1.values() for m in _REAMS]
    cells += [(paper.table2[method], topics) for method in _REAMS]

    def matches(cell: Published, n: int) -> bool:
        limits = clopper_pearson(nearest_count(cell.percent, n), n)
        return cell.interval == tuple(round(100 * limit) for limit in limits)

    same = sum(matches(*cell) for cell in cells)
    finding = f"{same} of the {len(cells)} intervals are Clopper-Pearson's for the nearest count."
    return Check("Tables 1 and 2, intervals", same == len(cells), finding)


def _sum(paper: Paper, method: str, stated: int, topics: int) -> Check:
    rows = paper.table1.values()
    courses = sum(nearest_count(row[method].percent, paper.course_problems) for row in rows)
    math = nearest_count(paper.table2[method].percent, topics)
    finding = (
        f"The tables sum to {courses} + {math} = {courses + math} {method} solves; "
        f"section 7 comes to {stated}."
    )
    return Check(f"Tables against text, {method}", courses + math == stated, finding)


def _lead(paper: Paper) -> Check:
    text = paper.text
    lead = 100 * text.zero_shot_lead_problems / text.problems
    labelled = sum(zero_shot for zero_shot, _ in paper.mathq_labels.values())
    over_labels = text.zero_shot - 100 * labelled / text.problems
    finding = (
        f"It is given as {text.zero_shot_lead_problems} problems, which are {lead:.1f} points, and "
        f"as {text.zero_shot_lead_percent:g}%. The lead over mathQ's {labelled} zero-shot labels "
        f"is {over_labels:.1f} points, so the two may refer to different baselines."
    )
    agrees = round(lead, 1) == text.zero_shot_lead_percent
    return Check("Section 7, lead over the baseline", agrees, finding)


def _codex_counts(paper: Paper) -> Check:
    cells = [row[column].percent for row in paper.table1.values() for column in _CODEX]
    odd = [percent for percent in cells if not attainable(percent, paper.course_problems)]
    finding = (
        f"{len(odd)} of the {len(cells)} percentages cannot come from {paper.course_problems} "
        f"problems: {listed(f'{percent:g}' for percent in sorted(set(odd)))}."
    )
    return Check("Table 1, Codex", not odd, finding, bool(odd))


def _labelled(paper: Paper, category: str, column: str) -> int:
    """The few-shot score includes the problems that were solved zero-shot."""
    return sum(paper.mathq_labels[category][: _CODEX.index(column) + 1])


def _codex_courses(paper: Paper) -> Check:
    gaps = [
        (
            row[column].percent,
            100 * _labelled(paper, course, column) / paper.course_problems,
            course,
        )
        for course, row in paper.table1.items()
        for column in _CODEX
    ]
    different = [gap for gap in gaps if gap[0] != gap[1]]
    printed, labelled, course = max(gaps, key=lambda gap: abs(gap[0] - gap[1]))
    finding = (
        f"{len(different)} of the {len(gaps)} percentages differ from mathQ's labels, "
        f"most in {course}: {printed:g}% against {labelled:g}%."
    )
    return Check("Table 1, Codex against mathQ", not different, finding)


def _against_labels(subject: str, percent: float, labelled: int, n: int) -> Check:
    count = nearest_count(percent, n)
    finding = f"{percent:g}% is {count} of {n}; mathQ's labels give {labelled}."
    return Check(f"{subject} against mathQ", count == labelled, finding, abs(count - labelled) == 1)


def _codex_topics(paper: Paper, column: str, topics: int) -> Check:
    labelled = sum(_labelled(paper, topic, column) for topic in MATH_TOPICS)
    subject = f"Table 2, Codex {column.removeprefix('codex-')}"
    return _against_labels(subject, paper.table2[column].percent, labelled, topics)


def _codex_total(paper: Paper) -> Check:
    labelled = sum(map(sum, paper.mathq_labels.values()))
    return _against_labels("Section 7, Codex", paper.text.codex, labelled, paper.text.problems)
