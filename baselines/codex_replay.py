"""Run the programs that Drori et al. (2022) published from Codex, with no model.

They ran them in a notebook, so each is run twice: as a plain script, like any model's program
here, and as a notebook's cell (docs/results.md).
"""

from collections.abc import Callable, Sequence
from functools import partial

from reams.methods.algorithm1 import submit
from reams.methods.interface import AttemptsAndOutcomes, Method, Tools
from reams.methods.programs import run_programs
from reams.problem import Problem
from reams.sandbox.notebook import as_notebook_cell


def replay(
    prepare: Callable[[str], str], problems: Sequence[Problem], tools: Tools
) -> AttemptsAndOutcomes:
    programs = {problem: prepare(tools.published_program(problem)) for problem in problems}
    return submit(run_programs(programs, tools))


def _replaying(name: str, prepare: Callable[[str], str], how: str) -> Method:
    summary = f"Codex's programs, published because they worked, run as {how}."
    run = partial(replay, prepare)
    return Method(name, run, roles=(), shard_by="problem", replays=True, summary=summary)


AS_SCRIPT = _replaying("codex-replay", str, "scripts")
AS_NOTEBOOK = _replaying("codex-replay-notebook", as_notebook_cell, "notebook cells")
