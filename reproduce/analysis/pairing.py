"""Two runs, paired problem by problem: for `reams compare`."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from reams.base.errors import InputError
from reproduce.analysis import statistics
from reproduce.analysis.grades.graded_run import grade_run
from reproduce.analysis.measures.scores import NOT_RUN, SOLVED, Score, scores
from reproduce.analysis.results import FORMAT, RESULTS, fingerprints
from reproduce.store.folder import RECORDS, load_run, parsed
from rl_codet5.arms import ARMS


@dataclass(frozen=True)
class RunScores:
    """The part of results.json that pairing needs."""

    format: int
    scores: tuple[Score, ...]
    problems: dict[str, dict[str, str]]

    def ends(self, score: Score) -> dict[tuple[str, str], bool]:
        """Whether each problem was solved, under its id and the hash of its question."""
        marks = zip(self.problems.get(score.set, {}).items(), score.marks, strict=False)
        return {problem: mark == SOLVED for problem, mark in marks if mark != NOT_RUN}


@dataclass(frozen=True)
class Pairing(statistics.Paired):
    """One method under one seed, in runs `a` and `b`, on the problems that they share.

    A trained method has no interval or p-value, since a row has one training on each side.
    """

    a: str
    b: str
    set: str
    method: str
    seed: int
    answer_gated: bool
    models_a: tuple[str, ...]
    models_b: tuple[str, ...]
    p_holm: float | None = None


def read_scores(folder: Path) -> RunScores:
    """From the records, or from results.json in a folder that has none, such as a reference."""
    path = folder / RESULTS
    if (folder / RECORDS).exists() or not path.is_file():
        graded = grade_run(load_run(folder))
        return RunScores(FORMAT, scores(graded, lenient=False), fingerprints(graded))
    saved = parsed(path.read_bytes(), RunScores, path)
    if saved.format > FORMAT:
        raise InputError(
            f"{path} has format {saved.format}, and this kit reads up to {FORMAT}. Upgrade the kit."
        )
    return saved


def pair(first: tuple[str, RunScores], others: Sequence[tuple[str, RunScores]]) -> list[Pairing]:
    """Each of the others against the first. Holm's correction runs over each set's rows."""
    rows = [row for other in others for row in _rows(*first, *other)]
    corrected = statistics.holm_within([row.set for row in rows], [row.p for row in rows])
    return [replace(row, p_holm=p) for row, p in zip(rows, corrected, strict=True)]


def _rows(name_a: str, a: RunScores, name_b: str, b: RunScores) -> Iterator[Pairing]:
    for ours in a.scores:
        rivals = [s for s in b.scores if (s.set, s.method) == (ours.set, ours.method)]
        seeds = [s.seed for s in a.scores if (s.set, s.method) == (ours.set, ours.method)]
        if any(rival.seed in seeds for rival in rivals):
            theirs = next((rival for rival in rivals if rival.seed == ours.seed), None)
        else:
            # With no seed in common, the seeds are paired in order.
            theirs = dict(zip(seeds, rivals, strict=False)).get(ours.seed)
        if theirs is None:
            continue
        ends_b = b.ends(theirs)
        both = [(solved, ends_b[key]) for key, solved in a.ends(ours).items() if key in ends_b]
        if not both:
            continue
        counts = statistics.paired(both)
        if ours.trained or theirs.trained or ours.method in ARMS:
            counts = replace(counts, interval=None, p=None)
        yield Pairing(
            a=name_a,
            b=name_b,
            set=ours.set,
            method=ours.method,
            seed=ours.seed,
            answer_gated=ours.answer_gated,
            models_a=ours.models,
            models_b=theirs.models,
            **vars(counts),
        )
