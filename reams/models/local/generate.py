"""Write replies with transformers' `generate`, which runs any architecture on any device."""

import gc
import time
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from queue import SimpleQueue
from threading import Event
from typing import Any

import torch

from reams.base.errors import MachineryError
from reams.base.progress import say
from reams.models.local.reply import Reply


class Generate:
    def __init__(self, network: Any, batch: int, cache_tokens: int) -> None:
        from transformers import GenerationConfig

        self.network = network
        self.batch = batch
        self.cache_tokens = cache_tokens
        # Checkpoints ship penalties and samplers of their own, which would change "greedy".
        network.generation_config = GenerationConfig(
            decoder_start_token_id=network.generation_config.decoder_start_token_id,
            pad_token_id=0,
        )

    def write(self, replies: Sequence[Reply]) -> Iterator[Reply]:
        """Yield each reply as it ends. Batches hold prompts of like length, longest first."""
        waiting = deque(sorted(replies, key=lambda reply: -len(reply.prompt.ids)))
        while waiting:
            batch = [waiting.popleft()]
            while waiting and self._fits([*batch, waiting[0]]):
                batch.append(waiting.popleft())
            try:
                yield from self._write_batch(batch)
                continue
            except RuntimeError as error:
                if not is_out_of_memory(error):
                    raise
            # Outside the handler, whose traceback would keep the failed batch's tensors alive.
            release_memory()
            if len(batch) == 1:
                raise MachineryError(
                    "Out of memory on a single prompt. Free some memory and run again: finished "
                    "work is kept. Or start a new run with a lower `precision` or a server."
                )
            self.batch = len(batch) // 2
            say(f"Out of memory with {len(batch)} prompts at once: going on with {self.batch}.")
            for reply in reversed(batch):
                if not reply.finish:
                    reply.tokens.clear()
                    waiting.appendleft(reply)

    def _fits(self, batch: list[Reply]) -> bool:
        # Rows that have ended are still fed, so each grows as long as the longest reply.
        width = len(batch[0].prompt.ids) + max(reply.limit for reply in batch)
        positions = getattr(self.network.config, "max_position_embeddings", width)
        return len(batch) <= min(self.batch, self.cache_tokens // width) and width <= positions

    def _write_batch(self, batch: list[Reply]) -> Iterator[Reply]:
        # `generate` returns only when its slowest row ends. In a thread, it can hand over the rest.
        ended: SimpleQueue[Reply | None] = SimpleQueue()
        abandoned = Event()
        with ThreadPoolExecutor(1) as pool:
            running = pool.submit(self._generate, batch, ended.put, abandoned)
            running.add_done_callback(lambda _: ended.put(None))
            try:
                yield from iter(ended.get, None)
            finally:
                abandoned.set()
            running.result()

    @torch.inference_mode()
    def _generate(self, batch: list[Reply], end: Callable[[Reply], None], abandoned: Event) -> None:
        device = self.network.device
        clock = time.perf_counter()

        def choose(_: torch.Tensor, scores: torch.Tensor) -> torch.Tensor:
            nonlocal clock
            live = [(r, row) for r, row in zip(batch, scores.cpu(), strict=True) if not r.finish]
            for reply, row in live:
                reply.add(reply.choose(row))
            started, clock = clock, time.perf_counter()
            for reply, _row in live:
                reply.seconds += (clock - started) / len(live)
                if reply.finish:
                    end(reply)
            chosen = torch.tensor([[reply.tokens[-1]] for reply in batch], device=device)
            return torch.zeros_like(scores).scatter_(1, chosen, 1.0)

        def done(*_: torch.Tensor, **__: object) -> torch.Tensor:
            flags = [bool(reply.finish) or abandoned.is_set() for reply in batch]
            return torch.tensor(flags, device=device)

        side = "right" if self.network.config.is_encoder_decoder else "left"
        prompts = [torch.tensor(reply.prompt.ids) for reply in batch]
        ids, mask = (
            torch.nn.utils.rnn.pad_sequence(rows, batch_first=True, padding_side=side).to(device)
            for rows in (prompts, [torch.ones_like(prompt) for prompt in prompts])
        )
        self.network.generate(
            input_ids=ids,
            attention_mask=mask,
            max_new_tokens=max(reply.limit for reply in batch),
            logits_processor=[choose],
            stopping_criteria=[done],
        )


def is_out_of_memory(error: BaseException) -> bool:
    # The CPU's allocator and cuBLAS raise a plain RuntimeError.
    signs = ("can't allocate memory", "out of memory", "ALLOC_FAILED")
    return isinstance(error, torch.OutOfMemoryError) or any(sign in str(error) for sign in signs)


def release_memory() -> None:
    gc.collect()
    if torch.cuda.is_initialized():  # type: ignore[no-untyped-call]
        torch.cuda.empty_cache()
