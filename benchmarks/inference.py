"""The kit's decoding against transformers' `generate`, on the zero-shot prompts of mathQ.

    python -m benchmarks.inference            # speed, agreement, share of the machine, memory
    python -m benchmarks.inference --scaling  # ten times the problems

Both sides get the same token ids and the same stop rules, in float32. Each runs in a process of
its own, so that its peak memory is its own. Loading is timed apart.
"""

import argparse
import multiprocessing
import resource
import sys
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass
from typing import Any

import psutil
import torch

from reams.models.fast_loop import fuse
from reams.models.hub import fetch_model
from reams.models.local import LocalModel
from reams.models.model import Request
from reams.models.reply import Reply
from reams.models.spec import ModelSpec
from reams.models.weights import load_network
from reams.problems.sample import sample
from reams.problems.sets import load_problems
from reams.programs import CLOSING_FENCE, program_prompt
from reproduce.exits import one_message

MODEL = "HuggingFaceTB/SmolLM2-360M-Instruct"
SCALING_MODEL = "HuggingFaceTB/SmolLM2-135M-Instruct"
REVISIONS = {
    MODEL: "a10cc1512eabd3dde888204e902eca88bddb4951",
    SCALING_MODEL: "12fd25f77366fa6b3b4b768ec3050bf629380bac",
}
BASELINE_BATCH = 16


@dataclass(frozen=True)
class Measured:
    programs: list[str]
    prompt_tokens: int
    tokens: int
    flops: float
    loading: float
    seconds: float
    peak_gb: float
    writing_gb: float
    """The most memory seen after loading."""


def measure(name: str, questions: list[str], max_tokens: int, baseline: bool) -> Measured:
    spec = ModelSpec(name=name, revision=REVISIONS.get(name))
    folder = fetch_model(spec)
    assert folder
    model = LocalModel(spec, folder)
    replies = [
        model.start(index, Request(program_prompt(text, True), max_tokens, stop=(CLOSING_FENCE,)))
        for index, text in enumerate(questions)
    ]
    started = time.perf_counter()
    if baseline:
        written = plain_generate(load_network(spec, folder), replies)
    else:
        written = model.engine().write(replies)
    loaded = time.perf_counter()
    writing = max(psutil.Process().memory_info().rss for _ in written)
    ended = time.perf_counter()
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    return Measured(
        [reply.completion().text for reply in replies],
        sum(len(reply.prompt.ids) for reply in replies),
        sum(len(reply.tokens) for reply in replies),
        needed_flops(model, replies),
        loaded - started,
        ended - loaded,
        peak / (1e9 if sys.platform == "darwin" else 1e9 / 1024),
        writing / 1e9,
    )


def plain_generate(network: Any, replies: list[Reply]) -> Iterator[Reply]:
    """Greedy `generate` in batches sorted by length. The replies only say when a row has ended."""
    replies = sorted(replies, key=lambda reply: len(reply.prompt.ids))
    for start in range(0, len(replies), BASELINE_BATCH):
        batch = replies[start : start + BASELINE_BATCH]

        def ended(ids: torch.Tensor, *_: object, batch: list[Reply] = batch) -> torch.Tensor:
            for reply, token in zip(batch, ids[:, -1].tolist(), strict=True):
                if not reply.finish:
                    reply.add(token)
            return torch.tensor([bool(reply.finish) for reply in batch])

        inputs = batch[0].tokenizer.pad(
            {"input_ids": [reply.prompt.ids for reply in batch]},
            padding_side="left",
            return_tensors="pt",
        )
        limit = max(reply.limit for reply in batch)
        network.generate(**inputs, max_new_tokens=limit, do_sample=False, stopping_criteria=[ended])
        yield from batch


def needed_flops(model: LocalModel, replies: list[Reply]) -> float:
    """The linear layers' arithmetic that the replies need: no padding, no prefix twice."""
    from transformers import AutoConfig, AutoModelForCausalLM

    with torch.device("meta"):
        network = AutoModelForCausalLM.from_config(AutoConfig.from_pretrained(model.folder))
    layers = [module for module in network.model.modules() if isinstance(module, torch.nn.Linear)]
    body = sum(layer.weight.numel() for layer in layers)
    prompts = [tuple(reply.prompt.ids) for reply in replies]
    prefixes = len({hash(ids[: end + 1]) for ids in prompts for end in range(len(ids))})
    tokens = sum(len(reply.tokens) for reply in replies)
    head: int = network.lm_head.weight.numel()
    return 2.0 * (body * (prefixes + tokens - len(replies)) + head * tokens)


@torch.inference_mode()
def matrix_product_rate() -> float:
    """FLOP/s of a large float32 product, by the faster of torch's kernel and the loop's."""
    size = 1536
    layer = torch.nn.Linear(size, size, bias=False, dtype=torch.bfloat16)
    x = torch.randn(size, size)
    kernels: list[Callable[[torch.Tensor], torch.Tensor]] = [x.matmul, fuse(layer)]
    times = []
    for kernel in kernels * 8:
        started = time.perf_counter()
        kernel(x)
        times.append(time.perf_counter() - started)
    return 2 * size**3 / min(times)


def run(arguments: argparse.Namespace, problems: int, *, baseline: bool = False) -> Measured:
    entries = sample(load_problems(arguments.set), problems, 0)
    questions = [entry.problem.question for entry in entries]
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        return pool.submit(measure, arguments.model, questions, arguments.tokens, baseline).result()


def show(rows: dict[str, Measured]) -> None:
    rate = matrix_product_rate()
    print(f"{torch.get_num_threads()} threads; matrix products run at {rate / 1e9:.0f} GFLOP/s\n")
    print(
        "| | problems | prompt tokens | new tokens | loading s | writing s | new tokens/s "
        "| share of that rate | peak GB | GB while writing |\n" + "| --- " * 10 + "|"
    )
    for label, m in rows.items():
        print(
            f"| {label} | {len(m.programs)} | {m.prompt_tokens} | {m.tokens} | {m.loading:.1f} "
            f"| {m.seconds:.1f} | {m.tokens / m.seconds:.1f} | {m.flops / m.seconds / rate:.0%} "
            f"| {m.peak_gb:.2f} | {m.writing_gb:.2f} |"
        )
    print()


def compare(arguments: argparse.Namespace) -> None:
    ours = run(arguments, arguments.problems)
    theirs = run(arguments, arguments.problems, baseline=True)
    show({f"generate, sorted batches of {BASELINE_BATCH}": theirs, "the kit": ours})
    same = sum(a == b for a, b in zip(ours.programs, theirs.programs, strict=True))
    speed = (ours.tokens / ours.seconds) / (theirs.tokens / theirs.seconds)
    print(f"Throughput: {speed:.2f} times generate's")
    print(f"Identical programs: {same} of {len(ours.programs)} ({same / len(ours.programs):.0%})")


def scale(arguments: argparse.Namespace) -> None:
    few, many = run(arguments, arguments.problems), run(arguments, 10 * arguments.problems)
    show({"few": few, "many": many})
    print(
        f"{len(many.programs) / len(few.programs):.1f} times the problems "
        f"({many.flops / few.flops:.1f} times the arithmetic) took "
        f"{many.seconds / few.seconds:.1f} times as long, "
        f"at {many.peak_gb / few.peak_gb:.2f} times the peak memory"
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=str(__doc__).partition("\n")[0])
    parser.add_argument("--scaling", action="store_true", help="time N problems, then 10 N")
    parser.add_argument("--model", help="a hub name or a folder, with a chat template")
    parser.add_argument("--set", default="mathq", help="a problem set's name or file")
    parser.add_argument("--problems", type=int, default=48)
    parser.add_argument("--tokens", type=int, default=320, help="longest program")
    parser.set_defaults(model=MODEL)
    if parser.parse_args().scaling:
        parser.set_defaults(model=SCALING_MODEL, problems=26, tokens=32)
    arguments = parser.parse_args()
    print(f"{arguments.model} on {arguments.set}, at most {arguments.tokens} new tokens each")
    with one_message():
        (scale if arguments.scaling else compare)(arguments)


if __name__ == "__main__":
    main()
