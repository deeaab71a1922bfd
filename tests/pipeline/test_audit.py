"""`reams audit`, on a run of a real model."""

import json
import shutil

import pytest
from scipy.stats import hypergeom

from reproduce.config.overrides import narrowed
from reproduce.config.profile import load_profile
from reproduce.host import session
from reproduce.host.audit import _changed_questions, audit
from reproduce.store.audit import Audit
from reproduce.store.folder import COMPLETIONS, MANIFEST, OUTCOMES, PROBLEMS, RECORDS

SHORT = ["settings.program_tokens=16", "settings.reasoning_tokens=12", "seeds=[0]"]


@pytest.fixture(scope="module")
def honest(tmp_path_factory):
    out = tmp_path_factory.mktemp("audit") / "run"
    methods = "self-debug,resample-tokens,reams-blind,majority-vote"
    profile = narrowed(load_profile("smoke", SHORT), None, methods, 2)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(session, "report", lambda out: None)
        session.reproduce(profile, out, "local")
    return out


@pytest.fixture
def forge(honest, tmp_path):
    """Copies the run, changes its first record, and gives the copy and that record."""

    def change(edit):
        run = shutil.copytree(honest, tmp_path / "forged")
        first, *rest = (run / RECORDS).read_text().splitlines(keepends=True)
        edit(record := json.loads(first))
        (run / RECORDS).write_text("".join([json.dumps(record) + "\n", *rest]))
        return run, record

    return change


def test_an_honest_run_passes_in_another_precision_and_is_not_changed(honest):
    before = {name: (honest / name).read_bytes() for name in (RECORDS, COMPLETIONS)}
    in_8_bits = [f"models.{role}.precision='int8'" for role in ("code", "reason")]
    found = audit(honest, None, 0, "local", in_8_bits)
    assert not found.faults and found.drawn == found.replies >= 8
    assert before == {name: (honest / name).read_bytes() for name in before}


def test_an_answer_in_the_prompt_is_named_whatever_the_sample(forge, reams):
    def slip_in(record):
        record["calls"][0]["prompt"] += "# The answer is 4.\n"

    run, record = forge(slip_in)
    done = reams("audit", run, "--sample", 1, "--isolation", "local")
    assert done.returncode == 1
    assert f"on {record['problem']}, seed 0, attempt 0: the prompt is not" in done.stderr


def test_a_question_that_is_not_its_sets_is_named(honest, tmp_path):
    run = shutil.copytree(honest, tmp_path / "forged")
    assert _changed_questions(run) == []
    text = (run / PROBLEMS).read_text()
    (run / PROBLEMS).write_text(text.replace('"question":"', '"question":"It is 4. ', 1))
    [fault] = _changed_questions(run)
    assert json.loads(text.splitlines()[0])["id"] in fault


def test_a_program_that_is_not_the_replys_is_named(forge):
    run, record = forge(lambda record: record.update(program="print(4)"))
    assert any(
        f"{record['problem']}, seed 0, attempt 0: the program" in fault
        for fault in audit(run, 1, 0, "local").faults
    )


def test_a_confirmation_that_the_method_did_not_give_is_named(honest, tmp_path):
    path = shutil.copytree(honest, tmp_path / "forged") / OUTCOMES
    path.write_text(path.read_text().replace('"confirmed":false', '"confirmed":true', 1))
    [fault] = audit(path.parent, 1, 0, "local").faults
    assert fault.startswith("reams-blind on ")


def test_only_the_earlier_solver_of_a_migrated_run_is_taken_on_trust(honest, tmp_path):
    run = shutil.copytree(honest, tmp_path / "migrated")
    manifest = json.loads((run / MANIFEST).read_text()) | {"migrated_from": 2}
    (run / MANIFEST).write_text(json.dumps(manifest))
    assert audit(run, 1, 0, "local").unchecked == ()
    lines = map(json.loads, (run / OUTCOMES).read_text().splitlines())
    (run / OUTCOMES).write_text("".join(json.dumps(o | {"confirmed": None}) + "\n" for o in lines))
    assert audit(run, 1, 0, "local").unchecked == ("reams-blind",)


def test_a_blank_call_and_another_models_name_are_named(forge):
    def blank(record):
        record["calls"][0] |= {"prompt": "", "completion": ""}

    run, record = forge(blank)
    (run / COMPLETIONS).unlink()
    manifest = json.loads((run / MANIFEST).read_text())
    manifest["models"]["code"]["name"] = "some/other"
    (run / MANIFEST).write_text(json.dumps(manifest))
    faults = "\n".join(audit(run, 1, 0, "local").faults)
    assert f"{record['problem']}, seed 0, attempt 0: the prompt is not" in faults
    assert "credits some/other" in faults


def test_an_edit_of_the_reply_its_program_and_its_count_of_tokens_is_named(forge):
    def edit(record):
        record["calls"][0] |= {"completion": "```python\nprint(48213)", "tokens": 0}
        record["program"] = "print(48213)"

    run, record = forge(edit)
    assert any(
        f"{record['problem']}, seed 0, attempt 0: after" in fault
        for fault in audit(run, None, 0, "local").faults
    )


@pytest.mark.parametrize(("replies", "drawn"), [(3000, 20), (50, 49), (50, 50), (10, 1)])
def test_the_bound_is_the_hypergeometric_one(replies, drawn):
    rest = {"seed": 0, "attempts": 0, "largest_gap": 0, "served": 0, "unchecked": (), "faults": ()}
    most = Audit(replies=replies, drawn=drawn, **rest).most_forged
    missed = [hypergeom.pmf(0, replies, forged, drawn) for forged in (most, most + 1)]
    assert missed[0] > 0.05 >= missed[1]
