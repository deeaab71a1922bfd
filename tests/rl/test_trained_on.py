"""Training on a scored set, from the profile to the report."""

import json
from math import comb
from pathlib import Path

import pytest
from typer.testing import CliRunner

from reams.base.errors import InputError
from reproduce.analysis.grades.graded_run import GradedRun, grade_run
from reproduce.analysis.results import Results
from reproduce.cli import reams_app
from reproduce.config.profile import load_profile
from reproduce.config.registry import check_own_names
from reproduce.host import session
from reproduce.host.planning.plan import make_plan
from reproduce.report.build import write_report
from reproduce.store.folder import load_run, read_manifest, write_lines, write_manifest
from reproduce.store.records import Experiment, MethodFacts
from tests.rl.test_arms import lines
from tests.synthetic_run import write_run

HALVES = ["trained-on-it-1", "trained-on-it-2"]
PROFILE = """
experiments = [{ set = "mine.csv", methods = ["codet5", "trained-on-it"], samples = 4 }]
[rl]
seeds = [0]
program_tokens = 6
log_rollouts = true
ppo = { steps = 2, batch = 4, minibatch = 2, samples = 2 }
[arms.trained-on-it]
start = "codet5"
rl.data = { train_on_scored = "mine.csv", half = [1, 2], generated_weight = 0, gsm8k_weight = 0 }
"""


def test_each_half_is_trained_on_and_can_take_more_steps(bases, tmp_path, monkeypatch):
    def reams(command):
        return CliRunner().invoke(reams_app(), command.split(), catch_exceptions=False)

    monkeypatch.chdir(tmp_path)
    rows = "".join(f"Add {letter}.,7,{letter}\n" for letter in "dcba")
    Path("mine.csv").write_text("question,answer,category\n" + rows)
    Path("mine.toml").write_text(f"models.codet5.name = '{bases['seq2seq']}'\n{PROFILE}")
    reams("reproduce --profile mine.toml --out run --isolation local")
    reams("resume run --out longer --set rl.ppo.steps=3")

    for arm, letters in zip(HALVES, ("ac", "bd"), strict=True):
        short, long = (
            lines(Path(f"{r}/training"), arm, "rollouts.jsonl") for r in ("run", "longer")
        )
        assert {row["question"] for row in long} == {f"Add {letter}." for letter in letters}
        assert (len(short), len(long)) == (8, 12) and long[:8] == short
    found = json.loads(Path("longer/results.json").read_bytes())["trained_on"]
    assert [(r["trained"], r["gain"]["n"], r["rollouts"], r["k"]) for r in found] == [
        (True, 4, 6, 4),
        (False, 4, 6, 4),
    ]
    refused = reams("resume run --out shorter --set rl.ppo.steps=1")
    assert refused.exit_code == 2 and not Path("shorter/records.jsonl").exists()

    adapter = f"adapter = 'run/training/{HALVES[0]}/seed-0/adapter'"
    for table in ("methods", "arms"):
        scoring = "experiments = [{ set = 'mine.csv', methods = ['saved'] }]"
        Path("next.toml").write_text(f"extends = 'mine.toml'\n{scoring}\n{table}.saved.{adapter}")
        with pytest.raises(InputError, match="Call it trained-on-saved"):
            make_plan(load_profile("next.toml"))


def test_a_policy_that_only_remembers_gains_only_where_it_trained(tmp_path, monkeypatch):
    """Each arm solves just its own half of mathq. The untrained policy is right once in 8."""
    names = {"codet5-warm": "trained-on-mathq-1", "codet5-ppo": "trained-on-mathq-2"}
    layout = [(name, 26, ("codet5", *names)) for name in ("mathq", "mathq-varied")]
    layout.append(("mathq", 26, ("zero-shot", "reams", "codex-few-shot", "resample-tokens")))
    run = load_run(folder := write_run(tmp_path, layout, chance=0))
    categories = sorted({problem.category for problem in run.problems})
    half = {(p.set, p.id): 1 + categories.index(p.category) % 2 for p in run.problems}

    def changed(line):
        method = names.get(line.method, line.method)
        is_own = line.set == "mathq" and method.endswith(f"-{half[line.set, line.problem]}")
        return line.model_copy(
            update={"method": method, "verdict": "correct" if is_own else "wrong"}
        )

    records = [changed(r).model_copy(update={"notes": {"samples": 7}}) for r in run.records]
    lucky = {"attempt": 1, "verdict": "correct", "notes": {"samples": 1}}
    records += [r.model_copy(update=lucky) for r in records if r.method == "codet5"]
    write_lines(folder / "records.jsonl", records)
    write_lines(folder / "outcomes.jsonl", map(changed, run.outcomes))
    manifest, methods = read_manifest(folder), ("codet5", *names.values())
    facts = MethodFacts(roles=("codet5",), answer_gated=False, contains=(), seeds=(0, 1, 2))
    update = {
        "profile": load_profile("study"),
        "methods": dict.fromkeys(methods, facts)
        | {m: its for m, its in manifest.methods.items() if m not in names},
        "experiments": tuple(
            Experiment(set=e.set, methods=methods, problems=e.problems, samples=8)
            if "codet5" in e.methods
            else e
            for e in manifest.experiments
        ),
    }
    write_manifest(folder, manifest.model_copy(update=update))
    for old, new in names.items():
        for path in (folder / "training" / old).rename(folder / "training" / new).rglob("summ*"):
            spent = {"method": new, "rollouts": 39, "sources": {"mathq": {"problems": 13}}}
            path.write_text(json.dumps(json.loads(path.read_bytes()) | spent))

    results = Results(grade_run(load_run(folder)))
    assert [(r.gain.set, r.trained, r.gain.n, r.gain.value) for r in results.trained_on] == [
        ("mathq", True, 26, 1),
        ("mathq", False, 26, 0),
        ("mathq-varied", True, 26, 0),
        ("mathq-varied", False, 26, 0),
    ]
    first = results.trained_on[0]
    assert (first.k, first.over_unseen.value) == (3, 1) and first.gain.p < 0.001
    assert first.untrained_pass_at_k == pytest.approx(1 - comb(7, 3) / comb(8, 3))
    assert not results.training_gains, "a mixture of the two is no gain"
    [claim] = (each for each in results.claims if each.id == "C12")
    assert claim.experiment == "trained-on-mathq-1 and trained-on-mathq-2 against codet5"
    assert (claim.verdict, claim.measured.n, claim.measured.value) == ("not_tested", 26, 1)
    assert "as a test of memory" in write_report(folder).read_text()
    assert "mathq, not trained on (26)" in (folder / "tables/trained-on.csv").read_text()

    assert [(g.a, g.value) for g in first.behind] == [("reams", -1), ("codex-few-shot", -1)]
    monkeypatch.setattr(GradedRun, "is_study", True)
    page = write_report(folder).read_text()
    assert "0% to 100% on problems that it was trained on, a difference of +100 points" in page
    assert "and to 0% on problems that it never saw" in page
    rows = (folder / "tables/systems.csv").read_text().splitlines()
    assert len(rows) == 6 and rows[3].count("100 (") == 2, "both halves, and the encoder-decoder"


@pytest.mark.parametrize("command", ["train", "reproduce --problems starter"])
def test_a_run_of_paper_on_other_problems_leaves_the_halves_out(command, monkeypatch):
    planned = []
    monkeypatch.setattr(session, "reproduce", lambda profile, *_: planned.append(profile))
    CliRunner().invoke(reams_app(), f"{command} --profile paper".split(), catch_exceptions=False)
    [profile] = planned
    check_own_names(profile)
    assert "codet5-ppo" in profile.experiments[0].methods
