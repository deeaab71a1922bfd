"""Whether ten times the problems take ten times as long.

    python -m benchmarks.scaling [--problems N] [--only run|examples]

The run is `zero-shot` and `reams` against a mock server that answers at once, report included.
The examples are those of `codex-few-shot`, for problems of one category of which half are solved.
"""

import argparse
import resource
import time
from collections.abc import Sequence
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, cast

import numpy as np

from baselines.codex_few_shot import choose_examples
from benchmarks.mock_server import Mock, timed_run
from reams.base.progress import quietly
from reams.methods.interface import Attempt, Tools
from reams.problem import Problem
from reproduce.exits import one_message

# That of all-MiniLM-L6-v2. The vectors are random, and making them is not timed.
DIMENSIONS = 384
# The baseline is timed on this many failures, and scaled to all of them.
BASELINE_FAILURES = 20


def whole_runs(problems: int) -> None:
    print("| problems | seconds | ms for each | peak GB |\n| --- | --- | --- | --- |")
    with TemporaryDirectory() as folder:
        # So that neither run pays for the imports.
        timed_run(Mock(), 10, ["reams"], Path(folder, "warm"))
        for count in (problems, 10 * problems):
            run = timed_run(Mock(), count, ["zero-shot", "reams"], Path(folder, str(count)))
            peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1e6
            each = 1000 * run.seconds / count
            print(f"| {count:,} | {run.seconds:.1f} | {each:.2f} | {peak:.2f} |", flush=True)


def examples(count: int) -> None:
    problems = [Problem(str(n), f"What is {n} plus 7?") for n in range(count)]
    vectors = np.random.default_rng(0).normal(size=(count, DIMENSIONS))
    vectors /= np.linalg.norm(vectors, axis=1, keepdims=True)
    of = {problem.question: vector for problem, vector in zip(problems, vectors, strict=True)}
    failed, solved = problems[::2], [Attempt(p, 0, program="print(7)") for p in problems[1::2]]

    def embed(texts: Sequence[str]) -> Any:
        return [of[text] for text in texts]

    unused = cast(Any, None)
    start = time.perf_counter()
    with quietly():
        choose_examples(failed, solved, Tools(unused, unused, unused, embed=embed))
    seconds = time.perf_counter() - start

    pool = vectors[1::2].tolist()
    start = time.perf_counter()
    for own in vectors[::2][:BASELINE_FAILURES].tolist():
        sorted(-sum(a * b for a, b in zip(own, other, strict=True)) for other in pool)
    plain = (time.perf_counter() - start) * len(failed) / min(len(failed), BASELINE_FAILURES)
    print(f"| {count:,} | {seconds:.1f} | about {plain:,.0f} |", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--problems", type=int, default=5000)
    parser.add_argument("--only", choices=("run", "examples"))
    options = parser.parse_args()
    if options.only != "examples":
        whole_runs(options.problems)
    if options.only != "run":
        print("\n| problems | seconds to choose examples | in plain Python |\n| --- | --- | --- |")
        for count in (options.problems, 10 * options.problems):
            examples(count)


if __name__ == "__main__":
    with one_message():
        main()
