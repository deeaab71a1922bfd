import re
import shutil
from pathlib import Path

import pytest

from reams.base.errors import InputError
from reproduce.store import provenance
from reproduce.store.folder import load_run

MANUAL = Path(__file__).parents[2] / "docs" / "methods.md"
HEAD = "from reams import *\ndef run(problems, tools):\n    p = problems[0]\n"


@pytest.fixture
def run_own(kit, scripted, tmp_path):
    def run(source):
        (tmp_path / "mine.py").write_text(source)
        kit.model = scripted(lambda request: "print(6 * 7)")
        own = '[methods.mine]\nfile = "mine.py"'
        return load_run(kit.run(kit.profile({"only": "42"}, ["mine"], extra=own)))

    return run


def test_the_manuals_method_runs(run_own):
    run = run_own(re.search(r"```python\n(.*?)```", MANUAL.read_text("utf-8"), re.DOTALL)[1])
    assert [(outcome.method, outcome.verdict) for outcome in run.outcomes] == [("mine", "correct")]
    assert len(run.records) == 3


def test_a_note_that_is_not_a_number_leaves_the_run_readable(run_own):
    body = "    yield from (Attempt(p, 0, notes={'ratio': float('nan')}), Outcome(p, 0))"
    run = run_own(f"{HEAD}{body}\nMETHOD = Method('x', run)")
    assert run.records[0].notes == {"ratio": "NaN"}


@pytest.mark.parametrize(
    ("body", "message"),
    [
        ("yield tools.is_correct(Attempt(p, 0))", "declared answer_gated"),
        ("yield tools.model('reason')", "not in its roles"),
        ("yield Attempt(p, 0)", "no Outcome for only"),
        ("yield Outcome(p, 3)", "chose attempt 3"),
        ("yield 5", "must yield an Attempt or an Outcome"),
        ("yield from (Attempt(p, 0, program=text) for text in 'ab')", "two different attempts"),
        ("yield 1 / 0", "mine.py, line 4: ZeroDivisionError"),
        ("yield (", "SyntaxError"),
    ],
)
def test_a_faulty_method_gets_a_clear_message(run_own, body, message):
    with pytest.raises(InputError, match=message):
        run_own(f"{HEAD}    {body}\nMETHOD = Method('x', run)")


OTHER_SETTINGS = """
[methods.loop]
base = "reams"
settings.rounds = 3
[methods.first-b]
base = "zero-shot"
settings.prompts.program = "B {text}"
[methods.reams-b]
base = "reams"
settings.prompts.program = "B {text}"
"""


def test_a_built_in_method_runs_under_other_settings(kit, scripted):
    kit.model = scripted(lambda asked: f"print({42 * asked.prompt.request.startswith('B ')})")
    methods = ["zero-shot", "reams", "loop", "first-b", "reams-b"]
    run = load_run(kit.run(kit.profile({"only": "42"}, methods, extra=OTHER_SETTINGS)))
    assert [sum(r.method == name for r in run.records) for name in methods] == [1, 2, 4, 1, 1]
    assert [o.method for o in run.outcomes if o.verdict == "correct"] == ["first-b", "reams-b"]
    contains = {name: facts.contains for name, facts in run.manifest.methods.items()}
    assert (contains["loop"], contains["reams-b"]) == (("zero-shot", "reams"), ("first-b",))


@pytest.mark.parametrize(
    ("table", "message"),
    [
        ('base = "ream"', "base must be one of zero-shot, reams"),
        ('base = "codet5-ppo"', "base must be one of"),
        ('base = "reams"\nsettings.round = 2', r"methods\.mine\.settings\.round is not a key"),
        ('base = "reams"\nsettings.prompts.program = "x"', r"prompts\.program: it must hold"),
        ('base = "reams"\nfile = "mine.py"', "give one of"),
    ],
)
def test_a_faulty_table_of_a_method_is_refused(kit, table, message):
    with pytest.raises(InputError, match=message):
        kit.run(kit.profile({"only": "42"}, ["mine"], extra=f"[methods.mine]\n{table}"))


def test_the_explanations_own_answer_is_graded_and_costs_no_more_replies(kit, scripted):
    kit.model = scripted(lambda asked: "print(0)" if asked.prompt.prefill else "The answer is 42.")
    run = load_run(kit.run(kit.profile({"a": "42", "b": "7"}, ["reams", "explanation-answers"])))
    solved = [(o.method, o.problem) for o in run.outcomes if o.verdict == "correct"]
    assert solved == [("explanation-answers", "a")]
    assert len(kit.model.requests) == 2 * 3


def test_a_reply_keeps_its_origin_when_another_machine_takes_it_from_the_cache(
    kit, scripted, monkeypatch, tmp_path
):
    kit.model = scripted(lambda request: "print(0)")
    monkeypatch.setattr(provenance, "_processor", lambda: "first")
    first = kit.run(kit.profile({"a": "1"}, ["zero-shot"]))
    (tmp_path / "later").mkdir()
    shutil.copy(first / "completions.jsonl", tmp_path / "later")
    monkeypatch.setattr(provenance, "_processor", lambda: "second")
    run = load_run(kit.run(kit.profile({"a": "1"}, ["resample"]), "later"))
    origins = [record.calls[0].origin for record in run.records]
    assert [origin.machine for origin in origins] == ["first", "second"]
    assert {(origin.model, origin.containerized) for origin in origins} == {
        (kit.model.identity, False)
    }
