import re
from pathlib import Path

import pytest

from reams.errors import InputError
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
