"""Look for one set of axes that shows all that a plot answer asks for."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from reams.base.errors import InputError
from reams.judge.kinds.plots.curves import (
    Curve,
    curves_of,
    is_straight,
    match_curve,
    match_region,
    sort_traces,
)
from reams.judge.kinds.plots.fields import direction_of, match_field, match_slopes
from reams.judge.kinds.plots.scene import Mismatch, Rows, Scene, read_scenes, stack
from reams.judge.kinds.plots.spec import (
    Plot,
    Point,
    Region,
    SlopeField,
    Surface,
    Traced,
    VectorField,
    read_plot,
)
from reams.judge.kinds.plots.surfaces import match_surface

# A mark is at a point within this share of the view, or of the point's distance from the origin
# (at least 1) if that is less.
AT_POINT = 0.02


def judge_plot(spec: Mapping[str, Any], figures: Sequence[Mapping[str, Any]]) -> tuple[bool, str]:
    """Whether one set of axes shows all that `spec` asks for, and why."""
    plot = read_plot(spec)
    try:
        scenes = read_scenes(figures)
    except Mismatch as mismatch:
        return False, str(mismatch)
    if not scenes:
        return False, f"a plot of {plot} is asked for, and nothing was drawn"
    with np.errstate(all="ignore"):
        curves = _curves(plot)
        # The last figure is the likeliest answer, so its faults are reported on a tie.
        faults = min((_faults(plot, curves, scene) for scene in reversed(scenes)), key=len)
    return (False, faults[0]) if faults else (True, f"the figure shows {plot}")


def check_plot(spec: Mapping[str, Any]) -> None:
    """Raise InputError unless the entry and its formulas can be read."""
    plot = read_plot(spec)
    for shape in plot.draws:
        if isinstance(shape, Surface):
            direction_of([shape.surface])
        elif isinstance(shape, SlopeField):
            direction_of([shape.slope])
        elif isinstance(shape, VectorField):
            direction_of(shape.field)
    with np.errstate(all="ignore"):
        for curve in _curves(plot):
            defined = all(np.isfinite(curve.stretch(span)).all() for span in curve.show)
            if not (defined and curve.size.all()):
                raise InputError(
                    f"A plot answer asks for {curve.name}, which is not a real curve all over "
                    "its `show` range. Narrow the range, or fix the formula."
                )


def _curves(plot: Plot) -> list[Curve]:
    shapes = (
        s for s in plot.draws if not isinstance(s, Point | Surface | VectorField | SlopeField)
    )
    return [curve for shape in shapes for curve in curves_of(shape)]


def _faults(plot: Plot, curves: Sequence[Curve], scene: Scene) -> list[str]:
    kept, stray = sort_traces(curves, scene)
    faults = []
    for shape in plot.draws:
        try:
            if isinstance(shape, Point):
                if not _at(_marks(scene, with_lines=True), shape, scene).any():
                    raise Mismatch(f"nothing in view marks {shape}")
            elif isinstance(shape, Surface):
                match_surface(shape, scene)
            elif isinstance(shape, VectorField):
                match_field(shape, scene, plot.others)
            elif isinstance(shape, SlopeField):
                match_slopes(shape, scene, plot.others)
            elif isinstance(shape, Region):
                match_region(shape, kept, scene)
            else:
                match_curve(curves_of(shape)[0], kept, scene)
        except Mismatch as mismatch:
            faults.append(str(mismatch))

    points = [shape for shape in plot.draws if isinstance(shape, Point)]
    if len(points) == len(plot.draws):
        marks = _marks(scene, with_lines=False)
        marks = marks[~np.any([_at(marks, point, scene) for point in points], axis=0)]
        if len(marks) > plot.others:
            faults.append(f"other points are marked too ({len(marks)}), so none is the answer")
    elif all(isinstance(shape, Traced | Region | Point) for shape in plot.draws):
        lines = [trace.points for trace in stray if trace.kind == "line"]
        rivals = sum(not is_straight(line, scene) for line in lines)
        if rivals > plot.others:
            faults.append(f"other curves are drawn too ({rivals}), so none is the answer")
    return faults


def _marks(scene: Scene, *, with_lines: bool) -> Rows:
    """Dots, the tips of arrows, and the far ends of plain strokes, which also draw vectors."""
    if scene.dimensions != 2:
        return stack([], 2)
    tips = [arrows[:, :2] + arrows[:, 2:] for arrows in scene.arrows]
    ends = [line[1:] for line in scene.lines if with_lines and len(line) == 2]
    marks = stack([*scene.dots, *tips, *ends], 2)
    return marks[scene.in_view(marks)]


def _at(marks: Rows, point: Point, scene: Scene) -> Any:
    allowed = AT_POINT * np.minimum(scene.span[:2], max(1.0, *np.abs(point.point)))
    return (np.abs(marks - point.point) <= allowed).all(axis=1)
