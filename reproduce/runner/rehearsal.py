"""What a rehearsal measures on a GPU: each model's rate on a full batch, and the peak memory."""

import time
from collections.abc import Iterator
from contextlib import closing, contextmanager
from dataclasses import replace

from reams.files import write_atomically
from reams.models.local import LocalModel
from reams.models.model import Prompt, Request
from reams.progress import progress
from reproduce.config.job import Job
from reproduce.config.profile import Profile
from reproduce.store.folder import REHEARSAL
from reproduce.store.records import Manifest, RehearsalFacts

# Longer than most questions, and shorter than one with its reasoning or examples.
PROMPT_TOKENS = 512


@contextmanager
def measured(manifest: Manifest, job: Job) -> Iterator[None]:
    """Does nothing for any other run."""
    profile = Profile.model_validate(manifest.profile)
    if not (profile.rehearsal and job.gpu):
        yield
        return
    import torch

    path, limits = job.out / REHEARSAL, profile.rehearsal.token_limits
    if path.exists():
        facts = RehearsalFacts.model_validate_json(path.read_bytes())
    else:
        rates = {
            role: seconds_per_token(
                LocalModel(spec, job.inputs[spec.name]),
                limits["reasoning_tokens" if role == "reason" else "program_tokens"],
            )
            for role, spec in profile.models.items()
            if role in manifest.models.keys() - {"embed", "codet5"} and spec.device == "cuda"
        }
        facts = RehearsalFacts(seconds_per_token=rates, peak_bytes=0)

    def save() -> None:
        peak = max(facts.peak_bytes, torch.cuda.max_memory_reserved())
        write_atomically(path, facts.model_copy(update={"peak_bytes": peak}).model_dump_json())

    save()
    yield
    save()


def seconds_per_token(model: LocalModel, tokens: int) -> float:
    """Over a whole batch of replies that run to their limit, which is the dearest case."""
    from reams.models.reply import Reply

    class ToTheLimit(Reply):
        # Random weights soon repeat themselves, which would end a reply.
        def add(self, token: int) -> None:
            self.tokens.append(token)
            self.finish = "length" if len(self.tokens) >= self.limit else None

    first = model.start(0, Request(Prompt("Count."), tokens))
    length = max(1, min(PROMPT_TOKENS, model.context - first.limit))
    prompt = replace(first.prompt, ids=(first.prompt.ids * length)[:length])
    replies = [
        ToTheLimit(index, first.request, prompt, first.tokenizer, (), first.limit)
        for index in range(model.spec.batch)
    ]
    label = f"Timing a full batch of {model.folder.name}"
    with closing(model), progress(label, len(replies)) as advance:
        model.engine()
        start = time.perf_counter()
        for _ in model.engine().write(replies):
            advance(1)
        return (time.perf_counter() - start) / sum(len(reply.tokens) for reply in replies)
