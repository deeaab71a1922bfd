"""Train one arm with one seed: step, validate, checkpoint, and keep the best adapter."""

import json
import math
import time
from collections.abc import Sequence
from contextlib import ExitStack, closing
from statistics import fmean
from typing import Any

import torch

from reams.base.errors import InputError
from reams.base.files import write_atomically
from reams.base.progress import progress as progress_bar
from reams.base.progress import say
from reams.judge import Case
from reams.problem import Entry
from rl_codet5.data.corpus import Corpus, seed_of
from rl_codet5.hooks import load_hooks
from rl_codet5.policy.form import ChatForm
from rl_codet5.policy.inference import write_all
from rl_codet5.policy.policy import Policy, load_policy
from rl_codet5.reward import Environment
from rl_codet5.training import ranks
from rl_codet5.training.checkpoint import (
    Progress,
    load_checkpoint,
    save_adapter,
    save_checkpoint,
    set_weights,
    weights_of,
)
from rl_codet5.training.job import FORMAT, TrainingJob
from rl_codet5.training.learners import ExpertLearner, Learner, PpoLearner, SupervisedLearner
from rl_codet5.training.log import Log
from rl_codet5.training.step import TrainingContext
from rl_codet5.training.usable import LeftOut, usable


def train(job: TrainingJob, corpus: Corpus, environment: Environment) -> None:
    """Go on from the last checkpoint. Under torchrun every process calls this, and one writes."""
    config, steps = job.config, job.steps(corpus)
    # Arms with the same start and seed share their first weights and their order of problems.
    stream = f"{job.seed}/{job.arm.start}"
    torch.manual_seed(seed_of(stream))
    policy = _load(job, trainable=True)
    if (
        ranks.index() == 0
        and policy.tokenizer.chat_template
        and not isinstance(policy.form, ChatForm)
    ):
        say(f"  {job.label} is asked with rl.prompt, and not through its chat template.")
    corpus, left_out = usable(corpus, policy.form, job)
    hooks = load_hooks(config, job.inputs)
    learner = _learner(job, TrainingContext(policy, corpus, config, stream, environment, hooks))
    rates = [group["lr"] for group in learner.optimizer.param_groups]
    progress = load_checkpoint(job.checkpoint, learner.optimizer)

    with ExitStack() as stack:
        if leading := ranks.index() == 0:
            log = stack.enter_context(closing(Log(job, progress.step)))
            advance = stack.enter_context(progress_bar(f"  {job.label}", steps - progress.step))
        for number in range(progress.step + 1, steps + 1):
            for group, rate in zip(learner.optimizer.param_groups, rates, strict=True):
                group["lr"] = rate * (1 - config.linear_decay * (number - 1) / steps)
            start, cpu_start = time.perf_counter(), time.process_time()
            step = learner.step(number)
            if not math.isfinite(step.metrics["loss"] or 0):
                raise InputError(f"{job.label} diverged at step {number}. Lower the learning rate.")
            metrics = step.metrics | {
                "seconds": time.perf_counter() - start,
                "cpu_seconds": sum(ranks.gather([time.process_time() - cpu_start])),
            }
            progress.step = number
            if number % config.validate_every == 0 or number == steps:
                metrics["validation"] = score = validate(
                    policy, corpus.validation, job, environment
                )
                if score >= progress.best_score:
                    progress.best_step, progress.best_score = number, score
                    progress.best_weights = [
                        w.detach().clone() for w in weights_of(learner.optimizer)
                    ]
            if leading:
                log.add(number, metrics, step.groups)
                if number % config.checkpoint_every == 0 or number == steps:
                    save_checkpoint(job.checkpoint, learner.optimizer, progress)
                advance(1)

    _check_agreement(learner)
    if steps:
        set_weights(learner.optimizer, progress.best_weights)
    else:
        progress.best_score = validate(policy, corpus.validation, job, environment)
    if leading:
        if not steps:
            say(f"  No training problem has a program, so {job.method} is the untrained model.")
        save_adapter(job.adapter, policy, job.spec.name)
        summary = _summary(job, corpus, left_out, progress, log.lines)
        write_atomically(job.summary, json.dumps(summary, indent=2) + "\n")
        job.checkpoint.unlink(missing_ok=True)


def validate(
    policy: Policy, entries: Sequence[Entry], job: TrainingJob, environment: Environment
) -> float:
    """The share that greedy decoding solves."""
    entries = ranks.share(entries)
    questions = [entry.problem.question for entry in entries]
    written = dict(write_all(policy, questions, job.config.program_tokens))
    texts = [written[index].text for index in range(len(entries))]
    if job.arm.programs:
        solved = [rollout.solved for rollout in environment.run(entries, texts)]
    else:
        cases = [
            Case(entry.answer, text, question=entry.problem.question)
            for entry, text in zip(entries, texts, strict=True)
        ]
        solved = [judgement.verdict == "correct" for judgement in environment.judge.judge(cases)]
    return fmean(ranks.gather(solved))


def _learner(job: TrainingJob, context: TrainingContext) -> Learner:
    if job.arm.algorithm == "supervised":
        return SupervisedLearner(context, job.arm.programs)
    if job.arm.algorithm == "expert":
        return ExpertLearner(context)
    return PpoLearner(context, _load(job, trainable=False))


def _load(job: TrainingJob, trainable: bool) -> Policy:
    return load_policy(
        job.spec, job.base, job.config, job.start, prompts=job.prompts, trainable=trainable
    )


def _check_agreement(learner: Learner) -> None:
    sums = tuple(weight.detach().double().sum().item() for weight in weights_of(learner.optimizer))
    if len(set(ranks.gather([sums]))) > 1:
        raise RuntimeError("The processes ended with different weights.")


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
