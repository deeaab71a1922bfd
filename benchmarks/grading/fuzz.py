"""Coverage-guided fuzzing of the judge's outputs and keys, seeded from the labelled cases.

    python -m benchmarks.grading.fuzz CORPUS -max_total_time=1800

An input is a key and an output with a NUL between them, and a key that is a JSON object is a typed
entry. A finding is an input on which the judge fails, or takes longer than SLOW_SECONDS. The first
of each kind is printed and saved beside the corpus, and the run goes on. Flags are libFuzzer's.
"""

import contextlib
import hashlib
import json
import sys
import time
import traceback
from pathlib import Path

import atheris

with atheris.instrument_imports(include=["reams"]):
    from reams.base.errors import InputError
    from reams.judge import Case, Judge, check_answer, describe
    from reams.judge.key import entry  # noqa: F401 - These three are imported late otherwise.
    from reams.judge.kinds import families, linear  # noqa: F401
    from reams.problems.published.key import mathq_answer

# Of processor time, under instrumentation that makes the judge several times slower.
SLOW_SECONDS = 3
CASES = Path(__file__).parents[2] / "tests" / "judge"
SIGNS = r"""
\boxed{ \frac{ \sqrt[ \text{ \left( \right] \pm \cup \log_ \overline{ \lfloor \in
\begin{pmatrix} \end{pmatrix} \\ ^{ _{ ^\circ <answer> </answer> </think> oo nan
Piecewise( Sum( Matrix([ Interval( Union( Eq( 1e400 ** != <= ⟦ ⟧ ± √ ⎡ ─ ² ½
"""


def seed(corpus: Path) -> None:
    corpus.mkdir(parents=True, exist_ok=True)
    for file in CASES.glob("*.jsonl"):
        for line in file.read_text("utf-8").splitlines():
            case = json.loads(line)
            answer = case.get("answer") or mathq_answer(case["id"])
            key = answer if isinstance(answer, str) else json.dumps(answer)
            data = f"{key}\0{case['output']}".encode(errors="replace")
            (corpus / hashlib.sha1(data).hexdigest()).write_bytes(data)
    words = ("".join(f"\\x{byte:02x}" for byte in sign.encode()) for sign in SIGNS.split())
    corpus.with_suffix(".dict").write_text("".join(f'"{word}"\n' for word in words))


def exercise(key: str, output: str) -> str | None:
    """How the judge failed, if it did. The output is tried as a key too."""
    answer = key
    if key.startswith('{"'):
        with contextlib.suppress(ValueError, RecursionError):
            answer = json.loads(key)
    judge = Judge()
    try:
        with contextlib.suppress(InputError):
            check_answer(output)
        with contextlib.suppress(InputError):
            describe(answer)
            [found] = judge.judge([Case(answer, output, None)])
            if "judge itself failed" in found.reason:
                return found.reason[:90]
    except Exception as error:
        place = traceback.extract_tb(error.__traceback__)[-1]
        return f"{type(error).__name__} in {place.name}, line {place.lineno}"
    return None


def main() -> None:
    corpus = Path(sys.argv[1])
    if not corpus.exists():
        seed(corpus)
    seen: set[str] = set()

    def test(data: bytes) -> None:
        key, _, output = data.decode(errors="ignore").partition("\0")
        start = time.process_time()
        fault = exercise(key, output)
        digest = hashlib.sha1(data).hexdigest()[:10]
        if time.process_time() - start > SLOW_SECONDS:
            fault = f"slow: {digest}"
        if fault and fault not in seen:
            seen.add(fault)
            corpus.with_name(f"finding-{digest}").write_bytes(data)
            print(f"FINDING {digest}: {fault}", flush=True)

    flags = [f"-dict={corpus.with_suffix('.dict')}", f"-artifact_prefix={corpus.parent}/"]
    atheris.Setup([sys.argv[0], *flags, "-timeout=120", "-max_len=2000", *sys.argv[1:]], test)
    atheris.Fuzz()


if __name__ == "__main__":
    main()
