"""How the run was made: its models, prompts, grading and statistics."""

import re
from collections.abc import Iterator

from reproduce.analysis import digits
from reproduce.analysis.ledger import MATHQ, Ledger
from reproduce.analysis.paper import load_paper
from reproduce.report import cells, prose
from reproduce.report.document import Block, Heading, Listing, Listings, Paragraph
from reproduce.report.sections.examples import fitted

# The title of each prompt that is shown, with the method and the role that use it.
_PROMPTS = {
    "program": ("To write a program", "zero-shot reams", "code"),
    "explain": ("To explain, after a failure", "reams", "reason"),
    "with_reasoning": ("The text of the second try", "reams", "code"),
    "self_debug": ("The text of a retry that sees its error", "self-debug", "code"),
}
MOST_PROMPT_LINES = 14


def method(ledger: Ledger) -> Iterator[Block]:
    manifest = ledger.run.manifest
    yield Heading("Method")
    written = [name for name in manifest.methods if manifest.methods[name].roles]
    if written:
        yield Paragraph(_models(ledger, written), "Models.", see=["models", "methods"])
    yield from _prompts(ledger)
    if any(map(ledger.is_policy, manifest.methods)):
        yield Paragraph(_training(ledger), "Training.", see=["training-cost"])
    yield Paragraph(_grading(ledger), "Grading.", see=["grading"])
    yield Paragraph(
        "A solve rate has an exact 95% confidence interval, or CI (Clopper and Pearson, 1934). Two "
        "methods are compared on the problems that both had, by the exact paired test of McNemar "
        "(1947) with their seeds pooled within each problem. Its interval follows Fay and Lumbard "
        "(2021). With several seeds, the problems are also resampled, and so are training seeds. "
        "Secondary tests are corrected (Holm, 1979) among those that ask the same question of the "
        "same set, and “clearly” means a corrected p-value under 0.05. Sets are never pooled.",
        "Statistics.",
    )


def _models(ledger: Ledger, methods: list[str]) -> str:
    manifest, paper = ledger.run.manifest, load_paper()
    sizes: dict[str, int] = {}
    for experiment in manifest.experiments:
        if {*experiment.methods} & {*methods}:
            sizes[experiment.set] = max(sizes.get(experiment.set, 0), len(experiment.problems))
    sets = [
        f"{digits.counted(n, 'problem')} of {prose.problem_set(name)}" for name, n in sizes.items()
    ]
    sets = sets if len(sets) <= 4 else [*sets[:3], f"those of {len(sets) - 3} more sets"]
    text = f"This run used {cells.models_of(ledger, methods)}. "
    text += f"It had {digits.listed(sets)}."
    if "reason" in manifest.models and manifest.models["reason"] == manifest.models.get("code"):
        text += " One model both explains and writes programs, where the paper has two."
    if roles := [role for role in paper.models if role in manifest.models]:
        assumed = digits.listed(paper.models[role].assumed for role in roles)
        text += f" The paper names no variant of its models, and we take it to mean {assumed}."
    if "codex-few-shot" in methods:
        text += " Codex is withdrawn, so its few-shot procedure runs on our code model."
    return text


def _prompts(ledger: Ledger) -> Iterator[Block]:
    settings = ledger.run.manifest.profile.get("settings", {})
    shown = [
        Listing(title, fitted(text, MOST_PROMPT_LINES))
        for name, (title, methods, role) in _PROMPTS.items()
        if (text := _as_used(ledger, name, methods.split(), role))
    ]
    if not shown:
        return
    rounds = settings.get("rounds", 1)
    limits = f"{settings['program_tokens']:,} tokens for a program"
    limits += f" and {settings['reasoning_tokens']:,} for an explanation" * (len(shown) > 1)
    yield Paragraph(
        "The paper gives no prompts or decoding settings, so these follow its description. In the "
        "first, {text} is the question, or the text of a retry. Each program is begun for the "
        "model with SymPy's import, and Matplotlib's if a plot is asked for. Decoding is greedy, "
        f"up to {limits}. A method that samples does so at temperature {settings['temperature']}."
        + f" REAMS has up to {rounds} rounds of explanation."
        * (rounds > 1),
        "Prompts.",
    )
    half = (len(shown) + 1) // 2
    yield Listings([part for part in (shown[:half], shown[half:]) if part])


def _as_used(ledger: Ledger, name: str, methods: list[str], role: str) -> str | None:
    """The stored prompt, in the form for a chat model or for a plain one, as the records show."""
    prompts = ledger.run.manifest.profile.get("settings", {}).get("prompts", {})
    records = (record for record in ledger.run.records if record.method in methods)
    asked = min((c.prompt for r in records for c in r.calls if c.role == role), default=None)
    if asked is None:
        return None
    plain = prompts.get(f"{name}_as_text")
    if plain and max(re.split(r"\{\w+\}", plain), key=len) in asked:
        return str(plain)
    return str(prompts[name]) if name in prompts else None


def _training(ledger: Ledger) -> str:
    rl = ledger.run.manifest.profile.get("rl", {})
    sources = {
        "generated_weight": "generated problems",
        "gsm8k_weight": "GSM8K's training split (Cobbe et al., 2021)",
        "mawps_asdiv_weight": "MAWPS and ASDiv-A, as joined by Patel et al. (2021)",
        "file": "the profile's own file",
    }
    omitted = ["gsm8k_weight"] * ("gsm8k-train" in ledger.run.manifest.omitted)
    used = [
        words
        for key, words in sources.items()
        if rl.get("data", {}).get(key) and key not in omitted
    ]
    return (
        f"The policy is trained with a LoRA adapter on {digits.listed(used)}, less any problem "
        "that is scored. It writes a program, and the reward comes from running that. PPO is "
        "TRL's. Each arm keeps the step that did best on a validation split, and is scored on one "
        "greedy program for each problem."
    )


def _grading(ledger: Ledger) -> str:
    text = (
        "Each program runs in a sandbox. A judge picks out its final answer without looking at the "
        "key, and then compares the two. A plot is judged from the figure's data. This strict "
        "grading gives every score, unless a table says otherwise. A person grading by eye may be "
        "kinder, so each score also has a lenient upper bound."
    )
    if faulty := sum(
        "fault" in problem.tags for problem in ledger.problems.get(MATHQ, {}).values()
    ):
        text += (
            f" For {faulty} of this run's mathQ problems, the published answer is wrong, "
            "incomplete or corrupted, or the question is garbled. Our key corrects them."
        )
    return text
