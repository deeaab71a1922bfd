"""The kit's update beside that of TRL's own trainer: the same algorithm, without its faults."""

import gc
import math
from dataclasses import replace

import numpy as np
import pytest
import torch
from transformers import LlamaForCausalLM
from trl import (
    AutoModelForCausalLMWithValueHead,
    AutoModelForSeq2SeqLMWithValueHead,
    PPOConfig,
    PPOTrainer,
)

from rl_codet5.policy.form import Query
from rl_codet5.policy.scoring import score
from rl_codet5.training.checkpoint import Progress, load_checkpoint, save_checkpoint
from rl_codet5.training.ranks import weights_of
from rl_codet5.training.trl_ppo import Trainer

pytestmark = pytest.mark.filterwarnings("ignore::FutureWarning", "ignore::UserWarning")

QUERIES = [(5, 6, 7), (5, 6, 7), (8, 9), (8, 9)]
RESPONSES = [(20, 21, 1), (20, 1), (23, 24, 25, 1), (26, 27, 1)]
REWARDS = [1.0, -1.0, 0.5, 0.0]
LIMIT = 1e-3


def traces_of(policy, responses=RESPONSES):
    rollouts = [((Query(q), r),) for q, r in zip(QUERIES, responses, strict=True)]
    with torch.no_grad():
        found = {i: t for each in score(policy, rollouts, entropy=True) for i, t in each.items()}
    return [found[index] for index in range(len(rollouts))]


class Theirs:
    def __init__(self, policy, **settings):
        self.policy, self.seq2seq = policy, policy.network.config.is_encoder_decoder
        kinds = AutoModelForCausalLMWithValueHead, AutoModelForSeq2SeqLMWithValueHead
        model = kinds[self.seq2seq].from_pretrained(policy.network, summary_dropout_prob=0.0)
        settings = {"ppo_epochs": 1, "accelerator_kwargs": {"cpu": True}} | settings
        config = PPOConfig(batch_size=4, mini_batch_size=2, **settings)
        self.trainer = PPOTrainer(config, model, None, policy.tokenizer)
        self.adam = self.trainer.optimizer.optimizer

    def step(self, responses=RESPONSES, order=range(4)):
        return self.trainer.step(
            [torch.tensor(QUERIES[row]) for row in order],
            [torch.tensor((0,) * self.seq2seq + responses[row]) for row in order],
            [torch.tensor(REWARDS[row]) for row in order],
        )


class Ours:
    def __init__(self, policy, config, loss=None):
        self.policy, self.trainer = policy, Trainer(policy, config, loss)
        self.adam = self.trainer.adam

    def step(self, responses=RESPONSES):
        return self.trainer.update(traces_of(self.policy, responses), REWARDS, 0, True)


@pytest.fixture
def ours(tiny, toy):
    def make(kind="seq2seq", loss=None, pass_tokens=1000, ppo=None, device="cpu", **changes):
        policy = replace(tiny(kind, trainable=True, device=device), pass_tokens=pass_tokens)
        ppo = {"batch": 4, "minibatch": 2, "samples": 2} | (ppo or {})
        return Ours(policy, toy(ppo=ppo, **changes), loss)

    return make


@pytest.fixture(params=[Theirs, Ours])
def ppo(request, tiny, ours):
    if request.param is Ours:
        return ours(max_gradient_norm=LIMIT)
    return Theirs(tiny(trainable=True), max_grad_norm=LIMIT)


def test_three_steps_give_the_weights_that_trls_own_trainer_gives(tiny, ours):
    rate, epochs, penalty = 3e-3, 2, 0.5
    ppo = {"learning_rate": rate, "value_learning_rate": rate, "kl_coefficient": penalty}
    mine = ours("causal", pass_tokens=1, ppo=ppo | {"epochs": epochs}, max_gradient_norm=1e9)
    settings = {"learning_rate": rate, "init_kl_coef": penalty, "adap_kl_ctrl": False}
    theirs = Theirs(tiny("causal", trainable=True), ppo_epochs=epochs, **settings)
    for weight in theirs.trainer.model.v_head.parameters():
        torch.nn.init.zeros_(weight)
    clipped = []
    for _ in range(3):
        figures = mine.step()
        np.random.seed(0)
        stats = theirs.step(order=mine.trainer.shuffle.argsort())
        assert figures["kl"] == pytest.approx(stats["objective/kl"], abs=1e-3)
        assert figures["loss"] == pytest.approx(stats["ppo/loss/total"], abs=1e-3)
        assert figures["clip_fraction"] == pytest.approx(stats["ppo/policy/clipfrac"])
        clipped.append(figures["clip_fraction"])
    assert min(clipped) > 0 and figures["kl"] != pytest.approx(0, abs=0.1)
    torch.testing.assert_close(weights_of(mine.adam), weights_of(theirs.adam), atol=2e-4, rtol=0)


def by_rollout(batch):
    """Each rollout counts alike, however long it is."""
    terms = (batch.logprobs - batch.ref_logprobs).exp() * batch.advantages + batch.entropy
    return -((terms * batch.mask).sum(1) / batch.mask.sum(1)).mean()


@pytest.mark.parametrize("kind", ["seq2seq", "causal"])
@pytest.mark.parametrize("loss", [None, by_rollout])
def test_the_passes_gradients_add_up_to_the_minibatchs(ours, kind, loss, device):
    def gradients(pass_tokens):
        made, seen = ours(kind, loss, pass_tokens, {"minibatch": 4}, device), []
        made.adam.register_step_pre_hook(
            lambda adam, *_: seen.extend(weight.grad.clone() for weight in weights_of(adam))
        )
        return made.step()["loss"], seen

    torch.testing.assert_close(gradients(1), gradients(1000), atol=1e-5, rtol=1e-3)


def test_a_batch_has_the_three_policies_and_the_entropy(ours):
    batches = []
    made = ours(
        loss=lambda batch: batches.append(batch) or by_rollout(batch),
        ppo={"minibatch": 4, "kl_coefficient": 0, "learning_rate": 1e-2},
    )
    views = []
    for _ in range(2):
        views.append(traces_of(made.policy))
        made.step()
    start, now = views
    batch = batches[-1]
    assert batch.mask.sum(1).tolist() == list(map(len, RESPONSES))
    for table, expected in (
        (batch.ref_logprobs, [trace.logprobs for trace in start]),
        (batch.old_logprobs, [trace.logprobs for trace in now]),
        (batch.logprobs, [trace.logprobs for trace in now]),
        (batch.entropy, [trace.entropy for trace in now]),
    ):
        torch.testing.assert_close(table[batch.mask.bool()], torch.cat(expected), atol=1e-4, rtol=0)
    assert not torch.allclose(batch.ref_logprobs, batch.old_logprobs, atol=1e-2)
    assert batch.entropy.requires_grad and batch.mean(batch.entropy) > 1


def test_the_network_is_in_memory_once(tiny, toy):
    def networks():
        gc.collect()
        return sum(type(each) is LlamaForCausalLM for each in gc.get_objects())

    policy = tiny("causal", trainable=True)
    before = networks()
    made = Ours(policy, toy())
    assert networks() == before and made.step()["kl"] == pytest.approx(0, abs=1e-4)


def test_dropout_is_off_for_the_next_rollouts(ppo):
    ppo.step()
    first, second = (traces_of(ppo.policy)[0].logprobs for _ in range(2))
    assert torch.equal(first, second) == isinstance(ppo, Ours)


def test_a_response_may_end_at_once(tiny, ours):
    responses = [(1,), *RESPONSES[1:]]
    with pytest.raises(IndexError):
        Theirs(tiny(trainable=True)).step(responses)
    assert math.isfinite(ours().step(responses)["loss"])


def test_every_updates_gradient_is_clipped(ppo):
    norms = []

    def measure(optimizer, *_):
        gradients = [weight.grad for weight in weights_of(optimizer)]
        norms.append(torch.nn.utils.get_total_norm(gradients).item())

    ppo.adam.register_step_pre_hook(measure)
    ppo.step()
    assert [norm < 1.01 * LIMIT for norm in norms] == [True, isinstance(ppo, Ours)]


def test_the_first_values_are_zero(ppo):
    head = ppo.trainer.model.v_head
    assert bool(head(torch.ones(64)) == 0) == isinstance(ppo, Ours)


def test_a_checkpoint_holds_the_adapter_and_not_only_the_value_head(tiny, ours, tmp_path):
    theirs = Theirs(tiny(trainable=True))
    assert all(name.startswith("v_head") for name in theirs.trainer.model.state_dict())

    saved, loaded = ours(), ours()
    saved.step()
    save_checkpoint(tmp_path / "checkpoint", saved.adam, Progress(step=1))
    load_checkpoint(tmp_path / "checkpoint", loaded.adam)
    torch.testing.assert_close(
        loaded.policy.network.state_dict(), saved.policy.network.state_dict(), rtol=0, atol=0
    )


def test_skipped_groups_leave_as_many_updates(ours):
    made, updates = ours(ppo={"batch": 16, "minibatch": 8}), []
    made.adam.register_step_pre_hook(lambda *_: updates.append(made.trainer.rows.tolist()))
    made.step()
    queries = [{made.trainer.traces[row].turns[0][0].ids for row in rows} for rows in updates]
    assert queries == [{QUERIES[0]}, {QUERIES[2]}], "and each has whole groups"


def test_an_advantage_reaches_every_token_as_given_with_the_penalty_centred(ours):
    trainer = ours(advantage="group").trainer
    trainer.scores, trainer.shuffle = torch.tensor([0.0, 3.0, 0.0, 1.0]), np.array([1, 3, 0, 2])
    rewards = torch.tensor([[-1.0, 9.0], [-0.5, 3.0], [0.0, -1.0], [0.0, 1.0]])
    mask = torch.tensor([[1, 0], [1, 1], [1, 1], [1, 1]])
    _, advantages, _ = trainer.compute_advantages(torch.zeros(4, 2), rewards, mask)
    assert advantages.tolist() == [[0, 0], [2.75, 2.75], [0, 0], [1.25, 1.25]]
