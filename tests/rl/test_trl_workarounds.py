"""Each fault is shown in TRL's own trainer, and shown to be gone from ours."""

import math

import pytest
import torch
from trl import AutoModelForSeq2SeqLMWithValueHead, PPOConfig, PPOTrainer

from rl_codet5.policy.forward import score
from rl_codet5.training.checkpoint import Progress, load_checkpoint, save_checkpoint, weights_of
from rl_codet5.training.trl_ppo import Trainer

pytestmark = pytest.mark.filterwarnings("ignore::FutureWarning", "ignore::UserWarning")

QUERIES = [(5, 6, 7), (8, 9), (5, 6, 7), (10, 11, 12)]
RESPONSES = [(20, 21, 1), (22, 1), (23, 24, 25, 1), (26, 27, 1)]
REWARDS = [1.0, -1.0, 0.5, 0.0]
LIMIT = 1e-3


class Theirs:
    def __init__(self, tiny, toy):
        self.policy = tiny(trainable=True)
        model = AutoModelForSeq2SeqLMWithValueHead.from_pretrained(self.policy.network)
        settings = PPOConfig(
            batch_size=4,
            mini_batch_size=2,
            ppo_epochs=1,
            max_grad_norm=LIMIT,
            accelerator_kwargs={"cpu": True},
        )
        self.trainer = PPOTrainer(settings, model, None, self.policy.tokenizer)
        self.adam = self.trainer.optimizer.optimizer

    def tensors(self, responses):
        return [torch.tensor(q) for q in QUERIES], [torch.tensor((0, *r)) for r in responses]

    def step(self, responses=RESPONSES):
        self.trainer.step(*self.tensors(responses), [torch.tensor(r) for r in REWARDS])


class Ours:
    def __init__(self, tiny, toy):
        self.policy = tiny(trainable=True)
        config = toy(max_gradient_norm=LIMIT, ppo={"batch": 4, "minibatch": 2})
        self.trainer = Trainer(self.policy, tiny(), config, processes=1)
        self.adam = self.trainer.adam

    def tensors(self, responses):
        return [torch.tensor(q) for q in QUERIES], [torch.tensor(r) for r in responses]

    def step(self, responses=RESPONSES):
        with torch.no_grad():
            traces = score(self.policy, list(zip(QUERIES, responses, strict=True)))
        return self.trainer.update(QUERIES, traces, REWARDS, seed=0)


@pytest.fixture(params=[Theirs, Ours])
def ppo(request, tiny, toy):
    return request.param(tiny, toy)


def test_dropout_is_off_for_the_next_rollouts(ppo):
    ppo.step()
    first, second = (score(ppo.policy, [(QUERIES[0], RESPONSES[0])])[0] for _ in range(2))
    assert torch.equal(first.logprobs, second.logprobs) == isinstance(ppo, Ours)


def test_every_written_token_is_trained(ppo):
    queries, responses = ppo.tensors(RESPONSES)
    inputs = ppo.trainer.prepare_model_inputs(queries, responses)
    *_, mask = ppo.trainer.batched_forward_pass(ppo.trainer.model, queries, responses, inputs)
    dropped = 0 if isinstance(ppo, Ours) else 1
    assert mask.sum(1).tolist() == [len(response) - dropped for response in RESPONSES]


def test_a_response_may_end_at_once(tiny, toy):
    responses = [(1,), *RESPONSES[1:]]
    with pytest.raises(IndexError):
        Theirs(tiny, toy).step(responses)
    assert math.isfinite(Ours(tiny, toy).step(responses)["loss"])


def test_every_update_is_clipped(ppo):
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


def test_a_checkpoint_holds_the_adapter_and_not_only_the_value_head(tiny, toy, tmp_path):
    assert all(name.startswith("v_head") for name in Theirs(tiny, toy).trainer.model.state_dict())

    saved, loaded = Ours(tiny, toy), Ours(tiny, toy)
    saved.step()
    save_checkpoint(tmp_path / "checkpoint", saved.adam, Progress(step=1))
    load_checkpoint(tmp_path / "checkpoint", loaded.adam)
    torch.testing.assert_close(
        loaded.policy.network.state_dict(), saved.policy.network.state_dict(), rtol=0, atol=0
    )


def test_a_process_that_would_train_alone_stops(tiny, toy):
    with pytest.raises(RuntimeError, match="1 of 2 ranks"):
        Trainer(tiny(trainable=True), tiny(), toy(), processes=2)


def test_an_advantage_reaches_every_token_as_given_with_the_penalty_centred(tiny, toy):
    config = toy(advantage="group", ppo={"batch": 4, "minibatch": 2, "samples": 2})
    trainer = Trainer(tiny(trainable=True), tiny(), config, processes=1)
    trainer.scores = torch.tensor([3.0, 1.0, 0.0, 0.0])
    rewards = torch.tensor([[-0.5, 3.0], [0.0, 1.0], [-1.0, 9.0], [0.0, -1.0]])
    mask = torch.tensor([[1, 1], [1, 1], [1, 0], [1, 1]])
    _, advantages, _ = trainer.compute_advantages(torch.zeros(4, 2), rewards, mask)
    assert advantages.tolist() == [[2.75, 2.75], [1.25, 1.25], [0, 0], [0, 0]]
