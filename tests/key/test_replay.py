import pytest

from baselines.codex_replay import AS_NOTEBOOK, AS_SCRIPT
from reams.base.errors import InputError
from reams.methods.interface import Attempt, Outcome, Tools
from reams.problem import Problem
from reams.sandbox.notebook import as_notebook_cell
from reproduce.store.journal import RunOnce

# Each program, with what it shows as a script (None where it fails) and as a notebook's cell.
PROGRAMS = {
    "print(2 + 3)": ("5\n", "5\n"),
    "a = 2\na + 3  # the sum": ("", "5\n"),
    "a = 'é'; (len(a) +\n  4)": ("", "5\n"),
    "a = 2\na + 3;": ("", ""),
    "def f():\n    print(5)\nf()": ("5\n", "5\n"),
    "def f():\n    return 5": ("", ""),
    "print(int(np.sqrt(25)), stats.norm.cdf(0))": (None, "5 0.5\n"),
    "solve(Symbol('x') - 5)": (None, "[5]\n"),
    "%matplotlib inline\nprint(5)": (None, "5\n"),
    "get_ipython().run_line_magic('matplotlib', 'inline')\nprint(5)": (None, "5\n"),
    "import matplotlib.pyplot as plt\nplt.plot([1, 5])": ("", ""),
    "print(undefined)": (None, None),
    "print 5": (None, None),
    "": ("", ""),
}
PROBLEMS = [Problem(program, "") for program in PROGRAMS]


class Counting:
    def __init__(self, sandbox):
        self.sandbox, self.ran = sandbox, []

    def run(self, programs):
        self.ran += programs
        return self.sandbox.run(programs)


def tools(sandbox, **granted):
    return Tools(model=None, sandbox=sandbox, same_answer=None, **granted)


def test_each_program_is_replayed_both_ways_and_run_once(sandbox):
    counting = Counting(sandbox)
    once = RunOnce(counting, {})
    for way, method in enumerate((AS_SCRIPT, AS_NOTEBOOK)):
        steps = list(method.run(PROBLEMS, tools(once, published_program=lambda p: p.id)))
        attempts = [step for step in steps if isinstance(step, Attempt)]
        shown = {a.problem.id: a.output if a.execution.status == "ok" else None for a in attempts}
        assert shown == {program: outputs[way] for program, outputs in PROGRAMS.items()}
        assert steps[1::2] == [Outcome(problem, 0) for problem in PROBLEMS]
        assert {attempt.program for attempt in attempts} <= set(counting.ran)
    assert len(counting.ran) == len(set(counting.ran))


@pytest.mark.parametrize(
    "program", ["import numpy as np\nprint(np.pi)\n", "def f(sp):\n    return sp\nprint(f(1))"]
)
def test_a_script_that_needs_nothing_is_unchanged(program):
    assert as_notebook_cell(program) == program


def test_no_other_method_is_given_the_published_programs():
    with pytest.raises(InputError, match="Only the replay"):
        tools(None).published_program(Problem("mine", ""))
