"""A user's loss, state and levels; more turns, more steps, and trackers."""

import json
import shutil
from dataclasses import replace

import pytest
import torch
from accelerate import tracking

from reams.base.errors import InputError
from reams.models.model import Prompt, Request
from rl_codet5.policy import writing
from rl_codet5.policy.scoring import Trace
from rl_codet5.training import loop
from tests.rl.test_arms import assert_same, lines, summary, weights

CLIPPED = """
import torch
def loss(batch):
    ratio = (batch.logprobs - batch.old_logprobs).exp()
    kept = torch.minimum(ratio * batch.advantages, ratio.clamp(0.8, 1.2) * batch.advantages)
    return -batch.mean(kept) - BONUS * batch.mean(batch.entropy)
"""


def test_a_users_loss_changes_only_its_own_arm(ablation, out, warm, tmp_path):
    alone = shutil.copytree(warm, tmp_path / "alone")
    ablation(alone).trained("codet5-ppo", 0)
    arms = {}
    for name, bonus in (("same", "0"), ("bonus", "5")):
        (file := tmp_path / f"{name}.py").write_text(CLIPPED.replace("BONUS", bonus))
        arms[name] = {"rl": {"loss": str(file)}}
    made = ablation(out, arms=arms)
    for arm in ("same", "bonus", "codet5-ppo"):
        made.trained(arm, 0)

    assert_same(weights(out, "codet5-ppo"), weights(alone, "codet5-ppo"))
    torch.testing.assert_close(
        weights(out, "same"), weights(alone, "codet5-ppo"), atol=1e-4, rtol=0
    )
    entropy = {arm: [line["entropy"] for line in lines(out, arm)] for arm in ("same", "bonus")}
    assert entropy["bonus"][0] == entropy["same"][0] and entropy["bonus"][-1] > entropy["same"][-1]


COUNTING = """
from collections import Counter
state = Counter()
def select(step):
    state["steps"] += 1
    return step.roll_out(step.draw())
def reward(rollout):
    return 10 * state["steps"] + rollout.solved
"""


def test_a_files_state_is_shared_by_its_hooks_and_survives_a_resume(
    ablation, out, own_file, monkeypatch
):
    file, step = own_file(COUNTING), loop.rollout_step

    def interrupted(learner, number):
        made = step(learner, number)
        if number == 3:
            raise KeyboardInterrupt
        return made

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(loop, "rollout_step", interrupted)
        ablation(out, select=file, reward=file).trained("codet5-ppo", 0)
    ablation(out, select=file, reward=file).trained("codet5-ppo", 0)
    assert [line["reward"] // 10 for line in lines(out, "codet5-ppo")] == [1, 2, 3, 4]


@pytest.mark.parametrize("state", ["{1: 2}", "{'a': (1, 2)}", "{'a': {1}}", "{(1, 2): 3}"])
def test_a_state_that_would_come_back_changed_is_refused(ablation, out, own_file, state):
    file = own_file(f"state = {state}\ndef reward(rollout): return 0")
    with pytest.raises(InputError, match=r"state in .*mine\.py cannot be saved"):
        ablation(out, reward=file).trained("codet5-ppo", 0)


def test_a_rollout_has_its_token_counts_and_its_problem_a_level(ablation, tiny, tmp_path, own_file):
    rows = [{"question": f"Add {n}.", "answer": 7, "level": f"Level {n}"} for n in range(1, 6)]
    (data := tmp_path / "levels.jsonl").write_text("\n".join(map(json.dumps, rows)))
    file = own_file("reward = lambda r: 1000 * r.prompt_tokens + 10 * r.tokens + r.problem.level")
    arms = {"mine": {"start": "codet5", "rl": {"reward": str(file), "log_rollouts": True}}}
    ablation(tmp_path, arms=arms, data={"file": data}, ppo={"steps": 1}).trained("mine", 0)
    tokenizer = tiny().tokenizer
    for row in lines(tmp_path, "mine", "rollouts.jsonl"):
        asked, level = len(tokenizer.encode(row["question"])), int(row["question"][4])
        assert row["reward"] == 1000 * asked + 10 * row["tokens"] + level
        assert row["tokens"] == 8 or not row["cut_off"]


def test_groups_with_no_signal_are_skipped_unless_all_are_asked_for(ablation, out):
    made = ablation(out, arms={"every": {"rl": {"select": "all"}}}, ppo={"samples": 2})
    made.trained("codet5-ppo", 0), made.trained("every", 0)
    log = lines(out, "codet5-ppo")
    assert [line["trained_groups"] for line in log] == [8 - 8 * s["no_signal_rate"] for s in log]
    assert any(line["no_signal_rate"] for line in log)
    assert {line["trained_groups"] for line in lines(out, "every")} == {8}


def test_ppo_clips_and_has_a_critic_and_reinforce_has_neither(ablation, out):
    made = ablation(out, ppo={"learning_rate": 5e-3})
    made.trained("codet5-ppo", 0), made.trained("codet5-reinforce", 0)
    ppo, reinforce = lines(out, "codet5-ppo"), lines(out, "codet5-reinforce")
    assert ppo[0]["clip_fraction"] > 0 and ppo[0]["explained_variance"] is not None
    assert not any(line["clip_fraction"] or line["explained_variance"] for line in reinforce)
    assert ppo[0]["samples"] == reinforce[0]["samples"]


def test_a_finished_training_takes_more_steps(ablation, out, warm, tmp_path):
    whole = shutil.copytree(warm, tmp_path / "whole")
    ablation(whole, ppo={"steps": 7}).trained("codet5-ppo", 0)
    arms = {"after": {"start": "codet5-ppo", "rl": {"ppo": {"steps": 1}}}}
    (out / "codet5-warm/seed-0/checkpoint.safetensors").unlink()
    ablation(out, arms=arms).trained("after", 0)
    longer = ablation(out, arms=arms, ppo={"steps": 7})
    longer.trained("codet5-ppo", 0)

    assert summary(out, "codet5-ppo")["steps"] == 7
    assert_same(weights(out, "codet5-ppo"), weights(whole, "codet5-ppo"))
    with pytest.raises(InputError, match=r"after/seed-0 was trained with other settings: start "):
        longer.trained("after", 0)
    with pytest.raises(InputError, match="steps was 7 and is now 4"):
        ablation(out).trained("codet5-ppo", 0)
    with pytest.raises(InputError, match="no checkpoint to take more steps from"):
        ablation(out, warm={"steps": 41}).trained("codet5-warm", 0)
    assert summary(out, "codet5-warm")["steps"] == 40


def test_metrics_reach_another_of_accelerates_trackers(ablation, out, monkeypatch):
    logged = []

    class Listed(tracking.GeneralTracker):
        name, requires_logging_directory, tracker = "listed", False, None

        def __init__(self, run):
            self.run = run

        def log(self, values, step):
            logged.append((self.run, step, values["reward"]))

    with pytest.raises(InputError, match=r"rl\.trackers names listed"):
        ablation(out, trackers=["listed"]).trained("codet5-ppo", 0)
    monkeypatch.setitem(tracking.LOGGER_TYPE_TO_CLASS, "listed", Listed)
    monkeypatch.setattr(tracking, "_available_trackers", ["listed"])
    ablation(out, trackers=["listed"]).trained("codet5-ppo", 0)
    assert logged == [
        ("codet5-ppo-seed-0", s["step"], s["reward"]) for s in lines(out, "codet5-ppo")
    ]


CHAT = {"prompt": "Write Python code: {question}"}


@pytest.mark.parametrize(
    ("programs", "last", "told"),
    [
        (["1 / 0", "print(3)", "print(7)"], "print(7)", ["ZeroDivisionError", "It printed:\n3"]),
        (["print(3)", "print(3)"], "print(3)", ["It printed:\n3"]),
        (["x = 1", ""], "x = 1", ["It printed nothing."]),
    ],
)
def test_a_later_turn_sees_what_the_program_did(tiny, sandbox, monkeypatch, programs, last, told):
    policy, script = replace(tiny("chat", **CHAT), turns=3), iter(programs)

    def scripted(policy, queries, *_):
        turns = [(query, policy.form.response("Q", next(script))) for query in queries]
        return [Trace((turn,), *torch.zeros(3, len(turn[1]))) for turn in turns]

    monkeypatch.setattr(writing, "write", scripted)
    [episode] = writing.converse(policy, ["Q"], sandbox)
    assert (episode.program, len(episode.trace.turns)) == (last, len(programs))
    chat = episode.trace.turns[-1][0].text
    assert all(text in chat for text in told) and f"```python\n{programs[0]}\n```" in chat


def test_only_the_policys_own_tokens_are_trained_over_turns(ablation, tmp_path, own_file, device):
    file = own_file(
        "import torch\n"
        "def loss(batch):\n"
        "    torch.testing.assert_close(batch.logprobs, batch.old_logprobs, atol=1e-3, rtol=0)\n"
        "    return batch.mask.sum() + 0 * batch.logprobs.sum()\n"
    )
    own = {"turns": 3, "loss": str(file), "select": "all", "advantage": "group"}
    arms = {"retry": {"start": "codet5", "rl": own}}
    settings = {"ppo": {"steps": 1, "minibatch": 16}, "log_rollouts": True, "program_tokens": 16}
    model = ablation(tmp_path, "chat", arms, device, **CHAT, **settings).trained("retry", 0)

    rows, [line] = lines(tmp_path, "retry", "rollouts.jsonl"), lines(tmp_path, "retry")
    assert max(row["turns"] for row in rows) == 3
    assert line["loss"] == sum(row["tokens"] for row in rows) <= 16 * 3 * 16
    [(_, reply)] = model.complete([Request(Prompt("Add them, a."), 64)])
    assert reply.prompt.count("<pad>user") > 1, "it is scored with its turns too"


def test_turns_need_a_chat_policy(ablation, tmp_path):
    with pytest.raises(InputError, match=r"rl\.turns needs a chat policy"):
        ablation(tmp_path, arms={"retry": {"rl": {"turns": 2}}}).trained("retry", 0)
    assert not list(tmp_path.iterdir()), "before the warm start"
