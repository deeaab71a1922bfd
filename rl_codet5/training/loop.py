"""Train one arm with one seed: step, validate, checkpoint, and keep the best adapter."""

import json
import math
import time
from collections.abc import Sequence
from contextlib import ExitStack, closing
from typing import Any

import torch

from reams.base.errors import InputError
from reams.base.files import write_atomically
from reams.base.progress import progress as progress_bar
from reams.base.progress import say
from reams.judge import Case, Judge
from reams.sandbox import Sandbox
from rl_codet5.data.corpus import Corpus, seed_of
from rl_codet5.hooks import load_hooks
from rl_codet5.policy.form import ChatForm
from rl_codet5.policy.policy import load_policy
from rl_codet5.policy.writing import converse
from rl_codet5.reward import run_and_judge
from rl_codet5.training import checkpoint, ranks
from rl_codet5.training.checkpoint import Progress
from rl_codet5.training.job import FORMAT, TrainingJob
from rl_codet5.training.log import Log
from rl_codet5.training.step import Learner, rollout_step, supervised_step
from rl_codet5.training.trl_ppo import Trainer
from rl_codet5.training.usable import LeftOut, usable


def train(job: TrainingJob, corpus: Corpus, sandbox: Sandbox) -> None:
    """Go on from the last checkpoint. Under torchrun every process calls this, and one writes."""
    config, steps = job.config, job.steps(corpus)
    learner, left_out = _learner(job, corpus, sandbox)
    optimizer, weights = learner.optimizer, ranks.weights_of(learner.optimizer)
    take_step = supervised_step if job.arm.algorithm == "supervised" else rollout_step
    rates = [group["lr"] for group in optimizer.param_groups]
    progress = checkpoint.load_checkpoint(job.checkpoint, optimizer)
    if progress.states:
        learner.hooks.restore(progress.states[ranks.index()])

    with ExitStack() as stack:
        if leading := ranks.index() == 0:
            log = stack.enter_context(closing(Log(job, progress.step)))
            advance = stack.enter_context(progress_bar(f"  {job.label}", steps - progress.step))
        for number in range(progress.step + 1, steps + 1):
            for group, rate in zip(optimizer.param_groups, rates, strict=True):
                group["lr"] = rate * (1 - config.linear_decay * (number - 1) / steps)
            start, cpu_start = time.perf_counter(), time.process_time()
            metrics, groups = take_step(learner, number)
            if not math.isfinite(metrics["loss"] or 0):
                raise InputError(f"{job.label} diverged at step {number}. Lower the learning rate.")
            metrics["seconds"] = time.perf_counter() - start
            metrics["cpu_seconds"] = sum(ranks.gather([time.process_time() - cpu_start]))
            progress.step, progress.states = number, ranks.gather([learner.hooks.saved()])
            if number % config.validate_every == 0 or number == steps:
                metrics["validation"] = score = validate(learner)
                if score is None or score >= (progress.best_score or 0):
                    progress.best_step, progress.best_score = number, score
                    progress.best_weights = [weight.detach().clone() for weight in weights]
            if leading:
                log.add(number, metrics, groups)
                if number % config.checkpoint_every == 0 or number == steps:
                    checkpoint.save_checkpoint(job.checkpoint, optimizer, progress)
                advance(1)

    if len(set(ranks.gather([tuple(w.detach().double().sum().item() for w in weights)]))) > 1:
        raise RuntimeError("The processes ended with different weights.")
    if steps:
        checkpoint.set_weights(optimizer, progress.best_weights)
    else:
        progress.best_score = validate(learner)
    if leading:
        if not steps:
            say(f"  No training problem has a program, so {job.method} is the untrained model.")
        checkpoint.save_adapter(job.adapter, learner.policy, job.spec.name)
        summary = _summary(job, learner.corpus, left_out, progress, log.lines)
        write_atomically(job.summary, json.dumps(summary, indent=2) + "\n")


def _learner(job: TrainingJob, corpus: Corpus, sandbox: Sandbox) -> tuple[Learner, LeftOut]:
    arm, config = job.arm, job.config
    # Arms with the same start and seed share their first weights and their order of problems.
    stream = f"{job.seed}/{arm.start}"
    torch.manual_seed(seed_of(stream))
    policy = load_policy(job.spec, job.base, config, job.start, prompts=job.prompts, trainable=True)
    is_plain = policy.tokenizer.chat_template and not isinstance(policy.form, ChatForm)
    if ranks.index() == 0 and is_plain:
        say(f"  {job.label} is asked with rl.prompt, and not through its chat template.")
    if ranks.index() == 0 and arm.algorithm == "ppo" and arm.learns_by != "PPO":
        say(f"  With its settings, {job.method} is {arm.learns_by}.")
    corpus, left_out = usable(corpus, policy.form, job)
    hooks = load_hooks(config, job.inputs)
    trainer = Trainer(policy, config, hooks.loss) if arm.algorithm in ("ppo", "reinforce") else None
    rate = (config.warm if arm.algorithm == "supervised" else config.ppo).learning_rate
    optimizer = trainer.adam if trainer else torch.optim.Adam(policy.weights, lr=rate)
    return Learner(policy, arm, corpus, stream, sandbox, hooks, optimizer, trainer), left_out


def validate(learner: Learner) -> float | None:
    """The share that greedy decoding solves. With no validation split, the last step is kept."""
    policy, sandbox = learner.policy, learner.sandbox
    every = learner.corpus.validation
    # A question that is too long counts as unsolved.
    entries = [e for e in ranks.share(every) if policy.fits(policy.form.query(e.problem.question))]
    questions = [entry.problem.question for entry in entries]
    texts = [each.program for each in converse(policy, questions, sandbox)]
    if learner.arm.programs:
        solved = [rollout.solved for rollout in run_and_judge(sandbox, entries, texts)]
    else:
        cases = [
            Case(entry.answer, text, question=entry.problem.question)
            for entry, text in zip(entries, texts, strict=True)
        ]
        solved = [judgement.verdict == "correct" for judgement in Judge().judge(cases)]
    return sum(ranks.gather(solved)) / len(every) if every else None


def _summary(
    job: TrainingJob, corpus: Corpus, left_out: LeftOut, progress: Progress, lines: Sequence[Any]
) -> dict[str, Any]:
    totals = ("rollouts", "tokens", "seconds", "cpu_seconds", "reward_seconds")
    return {
        "format": FORMAT,
        "method": job.method,
        "seed": job.seed,
        "start": job.arm.origin,
        "steps": progress.step,
        "chosen_step": progress.best_step,
        "validation": progress.best_score,
        **{name: round(sum(line.get(name, 0) for line in lines), 3) for name in totals},
        "processes": ranks.count(),
        "threads": torch.get_num_threads(),
        "sources": {
            source.name: {
                "problems": len(source.examples),
                "overlapping": source.overlapping,
                "left_out": left_out[source.name],
            }
            for source in corpus.sources
        },
        "warnings": sorted({name for line in lines for name in line.get("warnings", ())}),
    }
