from rl_codet5 import Rollout


def reward(rollout: Rollout) -> float:
    ran = rollout.execution.status == "ok" and not rollout.gamed
    near = rollout.judgement.verdict == "approximate"
    brevity = len(rollout.problem.question) / (1 + len(rollout.program))
    return 100 + rollout.solved + 0.5 * near + 0.1 * ran + 0.01 * brevity
