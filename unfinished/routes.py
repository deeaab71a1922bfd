"""Tries each candidate route of `reams-blind` on `mathq-dev`: `RUN ROUTE...`.

A route after the first three is asked only where the worked solution and the first programs differ.
Every try is kept in RUN/tries.json, for ways of voting to be compared without a model.
"""

import json
import sys
from dataclasses import replace
from pathlib import Path

from reams.judge import Case, Judge, grade
from reams.methods.algorithm1 import generate_revised, generate_zero_shot
from reams.methods.interface import Attempt, Tools
from reams.methods.programs import (
    CLOSING_FENCE,
    feedback,
    program_prompt,
    run_programs,
    write_programs,
)
from reams.models.cache import CompletionCache
from reams.models.hub import fetch_model
from reams.models.load import open_model
from reams.models.model import Prompt
from reams.problems.sample import sample
from reams.problems.sets import load_problems
from reams.replies.code_blocks import code_in
from reams.replies.worked_solution import final_answer
from reams.sandbox import Limits, local_sandbox
from reproduce.commands.options import chosen_profile

SOLVE = "{}\n\nSolve this step by step, and put the final answer in \\boxed{{}}."
EXAMPLES = (
    (
        "Three dice are rolled. What is the probability that the largest number is 5?",
        "from fractions import Fraction\nfrom itertools import product\n\n"
        "rolls = list(product(range(1, 7), repeat=3))\n"
        "good = [roll for roll in rolls if max(roll) == 5]\n"
        'print("Probability:", Fraction(len(good), len(rolls)))',
    ),
    (
        "Plot z = x y^2, and find its gradient at (1, 2).",
        "import matplotlib.pyplot as plt\nimport numpy as np\nimport sympy as sp\n\n"
        "X, Y = np.meshgrid(np.linspace(-3, 3, 60), np.linspace(-3, 3, 60))\n"
        'plt.axes(projection="3d").plot_surface(X, Y, X * Y**2)\nplt.show()\n\n'
        'x, y = sp.symbols("x y")\nz = x * y**2\n'
        'print("Gradient:", [sp.diff(z, v).subs({x: 1, y: 2}) for v in (x, y)])',
    ),
    (
        "For which k is the matrix with rows (2, k) and (k, 8) singular?",
        'import sympy as sp\n\nk = sp.symbols("k")\nA = sp.Matrix([[2, k], [k, 8]])\n'
        'print("k:", sp.solve(A.det(), k))',
    ),
    (
        "Solve y'' + 5y = t with y(0) = 2 and y'(0) = 0.",
        'import sympy as sp\n\nt = sp.symbols("t")\ny = sp.Function("y")\n'
        "equation = sp.Eq(y(t).diff(t, 2) + 5 * y(t), t)\n"
        "start = {y(0): 2, y(t).diff(t).subs(t, 0): 0}\n"
        "print(sp.dsolve(equation, y(t), ics=start))",
    ),
    (
        "Find the area between y = x^3 and y = 7x/2 for x > 0.",
        'import sympy as sp\n\nx = sp.symbols("x", positive=True)\n'
        "gap = sp.Rational(7, 2) * x - x**3\n[end] = sp.solve(gap, x)\n"
        'print("Area:", sp.simplify(sp.integrate(gap, (x, 0, end))))',
    ),
)


def in_words(problems, tools, number=None, system="", tokens=1280):
    prompts = {p: Prompt(SOLVE.format(p.question), system=system) for p in problems}
    calls = tools.ask("reason", prompts, max_tokens=tokens, sample=number)
    return [Attempt(p, 0, (call,)) for p, call in calls.items()]


def programs(problems, tools, number=0, shown=()):
    texts, examples = {p: p.question for p in problems}, dict.fromkeys(problems, shown)
    return write_programs(texts, tools, number, sampled=number > 0, examples=examples)


def conversation(problems, tools):
    """The model sees what its first program did, and goes on."""
    prompts = {}
    for first in programs(problems, tools, 0, EXAMPLES):
        asked = program_prompt(first.problem.question, True)
        turn = (asked.request, f"```python\n{first.program}\n```")
        again = f"{feedback(first.execution)}\n\nLook for a mistake, and write a better program."
        prompts[first.problem] = replace(asked, request=again, examples=(turn,))
    calls = tools.ask("code", prompts, max_tokens=768, stop=(CLOSING_FENCE,))
    return run_programs({p: code_in(c.completion) for p, c in calls.items()}, tools, 0, [calls])


def check(problems, tools):
    """A program tests the worked solution's answer against the problem's conditions."""
    form = (
        "{}\n\nSomeone claims that the answer is ${}$. "
        "Test the claim against the problem's conditions, and print True or False."
    )
    claims = {a.problem: final_answer(a.output) for a in in_words(problems, tools)}
    return write_programs({p: form.format(p.question, c) for p, c in claims.items() if c}, tools)


ROUTES = {
    "words": in_words,
    "program": generate_zero_shot,
    "examples": lambda ps, tools: programs(ps, tools, 0, EXAMPLES),
    "program-1": lambda ps, tools: programs(ps, tools, 3),
    "examples-1": lambda ps, tools: programs(ps, tools, 4, EXAMPLES),
    "conversation": conversation,
    "check": check,
    "reasoned": lambda ps, tools: generate_revised(
        {a.problem: a.calls[0] for a in in_words(ps, tools)}, tools, 0
    ),
    "words-1": lambda ps, tools: in_words(ps, tools, 6),
    "words-2": lambda ps, tools: in_words(ps, tools, 7),
    "thinking": lambda ps, tools: in_words(ps, tools, 8, "/think", 3072),
}


def is_settled(tries):
    key = final_answer(tries["words"]["output"])
    others = (tries[name] for name in ("program", "examples"))
    return key and any(t["ended"] and grade(t["output"], key).verdict == "correct" for t in others)


def main(run, *routes):
    profile, path = chosen_profile("study", None, None), Path(run, "tries.json")
    spec = profile.models["code"]
    model = CompletionCache(Path(run, "completions.jsonl")).wrap(
        open_model(spec, fetch_model(spec))
    )
    entries = {e.problem: e for e in sample(load_problems("mathq-dev"), 130, 0)}
    kept = json.loads(path.read_text()) if path.exists() else {}
    with local_sandbox(Limits()) as sandbox:
        tools = Tools(lambda _: model, sandbox, lambda a, b: False, settings=profile.settings)
        for route in routes:
            is_first = route in list(ROUTES)[:3]
            asked = [p for p in entries if is_first or not is_settled(kept[p.id])]
            for attempt in ROUTES[route](asked, tools):
                problem, ran, call = attempt.problem, attempt.execution, attempt.calls[-1]
                ended = ran.status == "ok" if ran else call.finish == "stop"
                case = Case(
                    entries[problem].answer, attempt.output, (), attempt.program, problem.question
                )
                kept.setdefault(problem.id, {})[route] = {
                    "output": attempt.output,
                    "program": attempt.program,
                    "ended": ended,
                    "right": ended and Judge().judge([case])[0].verdict == "correct",
                    "tokens": call.tokens,
                    "seconds": call.seconds,
                }
            path.write_text(json.dumps(kept))
            right = sum(kept[p.id].get(route, {}).get("right", False) for p in asked)
            print(f"{route}: {right} of {len(asked)}", flush=True)


if __name__ == "__main__":
    main(*sys.argv[1:])
