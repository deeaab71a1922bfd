"""The public sets: mathQ (Drori et al.), SVAMP (Patel et al.) and GSM8K (Cobbe et al.)."""

import json
import re
from collections.abc import Mapping
from pathlib import Path
from typing import Any, Literal

from reams.problem import Entry, Problem
from reams.problems.published.key import read_key
from reams.problems.published.sources import fetch_source, manifest

# What mathQ writes as `Codex input` where Codex saw the question as it stood.
_UNEDITED = ("Same as original question", "Original problem")
# The one published answer that differs from the value of its published equation.
SVAMP_ERRATA = {"chal-680": "5"}
# An operator follows a number or a bracket; a minus anywhere else is a sign.
_OPERATOR = re.compile(r"[\d.)]\s*[-+*/]")


def mathq() -> list[Entry]:
    folder = fetch_source("mathq")
    files = [folder / path for path in manifest("mathq").files if path.endswith(".json")]
    return [_mathq_entry(file.stem, json.loads(file.read_bytes())) for file in files]


def mathq_category(problem_id: str) -> str:
    """`18.01` for 18.01_Question_06, and `Number Theory` for MATH_Number_Theory_Question_01."""
    prefix = problem_id.rpartition("_Question_")[0]
    return prefix.removeprefix("MATH_").replace("_", " ").replace("&", "and")


def _mathq_entry(problem_id: str, record: Mapping[str, Any]) -> Entry:
    question, line = record["Original question"], read_key()[problem_id]
    published = record["Program solution"]
    tags = {
        "codex_label": re.findall("zero|few|manual", record["Solution type"].lower())[0],
        "codex_input_edited": record["Codex input"].strip() not in (*_UNEDITED, question.strip()),
        "published_answer": published if isinstance(published, str) else _number(published),
        **{name: line[name] for name in ("fault", "duplicate_of") if line.get(name)},
    }
    if tags["codex_label"] != "manual":
        tags["codex_label"] += "-shot"
    problem = Problem(problem_id, question, mathq_category(problem_id))
    return Entry(problem, line["answer"], tags, published_program=record["Codex code"])


def svamp(*, with_question: bool = True) -> list[Entry]:
    """Both forms share ids and categories, so one seed samples the same problems from each."""
    entries = []
    for record in json.loads((fetch_source("svamp") / "SVAMP.json").read_bytes()):
        text = svamp_question(record["Body"], record["Question"] if with_question else "")
        problem = Problem(record["ID"], text, svamp_category(record["Type"]))
        answer = _number(record["Answer"])
        tags: dict[str, str | int] = {"operations": count_operations(record["Equation"])}
        if problem.id in SVAMP_ERRATA:
            tags |= {"published_answer": answer, "fault": "It contradicts its own equation."}
        entries.append(Entry(problem, SVAMP_ERRATA.get(problem.id, answer), tags))
    return entries


def svamp_question(body: str, question: str) -> str:
    """Nothing is put between them, as a third of the bodies run on into their question."""
    return f"{body.strip()} {question.strip()}".strip()


def svamp_category(kind: str) -> str:
    """SVAMP's `Common-Division`, which it once misspells, is its only kind of division."""
    return "Division" if kind in ("Common-Division", "Common-Divison") else kind


def gsm8k(split: Literal["test", "train"] = "test") -> list[Entry]:
    return [entry for entry, _ in gsm8k_solutions(fetch_source("gsm8k"), split)]


def gsm8k_solutions(folder: Path, split: Literal["test", "train"]) -> list[tuple[Entry, str]]:
    """Each problem of the download in `folder`, with its worked solution."""
    file = folder / "grade_school_math" / "data" / f"{split}.jsonl"
    solved = []
    for number, record in enumerate(map(json.loads, file.read_bytes().splitlines()), start=1):
        answer, operations = gsm8k_answer(record["answer"])
        problem = Problem(f"{split}-{number:04}", record["question"], "GSM8K")
        tags = {"operations": operations} if operations else {}
        solved.append((Entry(problem, answer, tags), record["answer"]))
    return solved


def gsm8k_answer(solution: str) -> tuple[str, int]:
    """The number after `####`, and the operations in the steps marked like `<<2*3=6>>`."""
    steps, _, answer = solution.rpartition("####")
    operations = sum(map(count_operations, re.findall("<<([^<>=]*)=", steps)))
    return re.sub(r"(?<=\d),(?=\d{3}\b)", "", answer.strip()), operations


def count_operations(expression: str) -> int:
    return len(_OPERATOR.findall(expression))


def _number(value: float) -> str:
    """These sources store whole numbers as floats, which would pass for rounded decimals."""
    return str(value).removesuffix(".0")
