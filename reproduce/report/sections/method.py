"""How the run was made: its models, prompts, grading and statistics."""

import re
from collections.abc import Iterator

from reproduce.analysis import digits
from reproduce.analysis.grades.graded_run import MATHQ, GradedRun
from reproduce.analysis.paper import load_paper
from reproduce.analysis.rl.training import arms_in
from reproduce.report.render.document import Block, Heading, Listing, Listings, Paragraph
from reproduce.report.sections.examples import fitted
from reproduce.report.writing import cells, prose
from rl_codet5.arms import Arm

# The title of each prompt that is shown, with the method and the role that use it.
_PROMPTS = {
    "program": ("To write a program", "zero-shot reams", "code"),
    "explain": ("To explain, after a failure", "reams", "reason"),
    "with_reasoning": ("The text of the second try", "reams", "code"),
    "self_debug": ("The text of a retry that sees its error", "self-debug", "code"),
}
MOST_PROMPT_LINES = 14


def method(graded: GradedRun) -> Iterator[Block]:
    manifest = graded.run.manifest
    yield Heading("Method")
    written = [name for name in manifest.methods if manifest.methods[name].roles]
    if written:
        yield Paragraph(_models(graded, written), "Models.", see=["models", "methods"])
    yield from _prompts(graded)
    if arms := list(arms_in(graded).values()):
        yield Paragraph(_training(graded, arms), "Training.", see=["training-cost"])
    yield Paragraph(_grading(graded), "Grading.", see=["grading"])
    yield Paragraph(
        "A solve rate has an exact 95% confidence interval, or CI (Clopper and Pearson, 1934). Two "
        "methods are compared on the problems that both had, by the exact paired test of McNemar "
        "(1947) with their seeds pooled within each problem. Its interval follows Fay and Lumbard "
        "(2021). With several seeds, the problems are also resampled, and so are training seeds, "
        "and the larger p-value stands. A single training gets no interval and no test. "
        "Secondary tests are corrected (Holm, 1979) among those that ask the same question of the "
        "same set, and “clearly” means a corrected p-value under 0.05. Sets are never pooled.",
        "Statistics.",
    )


def _models(graded: GradedRun, methods: list[str]) -> str:
    manifest, paper = graded.run.manifest, load_paper()
    sizes: dict[str, int] = {}
    for experiment in manifest.experiments:
        if {*experiment.methods} & {*methods}:
            sizes[experiment.set] = max(sizes.get(experiment.set, 0), len(experiment.problems))
    sets = [
        f"{digits.counted(n, 'problem')} of {prose.problem_set(name)}" for name, n in sizes.items()
    ]
    sets = sets if len(sets) <= 4 else [*sets[:3], f"problems of {len(sets) - 3} more sets"]
    text = f"This run used {cells.models_of(graded, methods)}. "
    text += f"It had {digits.listed(sets)}."
    if "reason" in manifest.models and manifest.models["reason"] == manifest.models.get("code"):
        text += " One model both explains and writes programs, where the paper has two."
    if roles := [role for role in paper.models if role in manifest.models]:
        assumed = digits.listed(paper.models[role].assumed for role in roles)
        text += f" The paper names no variant of its models, and we take it to mean {assumed}."
    if "codex-few-shot" in methods:
        text += " Codex is withdrawn, so its few-shot procedure runs on our code model."
    return text


def _prompts(graded: GradedRun) -> Iterator[Block]:
    shown = [
        Listing(title, fitted(text, MOST_PROMPT_LINES))
        for name, (title, methods, role) in _PROMPTS.items()
        if (text := _as_used(graded, name, methods.split(), role))
    ]
    if not shown:
        return
    asks = {listing.title for listing in shown}
    yield Paragraph(_decoding(graded, _PROMPTS["explain"][0] in asks), "Prompts.")
    half = (len(shown) + 1) // 2
    yield Listings([part for part in (shown[:half], shown[half:]) if part])


def _decoding(graded: GradedRun, explains: bool) -> str:
    manifest = graded.run.manifest
    settings, code = manifest.profile.settings, manifest.profile.models["code"]
    is_begun = code.prefill if code.server else code.thinking is not True
    start = settings.prompts.program_start.strip()
    is_greedy = not any("temperature" in facts.refused for facts in manifest.models.values())
    limits = f"{settings.program_tokens:,} tokens for a program"
    limits += f" and {settings.reasoning_tokens:,} for an explanation" * explains
    said = (
        "The paper gives no prompts or decoding settings, so these follow its description. In the "
        "first, {text} is the question, or the text of a retry.",
        f"We begin each program for the model with “{start}”, and with Matplotlib's import if a "
        "plot is asked for."
        if is_begun and start
        else None,
        f"Decoding is greedy, but for methods that sample at temperature {settings.temperature}."
        if is_greedy
        else "A server refused to set the temperature, so its replies were not greedy.",
        f"The limit is {limits}.",
        f"REAMS has up to {settings.rounds} rounds." if settings.rounds > 1 else None,
    )
    return prose.sentences(said)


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
        "The policy is the model that is trained, with a LoRA adapter. Its problems come from "
        f"{digits.listed(name for name in sources if sources[name])}, less any that are scored. It "
        "writes a program, and the reward comes from running that. PPO is TRL's. Each arm keeps "
        "the step that did best on a validation split, and is scored on one greedy program."
    )
    prompt = arms[-1].config.prompt
    calls = (c for r in graded.run.records if graded.is_policy(r.method) for c in r.calls)
    if (asked := min((call.prompt for call in calls), default=None)) is None:
        return text
    if asked.startswith(prompt.partition("{question}")[0]):
        return f"{text} Its prompt is “{' '.join(prompt.split())}”."
    return f"{text} It is asked as REAMS asks its code model."


def _grading(graded: GradedRun) -> str:
    text = (
        "Each program runs in a sandbox. A judge picks out its final answer without looking at the "
        "key, and then compares the two. A plot is judged from the figure's data. This strict "
        "grading gives every score, unless a table says otherwise. A person grading by eye may be "
        "kinder, so each score also has a lenient upper bound."
    )
    if faulty := sum(
        "fault" in problem.tags for problem in graded.problems.get(MATHQ, {}).values()
    ):
        text += (
            f" For {faulty} of this run's mathQ problems, the published answer is wrong, "
            "incomplete or corrupted, or the question is garbled. Our key corrects them."
        )
    return text
