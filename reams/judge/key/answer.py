"""An answer, read and ready to compare with."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

from reams.judge.kinds.spelled import Spelling
from reams.judge.kinds.word_answers import Word
from reams.judge.values.tree import Node, Verbatim

_NO_VALUE = Verbatim("")

FORMULAS = ("expression", "antiderivative", "family", "series", "equation")


@dataclass(frozen=True)
class Answer:
    kind: str
    text: str = ""
    """The value as it was written; for an unjudgeable answer, the reason."""
    value: Node = _NO_VALUE
    names: tuple[str, ...] = ()
    tolerance: float | None = None
    units: tuple[str, ...] = ()
    needs_unit: bool = False
    needs_name: bool = False
    optional: bool = False
    strict: bool = True
    """Its decimals are exact, and arithmetic must be finished even in a box."""
    children: tuple["Answer", ...] = ()
    """The parts, the alternatives, or a property's unknowns."""
    conditions: tuple[Node, ...] = ()
    word: Word | None = None
    spellings: tuple[Spelling, ...] = ()
    brackets: str = ""
    """Those of a pair that may as well be an interval. An output's box must have the same."""
    options: Mapping[str, Any] = field(default_factory=dict)
    """The entry itself, for the fields that only one kind reads."""


def kinds_in(answer: Answer) -> set[str]:
    return {answer.kind}.union(*map(kinds_in, answer.children))


def show(answer: Answer) -> str:
    match answer.kind:
        case "any":
            return show(answer.children[0])
        case "parts":
            return "; ".join(_show_part(part) for part in answer.children if not part.optional)
        case "plot":
            from reams.judge.kinds.plots.spec import read_plot

            return f"a plot of {read_plot(answer.options)}"
        case "unjudgeable":
            return f"not judgeable: {answer.text}"
        case "property":
            return f"any with {', '.join(answer.options['conditions'])}, such as {answer.text}"
        case "decomposition":
            form = answer.options["form"]
            name = "diagonalization" if form == "diagonal" else f"{form.upper()} decomposition"
            return f"any {name} of {answer.text}"
    template = {
        "eigen": "the eigenvalues and eigenvectors of {}",
        "series": "the power series of {}",
        "antiderivative": "{}, up to a constant",
        "direction": "a multiple of {}",
        "line": "the line {}",
    }.get(answer.kind, "{}")
    unit = answer.units[0] if answer.units and answer.units[0] not in answer.text else ""
    return f"{template.format(answer.text)} {unit}".strip()


def _show_part(part: Answer) -> str:
    is_named = part.names and part.kind not in ("word", "plot", "eigen")
    return f"{part.names[0]}: {show(part)}" if is_named else show(part)
