"""What the attempts show: the libraries that they import, why they fail, and what they cost."""

import builtins
import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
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


@dataclass(frozen=True)
class Failures:
    """Under the method's first seed."""

    set: str
    method: str
    n: int
    causes: dict[str, int]
    """The commonest first."""


@dataclass(frozen=True)
class Stage:
    """The replies of one model to one method's first tries, or to its retries, under all seeds."""

    set: str
    method: str
    retry: bool
    role: str
    replies: int
    cut_off: int
    """They reached the token limit, or the model's context had no room for them."""
    looping: int
    timed_out: int
    """The program that this reply held ran out of time."""


@dataclass(frozen=True)
class Cost:
    """Means for one problem. A first stage that methods share is charged to each."""

    set: str
    method: str
    n: int
    tokens: float
    prompt_tokens: float
    model_seconds: float
    program_seconds: float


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


def failures(graded: GradedRun) -> tuple[Failures, ...]:
    found = []
    for set_name in graded.sets:
        for method in graded.methods(set_name):
            grades = list(graded.each(set_name, method))
            causes = Counter(cause_of(grade) for grade in grades if not grade.solved)
            found.append(Failures(set_name, method, len(grades), dict(causes.most_common())))
    return tuple(found)


def stages(graded: GradedRun) -> tuple[Stage, ...]:
    """A first try that is zero-shot's is counted there, if zero-shot ran."""
    found = []
    for set_name, method in graded.grades:
        shared = graded.contains(method, "zero-shot") and (set_name, "zero-shot") in graded.grades
        ends: dict[tuple[bool, str], list[tuple[str, bool]]] = {}
        for record in (r for grade in graded.every(set_name, method) for r in grade.attempts):
            for call in record.calls if record.attempt or not shared else ():
                slow = record.status == "timeout" and call is record.calls[-1]
                ends.setdefault((record.attempt > 0, call.role), []).append((call.finish, slow))
        for (retry, role), replies in ends.items():
            count = Counter(finish for finish, _ in replies)
            cut_off, looping = count["length"] + count["context"], count["repetition"]
            late = sum(slow for _, slow in replies)
            found.append(Stage(set_name, method, retry, role, len(replies), cut_off, looping, late))
    return tuple(found)


def cost(graded: GradedRun, set_name: str, method: str, among: Sequence[str]) -> Cost:
    grades = [by_id[name] for by_id in graded.grades[set_name, method].values() for name in among]
    attempts = [record for grade in grades for record in grade.attempts]
    calls = [call for record in attempts for call in record.calls]
    return Cost(
        set_name,
        method,
        len(among),
        sum(call.tokens for call in calls) / len(grades),
        sum(call.prompt_tokens for call in calls) / len(grades),
        sum(call.seconds for call in calls) / len(grades),
        sum(record.seconds for record in attempts) / len(grades),
    )


def costs(graded: GradedRun) -> tuple[Cost, ...]:
    """On the benchmark, each method on its own problems."""
    name = graded.benchmark or ""
    samples = {method: graded.shared(name, [method]) for method in graded.methods(name)}
    return tuple(cost(graded, name, method, among) for method, among in samples.items() if among)
