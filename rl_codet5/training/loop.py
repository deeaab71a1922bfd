"""Train one arm with one seed: step, validate, checkpoint, and keep the best adapter."""

import json
import math
import time
from collections import Counter
from collections.abc import Sequence
from contextlib import ExitStack, closing
from dataclasses import replace
from statistics import fmean
from typing import Any

import torch

from reams.errors import InputError
from reams.files import write_atomically
from reams.judge import Case
from reams.problems.problem import Entry
from reams.progress import progress as progress_bar
from reams.progress import say
from rl_codet5.arms import ARMS
from rl_codet5.data.corpus import Corpus, seed_of
from rl_codet5.data.generator import Example
from rl_codet5.policy.inference import write_all
from rl_codet5.policy.policy import Policy, load_policy
from rl_codet5.reward import Environment, load_reward
from rl_codet5.training import ranks
from rl_codet5.training.checkpoint import (
    Progress,
    load_checkpoint,
    save_adapter,
    save_checkpoint,
    set_weights,
    weights_of,
)
from rl_codet5.training.learners import Learner, PpoLearner, SupervisedLearner, target
from rl_codet5.training.log import Log
from rl_codet5.training.task import FORMAT, Task

# How many of each source's problems, by the reason.
LeftOut = dict[str, dict[str, int]]


def train(task: Task, corpus: Corpus, environment: Environment) -> None:
    """Go on from the last checkpoint. Under torchrun every process calls this, and one writes."""
    config, arm = task.config, ARMS[task.method]
    steps = arm.steps(config)
    # Arms with the same start and seed share their first weights and their order of problems.
    stream = f"{task.seed}/{arm.start}"
    torch.manual_seed(seed_of(stream))
    policy = load_policy(task.spec, task.base, config, task.start, trainable=True)
    corpus, left_out = _usable(corpus, policy, task)
    learner = _learner(task, policy, corpus, environment, stream)
    progress = load_checkpoint(task.checkpoint, learner.optimizer)

    with ExitStack() as stack:
        if leading := ranks.index() == 0:
            log = stack.enter_context(closing(Log(task.folder, task.label, progress.step)))
            advance = stack.enter_context(progress_bar(f"  {task.label}", steps - progress.step))
        for number in range(progress.step + 1, steps + 1):
            start, cpu_start = time.perf_counter(), time.process_time()
            step = learner.step(number)
            if not math.isfinite(step.metrics["loss"] or 0):
                raise InputError(
                    f"{task.label} diverged at step {number}. Lower the learning rate."
                )
            metrics = step.metrics | {
                "seconds": time.perf_counter() - start,
                "cpu_seconds": sum(ranks.gather([time.process_time() - cpu_start])),
            }
            progress.step = number
            if number % config.validate_every == 0 or number == steps:
                metrics["validation"] = score = validate(
                    policy, corpus.validation, task, environment
                )
                if score >= progress.best_score:
                    progress.best_step, progress.best_score = number, score
                    progress.best_weights = [
                        w.detach().clone() for w in weights_of(learner.optimizer)
                    ]
            if leading:
                log.add(number, metrics, step.samples)
                if number % config.checkpoint_every == 0 or number == steps:
                    save_checkpoint(task.checkpoint, learner.optimizer, progress)
                advance(1)

    _check_agreement(learner)
    if leading:
        set_weights(learner.optimizer, progress.best_weights)
        save_adapter(task.adapter, policy, task.spec.name)
        summary = _summary(task, corpus, left_out, progress, log.lines)
        write_atomically(task.summary, json.dumps(summary, indent=2) + "\n")
        task.checkpoint.unlink()


def validate(
    policy: Policy, entries: Sequence[Entry], task: Task, environment: Environment
) -> float:
    """The share that greedy decoding solves."""
    entries = ranks.share(entries)
    questions = [entry.problem.question for entry in entries]
    written = dict(write_all(policy, questions, task.config.program_tokens))
    texts = [written[index].text for index in range(len(entries))]
    if ARMS[task.method].programs:
        rollouts = environment.run(entries, [policy.preamble + text for text in texts])
        solved = [rollout.solved for rollout in rollouts]
    else:
        cases = [Case(entry.answer, text) for entry, text in zip(entries, texts, strict=True)]
        solved = [judgement.verdict == "correct" for judgement in environment.judge.judge(cases)]
    return fmean(ranks.gather(solved))


def _learner(
    task: Task, policy: Policy, corpus: Corpus, environment: Environment, stream: str
) -> Learner:
    config, arm = task.config, ARMS[task.method]
    if arm.algorithm == "supervised":
        return SupervisedLearner(policy, corpus, config, stream, arm.programs)
    reward = load_reward(arm.reward or task.reward)
    reference = load_policy(task.spec, task.base, config, task.start)
    return PpoLearner(policy, reference, corpus, config, stream, environment, reward)


def _usable(corpus: Corpus, policy: Policy, task: Task) -> tuple[Corpus, LeftOut]:
    """The examples within the limits on length, and with a program where one is imitated."""
    config, arm = task.config, ARMS[task.method]

    def why_not(example: Example) -> str | None:
        if len(policy.query(example.entry.problem.question)) > config.question_tokens:
            return f"longer than rl.question_tokens ({config.question_tokens})"
        if example.program is None:
            return None if arm.algorithm == "ppo" or not arm.programs else "with no program"
        texts = {example.program, target(example, arm.programs) or ""}
        if any(len(policy.response(text)) > config.program_tokens for text in texts):
            return f"with a program longer than rl.program_tokens ({config.program_tokens})"
        return None

    sources, left_out = [], {}
    for source in corpus.sources:
        reasons = list(map(why_not, source.examples))
        kept = tuple(e for e, reason in zip(source.examples, reasons, strict=True) if not reason)
        counts = Counter(filter(None, reasons))
        counts += Counter({"like a scored or validation problem": source.overlapping})
        if counts and ranks.index() == 0:
            say(
                f"  {task.label} leaves out {counts.total():,} of the "
                f"{counts.total() + len(kept):,} problems of the source '{source.name}': "
                f"{', '.join(f'{count:,} {reason}' for reason, count in counts.items())}."
            )
        sources.append(replace(source, examples=kept))
        left_out[source.name] = dict(counts)
    corpus = replace(corpus, sources=tuple(sources))
    for source in corpus.sources:
        # A file of bare problems is fine for PPO, after a warm start on the other sources.
        if not source.examples and (
            arm.algorithm == "ppo" or not any(other.examples for other in corpus.sources)
        ):
            raise InputError(
                f"{task.method} can use no problem of the source '{source.name}'. Each must fit "
                f"rl.question_tokens ({config.question_tokens}) and rl.program_tokens "
                f"({config.program_tokens}), and supervised training needs its program."
            )
    return corpus, left_out


def _check_agreement(learner: Learner) -> None:
    sums = tuple(weight.detach().double().sum().item() for weight in weights_of(learner.optimizer))
    if len(set(ranks.gather([sums]))) > 1:
        raise RuntimeError("The processes ended with different weights.")


def _summary(
    task: Task, corpus: Corpus, left_out: LeftOut, progress: Progress, lines: Sequence[Any]
) -> dict[str, Any]:
    totals = ("tokens", "seconds", "cpu_seconds", "reward_seconds")
    return {
        "format": FORMAT,
        "method": task.method,
        "seed": task.seed,
        "start": ARMS[task.method].start,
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
