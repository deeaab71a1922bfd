"""How much of a run a server is idle, when it takes as long as a GPU would.

    python -m benchmarks.busy_server [--problems N] [--baseline-problems N]

`zero-shot` and `reams` run against a mock server. The baseline is the same run in whole stages, as
on a local model. It is slower, so by default it gets fewer problems.
"""

import argparse
from pathlib import Path
from tempfile import TemporaryDirectory
from unittest.mock import patch

from benchmarks.mock_server import REPLY_TOKENS, Mock, Timing, timed_run
from reproduce.exits import one_message

METHODS = ["zero-shot", "reams"]
# An assumed rate for a model of 13 billion weights on one large GPU.
GPU = Mock(
    slots=64,
    tokens_per_second=50,
    program="from sympy import *\nx = symbols('x')\nprint(solve(x - ({value}), x)[0])",
    loops_every=500,
)


def show(name: str, problems: int, timing: Timing) -> None:
    print(
        f"| {name} | {problems:,} | {timing.replies:,} | {timing.seconds:.0f} "
        f"| {1 - timing.busy / timing.seconds:.1%} | {1 - timing.busy / timing.span:.1%} "
        f"| {timing.slot_seconds / GPU.slots / timing.span:.0%} |",
        flush=True,
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--problems", type=int, default=2000)
    parser.add_argument("--baseline-problems", type=int, default=500)
    options = parser.parse_args()
    print(
        f"The server writes {GPU.slots} replies of {REPLY_TOKENS} tokens at once, "
        f"{GPU.slots * GPU.tokens_per_second:,.0f} tokens a second in all.\n\n"
        "| | problems | replies | seconds | idle, of the whole run with its report "
        "| idle, from the first request to the last | slots in use meanwhile |\n"
        + "| --- " * 7
        + "|"
    )
    with TemporaryDirectory() as folder:
        count = options.problems
        show("overlapped", count, timed_run(GPU, count, METHODS, Path(folder, "overlapped")))
        with patch("reproduce.runner.run.concurrency_of", return_value=0):
            count = options.baseline_problems
            show("in stages", count, timed_run(GPU, count, METHODS, Path(folder, "stages")))


if __name__ == "__main__":
    with one_message():
        main()
