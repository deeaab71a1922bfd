"""The only module that imports TRL: version 0.11.4, the last whose PPO takes a reward function.

TRL's `step` is the update: the KL penalty, GAE, the epochs and minibatches, and the clipped losses.
It is given the numbers of the rollouts in place of their tokens, and the kit reads the network.
"""

import math
import warnings
from collections.abc import Callable, Sequence
from statistics import fmean
from typing import Any

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import pad
from trl import AutoModelForCausalLMWithValueHead, PPOConfig, PPOTrainer

from rl_codet5.config import TrainingSettings
from rl_codet5.policy.policy import Policy
from rl_codet5.policy.scoring import Trace, score
from rl_codet5.rollout import Batch
from rl_codet5.training import ranks

FIGURES = ("kl", "clip_fraction", "explained_variance", "loss")


class Trainer(PPOTrainer):  # type: ignore[misc]
    def __new__(cls, *_: Any) -> "Trainer":
        # That of TRL's base class keeps a deep copy of each dataclass, here a whole network.
        return object.__new__(cls)

    def __init__(
        self, policy: Policy, config: TrainingSettings, loss: Callable[[Batch], Tensor] | None
    ) -> None:
        """The policy's weights as they now are become the reference. `loss` replaces PPO's."""
        ppo, device = config.ppo, policy.network.device
        self.policy, self.settings, self.own_loss = policy, config, loss
        self.start = [weight.detach().clone() for weight in policy.weights]
        model = AutoModelForCausalLMWithValueHead(policy.network, summary_dropout_prob=0.0)
        # TRL then makes no copy of the model to be the reference.
        model.is_peft_model = True
        self.critic = model.v_head.to(device)
        for weight in self.critic.parameters():
            torch.nn.init.zeros_(weight)  # Random values would make the first advantages noise.
        head: dict[str, Any] = {
            "params": list(self.critic.parameters()),
            "lr": ppo.value_learning_rate,
        }
        self.adam = torch.optim.Adam([{"params": policy.weights}, head], lr=ppo.learning_rate)
        with warnings.catch_warnings():
            # They say that this trainer is deprecated, and that we feed it by ourselves.
            warnings.filterwarnings("ignore", r"`PPO\w+` is deprecated|No dataset is provided")
            settings = PPOConfig(
                ppo_epochs=ppo.epochs,
                adap_kl_ctrl=False,
                init_kl_coef=ppo.kl_coefficient,
                cliprange=ppo.clip,
                lam=ppo.gae_lambda,
                vf_coef=ppo.value_coefficient if config.has_critic else 0.0,
                accelerator_kwargs={"cpu": device.type == "cpu", "device_placement": False},
            )
            super().__init__(settings, model, None, policy.tokenizer, optimizer=self.adam)
        # The processes' batches differ in size, so each has its own, and only gradients are shared.
        self.model, self.current_device = model, device
        self.is_distributed = self.is_peft_model = False

    def update(
        self, traces: Sequence[Trace], advantages: Sequence[float], seed: int, measures_kl: bool
    ) -> dict[str, float | None]:
        """One PPO step on whole groups that the policy has just written, however many they are.

        A new critic cannot tell a hard problem from a bad program. The problem's other rollouts
        can, so even GAE is given each rollout's advantage in its group as its reward.
        """
        if not any(ranks.gather([len(traces)])):
            return dict.fromkeys(FIGURES)
        ppo = self.settings.ppo
        self.updates_left = ppo.updates
        measures_kl = measures_kl or ppo.kl_coefficient > 0 or self.own_loss is not None
        own = [self._step(traces, advantages, seed % 2**32, measures_kl)] if traces else []
        # A process with few rollouts must still take part in the others' updates.
        for _ in range(self.updates_left if ranks.count() > 1 else 0):
            ranks.descend(self.adam, self.settings.max_gradient_norm)
        columns = zip(FIGURES, zip(*ranks.gather(own), strict=True), strict=True)
        return {name: None if None in each else fmean(each) for name, each in columns}

    def _step(
        self, traces: Sequence[Trace], advantages: Sequence[float], seed: int, measures_kl: bool
    ) -> tuple[float | None, ...]:
        config, ppo = self.config, self.settings.ppo
        # Where groups were skipped the minibatches shrink, so that there are as many updates.
        size = math.ceil(len(traces) * ppo.minibatch / ppo.batch)
        config.batch_size = len(traces)
        config.mini_batch_size = config.backward_batch_size = size
        # TRL shuffles by NumPy's global state. The rows are laid out so that its first shuffle
        # brings each group together again, and the group's prompt is read once.
        np.random.seed(seed)
        self.shuffle = np.random.RandomState(seed).permutation(len(traces))
        self.traces = [traces[index] for index in self.shuffle.argsort()]
        scores = [advantages[index] for index in self.shuffle.argsort()]
        self.scores = torch.tensor(scores, dtype=torch.float32, device=self.current_device)
        self.width = max(len(trace.logprobs) for trace in traces)
        with torch.no_grad():
            # The policy has not changed since it wrote these, so it need not read them again.
            self.written = self._table(self.traces)
            self.reference = self._table(self._at_the_start()) if measures_kl else self.written
        numbers = list(torch.arange(len(traces))[:, None])
        with warnings.catch_warnings():
            # The log gives this warning, in words that fit the kit's settings.
            warnings.filterwarnings("ignore", "KL divergence is starting to become negative")
            stats = self.step(numbers, numbers, list(self.scores))
        # Where every reward is the same, only rounding error is left to explain.
        varied = self.settings.has_critic and stats["ppo/returns/var"] > 1e-8
        return (
            stats["objective/kl"] if measures_kl else None,
            None if self.own_loss else stats["ppo/policy/clipfrac"],
            stats["ppo/val/var_explained"] if varied else None,
            stats["ppo/loss/total"],
        )

    def _at_the_start(self) -> list[Trace]:
        """The reference differs only in its adapter, so the policy wears that for a moment."""
        weights, turns = self.policy.weights, [trace.turns for trace in self.traces]
        now = [weight.data for weight in weights]
        for weight, start in zip(weights, self.start, strict=True):
            weight.data = start
        passes = score(self.policy, turns, self.settings.ppo.temperature)
        traces = {row: trace for each in passes for row, trace in each.items()}
        for weight, value in zip(weights, now, strict=True):
            weight.data = value
        return [traces[row] for row in range(len(turns))]

    def _table(self, traces: Sequence[Trace]) -> Tensor:
        """For each rollout: its tokens' log-probabilities, values, entropies and mask."""
        rows = [
            (t.logprobs, self.critic(t.states)[:, 0], t.entropy, torch.ones_like(t.logprobs))
            for t in traces
        ]
        return torch.stack([pad(torch.stack(row), (0, self.width - len(row[0]))) for row in rows])

    def prepare_model_inputs(self, queries: Any, responses: Any) -> dict[str, Tensor]:
        return {}

    def batched_forward_pass(self, model: Any, numbers: Any, *rest: Any, **options: Any) -> Any:
        """TRL has no reference model, and asks for None's view."""
        self.rows = torch.cat(numbers)
        logprobs, values, _, mask = (self.written if model else self.reference)[self.rows].unbind(1)
        # TRL wants logits only for an estimate of the entropy, at three copies of them all.
        return logprobs, logprobs.new_zeros(*mask.shape, 1), values, mask

    def compute_advantages(self, values: Tensor, rewards: Tensor, mask: Tensor) -> Any:
        if self.settings.has_critic:
            return super().compute_advantages(values, rewards, mask)
        # The KL penalty is centred in each group, apart from the advantage. Dividing the two by
        # their spread would blow up its small differences wherever the rewards all agree.
        returns = (rewards * mask).sum(1)
        penalties = (returns - self.scores)[self.shuffle].view(-1, self.settings.ppo.samples)
        centred = (penalties - penalties.mean(1, keepdim=True)).flatten()[self.shuffle.argsort()]
        return values, (self.scores + centred)[:, None] * mask, returns[:, None] * mask

    def train_minibatch(self, *given: Tensor) -> Any:
        """The loss always sees the whole minibatch, but only one pass's rows have gradients.

        So the passes' gradients add up to the minibatch's, however a loss weighs its rows.
        """
        old, old_values, _, logits, _, mask, advantages, returns = given
        table, reference = self.written[self.rows], self.reference[self.rows, 0]
        turns = [self.traces[row].turns for row in self.rows.tolist()]
        for traces in score(self.policy, turns, self.settings.ppo.temperature, bool(self.own_loss)):
            rows = torch.tensor(list(traces), device=table.device)
            table = table.detach().index_copy(0, rows, self._table(list(traces.values())))
            new, values, entropy, _ = table.unbind(1)
            loss, value_loss, stats = self.loss(
                old, old_values, logits, values, new, mask, advantages, returns
            )
            if self.own_loss:
                loss = self.own_loss(Batch(new, old, reference, advantages, mask, entropy))
            ((loss + value_loss) / ranks.count()).backward()
        ranks.descend(self.adam, self.settings.max_gradient_norm)
        self.updates_left -= 1
        return stats | {"loss/total": (loss + value_loss).detach()}
