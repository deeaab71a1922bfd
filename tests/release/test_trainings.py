"""The releases' trainings, which were killed after step 3, with a checkpoint at step 2."""

import json
from pathlib import Path

import pytest
import torch
from safetensors.torch import load
from torch.optim.optimizer import register_optimizer_step_pre_hook

from reproduce.store.folder import load_run
from reproduce.store.resume import is_finished


def log_of(training):
    return [json.loads(line) for line in (training / "log.jsonl").read_bytes().splitlines()]


@pytest.fixture
def updates():
    """The weights and the optimizer's state before each update, named as a checkpoint has them."""
    seen = []

    def note(optimizer, *_):
        weights = [weight for group in optimizer.param_groups for weight in group["params"]]
        tensors = {f"weight/{i}": weight for i, weight in enumerate(weights)}
        for i, weight in enumerate(weights):
            tensors |= {f"optimizer/{i}/{k}": v for k, v in optimizer.state.get(weight, {}).items()}
        seen.append({name: tensor.detach().clone() for name, tensor in tensors.items()})

    with register_optimizer_step_pre_hook(note):
        yield seen


@pytest.mark.parametrize("arm", ["warm", "ppo"])
def test_a_training_goes_on_from_its_checkpoint(cli, project, only_grown, updates, arm):
    run = Path(f"runs/{arm}-stopped")
    training = run / f"training/codet5-{arm}/seed-0"
    checkpoint, released = (
        load((training / "checkpoint.safetensors").read_bytes()),
        log_of(training),
    )

    Path("training.toml").unlink()
    cli(f"resume {run}")

    assert is_finished(run)
    only_grown(run)
    torch.testing.assert_close(updates[0], checkpoint, rtol=0, atol=0)
    # One update a step: what was left of this training, and all of PPO after a warm start.
    assert len(updates) == {"warm": 2 + 4, "ppo": 2}[arm]
    log = log_of(training)
    assert log[:2] == released[:2] and [line["step"] for line in log] == [1, 2, 3, 4]
    if arm == "warm":
        # The same weights in the same places, on the same batch.
        assert log[2]["loss"] == pytest.approx(released[2]["loss"], rel=1e-4)
    # Only the user's reward pays so much.
    assert all(line["reward"] > 99 for line in log_of(run / "training/codet5-ppo/seed-0"))


@pytest.mark.parametrize("release", ["a232db4"])
def test_a_users_arm_goes_on_from_its_checkpoint(cli, project, only_grown, updates):
    run = Path("runs/arms-stopped")
    training = run / "training/grouped/seed-0"
    checkpoint = load((training / "checkpoint.safetensors").read_bytes())

    cli(f"resume {run}")

    assert is_finished(run)
    only_grown(run)
    torch.testing.assert_close(updates[0], checkpoint, rtol=0, atol=0)
    rollouts = map(json.loads, (training / "rollouts.jsonl").read_bytes().splitlines())
    assert [rollout["step"] for rollout in rollouts] == sorted([1, 2, 3, 4] * 4)


@pytest.mark.parametrize("release", ["a232db4"])
def test_a_saved_adapter_writes_what_it_wrote(cli, project):
    adapter = "runs/arms-finished/training/grouped/seed-1/adapter"
    scored = f"--set methods.saved.adapter={adapter} --methods saved"

    cli(f"reproduce --profile training.toml --isolation local --out saved {scored}")

    stored = load_run(Path("runs/arms-finished")).records
    greedy = [r.program for r in stored if (r.method, r.seed, r.attempt) == ("grouped", 1, 0)]
    assert [record.program for record in load_run(Path("saved")).records] == greedy != []
