"""How the run was made: its models, prompts, grading and statistics."""

import re
import textwrap
from collections.abc import Iterable, Iterator, Sequence
from pathlib import PurePath

from reproduce.analysis import digits
from reproduce.analysis.grades.graded_run import GradedRun, method_order
from reproduce.analysis.paper import load_paper
from reproduce.analysis.results import Results
from reproduce.analysis.rl.training import arms_in
from reproduce.config.built_in import BUILT_IN
from reproduce.report.render.document import Block, Column, Listing, Listings, Paragraph, Table
from reproduce.report.writing import cells
from reproduce.report.writing.topic import Topic
from rl_codet5.arms import Arm, leaves, members

# The title of each prompt that is shown, with the method and the role that use it.
_PROMPTS = {
    "program": ("To write a program", "zero-shot reams", "code"),
    "explain": ("To explain, after a failure", "reams", "reason"),
    "with_reasoning": ("The text of the second try", "reams", "code"),
    "self_debug": ("The text of a retry that sees its error", "self-debug", "code"),
}
# What a prompt may take of a column of the PDF.
LINE_CHARACTERS, MOST_LINES = 58, 14
# The manifest lists them all.
MOST_ROWS_LEFT_OUT = 20


def _section(graded: GradedRun, results: Results) -> Iterator[Block]:
    if written := [name for name, its in graded.run.manifest.methods.items() if its.roles]:
        yield Paragraph(" ".join(_models(graded, written)), "Models.")
    shown = [
        Listing(title, _fitted(text))
        for name, (title, methods, role) in _PROMPTS.items()
        if (text := _as_used(graded, name, methods.split(), role))
    ]
    if shown:
        yield Paragraph(" ".join(_decoding(graded)), "Prompts.")
        half = (len(shown) + 1) // 2
        yield Listings([part for part in (shown[:half], shown[half:]) if part])
    if arms := list(arms_in(graded).values()):
        yield Paragraph(_training(graded, arms), "Training.", see=["training"])
    yield Paragraph(
        "A solve rate has an exact 95% confidence interval, or CI (Clopper and Pearson, 1934). Two "
        "methods are compared on the problems that both had, by the exact paired test of McNemar "
        "(1947) with their seeds pooled within each problem. Its interval follows Fay and Lumbard "
        "(2021). With several seeds, the problems are also resampled, and so are training seeds, "
        "and the larger p-value stands. There is no test of a single training, of a training on "
        "the problems that chose its checkpoint, or of a method against its own first try. "
        "Secondary tests are corrected (Holm, 1979) among those that ask the same question of the "
        "same set, and “better” means a corrected p-value under 0.05. Sets are never pooled.",
        "Statistics.",
        see=["comparisons"],
    )


def _models(graded: GradedRun, methods: list[str]) -> Iterator[str]:
    models, paper = graded.run.manifest.models, load_paper()
    yield f"This run used {cells.models_of(graded, methods)}."
    if "reason" in models and models["reason"] == models.get("code"):
        yield "One model both explains and writes programs, where the paper has two."
    if assumed := [paper.models[role].assumed for role in paper.models if role in models]:
        yield f"The paper names no variant, and we take it to mean {digits.listed(assumed)}."
    if "codex-few-shot" in methods:
        yield "Codex is withdrawn, so its few-shot procedure runs on our code model."
    for role, facts in models.items():
        if facts.served and facts.served != facts.name:
            yield (
                f"For the {role} model the profile asks for {facts.name}, and the server answered "
                f"as {facts.served}. This report goes by the server's name."
            )
        if facts.refused:
            yield (
                f"The {role} model's server refused these fields of a request, so the run went "
                f"without them: {', '.join(facts.refused)}."
            )
        if "temperature" in facts.refused:
            yield "Its replies were therefore not greedy."


def _decoding(graded: GradedRun) -> Iterator[str]:
    profile = graded.run.manifest.profile
    settings, code = profile.settings, profile.models["code"]
    yield (
        "The paper gives no prompts or decoding settings, so these follow its description. In the "
        "first, {text} is the question, or the text of a retry."
    )
    if settings.prompts.plot:
        yield f"A question that may ask for a plot is followed by “{settings.prompts.plot}”"
    is_begun = code.prefill if code.server else code.thinking is not True
    if is_begun and (start := settings.prompts.program_start.strip()):
        yield (
            f"We begin each program for the model with “{start}”, and with Matplotlib's import if "
            "a plot is asked for."
        )
    yield (
        f"We ask for greedy decoding, but for methods that sample at temperature "
        f"{settings.temperature}. The limit is {settings.program_tokens:,} tokens for a program "
        f"and {settings.reasoning_tokens:,} for an explanation. REAMS has "
        f"{digits.counted(settings.rounds, 'round')} after its first try."
    )


def _as_used(graded: GradedRun, name: str, methods: list[str], role: str) -> str | None:
    """The stored prompt, in the form for a chat model or for a plain one, as the records show."""
    prompts = dict(graded.run.manifest.profile.settings.prompts)
    records = (record for record in graded.run.records if record.method in methods)
    asked = min((c.prompt for r in records for c in r.calls if c.role == role), default=None)
    if asked is None:
        return None
    plain = prompts.get(f"{name}_as_text")
    if plain and max(re.split(r"\{\w+\}", plain), key=len) in asked:
        return str(plain)
    return str(prompts[name]) if name in prompts else None


def _fitted(prompt: str) -> str:
    wrapped = (textwrap.wrap(line, LINE_CHARACTERS) for line in prompt.strip("\n").split("\n"))
    lines = [line for own in wrapped for line in own or [""]]
    if len(lines) <= MOST_LINES:
        return prompt.strip("\n")
    return "\n".join([*lines[: MOST_LINES - 1], "[manifest.json has the rest.]"])


def _training(graded: GradedRun, arms: list[Arm]) -> str:
    data = [arm.config.data for arm in arms]
    has_gsm8k = "gsm8k-train" not in graded.run.manifest.omitted
    sources = {
        "generated problems": any(each.generated_weight for each in data),
        "GSM8K (Cobbe et al., 2021)": has_gsm8k and any(each.gsm8k_weight for each in data),
        "MAWPS and ASDiv-A (Patel et al., 2021)": any(each.mawps_asdiv_weight for each in data),
        "the profile's own file": any(each.file for each in data),
    }
    text = (
        "The policy is the model that is trained, with a LoRA adapter. It writes a program, and "
        "the reward comes from running that. The update is TRL's. Each arm is scored on one greedy "
        "program."
    )
    if others := [name for name in sources if sources[name]]:
        text += (
            f" The problems come from {digits.listed(others)}, less any that are scored, and an "
            "arm keeps the step that did best on a validation split."
        )
    if scored := dict.fromkeys(each.train_on_scored for each in data if each.train_on_scored):
        text += (
            f" An arm named “trained-on” trains on {digits.listed(scored)} itself, and keeps its "
            "last step."
        )
    prompt = arms[-1].config.prompt
    calls = (c for r in graded.run.records if graded.is_policy(r.method) for c in r.calls)
    if (asked := min((call.prompt for call in calls), default=None)) is None:
        return text
    if asked.startswith(prompt.partition("{question}")[0]):
        return f"{text} Its prompt is “{' '.join(prompt.split()).removesuffix('.')}”."
    return f"{text} It is asked as REAMS asks its code model."


def _appendix(graded: GradedRun, results: Results) -> Iterator[Block]:
    manifest = graded.run.manifest
    yield Table(
        "methods",
        "The methods. One marked † is answer-gated: it is told whether its answer is right, and "
        "tries again if not. No answer reaches a prompt or a program.",
        [cells.METHOD, Column("What it does", "left", width=1), Column("Seeds")],
        [
            [cells.named(graded, m), _summary(graded, m), cells.by_seed(manifest.methods[m].seeds)]
            for m in sorted(manifest.methods, key=method_order)
        ],
    )
    remarks = [[name, f"Left out: {reason}"] for name, reason in manifest.omitted.items()]
    for name, reading in manifest.readings.items():
        remarks += ([name, f"Left out: {row}"] for row in reading.left_out[:MOST_ROWS_LEFT_OUT])
        if (more := len(reading.left_out) - MOST_ROWS_LEFT_OUT) > 0:
            remarks.append([name, f"Left out: {more:,} more, which manifest.json lists."])
        remarks += ([name, notice] for notice in reading.notices)
    if remarks:
        columns = [Column("Set", "left", width=1), Column("Remark", "left", width=3.4)]
        yield Table("readings", "What was left out of, or found in, the sets.", columns, remarks)


def _summary(graded: GradedRun, method: str) -> str:
    profile = graded.run.manifest.profile
    for name, table in profile.arms.items():
        if (changes := members(name, table).get(method)) is not None:
            return arms_in(graded)[method].summary + _settings(changes.items())
    if arm := arms_in(graded).get(method):
        return arm.summary
    if (own := profile.methods.get(method)) and own.base:
        return f"As {own.base}.{_settings(leaves(own.settings))}"
    if method in BUILT_IN and not own:
        return BUILT_IN[method].summary
    return "Added by this run's profile."


def _settings(changes: Iterable[tuple[Sequence[str], object]]) -> str:
    return "".join(
        f" {'.'.join(key)} = {_shown(value).removesuffix('.')}." for key, value in changes
    )


def _shown(value: object) -> str:
    if isinstance(value, str) and value.startswith("/"):
        return PurePath(value).name
    words = str(value).split()
    return f"“{' '.join(words)}”" if isinstance(value, str) and len(words) > 1 else str(value)


TOPIC = Topic("method", "Method", section=_section, appendix=_appendix)
