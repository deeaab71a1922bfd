"""The commands that make a run."""

import json
from pathlib import Path

import pytest

from reproduce.store.folder import load_run
from reproduce.store.resume import is_finished


def test_reproduce_runs_what_its_flags_choose(cli, project):
    printed = cli(
        "reproduce --profile tiny.toml --problems dev --methods resample,zero-shot --limit 2 "
        "--model code=other-t5 --set seeds=[5] --isolation local --out here"
    )

    run = load_run(Path("here"))
    assert {(o.set, o.method, o.seed) for o in run.outcomes} == {
        ("dev", "resample", 5),
        ("dev", "zero-shot", 5),
    }
    assert len(run.problems) == 2 and not run.manifest.isolation.containerized
    assert {call.model for r in run.records for call in r.calls} == {str(project / "other-t5")}
    assert str(project / "here") in printed.out


def test_reproduce_takes_named_fields_and_passes_over_bad_rows(cli):
    Path("odd.csv").write_text("question,zzz\nOne and one?,2\nTwo and two?,\n")
    cli(
        "reproduce --profile tiny.toml --problems odd.csv --field answer=zzz --skip-unreadable "
        "--isolation local --out here"
    )
    run = load_run(Path("here"))
    assert [problem.answer for problem in run.problems] == ["2"]
    assert len(run.manifest.readings["odd.csv"].left_out) == 1


def test_a_field_that_may_be_half_of_the_problem_must_be_settled_first(cli):
    Path("half.csv").write_text("table,question,answer\nx is 3.,What is x?,3\n")
    line = "reproduce --profile tiny.toml --problems half.csv --methods zero-shot --isolation local"
    assert "row 2: its `table` may be part" in cli(line, 2).err

    for choice, question in (("table", "x is 3.\nWhat is x?"), ("", "What is x?")):
        cli(f"{line} --field context={choice} --out with-{choice}")
        assert load_run(Path(f"with-{choice}")).problems[0].question == question


def test_a_new_training_refuses_a_row_that_scoring_would(cli):
    with Path("training.jsonl").open("a") as file:
        file.write('{"question": "Halve 5.", "answer": "2,5"}\n')
    assert "line 13: the answer '2,5'" in cli("train --profile training.toml", 2).err


def test_a_saved_adapter_is_not_asked_with_another_prompt_unawares(cli):
    adapter = "runs/ppo-stopped/training/codet5-warm/seed-0/adapter"
    line = (
        "reproduce --profile tiny.toml --model codet5=tiny-t5 --methods saved --isolation local "
        f"--set methods.saved.adapter={adapter}"
    )
    assert 'trained with rl.preamble = ""' in cli(line, 2).err
    cli(f"""{line} --set 'rl.preamble=""' --set 'rl.prompt="Say: {{question}}"'""")


def test_a_dry_run_names_the_folder_and_makes_none(cli):
    plan = cli("reproduce --profile tiny.toml --shard 2/3 --dry-run").out
    assert "zero-shot, reams" in plan and str(Path("runs/tiny-2-of-3")) in plan
    assert not Path("runs/tiny-2-of-3").exists()


def test_a_rehearsal_runs_on_random_weights_in_a_folder_of_its_own(cli):
    cli("reproduce --profile smoke --methods zero-shot --rehearse --isolation local")
    run = load_run(Path("runs/smoke-rehearsal"))
    assert "random-weights" in run.manifest.models["code"].name and len(run.outcomes) == 2
    assert "Give one of them" in cli("reproduce --rehearse --dry-run", 2).err


def test_shards_are_resumed_and_merged(cli, project, monkeypatch):
    for index in (1, 2):
        printed = cli(f"reproduce --profile tiny.toml --isolation local --shard {index}/2")
        assert "`reams merge" in printed.err
    Path("runs/tiny-2-of-2/outcomes.jsonl").unlink()
    assert "Not finished" in cli("merge runs/tiny-1-of-2 runs/tiny-2-of-2 --out whole", 2).err

    assert "rounds was 1" in cli("resume runs/tiny-2-of-2 --set settings.rounds=2", 2).err
    cli("resume runs/tiny-2-of-2 --set models.code.batch=1")
    Path("whole").mkdir()
    monkeypatch.chdir("whole")
    cli("merge ../runs/tiny-1-of-2 ../runs/tiny-2-of-2 --out .")

    assert len(load_run(project / "whole").outcomes) == 8
    assert load_run(project / "runs/tiny-2-of-2").manifest.profile.models["code"].batch == 1


def test_a_command_with_other_prompts_than_its_runs_is_refused(cli):
    line = "reproduce --profile tiny.toml --methods zero-shot --limit 1 --isolation local"
    cli(line + " --set 'settings.prompts.program_as_text=Mine: {text}'")
    said = cli(line, status=2).err
    assert "settings.prompts.program_as_text was" in said and "reams resume" in said


@pytest.mark.public_data
def test_replay_runs_published_programs_with_no_model(cli):
    some = """'experiments=[{set="mathq", limit=2, methods=["codex-replay"]}]'"""
    cli(f"replay --set {some} --isolation local --out here")
    run = load_run(Path("here"))
    assert [r.program for r in run.records] == [p.published_program for p in run.problems]
    assert len(run.records) == 2 and not run.manifest.models


def test_train_trains_the_chosen_seed_on_the_chosen_fields(cli, project):
    file = Path("training.jsonl")
    file.write_text(file.read_text().replace('"answer"', '"zzz"') + '{"question": "No answer?"}')
    cli(
        "train --profile training.toml --seed 7 --model codet5=other-t5 --set rl.warm.steps=1 "
        "--set rl.ppo.steps=1 --field answer=zzz --skip-unreadable --isolation local --out here"
    )
    paths = sorted(Path("here/training").glob("*/*/summary.json"))
    summaries = [json.loads(path.read_bytes()) for path in paths]
    assert [(s["method"], s["seed"], s["steps"]) for s in summaries] == [
        ("codet5-ppo", 7, 1),
        ("codet5-warm", 7, 1),
    ]
    assert load_run(Path("here")).manifest.models["codet5"].name == str(project / "other-t5")


def test_a_regrade_is_finished_after_its_source_is_renamed(cli):
    cli("reproduce --profile tiny.toml --methods zero-shot --isolation local --out first")
    cli("regrade first --isolation local --out again")
    Path("again/outcomes.jsonl").unlink()
    Path("first").rename("renamed")

    assert "`reams regrade`" in cli("resume again", 2).err
    assert "holds another run" in cli("regrade runs/finished --out again", 2).err
    cli("regrade renamed --isolation local --out again")

    assert is_finished(Path("again"))
    assert "not finished" in cli("regrade runs/stopped --out other", 2).err


def test_docker_that_is_asked_for_is_never_replaced_by_local_isolation(cli, no_engine):
    Path("programs.jsonl").write_text('{"code": "print(1)"}')
    for printed in (
        cli("reproduce --profile tiny.toml --isolation docker", 1),
        cli("train --profile training.toml --isolation docker", 1),
        cli("regrade runs/finished --out again --isolation docker", 1),
        cli("solve Why? --profile tiny.toml --isolation docker", 1),
        cli("execute programs.jsonl --isolation docker", 1),
    ):
        assert "Docker" in printed.err and printed.out == ""
