"""The third of Davis's approaches: the model states the problem formally, and a prover solves it.

Z3 stands in for the Isabelle of Wu et al. (2022). The model writes SMT-LIB constraints on a
constant `answer`. Z3, in the sandbox, finds a value and then shows that no other fits; anything
less is no answer. Like Wu et al.'s, the prompt has two worked examples, to show the language.
"""

from collections.abc import Sequence

from reams.methods.algorithm1 import submit
from reams.methods.interface import AttemptsAndOutcomes, Method, Tools
from reams.methods.programs import CLOSING_FENCE, run_programs
from reams.methods.prompts import Wording, fill
from reams.models.model import Prompt
from reams.problem import Problem
from reams.replies.code_blocks import code_in

PROMPT = Wording(
    "formalize",
    "Translate the problem into SMT-LIB constraints. "
    "Declare a constant named answer for the value that is asked for.\n\n{question}\n",
)
OPENING_FENCE = "```smt2\n"
EXAMPLES = (
    (
        "A kiln holds 48 tiles. After 3 full firings, 11 tiles crack. How many are sound?",
        "(declare-const fired Real)\n(declare-const answer Real)\n"
        "(assert (= fired (* 48 3)))\n(assert (= answer (- fired 11)))",
    ),
    (
        "Two numbers add up to 31 and differ by 5. What is the larger one?",
        "(declare-const small Real)\n(declare-const answer Real)\n"
        "(assert (= (+ small answer) 31))\n(assert (= (- answer small) 5))",
    ),
)

# The constraints enter as a string literal, so a model's text is never Python.
PROGRAM = """\
import sys
import z3

solver = z3.Solver()
solver.from_string({constraints!r})
if (result := solver.check()) != z3.sat:
    sys.exit(f"Z3 found no solution: {{result}}")
model = solver.model()
named = [constant() for constant in model.decls() if constant.name() == "answer"]
if not named:
    sys.exit("The constraints say nothing of answer.")
value = model[named[0]]
solver.add(named[0] != value)
if solver.check() != z3.unsat:
    sys.exit("Z3 could not show that the answer is the only one.")
print(value.as_decimal(15).rstrip("?") if z3.is_algebraic_value(value) else value)"""


def formalize(problems: Sequence[Problem], tools: Tools) -> AttemptsAndOutcomes:
    form = PROMPT.among(tools.settings.prompts)
    examples = tuple(
        (fill(form, question=question), OPENING_FENCE + constraints + CLOSING_FENCE)
        for question, constraints in EXAMPLES
    )
    calls = tools.ask(
        "code",
        {p: Prompt(fill(form, question=p.question), examples, OPENING_FENCE) for p in problems},
        max_tokens=tools.settings.program_tokens,
        stop=(CLOSING_FENCE,),
    )
    programs = {
        problem: PROGRAM.format(constraints=code_in(call.completion, ("smt2", "smt", "lisp")))
        for problem, call in calls.items()
    }
    return submit(run_programs(programs, tools, calls=[calls]))


METHOD = Method(
    "formalize",
    formalize,
    shard_by="problem",
    title="a translation into constraints",
    summary="The model writes SMT-LIB constraints, and Z3 solves them.",
    family="no program",
    prompts=(PROMPT,),
)
