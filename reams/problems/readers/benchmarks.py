"""The layouts of published benchmarks, which are known by their fields.

Their users cannot fix them and compare scores on all their rows, so a few odd answers must not
stop them. Their answers are LaTeX that no spreadsheet has touched, so `1,3` is two numbers.
"""

import json
import re
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass

from reams.problem import AnswerSpec
from reams.problems.readers.answers import PLAIN_NUMBER, published_answer, unlisted, written
from reams.problems.readers.row import Row, tidy


@dataclass(frozen=True)
class Benchmark:
    fields: set[str]
    answer: Callable[[Row, object], AnswerSpec] = lambda _, value: published_answer(value)
    has_unit: bool = False
    """Its answers are bare numbers, which mean nothing without the unit: 7, for 7 × 10^7 km."""
    has_context: bool = False


def _olympiad_bench(row: Row, value: object) -> AnswerSpec:
    if row.fields["is multiple answer"] is True:
        text = ", ".join(map(written, value)) if isinstance(value, list) else written(value)
        # Or `5,120` would be one number.
        value = re.sub(r"(?<=\d),(?=\d)", ", ", text)
    answer = published_answer(value)
    with suppress(ValueError):
        if isinstance(answer, str) and (tolerance := float(str(row.fields.get("error")))) > 0:
            return {"value": answer, "tolerance": tolerance}
    return answer


def _scibench(_: Row, value: object) -> AnswerSpec:
    """A measured 4.50 has three significant digits."""
    if isinstance(value, str) and PLAIN_NUMBER.fullmatch(tidy(value)):
        return tidy(value)
    return published_answer(value)


def _verl(_: Row, value: object) -> AnswerSpec:
    if isinstance(value, str) and value.startswith('["'):
        with suppress(ValueError):
            value = unlisted(json.loads(value))
    return published_answer(value)


_BENCHMARKS = (
    Benchmark({"final answer", "is multiple answer"}, _olympiad_bench, True, has_context=True),
    Benchmark({"problem text", "answer number"}, _scibench, has_unit=True),
    Benchmark({"answer type", "picture"}),  # TheoremQA
    Benchmark({"data source", "question number"}),  # college_math and MWPBench
    Benchmark({"question", "answer", "source", "lang"}),  # Gaokao
    Benchmark({"content", "answer", "steps"}),  # CARP
    Benchmark({"body", "formula", "solution type"}),  # ASDiv
    Benchmark({"options", "rationale", "correct"}),  # AQuA
    Benchmark({"input", "output answer"}),  # Lila
    Benchmark({"reward model ground truth"}, _verl),
)


def benchmark_of(row: Row) -> Benchmark | None:
    if row.record is None:
        return None
    return next((each for each in _BENCHMARKS if each.fields <= row.fields.keys()), None)
