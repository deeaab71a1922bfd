"""The problems that an arm can train on, and how many it leaves out for each reason."""

import random
from collections import Counter
from dataclasses import replace

from reams.base.errors import InputError
from reams.base.progress import say
from rl_codet5.data.corpus import Corpus
from rl_codet5.data.generator import Example
from rl_codet5.policy.form import PlainForm
from rl_codet5.training import ranks
from rl_codet5.training.job import TrainingJob

# How many of each source's problems, by the reason.
LeftOut = dict[str, dict[str, int]]


def usable(corpus: Corpus, form: PlainForm, job: TrainingJob) -> tuple[Corpus, LeftOut]:
    """The examples within the limits on length, and with a program where one is imitated."""
    config, arm = job.config, job.arm
    imitates = arm.algorithm == "supervised"

    def why_not(example: Example) -> str | None:
        question = example.entry.problem.question
        if form.length(question) > config.question_tokens:
            return f"longer than rl.question_tokens ({config.question_tokens})"
        # Where only the warm start knows programs, their length must not choose the problems.
        if example.program is None or (config.warm.programs and not imitates):
            return "with no program" if imitates and arm.programs else None
        texts = {example.program, example.target(arm.programs)}
        if any(len(form.response(question, text)) > config.program_tokens for text in texts):
            return f"with a program longer than rl.program_tokens ({config.program_tokens})"
        return None

    reasons = {source.name: list(map(why_not, source.examples)) for source in corpus.sources}
    if arm.is_warm_start and (most := config.warm.programs):
        fit = [(name, row) for name in reasons for row, why in enumerate(reasons[name]) if not why]
        random.Random(job.seed).shuffle(fit)
        for name, row in fit[most:]:
            reasons[name][row] = f"beyond rl.warm.programs ({most})"

    sources, left_out = [], {}
    for source in corpus.sources:
        pairs = zip(source.examples, reasons[source.name], strict=True)
        kept = tuple(example for example, reason in pairs if not reason)
        counts = Counter(filter(None, reasons[source.name]))
        counts += Counter({"like a scored or validation problem": source.overlapping})
        if counts and ranks.index() == 0:
            say(
                f"  {job.label} leaves out {counts.total():,} of the "
                f"{counts.total() + len(kept):,} problems of the source '{source.name}': "
                f"{', '.join(f'{count:,} {reason}' for reason, count in counts.items())}."
            )
        sources.append(replace(source, examples=kept))
        left_out[source.name] = dict(counts)

    # A file of bare problems is fine for the warm start, if another source has programs.
    empty = [source.name for source in sources if not source.examples]
    if empty and (not imitates or len(empty) == len(sources)) and job.steps(corpus):
        raise InputError(
            f"{job.method} can use no problem of the source '{empty[0]}'. Each must fit "
            f"rl.question_tokens ({config.question_tokens}) and rl.program_tokens "
            f"({config.program_tokens}), and supervised training needs its program."
        )
    return replace(corpus, sources=tuple(sources)), left_out
