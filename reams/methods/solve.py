"""Answers questions that have no known answer, with the solver of `reams.methods.blind`."""

import re
from collections.abc import Callable, Sequence
from contextlib import ExitStack, closing
from dataclasses import dataclass
from pathlib import Path

from reams.base.errors import InputError
from reams.judge import Judge
from reams.methods.blind import blind, has_ended
from reams.methods.interface import Attempt, Outcome, Settings, Tools
from reams.models.model import Model
from reams.models.one_at_a_time import OneAtATime
from reams.problem import Problem
from reams.replies.worked_solution import boxes
from reams.sandbox.execution import Sandbox

# A stand-in that runs anywhere, and solves only easy problems.
DEFAULT_MODEL = "HuggingFaceTB/SmolLM2-360M-Instruct"
DEFAULT_REVISION = "a10cc1512eabd3dde888204e902eca88bddb4951"
MOST_CHARACTERS = 20_000


@dataclass(frozen=True)
class Solution:
    answer: str | None
    """None where the solver abstained, or where the answer is a plot alone."""
    program: str | None
    """None where no program gave the answer."""
    plots: tuple[bytes, ...]
    """A PNG of each figure that the program drew."""
    explanation: str
    """A worked solution that reaches the answer, or else the first. Its steps are unchecked."""
    agreeing: int
    """How many of the attempts gave this answer."""
    attempts: tuple[Attempt, ...]
    confirmed: bool = False
    """A worked solution and a program reached the answer independently."""

    @property
    def exact_answer(self) -> str | None:
        """A confirmed answer as its solution boxed it, where a program often prints a decimal."""
        return (_boxed(self.explanation) or None) if self.confirmed else None

    @property
    def unchecked_kind(self) -> str | None:
        """What was asked for, if it is something that no agreement can confirm."""
        return "plot" if self.plots else "proof" if _is_proof(self.attempts[0].problem) else None


def solve(
    question: str,
    *,
    code: str | Path | Model = DEFAULT_MODEL,
    reason: str | Path | Model | None = None,
    sandbox: Sandbox | None = None,
    settings: Settings | None = None,
    seed: int = 0,
) -> Solution:
    """Try `question` until a worked solution and a program agree, or the tries run out.

    `code` and `reason` are hub names, folders or models; by default one model plays both roles.
    Programs run in local isolation unless a `sandbox` is given.
    """
    return solve_each([question], code, reason, sandbox, settings, seed)[0]


def solve_each(
    questions: Sequence[str],
    code: str | Path | Model,
    reason: str | Path | Model | None,
    sandbox: Sandbox | None,
    settings: Settings | None,
    seed: int,
    watch: Callable[[Attempt], None] = lambda _: None,
) -> list[Solution]:
    """As `solve`, in one batch. `watch` gets each attempt as soon as it is made."""
    from reams.sandbox import Limits, local_sandbox

    # A sample's seed comes from the id, so a question's answer does not depend on its place.
    problems = [Problem("question", checked(question)) for question in questions]
    with ExitStack() as stack:
        turns = stack.enter_context(closing(OneAtATime()))
        coder = turns.wrap(_opened(code))
        reasoner = coder if reason is None or reason == code else turns.wrap(_opened(reason))
        tools = Tools(
            model={"code": coder, "reason": reasoner}.__getitem__,
            sandbox=sandbox or stack.enter_context(local_sandbox(Limits())),
            settings=settings or Settings(),
            seed=seed,
        )
        tried: dict[Problem, list[Attempt]] = {problem: [] for problem in problems}
        outcomes = {}
        for step in blind(list(tried), tools):
            if isinstance(step, Attempt):
                tried[step.problem].append(step)
                watch(step)
            else:
                outcomes[step.problem] = step
    return [_solution(tuple(tried[problem]), outcomes[problem], tools) for problem in problems]


def _solution(attempts: tuple[Attempt, ...], outcome: Outcome, tools: Tools) -> Solution:
    if outcome.attempt is None:
        return Solution(None, None, (), attempts[0].output.strip(), 0, attempts)
    chosen = attempts[outcome.attempt]
    alike = [a for a in attempts if a is chosen or (has_ended(a) and tools.same_answer(chosen, a))]
    words = next((a for a in alike if a.execution is None), attempts[0])
    ran = next((a for a in (chosen, *alike) if a.execution), None)
    figures = ran.execution.figures if ran and ran.execution else ()
    return Solution(
        _answer(chosen),
        ran.program if ran else None,
        tuple(figure.png for figure in figures if figure.png),
        words.output.strip(),
        len({attempt.program or attempt.output for attempt in alike}),
        attempts,
        bool(outcome.confirmed) and not _is_proof(chosen.problem),
    )


def _answer(attempt: Attempt) -> str | None:
    boxed = attempt.execution is None and _boxed(attempt.output)
    return boxed or Judge().final_answer(attempt.output)


def _boxed(text: str) -> str:
    return ", ".join(boxes(text))


def _is_proof(problem: Problem) -> bool:
    """The routes then agree on the statement that was given, which says nothing of its proof."""
    return bool(re.search(r"\b(prove|show that)\b", problem.question, re.IGNORECASE))


def checked(question: str) -> str:
    if not question.strip():
        raise InputError("The question is empty.")
    if re.search(r"[\ud800-\udfff]", question):
        raise InputError("The question is not valid text. Check the terminal's encoding.")
    if len(question) > MOST_CHARACTERS:
        raise InputError(
            f"The question is longer than the limit of {MOST_CHARACTERS:,} characters."
        )
    return question.strip()


def _opened(model: str | Path | Model) -> Model:
    if not isinstance(model, str | Path):
        return model
    from reams.models.hub import fetch_model
    from reams.models.load import open_model
    from reams.models.spec import ModelSpec

    spec = ModelSpec(name=str(model), revision=DEFAULT_REVISION if model == DEFAULT_MODEL else None)
    return open_model(spec, fetch_model(spec))
