"""The REAMS algorithm, with the problems, models, sandbox and judge that it needs.

The names in `__all__` and `reams.rewards` are public (docs/methods.md, docs/library.md).
Everything else is internal.
"""

from importlib import import_module
from importlib.util import find_spec
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from reams.base.errors import ReamsError
    from reams.judge import Judgement, grade
    from reams.methods.interface import Attempt, Method, Outcome, Settings, Tools
    from reams.methods.programs import write_programs
    from reams.methods.solve import Solution, solve
    from reams.models.model import Completion, Model, Prompt, Request
    from reams.problem import Problem
    from reams.sandbox.execution import Execution
    from reams.sandbox.shared import execute
    from reams.sandbox.tool import PythonTool

__all__ = [
    "Attempt",
    "Completion",
    "Execution",
    "Judgement",
    "Method",
    "Model",
    "Outcome",
    "Problem",
    "Prompt",
    "PythonTool",
    "ReamsError",
    "Request",
    "Settings",
    "Solution",
    "Tools",
    "execute",
    "grade",
    "solve",
    "write_programs",
]

# The lightest come first, since each is imported until the name is found.
_HOMES = (
    "base.errors",
    "problem",
    "judge",
    "sandbox.shared",
    "sandbox.tool",
    "models.model",
    "methods.interface",
    "methods.programs",
    "methods.solve",
)
if not find_spec("reams.methods"):
    # This is reams-grader.
    __all__ = ["Execution", "Judgement", "Problem", "PythonTool", "ReamsError", "execute", "grade"]


def __getattr__(name: str) -> object:
    """Import on first use, so that `reams --help` is instant and `grade` needs no model."""
    if name == "rewards":
        return import_module("reams.rewards")
    if name not in __all__:
        hint = "" if "solve" in __all__ else ". reams-grader has only the judge and the sandbox"
        raise AttributeError(f"module 'reams' has no attribute {name!r}{hint}")
    modules = (import_module(f"reams.{home}") for home in _HOMES)
    return next(getattr(module, name) for module in modules if hasattr(module, name))
