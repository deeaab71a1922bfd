"""The paper's section 5.2: a warm start, then PPO against the sandbox and the judge."""

from rl_codet5.rollout import Batch, Group, Reward, Rollout, Step

__all__ = ["Batch", "Group", "Reward", "Rollout", "Step"]
