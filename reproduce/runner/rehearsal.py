"""What a rehearsal measures at full size: each model's rate, and the peak memory."""

from collections.abc import Iterator
from contextlib import closing, contextmanager
from dataclasses import replace
from statistics import fmean

import psutil

from reams.base.files import write_atomically
from reams.base.progress import progress
from reams.models.local.backend import LocalModel
from reams.models.model import Prompt, Request
from reproduce.config.job import Job
from reproduce.store.folder import REHEARSAL
from reproduce.store.records import Manifest, RehearsalFacts

# Longer than most questions, and shorter than one with its reasoning or examples.
PROMPT_TOKENS = 512
# The tokens that are timed on a CPU. Rows join one a step, so most steps have them all.
CPU_STRETCH = 64


@contextmanager
def measured(manifest: Manifest, job: Job) -> Iterator[None]:
    """Does nothing for any other run."""
    profile = manifest.profile
    full_size = {
        role: spec
        for role, spec in profile.models.items()
        if role in manifest.models.keys() - {"embed", "codet5"}
        and (spec.device == "cuda" or spec.is_8_bit_on_a_cpu)
    }
    if not (profile.rehearsal and (job.gpu or full_size)):
        yield
        return
    import torch

    path, limits = job.out / REHEARSAL, profile.rehearsal.token_limits
    if path.exists():
        facts = RehearsalFacts.model_validate_json(path.read_bytes())
    else:
        rates, peaks = {}, [0]
        for role, spec in full_size.items():
            with closing(LocalModel(spec, job.inputs[spec.name])) as model:
                limit = limits["reasoning_tokens" if role == "reason" else "program_tokens"]
                rates[role] = seconds_per_token(model, limit)
                if not job.gpu:
                    # A real run fills the cache. Mapped files are left out, since they give way.
                    used = psutil.Process().memory_info()
                    peaks.append(used.rss - used.shared + model.cache_bytes)
        facts = RehearsalFacts(seconds_per_token=rates, peak_bytes=max(peaks))

    def save() -> None:
        peak = max(facts.peak_bytes, torch.cuda.max_memory_reserved() if job.gpu else 0)
        write_atomically(path, facts.model_copy(update={"peak_bytes": peak}).model_dump_json())

    save()
    yield
    save()


def seconds_per_token(model: LocalModel, tokens: int) -> float:
    """Over a whole batch of replies that run to their limit, which is the dearest case.

    On a CPU that could take hours, so it times a stretch from the middle of such replies.
    """
    from reams.models.local.fast_loop import HEADROOM
    from reams.models.local.reply import Reply

    class ToTheLimit(Reply):
        # Random weights soon repeat themselves, which would end a reply.
        def add(self, token: int) -> None:
            self.tokens.append(token)
            self.finish = "length" if len(self.tokens) >= self.limit else None

    first = model.start(0, Request(Prompt("Count."), tokens))
    length, limit = max(1, min(PROMPT_TOKENS, model.context - first.limit)), first.limit
    engine, rows, untimed = model.engine(), model.spec.batch, 0
    if model.spec.is_8_bit_on_a_cpu:
        length, limit = length + limit // 2, min(CPU_STRETCH, limit - limit // 2)
        rows, untimed = max(2, min(rows, engine.cache_tokens // (length + HEADROOM))), 1
    prompt = replace(first.prompt, ids=(first.prompt.ids * length)[:length])
    replies = [
        ToTheLimit(n, first.request, prompt, first.tokenizer, (), limit) for n in range(rows)
    ]
    with progress(f"Timing a full batch of {model.folder.name}", rows) as advance:
        for _ in engine.write(replies):
            advance(1)
    # The first row of a stretch reads the start for them all.
    return fmean(reply.seconds for reply in replies[untimed:]) / limit
