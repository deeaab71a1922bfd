"""What running a program gives."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Literal, Protocol

Status = Literal["ok", "syntax_error", "error", "timeout", "limit"]


@dataclass(frozen=True)
class Figure:
    """A figure that a program drew."""

    data: Mapping[str, Any]
    """Its curves, surfaces and fields, as JSON values. The judge reads only these."""
    png: bytes = b""


@dataclass(frozen=True)
class Execution:
    status: Status
    stdout: str = ""
    stderr: str = ""
    seconds: float = 0.0
    figures: tuple[Figure, ...] = ()


class Sandbox(Protocol):
    def run(self, programs: Sequence[str]) -> list[Execution]:
        """Run each program as a script, several at once, and return the results in order."""
