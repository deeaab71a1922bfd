"""The published benchmark files that the judge is measured on (docs/judge.md gives the addresses).

They are read here with no help from the kit's readers, so that a figure is the judge's alone.
"""

import json
import math
import os
import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

Row = dict[str, Any]

TORA = "microsoft/ToRA/213c1c995038c73fab10343814df7a42f990f026/src"
QWEN = "QwenLM/Qwen2.5-Math/a45202bd16f1ec06f433442dc1152d0074773465/evaluation/data"
SCIBENCH = "mandyyyyii/scibench/e14e0ca3d3db0f02928a18d435b9c3d15656a7c5/dataset/original"
THEOREMQA = "wenhuchen/TheoremQA/585c960f647b3cae8b37ff71fd9dac45ce4b4e91"


def rows(name: str) -> list[Row]:
    path = Path(os.environ.get("REAMS_MIRROR", "."), name)
    if not path.exists():
        raise SystemExit(f"{path} is missing. Set REAMS_MIRROR to a folder that holds {name}.")
    text = path.read_text("utf-8")
    return json.loads(text) if path.suffix == ".json" else list(map(json.loads, text.splitlines()))


def last_box(solution: str) -> str:
    rest = re.split(r"\\(?:boxed|fbox)\s*", solution)[-1]
    depth = 0
    for token in re.finditer(r"\\.|[{}]", rest) if rest.startswith("{") else ():
        depth += {"{": 1, "}": -1}.get(token[0], 0)
        if depth == 0:
            return rest[1 : token.start()]
    return re.split(r"[$\s]", rest)[0]


KEYS: dict[str, tuple[str, Callable[[Row], object]]] = {
    "MATH": (f"{TORA}/data/math/test.jsonl", lambda row: last_box(row["solution"])),
    "ASDiv": (f"{TORA}/data/asdiv/test.jsonl", lambda row: row["answer"]),
    "MAWPS": (f"{TORA}/data/mawps/singleop.jsonl", lambda row: row["target"]),
    "AQuA": (f"{QWEN}/aqua/test.jsonl", lambda row: row["correct"]),
    "SAT": (f"{QWEN}/sat_math/test.jsonl", lambda row: row["Answer"]),
    "CARP": (f"{QWEN}/carp_en/test.jsonl", lambda row: row["answer"]),
    "OlympiadBench": (f"{QWEN}/olympiadbench/test.jsonl", lambda row: row["final_answer"][0]),
    "Minerva": (f"{QWEN}/minerva_math/test.jsonl", lambda row: last_box(row["solution"])),
    "Gaokao": (f"{QWEN}/gaokao2023en/test.jsonl", lambda row: row["answer"]),
    "SciBench": (f"{SCIBENCH}/calculus.json", lambda row: row["answer_number"]),
    "TheoremQA": (f"{THEOREMQA}/theoremqa_test.json", lambda row: row["Answer"]),
    "college_math": (f"{QWEN}/college_math/test.jsonl", lambda row: row["answer"]),
}


def keys(benchmark: str) -> list[str]:
    name, answer = KEYS[benchmark]
    return [str(answer(row)).strip() for row in rows(name)]


@dataclass(frozen=True)
class RealReply:
    """What a model wrote, and whether its publisher's grader called it right."""

    id: str
    answer: str
    output: str
    recorded: bool
    held_out: bool
    """It was not read while the judge was fixed."""
    question: str | None = None


def replies() -> Iterator[RealReply]:
    tora = "outputs/llm-agents/tora-code-34b-v1.0/gsm8k/test_tora_-1_seed0_t0.0_s0_e1319.jsonl"
    for row in rows(f"{TORA}/{tora}"):
        right = _is_close(row["pred"][0], row["gt"])
        yield RealReply(f"tora/{row['idx']}", row["gt"], row["code"][0], right, row["idx"] % 3 == 0)
    for row in rows(f"{QWEN}/eval_rm_maj_example/math_cot_100.jsonl"):
        for number, (output, right) in enumerate(zip(row["response"], row["score"], strict=True)):
            answer, name = last_box(row["solution"]), f"qwen/{row['idx']}/{number}"
            yield RealReply(name, answer, output, right, row["idx"] % 3 == 0)


def strong_replies() -> Iterator[RealReply]:
    """QwQ, o1, o3-mini and Qwen2.5-14B. A label is 1 for right, 0 for wrong and ? for doubtful."""
    for line in Path(__file__).with_name("labels.jsonl").read_text("utf-8").splitlines():
        name, labels = json.loads(line).values()
        model = name.split("/")[-2]
        for number, (row, label) in enumerate(zip(rows(name), labels, strict=True)):
            texts = (
                text for field, text in row.items() if field.endswith(("(question)", "_answer"))
            )
            output = next(texts, None) or row["code"][0]
            key = (row.get("answer") or last_box(row["solution"])).rpartition("####")[2].strip()
            held_out = model == "o1" or (model != "QwQ" and number % 2 == 1)
            if label != "?":
                yield RealReply(
                    f"{model}/{number}", key, output, label == "1", held_out, row.get("question")
                )


def _is_close(prediction: str, truth: str) -> bool:
    """ToRA's file has its extracted answers and no verdicts. This is its grader's rule."""
    try:
        return math.isclose(*(float(x.replace(",", "")) for x in (prediction, truth)), rel_tol=1e-4)
    except ValueError:
        return False
