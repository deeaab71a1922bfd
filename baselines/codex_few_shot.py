"""The baseline of the paper's section 5.1: Drori et al.'s few-shot procedure (PNAS 2022).

Codex is withdrawn, so the code model of REAMS takes its place, and a sentence encoder takes the
place of OpenAI's embeddings. The question is never edited. Each call records how many examples it
really had: a category with no zero-shot solves has none to give.
"""

from collections.abc import Sequence

from baselines.duplicates import duplicates
from reams.method import Attempt, Method, Steps, Tools
from reams.problems.problem import Problem
from reams.programs import write_programs
from reams.solver import answer_gated, generate_zero_shot


def codex_few_shot(problems: Sequence[Problem], tools: Tools) -> Steps:
    def with_examples(failed: Sequence[Problem], tools: Tools, number: int) -> list[Attempt]:
        solved = [first for first in generate_zero_shot(problems, tools) if tools.is_correct(first)]
        vectors = dict(zip(problems, tools.embed([p.question for p in problems]), strict=True))

        def nearest(problem: Problem) -> list[tuple[str, str]]:
            def similarity(example: Attempt) -> float:
                pairs = zip(vectors[problem], vectors[example.problem], strict=True)
                return sum(a * b for a, b in pairs)

            usable = [
                example
                for example in solved
                if example.problem.category == problem.category
                and not duplicates(example.problem, problem)
            ]
            best = sorted(usable, key=similarity, reverse=True)[: tools.settings.examples]
            return [(example.problem.question, example.program or "") for example in best[::-1]]

        return write_programs(
            {problem: problem.question for problem in failed},
            tools,
            number,
            examples={problem: nearest(problem) for problem in failed},
        )

    return answer_gated(problems, tools, with_examples, rounds=1)


METHOD = Method(
    "codex-few-shot", codex_few_shot, ("code", "embed"), answer_gated=True, contains=("zero-shot",)
)
