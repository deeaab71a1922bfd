"""Why the problems that were not solved failed."""

from collections import Counter
from collections.abc import Iterator

from reams.methods.interface import MOST_CUT_OFF
from reams.methods.programs import MOST_CRASHES
from reproduce.analysis import digits
from reproduce.analysis.grades.graded_run import GradedRun
from reproduce.analysis.inference.primary import focus
from reproduce.analysis.measures.programs import cause_of, exception_of
from reproduce.analysis.measures.scores import crashed
from reproduce.analysis.results import Results
from reproduce.report.render.document import Block, Paragraph, Table
from reproduce.report.writing import cells, prose
from reproduce.report.writing.topic import Topic
from rl_codet5.arms import PPO

MOST_METHODS, MOST_EXCEPTIONS = 14, 3


def frequent_failures(graded: GradedRun) -> Iterator[str]:
    """Those that may come from the settings rather than from the model."""
    calls = (call for r in graded.run.records if r.method == "reams" for call in r.calls)
    ends = [call.finish for call in calls if call.role == "reason"]
    cut_off, written = ends.count("length") + ends.count("context"), len(ends)
    if cut_off > MOST_CUT_OFF * written:
        yield (
            f"In the whole run, {cut_off} of REAMS's {written} explanations reached the token "
            "limit and were cut off. Whole ones might help more."
        )
    # An untrained policy is expected to crash, and Codex's programs are not ours to fix.
    shares = {
        (set_name, method): crashed(graded.every(set_name, method)) or 0
        for set_name in graded.sets
        for method in graded.methods(set_name)
        if not graded.is_policy(method)
    }
    if many := [score for score in shares if shares[score] > MOST_CRASHES]:
        set_name, method = worst = max(many, key=shares.__getitem__)
        profile = graded.run.manifest.profile
        is_own = all(profile.settings_of(m).prompts != profile.settings.prompts for _, m in many)
        yield (
            f"Over a third of the programs crashed in {digits.counted(len(many), 'score')}, most "
            f"in {method} on {set_name} ({shares[worst]:.0%}). "
            + (
                "Policies aside, only methods with prompts of their own did so."
                if is_own
                else "Suspect the prompt."
            )
        )


def _section(graded: GradedRun, results: Results) -> Iterator[Block]:
    set_name, methods = focus(graded, results.primary)
    grades = {method: list(graded.each(set_name, method)) for method in methods}
    own = {m: Counter(cause_of(g) for g in grades[m] if not g.solved) for m in methods}
    if not (failing := [method for method in methods if own[method]][:MOST_METHODS]):
        return
    first = next((method for method in ("reams", PPO) if method in failing), failing[0])
    unsolved = [grade for grade in grades[first] if not grade.solved]
    text = f"{prose.subject(graded, first)} left {len(unsolved)} unsolved."
    if raised := Counter(
        exception_of(g.chosen) for g in unsolved if g.chosen and cause_of(g) == "raised an error"
    ):
        named = (f"{name} ({n})" for name, n in raised.most_common(MOST_EXCEPTIONS))
        text += f" Its programs most often raised {digits.listed(named)}."
    if graded.is_study:
        text = " ".join([text, *frequent_failures(graded)])
    yield Paragraph(text, explore={"its attempts": cells.filters(graded, set_name, first)})
    causes = dict.fromkeys(cause for method in failing for cause, _ in own[method].most_common())
    yield Table(
        "failures",
        f"Failures on {prose.problem_set(set_name)} by cause, for each method's last attempt under "
        "its first seed. “Cut short” means that the reply ran out of tokens or began to repeat.",
        [cells.METHOD, *cells.centred("Problems", *map(str.capitalize, causes))],
        [
            [cells.named(graded, m), str(len(grades[m])), *(str(own[m][c]) for c in causes)]
            for m in failing
        ],
        cells.ran(graded, failing),
    )


TOPIC = Topic("failures", "What went wrong", section=_section)
