import json
import random
import shutil

import pytest
from filelock import FileLock

from reams.base.errors import InputError, MachineryError, ReamsError
from reproduce.config.built_in import BUILT_IN
from reproduce.host import session
from reproduce.store.folder import load_run

ANSWERS = {"easy": "42", "hard": "58", "hopeless": "7"}
METHODS = ["zero-shot", "reams", "resample"]
EVERY_METHOD = [name for name in BUILT_IN if not name.startswith(("codet5", "codex-replay"))]


def script(request):
    if not request.prompt.prefill:
        return "Add 29 and 29, so the answer is 58."
    return "print(58)" if "Add 29" in request.prompt.request else "print(6 * 7)"


def contents(folder):
    files = (path for path in folder.rglob("*") if path.is_file() and path.name != ".lock")
    return {str(path.relative_to(folder)): path.read_bytes() for path in files}


def essence(folder):
    run = load_run(folder)
    return [record.model_dump(exclude={"seconds"}) for record in run.records], run.outcomes


@pytest.fixture
def profile(kit, scripted):
    kit.model = scripted(script)
    return kit.profile(ANSWERS, METHODS)


def test_outcomes_and_flags_are_recorded_and_the_first_stage_is_paid_for_once(kit, profile):
    run = load_run(kit.run(profile))

    solved = {(o.method, o.problem, o.attempt) for o in run.outcomes if o.verdict == "correct"}
    assert solved == {(method, "easy", 0) for method in METHODS} | {("reams", "hard", 1)}
    assert len(run.outcomes) == 9
    retries = {r.problem: r for r in run.records if r.method == "reams" and r.attempt == 1}
    assert retries["hard"].literal and retries["hard"].reasoning_states_answer
    assert retries["hopeless"].reasoning_states_answer is False
    assert len(kit.model.requests) == len(set(kit.model.requests)) == 3 + 2 + 2 + 2


def test_no_answer_reaches_any_prompt_or_program(kit, scripted):
    secrets = {"first": "918273645", "second": "564738291"}
    kit.model = scripted(script)
    run = load_run(kit.run(kit.profile(secrets, EVERY_METHOD, "settings.rounds=2")))

    assert {record.method for record in run.records} == set(EVERY_METHOD)
    assert any(secrets["first"] in str(problem.answer) for problem in run.problems)
    sent = repr(kit.model.requests) + "".join(record.program or "" for record in run.records)
    assert "The first question?" in sent
    assert not any(secret in sent for secret in secrets.values())


def test_methods_that_are_not_gated_make_the_same_attempts_under_another_key(kit, scripted):
    methods = [name for name in EVERY_METHOD if not BUILT_IN[name].answer_gated]
    assert "reams-blind" in methods
    kit.model = scripted(script)
    runs = [
        load_run(kit.run(kit.profile({"only": answer}, methods), answer)) for answer in ("42", "58")
    ]

    attempts = [[(r.key, r.calls, r.program) for r in run.records] for run in runs]
    assert attempts[0] == attempts[1]
    assert [o.attempt for o in runs[0].outcomes] == [o.attempt for o in runs[1].outcomes]
    assert [o.verdict for o in runs[0].outcomes] != [o.verdict for o in runs[1].outcomes]


def test_a_run_cut_at_any_byte_resumes_to_the_same_records(kit, profile, tmp_path):
    whole = kit.run(profile)
    chance = random.Random(0)
    for trial in range(8):
        cut = shutil.copytree(whole, tmp_path / f"cut-{trial}")
        records = (cut / "records.jsonl").read_bytes()
        records = records[: chance.randrange(len(records))]
        (cut / "records.jsonl").write_bytes(records)
        (cut / "outcomes.jsonl").write_bytes((cut / "outcomes.jsonl").read_bytes()[:trial])
        kit.model.requests.clear()

        kit.run(profile, cut.name)

        assert essence(cut) == essence(whole)
        assert (cut / "records.jsonl").read_bytes().startswith(records[: records.rfind(b"\n") + 1])
        assert not kit.model.requests


@pytest.mark.parametrize("replies", [0, 2, 4, 8])
def test_a_fault_of_the_machinery_stops_the_run_and_loses_nothing(kit, profile, replies):
    whole = kit.run(profile, "whole")
    kit.model.requests.clear()

    def dies(request):
        if len(kit.model.requests) > replies:
            kit.model.requests.pop()
            raise MachineryError("gone")
        return script(request)

    kit.model.script = dies
    with pytest.raises(MachineryError):
        kit.run(profile)
    kit.model.script = script

    assert essence(kit.run(profile)) == essence(whole)
    assert len(kit.model.requests) == 9


def test_resuming_with_other_settings_or_problems_names_the_difference(kit, profile):
    before = contents(out := kit.run(profile))
    with pytest.raises(InputError, match=r"settings\.rounds was 1 and is now 2"):
        kit.run(kit.profile(ANSWERS, METHODS, "settings.rounds=2"))
    with pytest.raises(InputError, match=r"data\.own\.jsonl was"):
        kit.run(kit.profile(ANSWERS | {"easy": "41"}, METHODS))
    assert contents(out) == before


def test_a_start_that_did_no_work_binds_no_setting(kit, profile):
    def gone(request):
        raise MachineryError("gone")

    kit.model.script = gone
    with pytest.raises(MachineryError):
        kit.run(profile)
    kit.model.script = script
    assert len(load_run(kit.run(kit.profile(ANSWERS, ["zero-shot"]))).outcomes) == 3


def test_resuming_in_another_isolation_is_refused(kit, profile):
    out = kit.run(profile)
    manifest = json.loads((out / "manifest.json").read_text())
    manifest["isolation"]["containerized"] = True
    (out / "manifest.json").write_text(json.dumps(manifest))
    (out / "outcomes.jsonl").unlink()
    with pytest.raises(InputError, match='--isolation was "docker" and is now "local"'):
        kit.run(profile)


def test_a_folder_in_use_or_with_other_files_is_left_alone(kit, profile, tmp_path):
    (tmp_path / "busy").mkdir()
    with FileLock(tmp_path / "busy" / ".lock"), pytest.raises(ReamsError, match="Another run"):
        kit.run(profile, "busy")

    (tmp_path / "mine").mkdir()
    (tmp_path / "mine" / "problems.jsonl").write_text("precious")
    with pytest.raises(InputError, match="is not a run"):
        kit.run(profile, "mine")
    assert contents(tmp_path / "mine") == {"problems.jsonl": b"precious"}


def test_a_run_from_a_later_release_is_refused(kit, profile):
    manifest = kit.run(profile) / "manifest.json"
    manifest.write_text('{"format": 99}')
    with pytest.raises(InputError, match="Upgrade the kit"):
        kit.run(profile)


def test_an_optional_set_that_cannot_be_had_is_left_out_and_said(
    kit, scripted, tmp_path, monkeypatch, capsys
):
    monkeypatch.setenv("REAMS_MIRROR", str(tmp_path / "nothing"))
    monkeypatch.setenv("REAMS_CACHE", str(tmp_path / "cache"))
    kit.model = scripted(script)
    mathq = '[[experiments]]\nset = "mathq"\nmethods = ["zero-shot"]\noptional = '

    manifest = load_run(kit.run(kit.profile(ANSWERS, METHODS, extra=mathq + "true"))).manifest
    assert list(manifest.omitted) == ["mathq"] and len(manifest.experiments) == 1
    assert "goes on without mathq" in capsys.readouterr().err
    with pytest.raises(ReamsError, match="Cannot get mathq"):
        kit.run(kit.profile(ANSWERS, METHODS, extra=mathq + "false"), "required")


def test_regrading_judges_again_with_no_model_and_keeps_the_source(kit, profile, tmp_path):
    source = kit.run(profile)
    problems = source / "problems.jsonl"
    problems.write_text(problems.read_text().replace('"7"', '"42"'))
    before, kit.model = contents(source), None

    session.regrade(source, tmp_path / "again", "local")

    run = load_run(tmp_path / "again")
    changed = [record for record in run.records if "verdict_was" in record.notes]
    assert {(r.problem, r.verdict, r.notes["verdict_was"]) for r in changed} == {
        ("hopeless", "correct", "wrong")
    }
    assert [(o.attempt, o.verdict) for o in run.outcomes if o.problem == "hopeless"] == [
        (0, "correct")
    ] * 3
    assert contents(source) == before
    with pytest.raises(InputError, match="holds another run"):
        session.regrade(source, source, "local")
