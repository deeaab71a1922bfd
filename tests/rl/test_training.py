import json
import shutil
from statistics import fmean

import pytest
import torch
from peft import PeftModel
from safetensors.torch import load_file
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator
from transformers import AutoModelForSeq2SeqLM, AutoTokenizer

from reams.base.errors import InputError
from reams.methods.interface import Attempt, Tools
from reams.models.model import Prompt, Request
from reams.problem import Problem
from reproduce.analysis.rl.training import read_left_out
from rl_codet5.methods import METHODS
from rl_codet5.training import loop
from rl_codet5.training.log import warnings_for

QUESTION = "Add them, a."


def log(out, method):
    lines = (out / method / "seed-0/log.jsonl").read_text().splitlines()
    return [json.loads(line) for line in lines]


def untimed(lines):
    return [{k: v for k, v in line.items() if not k.endswith("seconds")} for line in lines]


def weights(out, method):
    return load_file(out / method / "seed-0/adapter/adapter_model.safetensors")


def reply(model, question=QUESTION):
    [(_, completion)] = model.complete([Request(Prompt(question), 64)])
    return completion


@pytest.fixture(scope="module")
def trained(ablation, tmp_path_factory):
    out = tmp_path_factory.mktemp("trained")
    ablation(out).trained("codet5-ppo", 0)
    return out


@pytest.mark.parametrize(("kind", "advantage"), [("seq2seq", "gae"), ("causal", "group")])
def test_the_reward_rises_on_a_toy_task(ablation, tmp_path, kind, advantage, device):
    arms = ablation(tmp_path, kind, device=device, advantage=advantage, ppo={"steps": 20})
    model = arms.trained("codet5-ppo", 0)
    rewards = [line["reward"] for line in log(tmp_path, "codet5-ppo")]
    assert fmean(rewards[-5:]) > fmean(rewards[:3]) + 0.25
    assert reply(model).text == "print(5 + 2)"


def test_a_policy_learns_in_8_bits_and_is_not_taken_for_one_in_float32(ablation, tmp_path):
    arms = ablation(tmp_path, "causal", precision="int8", advantage="group", ppo={"steps": 20})
    model = arms.trained("codet5-ppo", 0)
    rewards = [line["reward"] for line in log(tmp_path, "codet5-ppo")]
    assert fmean(rewards[-5:]) > fmean(rewards[:3]) + 0.25
    assert reply(model).text == "print(5 + 2)"
    exact = ablation(tmp_path, "causal", advantage="group", ppo={"steps": 20})
    assert exact.model("codet5-ppo", 0).identity != model.identity
    with pytest.raises(InputError, match="precision"):
        exact.train("codet5-ppo", 0)


@pytest.mark.parametrize(("kind", "precision"), [("seq2seq", "int8"), ("causal", "bfloat16")])
def test_a_precision_that_cannot_be_trained_is_refused(ablation, tmp_path, kind, precision):
    with pytest.raises(InputError, match="trained in float32"):
        ablation(tmp_path, kind, precision=precision)


@pytest.mark.parametrize(
    ("method", "learner"), [("codet5-warm", "supervised_step"), ("codet5-ppo", "rollout_step")]
)
def test_a_resumed_run_equals_an_uninterrupted_one(
    ablation, tmp_path_factory, tmp_path, monkeypatch, method, learner, device
):
    trained = tmp_path_factory.mktemp("uninterrupted")
    ablation(trained, device=device).trained(method, 0)
    step, taken = getattr(loop, learner), []

    def interrupted(self, number):
        taken.append(number)
        if taken == [1, 2, 3, 4]:
            raise KeyboardInterrupt
        return step(self, number)

    monkeypatch.setattr(loop, learner, interrupted)
    with pytest.raises(KeyboardInterrupt):
        ablation(tmp_path, device=device).trained(method, 0)
    with (tmp_path / method / "seed-0/log.jsonl").open("a") as file:
        file.write('{"step": 4, "tor')
    ablation(tmp_path, device=device).trained(method, 0)

    assert taken[:6] == [1, 2, 3, 4, 3, 4]
    assert untimed(log(tmp_path, method)) == untimed(log(trained, method))
    torch.testing.assert_close(weights(tmp_path, method), weights(trained, method), rtol=0, atol=0)


def test_a_finished_training_is_left_alone(ablation, trained):
    def times():
        return {path: path.stat().st_mtime_ns for path in trained.rglob("*") if path.is_file()}

    before = times()
    ablation(trained).trained("codet5-ppo", 0)
    assert times() == before


def test_other_settings_are_refused_by_name(ablation, trained):
    with pytest.raises(InputError, match='advantage was "gae" and is now "group"'):
        ablation(trained, advantage="group").trained("codet5-ppo", 0)


def test_the_best_validated_step_is_kept(ablation, tmp_path, monkeypatch):
    scores = iter([0.2, 0.9, 0.4, 0.5])
    monkeypatch.setattr("rl_codet5.training.loop.validate", lambda *_: next(scores))
    ablation(tmp_path / "long", validate_every=2, warm={"steps": 6}).trained("codet5-warm", 0)
    ablation(tmp_path / "short", warm={"steps": 4}).trained("codet5-warm", 0)
    kept, fourth = (weights(tmp_path / name, "codet5-warm") for name in ("long", "short"))
    torch.testing.assert_close(kept, fourth, rtol=0, atol=0)


def test_the_adapter_loads_with_the_usual_calls(ablation, bases, trained):
    folder = trained / "codet5-ppo/seed-0/adapter"
    tokenizer = AutoTokenizer.from_pretrained(folder)
    network = PeftModel.from_pretrained(
        AutoModelForSeq2SeqLM.from_pretrained(bases["seq2seq"]), folder
    )
    [ids] = network.generate(**tokenizer(QUESTION, return_tensors="pt"), max_new_tokens=8)
    text = tokenizer.decode(ids, skip_special_tokens=True)
    assert text.startswith("print(")
    assert text == reply(ablation(trained).adapter(folder, "mine")).text
    assert network.peft_config["default"].base_model_name_or_path == "tiny/seq2seq"


def test_nothing_is_pickled(trained):
    files = [p for p in trained.rglob("*") if p.is_file() and "tfevents" not in p.name]
    assert {path.suffix for path in files} - {""} == {".json", ".jsonl", ".safetensors"}


def test_each_metric_is_in_both_logs(trained):
    board = EventAccumulator(str(trained / "codet5-ppo/seed-0/tensorboard")).Reload()
    lines = log(trained, "codet5-ppo")
    for name in ("reward", "solve_rate", "kl", "entropy", "clip_fraction", "explained_variance"):
        logged = [event.value for event in board.Scalars(name)]
        assert logged == pytest.approx([line[name] for line in lines], abs=1e-4)
    assert lines[0]["kl"] == pytest.approx(0, abs=1e-3), "the reference is the warm start"
    program = lines[0]["samples"][0]["program"].encode()
    assert program in board.Tensors("samples/text_summary")[0].tensor_proto.string_val[0]


def test_every_method_scores_a_model_of_its_own(ablation, trained, tmp_path, sandbox):
    out = shutil.copytree(trained, tmp_path / "training")
    models = {method.name: ablation(out).trained(method.name, 0) for method in METHODS}
    tools = Tools(models.__getitem__, sandbox, None, None, None)
    attempts = {
        method.name: step
        for method in METHODS
        for step in method.run([Problem("a", QUESTION)], tools)
        if isinstance(step, Attempt)
    }
    assert len({model.identity for model in models.values()}) == len(METHODS)
    assert attempts["codet5"].output == ""
    assert attempts["codet5-warm"].output in ("7\n", "3\n")
    assert (attempts["codet5-answer"].output, attempts["codet5-answer"].execution) == ("7", None)
    assert len(log(out, "codet5-sft")) == len(log(out, "codet5-ppo"))
    assert {line["reward"] for line in log(out, "codet5-ppo-cold")} == {0}


def test_a_question_past_the_context_is_not_cut(ablation, tmp_path):
    assert reply(ablation(tmp_path).trained("codet5", 0), "9" * 600).finish == "context"


def test_limits_that_leave_no_problem_are_explained(ablation, tmp_path):
    with pytest.raises(InputError, match=r"rl\.program_tokens \(2\)"):
        ablation(tmp_path, program_tokens=2).trained("codet5-warm", 0)


def test_two_processes_end_with_the_same_weights(ablation, trained, tmp_path):
    """Training itself fails unless they do, and the reward runs in both."""
    reward = tmp_path / "reward.py"
    reward.write_text(
        "import os, pathlib\n"
        "def reward(rollout):\n"
        f"    pathlib.Path({str(tmp_path)!r}, 'rank-' + os.environ['RANK']).touch()\n"
        "    return float(rollout.solved)\n"
    )
    ablation(tmp_path, processes=2, reward=reward).trained("codet5-ppo", 0)

    assert {path.name for path in tmp_path.glob("rank-*")} == {"rank-0", "rank-1"}
    assert json.loads((tmp_path / "codet5-ppo/seed-0/summary.json").read_text())["processes"] == 2
    assert log(tmp_path, "codet5-ppo")[-1]["kl"] != pytest.approx(0, abs=1e-3)
    # Two halves of a supervised batch make the same update as the whole.
    shared, alone = (
        [line["loss"] for line in log(out, "codet5-warm")[:5]] for out in (tmp_path, trained)
    )
    assert shared == pytest.approx(alone, rel=1e-3)


HEALTHY = {"reward": 0, "kl": 0.1, "solve_rate": 0.4, "distinct_programs": 9, "gamed_rate": 0}


@pytest.mark.parametrize(
    ("change", "expected"),
    [
        ({}, []),
        ({"kl": -2}, ["negative-kl"]),
        ({"solve_rate": 0.02}, ["collapse"]),
        ({"distinct_programs": 1}, ["collapse"]),
        ({"gamed_rate": 0.8}, ["gaming"]),
    ],
)
def test_trouble_is_warned_of(change, expected):
    assert list(warnings_for([HEALTHY] * 5 + [HEALTHY | change] * 5)) == expected


def test_training_says_how_many_problems_it_left_out_and_why(ablation, toy, tmp_path, capsys):
    odd = [
        {"question": "Add them, " * 40, "answer": 7, "program": "print(5 + 2)"},
        {"question": "Add them.", "answer": 7},
        {"question": "Add them.", "answer": 7, "program": "print(" + "1 + " * 40 + "0)"},
    ]
    file = tmp_path / "mine.jsonl"
    file.write_text(toy().data.file.read_text() + "\n".join(map(json.dumps, odd)))
    settings = {"data": {"file": file}, "warm": {"steps": 1}}
    ablation(tmp_path / "training", **settings).trained("codet5-warm", 0)
    assert [row[2:] for row in read_left_out(tmp_path)] == [
        ("longer than rl.question_tokens (64)", 1),
        ("with no program", 1),
        ("with a program longer than rl.program_tokens (8)", 1),
    ]
    assert "leaves out 3 of the" in capsys.readouterr().err
