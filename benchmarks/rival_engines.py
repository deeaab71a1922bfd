"""Other ways to write the same replies. Each loads its model, then returns the writing.

All are greedy, get the same token ids, and stop where the kit's own rules say.
"""

from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import requests
import torch

from benchmarks.llama_cpp import serving, write_gguf
from reams.base.errors import MachineryError
from reams.models.local.backend import LocalModel
from reams.models.local.reply import Reply
from reams.models.local.weights import load_network

GENERATE_BATCH = 16

Writer = Callable[[Sequence[Reply]], Iterator[Reply]]


def plain_generate(model: LocalModel, replies: list[Reply], _: ExitStack) -> Iterator[Reply]:
    """transformers' `generate` in float32, in batches sorted by length."""
    network = load_network(model.spec, model.folder)

    def write(batch: list[Reply]) -> list[Reply]:
        def ended(ids: torch.Tensor, *_: object) -> torch.Tensor:
            for reply, token in zip(batch, ids[:, -1].tolist(), strict=True):
                if not reply.finish:
                    reply.add(token)
            return torch.tensor([bool(reply.finish) for reply in batch])

        inputs = model.tokenizer.pad(
            {"input_ids": [reply.prompt.ids for reply in batch]},
            padding_side="left",
            return_tensors="pt",
        )
        limit = max(reply.limit for reply in batch)
        network.generate(**inputs, max_new_tokens=limit, do_sample=False, stopping_criteria=[ended])
        return batch

    replies = sorted(replies, key=lambda reply: len(reply.prompt.ids))
    starts = range(0, len(replies), GENERATE_BATCH)
    return (reply for at in starts for reply in write(replies[at : at + GENERATE_BATCH]))


def continuous_batching(
    model: LocalModel, replies: list[Reply], stack: ExitStack
) -> Iterator[Reply]:
    """transformers' paged engine in float32, with shared prefixes."""
    from transformers import ContinuousBatchingConfig, GenerationConfig

    page = 32
    pages = sum((len(reply.prompt.ids) + reply.limit) // page + 1 for reply in replies)
    manager = stack.enter_context(
        load_network(model.spec, model.folder).continuous_batching_context_manager(
            GenerationConfig(do_sample=False, eos_token_id=model.tokenizer.eos_token_id),
            continuous_batching_config=ContinuousBatchingConfig(
                page_size=page, num_blocks=pages, max_batch_tokens=256
            ),
        )
    )

    def write() -> Iterator[Reply]:
        waiting = {str(reply.index): reply for reply in replies}
        for name, reply in waiting.items():
            manager.add_request(reply.prompt.ids, name, reply.limit, streaming=True)
        while waiting:
            if (result := manager.get_result(timeout=600)) is None or result.error:
                raise MachineryError(f"Continuous batching failed: {result and result.error}")
            if (name := result.request_id) in waiting:
                reply = _extended(waiting[name], result.generated_tokens)
                if reply.finish:
                    manager.cancel_request(name)
                    yield waiting.pop(name)

    return write()


def llama_cpp(model: LocalModel, replies: list[Reply], stack: ExitStack) -> Iterator[Reply]:
    """llama.cpp's server with 16-bit weights, and a slot for each reply up to the kit's batch."""
    file = write_gguf(model.folder, Path(stack.enter_context(TemporaryDirectory()), "model.gguf"))
    slots = min(len(replies), model.spec.batch)
    longest = max(len(reply.prompt.ids) + reply.limit for reply in replies)
    return llama_server(file, slots, longest, stack)(replies)


def llama_server(file: Path, slots: int, longest: int, stack: ExitStack) -> Writer:
    options = {"--parallel": slots, "--ctx-size": slots * (longest + 1)}
    options["--threads"] = torch.get_num_threads()
    url = stack.enter_context(
        serving(file, *(str(part) for pair in options.items() for part in pair))
    )

    def ask(reply: Reply) -> Reply:
        request: dict[str, Any] = {
            "prompt": reply.prompt.ids,
            "n_predict": reply.limit,
            "stop": reply.request.stop,
            "ignore_eos": not reply.end_tokens,
            "temperature": 0,
            "samplers": ["top_k"],
            "top_k": 1,
            "return_tokens": True,
        }
        with requests.Session() as session:
            session.trust_env = False
            answer = session.post(f"{url.removesuffix('/v1')}/completion", json=request)
        answer.raise_for_status()
        _extended(reply, answer.json()["tokens"])
        reply.finish = reply.finish or "stop"
        return reply

    def write(replies: Sequence[Reply]) -> Iterator[Reply]:
        with ThreadPoolExecutor(slots) as pool:
            yield from pool.map(ask, replies)

    return write


def openvino(folder: Path, slots: int, memory_gb: int) -> Writer:
    """OpenVINO GenAI's continuous batching, with shared prefixes. Replies run to their limits."""
    import numpy as np
    import openvino_genai as genai
    from openvino import Tensor

    scheduler = genai.SchedulerConfig()
    scheduler.max_num_seqs, scheduler.cache_size = slots, memory_gb
    scheduler.enable_prefix_caching = True
    threads = {"INFERENCE_NUM_THREADS": torch.get_num_threads()}
    pipeline = genai.ContinuousBatchingPipeline(folder, scheduler, "CPU", threads)

    def write(replies: Sequence[Reply]) -> Iterator[Reply]:
        prompts = [Tensor(np.array([reply.prompt.ids])) for reply in replies]
        settings = [
            genai.GenerationConfig(max_new_tokens=reply.limit, ignore_eos=True) for reply in replies
        ]
        for reply, result in zip(replies, pipeline.generate(prompts, settings), strict=True):
            yield _extended(reply, result.m_generation_ids[0])

    return write


def _extended(reply: Reply, tokens: list[int]) -> Reply:
    for token in tokens[len(reply.tokens) :]:
        if not reply.finish:
            reply.add(token)
    return reply
