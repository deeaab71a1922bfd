"""The kit's decoding beside three other engines, on the zero-shot prompts of mathQ.

    python -m benchmarks.inference            # speed, agreement, share of the machine, memory
    python -m benchmarks.inference --scaling  # ten times the problems
    python -m benchmarks.inference --model HuggingFaceTB/SmolLM3-3B --rivals  # the kit alone

Each engine runs in a process of its own, so that its memory is its own. Loading is timed apart.
"""

import argparse
import multiprocessing
import time
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from contextlib import ExitStack
from dataclasses import dataclass

import psutil
import torch

from benchmarks import rival_engines
from reams.methods.programs import CLOSING_FENCE, program_prompt
from reams.models.hub import fetch_model
from reams.models.local.backend import LocalModel
from reams.models.local.products import exact, fuse
from reams.models.local.reply import Reply
from reams.models.model import Request
from reams.models.spec import ModelSpec
from reams.problems.sample import sample
from reams.problems.sets import load_problems
from reproduce.exits import one_message

MODEL = "HuggingFaceTB/SmolLM2-360M-Instruct"
SCALING_MODEL = "HuggingFaceTB/SmolLM2-135M-Instruct"
REVISIONS = {
    MODEL: "a10cc1512eabd3dde888204e902eca88bddb4951",
    SCALING_MODEL: "12fd25f77366fa6b3b4b768ec3050bf629380bac",
    "HuggingFaceTB/SmolLM3-3B": "fcdab600285a1a9288ed2b08a38e2499bb9cca79",
}
RIVALS = {
    "generate": rival_engines.plain_generate,
    "continuous-batching": rival_engines.continuous_batching,
    "llama.cpp": rival_engines.llama_cpp,
}


@dataclass(frozen=True)
class Measured:
    programs: list[str]
    prompt_tokens: int
    tokens: int
    flops: float
    loading: float
    seconds: float
    writing_gb: float
    """The most memory seen after loading."""
    looped: dict[int, int]
    """The length of each reply that was stopped because it began to repeat."""


def measure(
    name: str, questions: list[str], max_tokens: int, rival: str | None, looped: dict[int, int]
) -> Measured:
    spec = ModelSpec(name=name, revision=REVISIONS.get(name), memory_gb=8)
    folder = fetch_model(spec)
    assert folder
    model = LocalModel(spec, folder)
    replies = [
        model.start(index, Request(program_prompt(text, True), max_tokens, stop=(CLOSING_FENCE,)))
        for index, text in enumerate(questions)
    ]
    for reply in replies:
        # The other engines heal no token, so every engine is given the whole prefill.
        reply.prompt.ids.extend(choices[0] for choices in reply.healing)
        reply.limit, reply.healing = max_tokens, ()
    for index, tokens in looped.items():
        # A server has no rule against loops, and would be charged for writing them out.
        replies[index].limit = tokens
    with ExitStack() as stack:
        started = time.perf_counter()
        written = RIVALS[rival](model, replies, stack) if rival else model.engine().write(replies)
        loaded = time.perf_counter()
        # A server is a child of this process, and all of the memory that counts.
        worker = next(iter(psutil.Process().children()), psutil.Process())
        writing = max(worker.memory_info().rss for _ in written)
        ended = time.perf_counter()
    return Measured(
        [reply.completion().text for reply in replies],
        sum(len(reply.prompt.ids) for reply in replies),
        sum(len(reply.tokens) for reply in replies),
        needed_flops(model, replies),
        loaded - started,
        ended - loaded,
        writing / 1e9,
        {reply.index: len(reply.tokens) for reply in replies if reply.finish == "repetition"},
    )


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
    kernels: list[Callable[[torch.Tensor], torch.Tensor]] = [x.matmul, fuse(exact, layer)]
    times = []
    for kernel in kernels * 8:
        started = time.perf_counter()
        kernel(x)
        times.append(time.perf_counter() - started)
    return 2 * size**3 / min(times)


def run(
    arguments: argparse.Namespace,
    problems: int,
    rival: str | None = None,
    looped: dict[int, int] | None = None,
) -> Measured:
    entries = sample(load_problems(arguments.set), problems, 0)
    questions = [entry.problem.question for entry in entries]
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        return pool.submit(
            measure, arguments.model, questions, arguments.tokens, rival, looped or {}
        ).result()


def show(rows: dict[str, Measured]) -> None:
    rate = matrix_product_rate()
    print(f"{torch.get_num_threads()} threads; matrix products run at {rate / 1e9:.0f} GFLOP/s\n")
    print(
        "| | problems | prompt tokens | new tokens | loading s | writing s | new tokens/s "
        "| share of that rate | GB while writing |\n" + "| --- " * 9 + "|"
    )
    for label, m in rows.items():
        print(
            f"| {label} | {len(m.programs)} | {m.prompt_tokens} | {m.tokens} | {m.loading:.1f} "
            f"| {m.seconds:.1f} | {m.tokens / m.seconds:.1f} | {m.flops / m.seconds / rate:.0%} "
            f"| {m.writing_gb:.2f} |"
        )
    print()


def compare(arguments: argparse.Namespace) -> None:
    rows = {"the kit": (ours := run(arguments, arguments.problems))}
    for name in arguments.rivals:
        rows[name] = run(arguments, arguments.problems, name, ours.looped)
    show(rows)
    for name in arguments.rivals:
        theirs = rows[name]
        same = sum(a == b for a, b in zip(ours.programs, theirs.programs, strict=True))
        speed = (ours.tokens / ours.seconds) / (theirs.tokens / theirs.seconds)
        print(
            f"Against {name}: {speed:.2f} times the throughput, and {same} of "
            f"{len(ours.programs)} programs identical"
        )


def scale(arguments: argparse.Namespace) -> None:
    few, many = run(arguments, arguments.problems), run(arguments, 10 * arguments.problems)
    show({"few": few, "many": many})
    print(
        f"{len(many.programs) / len(few.programs):.1f} times the problems "
        f"({many.flops / few.flops:.1f} times the arithmetic) took "
        f"{many.seconds / few.seconds:.1f} times as long, "
        f"at {many.writing_gb / few.writing_gb:.2f} times the memory"
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=str(__doc__).partition("\n")[0])
    parser.add_argument("--scaling", action="store_true", help="time N problems, then 10 N")
    parser.add_argument("--model", help="a hub name or a folder, with a chat template")
    parser.add_argument("--set", default="mathq", help="a problem set's name or file")
    parser.add_argument("--problems", type=int, default=48)
    parser.add_argument("--tokens", type=int, default=320, help="longest program")
    parser.add_argument("--rivals", nargs="*", choices=RIVALS, default=list(RIVALS))
    parser.set_defaults(model=MODEL)
    if parser.parse_args().scaling:
        parser.set_defaults(model=SCALING_MODEL, problems=26, tokens=32)
    arguments = parser.parse_args()
    print(f"{arguments.model} on {arguments.set}, at most {arguments.tokens} new tokens each")
    with one_message():
        (scale if arguments.scaling else compare)(arguments)


if __name__ == "__main__":
    main()
