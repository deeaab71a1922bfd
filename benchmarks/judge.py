"""How fast and how accurately `reams judge` decides the labelled outputs in tests/judge.

The baseline is the usual short cut: parse the last line with SymPy, and simplify its difference
from the key. It evaluates text as Python, so it is only ever given this repository's own files.
"""

import argparse
import json
import subprocess
import sys
import tempfile
import time
import warnings
from collections.abc import Sequence
from itertools import cycle, islice
from pathlib import Path
from typing import Any

from reams.judge import describe
from reams.problems.published.key import mathq_answer

CASES = Path(__file__).parents[1] / "tests" / "judge" / "cases.jsonl"


def command(cases: Sequence[dict[str, Any]]) -> list[bool]:
    """The whole command in a new process, so that its start-up counts."""
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "outputs.jsonl")
        # A different first line makes each output new to the judge's caches.
        lines = (
            json.dumps({"id": case["id"], "output": f"seed: {index}\n\n{case['output']}"})
            for index, case in enumerate(cases)
        )
        path.write_text("\n".join(lines), "utf-8")
        start = "from reproduce.cli import main; main()"
        ran = subprocess.run(
            [sys.executable, "-c", start, "judge", str(path)], capture_output=True, check=True
        )
    return [json.loads(line)["verdict"] == "correct" for line in ran.stdout.splitlines()]


def baseline(cases: Sequence[dict[str, Any]]) -> list[bool]:
    import sympy

    def accepts(case: dict[str, Any]) -> bool:
        last = case["output"].strip().splitlines()[-1].rpartition(":")[2].rpartition("=")[2]
        try:
            given, key = sympy.sympify(last), sympy.sympify(describe(mathq_answer(case["id"])))
            return bool(given == key or abs(sympy.simplify(given - key)) < 1e-6)
        except Exception:  # SymPy raises whatever the text makes Python raise.
            return False

    with warnings.catch_warnings(action="ignore"):
        return [accepts(case) for case in cases]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--outputs", type=int, default=2048)
    count = parser.parse_args().outputs
    labelled = [json.loads(line) for line in CASES.read_text("utf-8").splitlines()]
    print(
        "| judge | outputs | outputs/s | right accepted | wrong accepted |\n" + "| --- " * 5 + "|"
    )
    for name, decide, cases in (
        ("`reams judge`", command, list(islice(cycle(labelled), count))),
        # Each output once: SymPy would answer a repeat from its cache.
        ("last line, SymPy", baseline, labelled[:count]),
    ):
        start = time.perf_counter()
        accepted = decide(cases)
        rate = len(cases) / (time.perf_counter() - start)
        shares = []
        for label in ("correct", "wrong"):
            own = [a for a, case in zip(accepted, cases, strict=True) if case["expect"] == label]
            shares.append(f"{sum(own)}/{len(own)}")
        print(f"| {name} | {len(cases)} | {rate:.0f} | {' | '.join(shares)} |")


if __name__ == "__main__":
    main()
