"""The kit's own answers to mathQ (docs/answer-key.md). Reading them needs no download."""

import functools
import json
from collections.abc import Mapping
from typing import Any

from reams.base.errors import InputError
from reams.base.files import DATA
from reams.problem import AnswerSpec

KEY = DATA / "mathq" / "key.jsonl"


@functools.cache
def read_key() -> Mapping[str, Mapping[str, Any]]:
    """Each line of the key, by the problem's id."""
    lines = map(json.loads, KEY.read_bytes().splitlines())
    return {line["id"]: line for line in lines}


def mathq_answer(problem_id: str) -> AnswerSpec:
    if problem_id not in read_key():
        raise InputError(
            f"{problem_id!r} is not a mathQ id. An id is the stem of the problem's file, "
            "such as 18.01_Question_06 or MATH_Algebra_Question_01."
        )
    answer: AnswerSpec = read_key()[problem_id]["answer"]
    return answer
