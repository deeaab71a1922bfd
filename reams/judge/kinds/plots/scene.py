"""One set of axes, read from figure data. A program may have written that data itself."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

Rows = NDArray[np.float64]
Flags = NDArray[np.bool_]

FORMAT = 1
# A little above what the sandbox's capture writes.
MAX_FIGURES = 8
MAX_AXES = 16
MAX_TRACES = 2_000
MAX_POINTS = 25_000
LARGEST = 1e300


class Mismatch(Exception):
    """Says what the figure lacks."""


@dataclass(frozen=True)
class Scene:
    view: Rows
    """The low and high limit of each axis."""
    lines: tuple[Rows, ...]
    dots: tuple[Rows, ...]
    fills: tuple[Rows, ...]
    contours: tuple[Rows, ...]
    """Rows of x, y and level."""
    arrows: tuple[Rows, ...]
    """Rows of x, y, dx and dy."""
    surfaces: tuple[Rows, ...]
    pole: float = 0.0
    """The radius at the centre of polar axes."""

    @property
    def dimensions(self) -> int:
        return len(self.view)

    @property
    def span(self) -> Rows:
        return self.view[:, 1] - self.view[:, 0]

    def in_view(self, points: Rows) -> Flags:
        view = self.view[: points.shape[1]]
        margin = 0.005 * self.span[: points.shape[1]]
        inside = (points >= view[:, 0] - margin) & (points <= view[:, 1] + margin)
        return np.asarray(inside.all(axis=1))


def stack(traces: Sequence[Rows], width: int) -> Rows:
    return np.vstack([np.empty((0, width)), *traces])


def unstack(flags: Flags, traces: Sequence[Rows]) -> list[Flags]:
    """The flags of stacked traces, trace by trace. One pass over all is far quicker than many."""
    return np.split(flags, np.cumsum([len(trace) for trace in traces], dtype=int))[:-1]


def read_scenes(figures: Sequence[Mapping[str, Any]]) -> list[Scene]:
    try:
        _require(len(figures) <= MAX_FIGURES)
        return [scene for figure in figures for scene in _figure(figure)]
    except (ValueError, TypeError, KeyError, AttributeError, OverflowError):
        raise Mismatch("the figure's data is malformed or too large") from None


def _figure(figure: Mapping[str, Any]) -> list[Scene]:
    _require(figure["format"] == FORMAT and len(figure["axes"]) <= MAX_AXES)
    return [_scene(axes, len(figure["axes"])) for axes in figure["axes"]]


def _scene(axes: Mapping[str, Any], siblings: int) -> Scene:
    _require(len(axes["view"]) in (2, 3))
    view = _rows(axes["view"], 2)
    _require(bool((view[:, 0] < view[:, 1]).all()))
    size = len(view)
    widths = {"lines": size, "dots": size, "fills": size, "contours": 3, "arrows": 4, "surfaces": 3}
    traces = [trace for kind in widths for trace in axes.get(kind, ())]
    _require(len(traces) * siblings <= MAX_TRACES)
    _require(sum(map(len, traces)) * siblings <= MAX_POINTS)
    read = {
        kind: tuple(_rows(trace, width) for trace in axes.get(kind, ()))
        for kind, width in widths.items()
    }
    return Scene(view, pole=float(axes.get("pole", 0)), **read)


def _rows(rows: Any, width: int) -> Rows:
    _require(len(rows) > 0 and all(len(row) == width for row in rows))
    _require(all(type(value) in (int, float) for row in rows for value in row))
    array = np.array(rows, dtype=float)
    _require(bool((np.abs(array) <= LARGEST).all()))
    return array


def _require(holds: bool) -> None:
    if not holds:
        raise ValueError
