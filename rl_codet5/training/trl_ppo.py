"""The only module that imports TRL: version 0.11.4, the last whose PPO takes a reward function.

TRL supplies the algorithm: the KL penalty, GAE, the clipped losses, minibatches and data
parallelism. The subclasses here fix its faults and give it a cheaper forward pass.
"""

import warnings
from collections.abc import Sequence
from typing import Any

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import pad as pad_tensor
from trl import AutoModelForCausalLMWithValueHead, PPOConfig, PPOTrainer

from rl_codet5.config import TrainingSettings
from rl_codet5.policy.form import Tokens
from rl_codet5.policy.forward import ForwardPass, Pair, pad, score
from rl_codet5.policy.policy import Policy


class ActorCritic(AutoModelForCausalLMWithValueHead):  # type: ignore[misc]
    """A policy of either kind with a value head, seen only at the tokens of its responses."""

    # TRL would otherwise take the reference to be the base model, without the warm start.
    is_peft_model = False

    def __init__(self, policy: Policy, temperature: float) -> None:
        super().__init__(policy.network, summary_dropout_prob=0.0)
        self.policy, self.temperature = policy, temperature
        # Random values would make the first advantages noise.
        for weight in self.v_head.to(policy.network.device).parameters():
            torch.nn.init.zeros_(weight)

    def forward(self, pairs: Sequence[Pair], width: int) -> tuple[Tensor, Tensor]:
        return self.tabulate(score(self.policy, pairs, self.temperature), width)

    def tabulate(self, traces: Sequence[ForwardPass], width: int) -> tuple[Tensor, Tensor]:
        """Log-probabilities and values: a row for each response, a column for each token."""

        def table(rows: list[Tensor]) -> Tensor:
            return torch.stack([pad_tensor(row, (0, width - len(row))) for row in rows])

        values = [self.v_head(trace.states)[:, 0] for trace in traces]
        return table([trace.logprobs for trace in traces]), table(values)


class Trainer(PPOTrainer):  # type: ignore[misc]
    def __init__(
        self, policy: Policy, reference: Policy, config: TrainingSettings, processes: int
    ) -> None:
        ppo = config.ppo
        self.samples, self.critic = ppo.samples, config.advantage == "gae"
        self.actor = ActorCritic(policy, ppo.temperature)
        self.traces: Sequence[ForwardPass] = ()
        self.scores, self.reads_reference = torch.zeros(0), True
        groups: list[dict[str, Any]] = [
            {"params": [p for p in policy.network.parameters() if p.requires_grad]},
            {"params": list(self.actor.v_head.parameters()), "lr": ppo.value_learning_rate},
        ]
        self.adam = torch.optim.Adam(groups, lr=ppo.learning_rate)
        with warnings.catch_warnings():
            # They say that this trainer is deprecated, and that we feed it by ourselves.
            warnings.filterwarnings("ignore", r"`PPO\w+` is deprecated|No dataset is provided")
            settings = PPOConfig(
                batch_size=ppo.batch // processes,
                mini_batch_size=ppo.minibatch // processes,
                ppo_epochs=ppo.epochs,
                adap_kl_ctrl=False,
                init_kl_coef=ppo.kl_coefficient,
                cliprange=ppo.clip,
                lam=ppo.gae_lambda,
                vf_coef=ppo.value_coefficient if self.critic else 0.0,
                max_grad_norm=config.max_gradient_norm,
                # Without it, each process that torchrun starts on a CPU trains alone.
                accelerator_kwargs={"cpu": policy.network.device.type == "cpu"},
            )
            frozen = ActorCritic(reference, ppo.temperature)
            super().__init__(settings, self.actor, frozen, policy.tokenizer, optimizer=self.adam)
        if self.accelerator.num_processes != processes:
            raise RuntimeError(f"TRL sees {self.accelerator.num_processes} of {processes} ranks.")
        # TRL keeps an iterator, which the first update uses up: no later one would be clipped.
        self.model_params: list[Tensor] = list(self.model_params)
        # TRL pads across processes on the tokenizer's side, and the tables start at the left.
        policy.tokenizer.padding_side = "right"

    def update(
        self,
        queries: Sequence[Tokens],
        traces: Sequence[ForwardPass],
        advantages: Sequence[float],
        seed: int,
        measures_kl: bool = True,
    ) -> dict[str, float | None]:
        """One PPO step on whole groups that the policy has just written, however many they are.

        A new critic cannot tell a hard problem from a bad program. The problem's other rollouts
        can, so even GAE is given each rollout's advantage in its group as its reward.
        """
        if not traces:
            return dict.fromkeys(("kl", "clip_fraction", "explained_variance", "loss"))
        self.config.batch_size = len(traces)
        self.reads_reference = measures_kl or self.config.init_kl_coef > 0
        self.traces, self.scores = traces, torch.tensor(advantages, dtype=torch.float32)
        # TRL draws its minibatches from NumPy's global state, which no checkpoint holds.
        np.random.seed(seed % 2**32)
        with warnings.catch_warnings():
            # The log gives this warning, in words that fit the kit's settings.
            warnings.filterwarnings("ignore", "KL divergence is starting to become negative")
            stats = self.step(
                [torch.tensor(query) for query in queries],
                [torch.tensor(trace.tokens) for trace in traces],
                list(self.scores),
            )
        # TRL leaves dropout on, and rollouts drawn with it drive the KL negative.
        self.model.eval()
        # Where every reward is the same, only rounding error is left to explain.
        varied = self.critic and stats["ppo/returns/var"] > 1e-8
        return {
            "kl": float(stats["objective/kl"]) if self.reads_reference else None,
            "clip_fraction": float(stats["ppo/policy/clipfrac"]),
            "explained_variance": float(stats["ppo/val/var_explained"]) if varied else None,
            "loss": float(stats["ppo/loss/total"]),
        }

    def prepare_model_inputs(self, queries: Any, responses: Any) -> dict[str, Tensor]:
        ids, mask = pad([tuple(response.tolist()) for response in responses], self.current_device)
        return {"input_ids": ids, "attention_mask": mask}

    def batched_forward_pass(
        self, model: Any, queries: Any, responses: Any, model_inputs: Any, **_: Any
    ) -> tuple[Tensor, Tensor, Tensor, Tensor]:
        # Every written token counts. TRL's own mask for an encoder-decoder drops the first, and
        # so has nowhere to put the reward of a response that ends at once.
        mask = model_inputs["attention_mask"]
        if not torch.is_grad_enabled() and (model is self.model or not self.reads_reference):
            # The policy has not changed since it wrote these, so it need not read them again.
            logprobs, values = self.actor.tabulate(self.traces, mask.shape[1])
        else:
            pairs = [
                (tuple(query.tolist()), tuple(response.tolist()))
                for query, response in zip(queries, responses, strict=True)
            ]
            logprobs, values = model.eval()(pairs, mask.shape[1])
        # TRL wants logits only for a second estimate of entropy, at three copies of them all.
        return logprobs, logprobs.new_zeros(*mask.shape, 1), values, mask

    def compute_advantages(
        self, values: Tensor, rewards: Tensor, mask: Tensor
    ) -> tuple[Tensor, Tensor, Tensor]:
        if self.critic:
            return super().compute_advantages(values, rewards, mask)  # type: ignore[no-any-return]
        returns, scores = (rewards * mask).sum(1), self.scores.to(rewards.device)
        # The KL penalty is centred in each group, apart from the advantage. Dividing the two by
        # their spread would blow up its small differences wherever the rewards all agree.
        penalties = (returns - scores).view(-1, self.samples)
        advantages = scores + (penalties - penalties.mean(1, keepdim=True)).flatten()
        return values, advantages[:, None] * mask, returns[:, None] * mask
