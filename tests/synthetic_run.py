"""A seeded, made-up run for timing and testing the report. No number in it is a result."""

import io
import json
import random
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path

from matplotlib.figure import Figure

from reams.judge import Verdict
from reams.methods.interface import Call
from reams.problem import CATEGORIES, COURSES
from reproduce.analysis.grades.graded_run import grade_run
from reproduce.analysis.results import Results
from reproduce.config.built_in import BUILT_IN
from reproduce.config.profile import load_profile
from reproduce.config.registry import is_replay
from reproduce.report import terminal
from reproduce.store.folder import (
    OUTCOMES,
    PROBLEMS,
    RECORDS,
    load_run,
    write_lines,
    write_manifest,
)
from reproduce.store.records import (
    Experiment,
    IsolationFacts,
    Manifest,
    MethodFacts,
    ModelFacts,
    Record,
    StoredFigure,
    StoredOutcome,
    StoredProblem,
)
from rl_codet5.arms import ARMS
from rl_codet5.data.sets import RL_SETS

METHODS = list(BUILT_IN)
REPLAYS = [name for name in BUILT_IN if is_replay(name)]
GATED = [name for name, method in BUILT_IN.items() if method.answer_gated]
SAMPLED = ("resample", "resample-tokens", "reams-blind", "majority-vote", *ARMS)
POLICY = ("codet5", *ARMS)
OUTRIGHT = ("zero-shot", "direct", "chain-of-thought", "formalize")
STAND_INS = {"code": "made-up/coder", "reason": "made-up/reasoner", "codet5": "made-up/policy"}

# Each experiment's set, number of problems and methods.
Layout = Sequence[tuple[str, int, Sequence[str]]]

FULL: Layout = (
    ("mathq", 265, (*METHODS[:4], *POLICY, *REPLAYS)),
    ("mathq", 53, METHODS[4:13]),
    ("mathq-varied", 120, ("zero-shot",)),
    *((name, 208, POLICY) for name in RL_SETS),
    *((name, 100, OUTRIGHT) for name in ("svamp", "gsm8k")),
    ("svamp-no-question", 100, OUTRIGHT[:2]),
    ("commonsense", 74, OUTRIGHT),
)

PRIMARY = 'primary={set = "mathq", a = "reams", b = "resample"}'
_PLOT = "plots/line.png"


def write_run(
    folder: Path,
    layout: Layout = FULL,
    *,
    chance: float | Mapping[str, float] = 0.3,
    models: Mapping[str, str] = STAND_INS,
    seeds: tuple[int, ...] = (0, 1, 2),
) -> Path:
    """`chance` is that of an attempt being correct: for all methods, or for each that differs."""
    sizes = {name: max(n for other, n, _ in layout if other == name) for name, _, _ in layout}
    problems = {name: list(_problems(name, n)) for name, n in sizes.items()}
    methods = {method: _facts(method, seeds) for _, _, own in layout for method in own}
    records, outcomes = [], []
    for set_name, n, own in layout:
        for method in own:
            for seed in methods[method].seeds:
                for problem in problems[set_name][:n]:
                    tried = list(_attempts(problem, method, seed, chance, models))
                    records += tried
                    outcomes.append(StoredOutcome.model_validate(tried[-1], from_attributes=True))
            if method in ARMS:
                _write_training(folder, method, seeds)

    manifest = Manifest(
        profile=load_profile("quick", [PRIMARY]),
        experiments=tuple(
            Experiment(set=name, methods=(*own,), problems=tuple(p.id for p in problems[name][:n]))
            for name, n, own in layout
        ),
        methods=methods,
        models={
            r: ModelFacts(name=m, revision="0" * 40, precision="float32") for r, m in models.items()
        },
        seeds=seeds,
        data=dict.fromkeys(problems, "0" * 64),
        hardware={"processor": "made up"},
        isolation=IsolationFacts(containerized=False),
    )
    write_manifest(folder, manifest)
    write_lines(folder / PROBLEMS, [problem for own in problems.values() for problem in own])
    write_lines(folder / RECORDS, records)
    write_lines(folder / OUTCOMES, outcomes)
    picture, canvas = io.BytesIO(), Figure(figsize=(2, 1.5))
    canvas.text(0.4, 0.5, "a plot")
    canvas.savefig(picture, format="png")
    (folder / _PLOT).parent.mkdir(exist_ok=True)
    (folder / _PLOT).write_bytes(picture.getvalue())
    return folder


def _facts(method: str, seeds: tuple[int, ...]) -> MethodFacts:
    reasons = method in ("reams", "reams-blind", "shuffled-reasoning", "reasoner-codes")
    roles = ("codet5",) if method in POLICY else ("code", "reason") if reasons else ("code",)
    return MethodFacts(
        roles=() if method in REPLAYS else roles,
        answer_gated=method in GATED,
        contains=("zero-shot",) if method in GATED else (),
        seeds=seeds if method in SAMPLED else seeds[:1],
    )


def _problems(set_name: str, n: int) -> Iterator[StoredProblem]:
    """mathQ's shape: 25 problems of each course and 15 of each topic, the categories in turn."""
    places = [(c, k) for k in range(25) for c in CATEGORIES if k < 15 or c in COURSES]
    for index in range(n):
        category, number = places[index % len(places)]
        number += 1 + 25 * (index // len(places))
        prefix = (
            category
            if category in COURSES
            else f"MATH_{category.replace(' and ', ' & ').replace(' ', '_')}"
        )
        tags: dict[str, str | int | bool] = {}
        if set_name == "mathq":
            tags["codex_label"] = ("manual", "few-shot", *["zero-shot"] * 4)[index % 6]
            tags["codex_input_edited"] = index % 4 == 1
            if index % 7 == 3:
                tags["fault"] = "question_flawed" if index % 5 == 0 else "wrong"
            if index == 20:
                tags["duplicate_of"] = "18.01_Question_01"
        elif set_name in RL_SETS:
            tags["template"] = f"template {index % 26}"
        elif set_name == "commonsense":
            tags = {"group": index // 2, "kind": ("time", "space", "counting")[index // 2 % 3]}
        elif set_name in ("svamp", "svamp-no-question", "gsm8k"):
            tags["operations"] = 1 + index % 2
        yield StoredProblem(
            set=set_name,
            id=f"{prefix}_Question_{number:02}",
            category=category,
            question=f"A pen costs $5 and a pad $6. Find $\\frac{{{2 * index}}}{{2}} + x^0 - 1$.",
            answer=str(index),
            tags=tags,
            published_program=f"print({index})" if set_name == "mathq" else None,
        )


def _attempts(
    problem: StoredProblem,
    method: str,
    seed: int,
    chance: float | Mapping[str, float],
    models: Mapping[str, str],
) -> Iterator[Record]:
    for number in range(1 + (method in GATED)):
        # A gated method starts with the zero-shot attempt, under every seed.
        writer, own_seed = ("zero-shot", 0) if method in GATED and not number else (method, seed)
        draw = random.Random(f"{problem.set}/{problem.id}/{writer}/{own_seed}")
        right = chance.get(writer, 0.3) if isinstance(chance, Mapping) else chance
        failures: list[Verdict] = ["wrong", "wrong", "no_answer"]
        verdict: Verdict = "correct" if draw.random() < right else draw.choice(failures)
        value = problem.answer if verdict == "correct" else -draw.randrange(1, 10**6)
        lines = [f"x{i} = sp.Rational({draw.randrange(999)}, 7) + {i}" for i in range(12)]
        imports = ["import sympy as sp", draw.choice(["import numpy as np", "import math", ""])]
        program = "\n".join([*imports, *lines, f"print({value})"])
        steps = [f"Step {i}: then $x_{i} = \\sqrt{{{draw.randrange(9999)}}}$." for i in range(8)]
        roles = () if writer in REPLAYS else _facts(writer, (0,)).roles[::-1]
        replies = {role: "\n".join(steps) if role == "reason" else program for role in roles}
        yield Record(
            set=problem.set,
            problem=problem.id,
            method=method,
            seed=seed,
            attempt=number,
            status="error" if verdict == "no_answer" else "ok",
            verdict=verdict,
            reason=f"It gave {value}, and the key has {problem.answer}.",
            final=None if verdict == "no_answer" else str(value),
            literal=draw.random() < 0.1,
            reasoning_states_answer=draw.random() < 0.4 if "reason" in roles else None,
            calls=tuple(
                Call(role, models[role], problem.question, text, 60, len(text) // 3, "stop", 2.0)
                for role, text in replies.items()
            ),
            program=program,
            output="" if verdict == "no_answer" else f"{value}\n",
            stderr="NameError: name 'y' is not defined\n" * (verdict == "no_answer"),
            seconds=0.03,
            figures=(StoredFigure(data={}, png=_PLOT),) * (problem.answer == "0"),
        )
        if verdict == "correct":
            return


def _write_training(folder: Path, method: str, seeds: Sequence[int], steps: int = 40) -> None:
    for seed in seeds:
        draw, lines = random.Random(f"{method}/{seed}"), []
        for step in range(1, steps + 1):
            names = ["validation"] * (step % 10 == 0)
            if ARMS[method].algorithm == "ppo":
                names += [
                    "reward",
                    "solve_rate",
                    "kl",
                    "entropy",
                    "clip_fraction",
                    "explained_variance",
                ]
            values = {name: 0.2 + step / steps / 3 + draw.random() / 9 for name in names}
            lines.append(json.dumps({"step": step, **values}) + "\n")
        summary = {"method": method, "seed": seed, "start": ARMS[method].start, "steps": steps}
        summary |= {"chosen_step": steps, "validation": 0.3, "tokens": 90_000, "seconds": 300}
        own = folder / "training" / method / f"seed-{seed}"
        own.mkdir(parents=True, exist_ok=True)
        (own / "log.jsonl").write_text("".join(lines))
        (own / "summary.json").write_text(json.dumps(summary))


def summary(folder):
    graded = grade_run(load_run(folder))
    return terminal.summary(graded, Results(graded))
