import gzip
import json
import random

import pytest

from reams.base.errors import ReamsError
from reams.problems.sample import sample
from reams.problems.sets import load_problems
from reproduce.analysis.grades.graded_run import grade_run
from reproduce.analysis.results import Results
from reproduce.config.overrides import narrowed
from reproduce.config.profile import load_profile
from reproduce.host import session
from reproduce.host.references.archive import export, restore
from reproduce.host.references.verification import verify
from reproduce.store.folder import load_run
from reproduce.store.quotes import SHORTEST_QUOTE, Quotes

QUESTIONS = {
    "long": "A heron eats 14 eels a week. How many does it eat in May?",
    "short": "Add 2, 9.",
}


def test_quotes_are_removed_and_restored_exactly():
    quotes, chance = Quotes(QUESTIONS), random.Random(0)
    long = QUESTIONS["long"]
    for _ in range(200):
        start = chance.randrange(len(long))
        pieces = [long[start : start + chance.randrange(50)], *QUESTIONS.values(), "x", "$parts"]
        value = {"calls": [{"text": "".join(chance.choices(pieces, k=4))}], "seed": 1}
        stored = json.dumps(quotes.remove(value))
        assert quotes.restore(json.loads(stored)) == value
        assert QUESTIONS["short"] not in stored
        windows = (long[n : n + SHORTEST_QUOTE] for n in range(len(long) - SHORTEST_QUOTE + 1))
        assert not any(window in stored for window in windows)


@pytest.mark.public_data
def test_an_export_holds_no_public_text_and_verifies(kit, scripted, tmp_path, monkeypatch):
    def write_results(out):
        (out / "results.json").write_text(Results(grade_run(load_run(out))).as_json())

    monkeypatch.setattr(session, "report", write_results)
    echoed = sample(load_problems("mathq"), 3, 1)[0].published_program
    kit.model = scripted(lambda request: f"# {request.prompt.request[:40]!r}\n{echoed}")
    methods = "reams,codex-replay,codex-replay-notebook"
    run = load_run(kit.run(narrowed(load_profile("smoke", ["sample_seed=1"]), "mathq", methods, 3)))
    reference = tmp_path / "reference"

    export(run.folder, reference)

    saved = b"".join(gzip.decompress(path.read_bytes()) for path in reference.glob("*.gz")).decode()
    for problem in run.problems:
        for text in (problem.question[:SHORTEST_QUOTE], problem.published_program):
            assert json.dumps(text)[1:-1] not in saved
    restore(reference, tmp_path / "restored")
    restored = load_run(tmp_path / "restored")
    assert restored.problems == run.problems
    assert [(r.calls, r.program) for r in restored.records] == [
        (r.calls, r.program) for r in run.records
    ]
    verify([reference], None, "local")

    # The same programs, as a slower machine would have recorded them.
    originals = {path: path.read_bytes() for path in reference.glob("[ro]*.jsonl.gz")}

    def time_out_one(is_right):
        slow = next(
            r.key[:4]
            for r in run.records
            if r.verdict == ("correct" if is_right else "wrong") and r.attempt == (not is_right)
        )
        for path, content in originals.items():
            lines = list(map(json.loads, gzip.decompress(content).splitlines()))
            for line in lines:
                if (line["set"], line["problem"], line["method"], line["seed"]) == slow:
                    line["verdict"] = "no_answer"
                    line |= {"status": "timeout"} if "status" in line else {}
            path.write_bytes(gzip.compress("".join(json.dumps(x) + "\n" for x in lines).encode()))
        restore(reference, folder := tmp_path / f"slow-{is_right}")
        (reference / "results.json").write_text(Results(grade_run(load_run(folder))).as_json())

    time_out_one(is_right=True)
    with pytest.raises(ReamsError, match=r"out of time in only one .* is now correct"):
        verify([reference], None, "local")
    time_out_one(is_right=False)
    verify([reference], None, "local")

    results = json.loads((reference / "results.json").read_text())
    results["scores"][0]["solved"] += 1
    (reference / "results.json").write_text(json.dumps(results))
    with pytest.raises(ReamsError, match=r"scores\.0\.solved was"):
        verify([reference], None, "local")
