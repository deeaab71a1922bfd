"""What the attempts show: the libraries that they import, and why they fail."""

import builtins
import re
from collections import Counter
from importlib import import_module

from reams.methods.programs import PLOTTING_IMPORT, SYMPY_IMPORT
from reproduce.analysis.grades.graded_run import Grade, GradedRun
from reproduce.store.records import Record

# A pattern and not a parser, since a program that was cut short still shows its imports.
_IMPORT = re.compile(r"^[ \t]*(?:from +(\w+)[\w.]* +import\b|import +([\w., ]+))", re.MULTILINE)
_PREFILLED = re.compile(f"(?:{re.escape(SYMPY_IMPORT)}|{re.escape(PLOTTING_IMPORT)})+\\Z")
_TAKEN = re.compile(r"^[ \t]*(?:from (?!sympy)\S+ import .*|def \w+)", re.MULTILINE)
_EXCEPTION = re.compile(r"^[\w.]*?(\w*(?:Error|Exception))\b", re.MULTILINE)

_BY_STATUS = {
    "error": "raised an error",
    "syntax_error": "syntax error",
    "timeout": "out of time",
    "limit": "size limit",
}
_BY_VERDICT = {"wrong": "wrong answer", "no_answer": "no answer shown"}


def imports(program: str) -> set[str]:
    named = (name for match in _IMPORT.findall(program) for name in "".join(match).split(","))
    return {found[0] for name in named if (found := re.match(r"\w+", name.strip()))}


def libraries(graded: GradedRun, set_name: str, method: str) -> dict[str, dict[str, int]]:
    """By category: how many of the method's chosen programs use each library."""
    counts: dict[str, Counter[str]] = {}
    for grade in graded.each(set_name, method):
        used = _used(grade.chosen) if grade.chosen else ()
        counts.setdefault(grade.problem.category, Counter()).update(used)
    return {category: dict(sorted(found.items())) for category, found in counts.items()}


def _used(record: Record) -> set[str]:
    """An import that the kit wrote for the model counts only if the program goes on to need it."""
    program = record.program or ""
    given = "".join(_PREFILLED.findall(record.calls[-1].prompt[-200:])) if record.calls else ""
    own = program.removeprefix(given)
    used = imports(own)
    if SYMPY_IMPORT in given:
        called = set(re.findall(r"(?<![\w.])(?<!def )(\w+)\(", own))
        # A name such as `sqrt` may have been taken from elsewhere since.
        called -= {*vars(builtins), *re.findall(r"\w+", " ".join(_TAKEN.findall(own)))}
        for library in {"math", "numpy"} & {*re.findall(r"from (\w+) import \*", own)}:
            called -= {*dir(import_module(library))}
        used |= {"sympy"} if called & {*import_module("sympy").__all__} else set()
    return used | ({"matplotlib"} if PLOTTING_IMPORT in given and "plt." in own else set())


def exception_of(record: Record) -> str:
    raised = _EXCEPTION.findall(record.stderr)
    return str(raised[-1]) if raised else "an error"


def cause_of(grade: Grade) -> str:
    """Why a problem is not solved, from the attempt that the method chose."""
    if grade.chosen is None:
        return "abstained"
    if grade.verdict != "no_answer":
        return _BY_VERDICT.get(grade.verdict, grade.verdict)
    if grade.chosen.calls and (finish := grade.chosen.calls[-1].finish) != "stop":
        return "filtered" if finish == "filtered" else "cut short"
    return _BY_STATUS.get(grade.chosen.status or "ok", "no answer shown")
