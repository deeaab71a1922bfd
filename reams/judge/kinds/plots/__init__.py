"""Judge a figure from its geometry, never from its pixels (docs/answers.md)."""

from collections.abc import Mapping, Sequence
from typing import Any

from reams.judge.kinds.plots.spec import read_plot


def judge_plot(spec: Mapping[str, Any], figures: Sequence[Mapping[str, Any]]) -> tuple[bool, str]:
    """Whether one set of axes shows all that `spec` asks for, and why."""
    from reams.judge.kinds.plots.matching import match

    return match(read_plot(spec), figures)


def check_plot(spec: Mapping[str, Any]) -> None:
    """Raise InputError unless the entry and its formulas can be read."""
    from reams.judge.kinds.plots.matching import check

    check(read_plot(spec))


def describe_plot(spec: Mapping[str, Any]) -> str:
    return f"a plot of {read_plot(spec)}"
