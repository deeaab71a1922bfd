"""What a researcher can vary from a profile and one file."""

import json
import shutil
from statistics import fmean

import pytest
import torch
from safetensors.torch import load_file

from reams.base.errors import InputError
from reams.methods.interface import Attempt, Outcome, Settings, Tools
from reams.methods.programs import write_programs
from reams.methods.prompts import Prompts
from reams.models.local.backend import LocalModel
from reams.models.local.tokenizer import load_tokenizer
from reams.models.model import Prompt, Request
from reams.models.spec import ModelSpec
from reams.problem import Problem
from reproduce.config.overrides import narrowed
from reproduce.config.profile import load_profile
from reproduce.host.planning.plan import make_plan
from rl_codet5 import Group
from rl_codet5.config import TrainingSettings
from rl_codet5.hooks import relative
from rl_codet5.methods import policy_method
from rl_codet5.policy.form import ChatForm
from rl_codet5.policy.policy import CHAT_MARK
from rl_codet5.training import loop

QUESTION = "Add them, a."
ON_STARTER = "{ train_on_scored = 'starter', generated_weight = 0, gsm8k_weight = 0 }"


def lines(out, method, name="log.jsonl"):
    return [json.loads(line) for line in (out / method / "seed-0" / name).read_bytes().splitlines()]


def summary(out, method):
    return json.loads((out / method / "seed-0/summary.json").read_bytes())


def weights(out, method):
    return load_file(out / method / "seed-0/adapter/adapter_model.safetensors")


def assert_same(one, other):
    torch.testing.assert_close(one, other, rtol=0, atol=0)


def reply(model):
    [(_, completion)] = model.complete([Request(Prompt(QUESTION), 64)])
    return completion


def test_expert_iteration_learns_from_answers_and_a_random_reward_does_not_follow_them(
    ablation, out
):
    made = ablation(out, ppo={"steps": 12, "learning_rate": 2e-3}, log_rollouts=True)
    assert reply(made.trained("codet5-expert", 0)).text == "print(5 + 2)"
    rates = [line["solve_rate"] for line in lines(out, "codet5-expert")]
    assert fmean(rates[-3:]) > fmean(rates[:2]) + 0.2

    made.trained("codet5-random", 0)
    paid = {
        (r["verdict"] == "correct", r["reward"])
        for r in lines(out, "codet5-random", "rollouts.jsonl")
    }
    assert paid == {(True, 0), (True, 1), (False, 0), (False, 1)}
    assert [summary(out, f"codet5-{arm}")["rollouts"] for arm in ("expert", "random")] == [192, 192]


def test_a_random_reward_resumes_exactly_and_logs_each_rollout_once(
    ablation, out, warm, tmp_path, monkeypatch
):
    whole = shutil.copytree(warm, tmp_path / "whole")
    ablation(whole, log_rollouts=True).trained("codet5-random", 0)
    step = loop.rollout_step

    def interrupted(self, number):
        if number == 4:
            raise KeyboardInterrupt
        return step(self, number)

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(loop, "rollout_step", interrupted)
        ablation(out, log_rollouts=True).trained("codet5-random", 0)
    with (out / "codet5-random/seed-0/rollouts.jsonl").open("a") as file:
        file.write('{"step": 4, "gr')
    ablation(out, log_rollouts=True).trained("codet5-random", 0)

    assert_same(weights(out, "codet5-random"), weights(whole, "codet5-random"))
    logged = lines(out, "codet5-random", "rollouts.jsonl")
    assert logged == lines(whole, "codet5-random", "rollouts.jsonl") and len(logged) == 4 * 16


def test_the_logs_shares_are_those_of_its_rollouts(ablation, out):
    arms = {"short": {"rl": {"program_tokens": 7, "log_rollouts": True, "ppo": {"temperature": 2}}}}
    ablation(out, arms=arms).trained("short", 0)
    every = lines(out, "short", "rollouts.jsonl")
    assert {row["cut_off"] for row in every} == {True, False}
    for line in lines(out, "short"):
        rows = [row for row in every if row["step"] == line["step"]]
        rewards = [{row["reward"] for row in rows if row["group"] == group} for group in range(4)]
        assert line["no_signal_rate"] == fmean(len(own) == 1 for own in rewards)
        assert line["cut_off_rate"] == fmean(row["cut_off"] for row in rows)
    assert lines(out, "short")[0]["kl"] == pytest.approx(0, abs=1e-3)


def test_with_no_penalty_the_kl_is_measured_in_every_tenth_step(ablation, out):
    ablation(out, ppo={"steps": 11, "kl_coefficient": 0}).trained("codet5-ppo", 0)
    first, *between, last = (line["kl"] for line in lines(out, "codet5-ppo"))
    assert first == pytest.approx(0, abs=1e-3) != last and between == [None] * 9


@pytest.mark.parametrize(
    ("rewards", "advantages"),
    [((1, 0, 0, 0), [3, -1, -1, -1]), ((1, 1, -0.3, -0.3), [1, 1, -1, -1]), ((0.1,) * 3, [0] * 3)],
)
def test_the_relative_advantage_pays_more_for_a_rarer_success(rewards, advantages):
    assert relative(Group(Problem("a", QUESTION), (), rewards)) == pytest.approx(advantages)


def test_a_users_advantage_decides_what_is_learnt(ablation, out, own_file):
    file = own_file(
        "import numpy as np\n"
        "def advantage(group):\n"
        "    subtracts = np.array([r.program == 'print(5 - 2)' for r in group.rollouts], float)\n"
        "    return subtracts - subtracts.mean()\n"
    )
    model = ablation(out, advantage=file, ppo={"steps": 20}).trained("codet5-ppo", 0)
    assert reply(model).text == "print(5 - 2)"


def test_a_users_selection_chooses_and_drops_problems(ablation, out, own_file):
    file = own_file(
        "def select(step):\n"
        "    first, second = step.draw(), step.draw()\n"
        "    assert first != second and len(first) == step.size == 4\n"
        "    groups = step.roll_out([step.problems[0]] * 3) + step.roll_out(second)\n"
        "    return groups[: [0, 1, 7, 0][step.number - 1]]\n"
    )
    ablation(out, select=file, log_rollouts=True).trained("codet5-ppo", 0)
    log = lines(out, "codet5-ppo")
    assert [line["rollouts"] for line in log] == [28] * 4
    assert [line["loss"] is None for line in log] == [True, False, False, True]
    chosen = [row for row in lines(out, "codet5-ppo", "rollouts.jsonl") if row["group"] < 3]
    assert len({row["problem"] for row in chosen}) == 1


def test_two_processes_may_keep_different_numbers_of_groups(ablation, tmp_path, own_file):
    file = own_file(
        "import os\n"
        "def select(step):\n"
        "    kept = [(0, 0), (0, 1), (2, 1)][step.number - 1][int(os.environ['RANK'])]\n"
        "    return step.roll_out(step.draw())[:kept]\n"
    )
    arms = {
        "first": {"start": "codet5", "rl": {"processes": 2, "select": str(file)}},
    }
    ablation(tmp_path, arms=arms, ppo={"steps": 3}).trained("first", 0)
    assert [line["trained_groups"] for line in lines(tmp_path, "first")] == [0, 1, 3]


@pytest.mark.parametrize(
    ("hook", "text", "message"),
    [
        ("advantage", "x = 1", r"must define a function advantage\(group\)"),
        ("advantage", "def advantage(group): return [1]", "a finite number for each rollout"),
        ("advantage", "def advantage(g): return [float('nan')] * 4", "a finite number for each"),
        ("advantage", "def advantage(group):\n    return 1 / 0", "mine.py, line 2: ZeroDivision"),
        ("select", "def select(step): return step.draw()", "groups from step.roll_out"),
        ("select", "def select(step): return step.roll_out(['x'])", "a list of problems"),
        ("loss", "def loss(batch): return batch.logprobs", "a tensor of one number"),
        ("loss", "def loss(batch): return batch.old_logprobs.sum()", "made from batch.logprobs"),
        ("loss", "def loss(batch): return batch.logprobs.sum() / 0", "diverged at step 1"),
        ("select", "def select(step): return []", "rolled nothing out in step 1"),
    ],
)
def test_a_fault_in_a_users_file_is_named(ablation, out, own_file, hook, text, message):
    with pytest.raises(InputError, match=message):
        ablation(out, **{hook: own_file(text)}).trained("codet5-ppo", 0)


def test_an_arm_starts_from_another_or_from_a_saved_adapter(ablation, out):
    still = {"ppo": {"learning_rate": 1e-30, "steps": 1}}
    arms = {
        "after": {"start": "codet5-ppo", "rl": still},
        "saved": {
            "adapter": out / "codet5-warm/seed-0/adapter",
            "algorithm": "expert",
            "rl": still,
        },
    }
    made = ablation(out, arms=arms)
    made.trained("after", 0), made.trained("saved", 0)
    torch.testing.assert_close(weights(out, "after"), weights(out, "codet5-ppo"))
    torch.testing.assert_close(weights(out, "saved"), weights(out, "codet5-warm"))
    with pytest.raises(AssertionError):
        torch.testing.assert_close(weights(out, "after"), weights(out, "saved"))


def test_only_the_warm_start_is_short_of_programs(ablation, tmp_path):
    ablation(tmp_path, warm={"programs": 5, "steps": 1}, ppo={"steps": 1}).trained("codet5-sft", 0)
    used = [summary(tmp_path, f"codet5-{arm}")["sources"]["file"] for arm in ("warm", "sft")]
    assert [source["problems"] for source in used] == [5, 36]
    assert used[0]["left_out"] == {"beyond rl.warm.programs (5)": 31}


def test_a_file_of_answers_alone_is_trained_on_with_the_users_reward(
    ablation, tmp_path, own_file, capsys
):
    file = tmp_path / "answers.csv"
    file.write_text("question,answer\n" + "".join(f"What is {n} + 1?,{n + 1}\n" for n in range(20)))
    made = ablation(tmp_path, data={"file": file}, reward=own_file("def reward(rollout): return 9"))
    made.trained("codet5-ppo", 0), made.trained("codet5-ppo-cold", 0)
    assert summary(tmp_path, "codet5-warm")["steps"] == 0
    assert {line["reward"] for line in lines(tmp_path, "codet5-ppo")} == {9}
    said = capsys.readouterr().err
    assert "codet5-warm is the untrained model" in said and "does not use mine.py" in said


def test_a_chat_policys_adapter_is_reams_code_model(ablation, bases, tmp_path, sandbox):
    defaults = TrainingSettings().model_dump(include={"prompt", "preamble"})
    made = ablation(tmp_path, "chat", **defaults, program_tokens=16, warm={"steps": 60})
    trained = reply(made.trained("codet5-ppo", 0))
    folder = tmp_path / "codet5-ppo/seed-0/adapter"
    code = LocalModel(ModelSpec(name="chat", adapter=folder), bases["chat"])
    tools = Tools(lambda _: code, sandbox, None, settings=Settings(program_tokens=16))
    [attempt] = write_programs({Problem("a", QUESTION): QUESTION}, tools)

    [call] = attempt.calls
    assert (call.prompt, call.prompt_tokens) == (trained.prompt, trained.prompt_tokens)
    assert (attempt.program, call.tokens, call.finish) == (trained.text, trained.tokens, "stop")
    assert attempt.program.startswith("print(5 ")

    # An adapter from before the chat form was trained on the plain prompt, and is asked in it.
    (folder / CHAT_MARK).unlink()
    assert reply(made.adapter(folder, "older")).prompt == f"Write Python code: {QUESTION}\n"


def test_a_chat_policy_learns_to_write_the_imports_that_reams_does_not_give(bases):
    form = ChatForm(
        load_tokenizer(bases["chat"]), "", TrainingSettings().preamble, Prompts(), False
    )
    for program, more in (
        ("print(x)", "from sympy import *\nfrom sympy.abc import x, y\n"),
        ("print(sqrt(2))", "from sympy import *\n"),
        ("print(3 * 2)", ""),
    ):
        written = form.program(form.query("Q"), form.response("Q", program))
        assert written == more + program


def test_samples_are_kept_beside_the_greedy_reply(ablation, warm, sandbox):
    model = ablation(warm).trained("codet5-warm", 0)
    tools = Tools(lambda _: model, sandbox, None, settings=Settings(temperature=1))
    problem = Problem("a", QUESTION)
    *attempts, outcome = policy_method("it", True, samples=32).run([problem], tools)
    assert outcome == Outcome(problem, 0) and attempts[0].program == reply(model).text
    assert all(isinstance(attempt, Attempt) for attempt in attempts)
    assert sum(attempt.notes["samples"] for attempt in attempts) == 32
    assert len({attempt.program for attempt in attempts}) == len(attempts)
    assert {"7\n", "3\n"} <= {attempt.output for attempt in attempts}


def profile_with(tmp_path, text):
    (tmp_path / "mine.toml").write_text(f'extends = "quick"\n{text}')
    return load_profile(str(tmp_path / "mine.toml"))


@pytest.mark.parametrize(
    ("settings", "title"),
    [
        ("", "PPO"),
        ("rl.ppo = { minibatch = 32, epochs = 2 }", "PPO"),
        ("rl.ppo.kl_coefficient = 0", "PPO without a KL penalty"),
        ("rl = { advantage = 'group', ppo.minibatch = 32 }", "REINFORCE"),
    ],
)
def test_an_arm_is_called_what_its_settings_make_it(tmp_path, settings, title):
    arm = profile_with(tmp_path, settings).every_arm()["codet5-ppo"]
    assert arm.title == title and f"then {title} against" in arm.summary


def test_a_list_is_a_sweep(tmp_path):
    profile = profile_with(
        tmp_path,
        """
        comparisons = [{ a = "try", b = "codet5-ppo" }]
        experiments = [{ set = "rl-held-out", methods = ["codet5-ppo", "try"] }]
        rl.ppo.steps = 7
        [arms.try.rl]
        advantage = ["group", "rloo.py"]
        ppo.learning_rate = [1e-4, 1e-3]
        """,
    )
    names = ("try-group-0.0001", "try-group-0.001", "try-rloo-0.0001", "try-rloo-0.001")
    assert profile.experiments[0].methods == ("codet5-ppo", *names)
    assert tuple(pair.a for pair in profile.comparisons) == names
    assert narrowed(profile, None, "try", None).experiments[0].methods == names
    last = profile.every_arm()[names[-1]]
    assert (last.start, last.config.advantage) == ("codet5-warm", tmp_path / "rloo.py")
    assert (last.config.ppo.learning_rate, last.config.ppo.steps) == (1e-3, 7)
    assert type(profile).model_validate(profile.model_dump(mode="json")) == profile


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ('arms.a.start = "b"', "starts from 'b', which is none of codet5, "),
        ('arms = { a.start = "b", b.start = "a" }', "starts from itself"),
        ('arms.a = { start = "codet5", adapter = "x" }', "either `start` or `adapter`"),
        ("arms.a.rl.ppo.step = 3", r"arms\.a\.rl\.ppo\.step is not a key"),
        ("arms.a.rl.ppo.clip = [0.1, -1]", r"arms\.a\.rl\.ppo\.clip: .*greater than 0"),
        ("arms.a.rl.ppo.clip = []", "from 1 to 64 combinations"),
        ("arms.a.rl.ppo.clip = [0.1, 0.1]", "two arms would be called a-0.1"),
        ("arms.a.rl.seeds = [1, 2]", "the same seeds"),
        ("arms.a.rl.lora.rank = 4", "rl.lora.rank would do nothing"),
        ("arms.a.rl.warm.steps = [10, 300]", "rl.warm.steps would do nothing"),
        ("arms.codet5-sft.rl.reward = 'binary'", "rl.reward would do nothing"),
        ("arms.codet5-expert.rl.ppo.clip = 0.1", "rl.ppo.clip would do nothing"),
        ("arms.codet5-expert.rl.ppo.minibatch = 8", "minibatch would do nothing: expert iter"),
        ("arms.codet5-expert.rl.loss = 'mine.py'", "rl.loss would do nothing"),
        ("arms.codet5-reinforce.rl.ppo.epochs = 2", "REINFORCE has no use for it"),
        ("arms.a.rl.ppo = { minibatch = 32, clip = [0.01, 10.0] }", "several minibatches or"),
        ("rl.ppo = { minibatch = 32, clip = 0.1 }", r"^rl\.ppo\.clip would do nothing"),
        ("arms.a.rl = { loss = 'mine.py', ppo.clip = 0.1 }", "only PPO's own loss clips"),
        ("rl = { advantage = 'group', ppo.gae_lambda = 1 }", "gae_lambda would do nothing"),
        ("arms.a.rl = { advantage = 'group', ppo.value_coefficient = 1 }", "has a critic"),
        ("rl.data.file_weight = 2", "there is no data.file"),
        ("rl.data.half = 1", "data.half would do nothing"),
        ("arms.a.rl.data.train_on_scored = 'starter'", "must be the only source"),
        (f"rl.data = {ON_STARTER}", "its name must say so"),
        (f"arms.a.rl.data = {ON_STARTER}", "its name must say so"),
        (
            f"arms = {{ a.start = 'trained-on-it', trained-on-it.rl.data = {ON_STARTER} }}",
            "^a would be trained on a scored set",
        ),
        (
            "experiments = [{ set = 'dev', methods = ['trained-on-it'] }]\n"
            f"arms.trained-on-it.rl.data = {ON_STARTER}",
            "is not sure to score starter",
        ),
        ('arms.codet5-ppo.start = "codet5"', "takes only `rl` settings"),
        ("arms.codet5-ppo.rl.ppo.clip = [0.1, 0.2]", "cannot be a sweep"),
        ("arms.reams = {}", "already the name of a method"),
        ('experiments = [{ set = "dev", methods = ["reams"], samples = 8 }]', "not reams"),
    ],
)
def test_a_faulty_arm_is_explained(tmp_path, text, message):
    with pytest.raises(InputError, match=message):
        make_plan(profile_with(tmp_path, text))


@pytest.mark.parametrize(
    "key", ["rl.reward=absent.py", "rl.select=absent.py", "rl.data.file=absent"]
)
def test_a_dry_run_names_a_missing_file(key):
    from reproduce.host.planning.dry_run import describe

    with pytest.raises(InputError, match=r"absent.*does not exist"):
        describe(load_profile("smoke", [key]), None)
