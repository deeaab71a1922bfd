r"""A reward file for verl 0.9.1. Install `./grader` on every node, and put this file at one path.

GRPO on two nodes of 8 GPUs, from the head of a running Ray cluster:

    python -m verl.trainer.main_ppo \
        reward.custom_reward_function.path=/shared/verl_reward.py \
        reward.custom_reward_function.name=compute_score \
        reward.num_workers=2 \
        +ray_kwargs.ray_init.runtime_env.env_vars.REAMS_CPU_SECONDS='"2"' \
        trainer.nnodes=2 trainer.n_gpus_per_node=8 \
        algorithm.adv_estimator=grpo \
        data.train_files=/shared/train.parquet data.val_files=/shared/test.parquet \
        actor_rollout_ref.model.path=Qwen/Qwen2.5-7B-Instruct \
        actor_rollout_ref.actor.use_dynamic_bsz=true \
        actor_rollout_ref.rollout.name=vllm actor_rollout_ref.rollout.n=8

verl deals its reward workers out over the nodes in turn. Each starts a sandbox that runs up to 16
programs at once, so give a node one worker for every 16 cores that it can spare.
Keep the default reward manager: `prime` starts 64 processes, each of which would start a sandbox.

Put the question in `extra_info["question"]`. If the chat template opens the model's thoughts, put
the templated prompt in `extra_info["prompt"]`.
"""

from typing import Any

import reams
from reams.rewards import answer_reward, compute_score, execution_reward, prompt_in

# `compute_score` accepts a program or a worked answer. The other two accept only one of them.
__all__ = ["compute_score", "score_answer", "score_program"]

# verl drops a group whose reward raises, and trains on. A broken sandbox must stop it here instead.
reams.execute(["print(1)"])


def score_program(solution_str: str, ground_truth: Any, extra_info: Any = None, **_: Any) -> float:
    return execution_reward([solution_str], [ground_truth], [prompt_in(extra_info)])[0] or 0.0


def score_answer(solution_str: str, ground_truth: Any, extra_info: Any = None, **_: Any) -> float:
    return answer_reward([solution_str], [ground_truth], [prompt_in(extra_info)])[0] or 0.0
