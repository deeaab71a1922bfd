"""The fast loop in 8 bits, beside float32 and two other engines, over a whole run of REAMS.

    python -m benchmarks.eight_bits [--gguf FILE] [--openvino FOLDER]

REAMS runs once in float32. Each other engine then gets the same prompts, stage by stage, and writes
as many tokens for each. docs/benchmarks.md says how to make the two other engines' files.
"""

import argparse
import multiprocessing
import threading
import time
from collections.abc import Iterator, Sequence
from concurrent.futures import ProcessPoolExecutor
from contextlib import ExitStack
from dataclasses import dataclass, field, replace
from itertools import takewhile
from pathlib import Path

import psutil
import torch

from benchmarks import rival_engines
from reams import Attempt, Completion, Prompt, Request, Tools
from reams.methods.algorithm1 import reams
from reams.models.hub import fetch_model
from reams.models.local.backend import LocalModel
from reams.models.local.reply import Reply
from reams.models.prompting import Encoded
from reams.problems.sample import sample
from reams.problems.sets import load_problems
from reams.sandbox import Limits, local_sandbox
from reproduce.config.profile import load_profile
from reproduce.exits import one_message
from reproduce.runner.grading import judgement_of
from reproduce.store.provenance import hardware
from reproduce.store.records import StoredProblem

SET = "mathq-dev"

# Each reply's prompt and tokens, for each stage of the run.
Stages = list[list[tuple[list[int], list[int]]]]


@dataclass
class Measured:
    loading: float = 0.0
    seconds: float = 0.0
    core_seconds: float = 0.0
    gigabytes: float = 0.0
    chosen: list[list[int]] = field(default_factory=list)
    """For each reply, the tokens that the engine chose."""

    def timed(self, write: rival_engines.Writer, replies: Sequence[Reply]) -> list[Reply]:
        # A server is a child of this process.
        children = psutil.Process().children()
        worker = next((each for each in children if "llama" in each.name()), psutil.Process())
        ended = threading.Event()

        def watch() -> None:
            while not ended.wait(1):
                used = worker.memory_full_info().uss
                self.gigabytes = max(self.gigabytes, used / 1e9)

        threading.Thread(target=watch, daemon=True).start()
        clock, used = time.perf_counter(), sum(worker.cpu_times()[:2])
        written = list(write(replies))
        ended.set()
        self.seconds += time.perf_counter() - clock
        self.core_seconds += sum(worker.cpu_times()[:2]) - used
        return written


@dataclass(eq=False)
class Replayed(Reply):
    """It is as long as float32's reply. The kit's loop is also kept to that reply's tokens."""

    expected: Sequence[int] = ()
    chosen: list[int] = field(default_factory=list)

    def choose(self, logits: torch.Tensor) -> int:
        self.chosen.append(super().choose(logits))
        return self.expected[len(self.tokens)]

    def add(self, token: int) -> None:
        self.tokens.append(token)
        self.finish = "length" if len(self.tokens) >= self.limit else None


def opened(precision: str) -> LocalModel:
    spec = load_profile("study").models["code"].model_copy(update={"precision": precision})
    folder = fetch_model(spec)
    assert folder
    return LocalModel(spec, folder)


def run_reams(count: int) -> tuple[Measured, Stages]:
    model, measured, stages = opened("float32"), Measured(), Stages()
    started = time.process_time()
    engine = model.engine()
    measured.loading = time.process_time() - started

    def complete(requests: Sequence[Request]) -> Iterator[tuple[int, Completion]]:
        replies = [model.start(index, request) for index, request in enumerate(requests)]
        measured.timed(engine.write, replies)
        # The other engines heal no token, so they are given those that float32 healed.
        cuts = [(reply, len(reply.healing)) for reply in replies]
        stages.append([(r.prompt.ids + r.tokens[:cut], r.tokens[cut:]) for r, cut in cuts])
        return ((reply.index, reply.completion()) for reply in replies)

    model.complete = complete  # type: ignore[method-assign]
    entries = sample(load_problems(SET), count, 0)
    keys = {entry.problem: StoredProblem.of(SET, entry) for entry in entries}

    def is_correct(attempt: Attempt) -> bool:
        return judgement_of(attempt, keys[attempt.problem]).verdict == "correct"

    with local_sandbox(Limits()) as sandbox:
        settings = load_profile("study").settings
        tools = Tools(lambda _: model, sandbox, lambda *_: False, is_correct, settings=settings)
        list(reams(list(keys), tools))
    return measured, stages


def replay(stages: Stages, engine: str, file: Path | None) -> Measured:
    model, measured = opened("int8"), Measured()
    slots = min(model.spec.batch, len(stages[0]))
    longest = max(len(prompt) + len(tokens) for stage in stages for prompt, tokens in stage)
    with ExitStack() as stack:
        started = sum(psutil.Process().cpu_times()[:2])
        write: rival_engines.Writer
        if file is None:
            write = model.engine().write
        elif engine.startswith("llama.cpp"):
            write = rival_engines.llama_server(file, slots, longest, stack)
        else:
            write = rival_engines.openvino(file, slots, round(model.spec.memory_gb))
        blank = Replayed(0, Request(Prompt(""), 0), Encoded("", [], 0), None, (), 0)
        # An engine may put off part of its loading until the first request.
        first = replace(blank, prompt=Encoded("", [1, 2], 0), limit=2, expected=[1, 2], tokens=[])
        list(write([first]))
        family = (psutil.Process(), *psutil.Process().children())
        measured.loading = sum(sum(each.cpu_times()[:2]) for each in family) - started
        for stage in stages:
            replies = [
                replace(
                    blank,
                    prompt=Encoded("", ids, 0),
                    limit=len(tokens),
                    expected=tokens,
                    tokens=[],
                    chosen=[],
                )
                for ids, tokens in stage
            ]
            measured.timed(write, replies)
            measured.chosen += [reply.chosen or reply.tokens for reply in replies]
    return measured


def agreement(chosen: list[list[int]], expected: list[list[int]], is_kept: bool) -> str:
    """An engine that is not kept to float32's reply is compared up to its first difference.

    A reply's last token is left out, since the other engines are not allowed to end there.
    """
    same = compared = 0
    for its, tokens in zip(chosen, expected, strict=True):
        matches = [a == b for a, b in zip(its, tokens[:-1], strict=False)]
        start = len(list(takewhile(bool, matches)))
        same += sum(matches) if is_kept else start
        compared += len(matches) if is_kept else min(start + 1, len(matches))
    return f"{same / compared:.2%} of {compared:,}"


def main() -> None:
    parser = argparse.ArgumentParser(description=str(__doc__).partition("\n")[0])
    parser.add_argument("--problems", type=int, default=40)
    parser.add_argument("--gguf", type=Path, help="SmolLM3-3B at Q8_0, for llama.cpp")
    parser.add_argument("--openvino", type=Path, help="SmolLM3-3B with 8-bit weights")
    arguments = parser.parse_args()
    files = {"llama.cpp, Q8_0": arguments.gguf, "OpenVINO GenAI, 8 bits": arguments.openvino}
    engines = {"the loop, int8": None} | {name: file for name, file in files.items() if file}
    spawn = multiprocessing.get_context("spawn")
    with one_message(), ProcessPoolExecutor(1, spawn, max_tasks_per_child=1) as pool:
        baseline, stages = pool.submit(run_reams, arguments.problems).result()
        expected = [tokens for stage in stages for _, tokens in stage]
        print(
            f"{hardware(gpu=False)['processor']}, {torch.get_num_threads()} threads. Stages of "
            f"{[len(stage) for stage in stages]} replies, which read "
            f"{sum(len(ids) for stage in stages for ids, _ in stage):,} tokens and write "
            f"{sum(map(len, expected)):,}, at most {max(map(len, expected)):,} each.\n\n"
            "| engine | core seconds to load | seconds | core seconds | speed | GB | agreement, "
            "to the first difference | on all tokens |\n" + "| --- " * 8 + "|"
        )

        def show(name: str, m: Measured, *agreements: str) -> None:
            speed = baseline.core_seconds / m.core_seconds
            print(
                f"| {name} | {m.loading:.0f} | {m.seconds:.0f} | {m.core_seconds:.0f} "
                f"| {speed:.2f} | {m.gigabytes:.1f} | {' | '.join(agreements)} |",
                flush=True,
            )

        show("the loop, float32", baseline, "", "")
        for name, file in engines.items():
            measured = pool.submit(replay, stages, name, file).result()
            whole = "" if file else agreement(measured.chosen, expected, is_kept=True)
            show(name, measured, agreement(measured.chosen, expected, is_kept=False), whole)


if __name__ == "__main__":
    main()
