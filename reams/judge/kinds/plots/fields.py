"""A field may be drawn as arrows, short slope marks, streamlines or solution curves."""

from collections.abc import Callable, Sequence
from dataclasses import replace

import numpy as np

from reams.judge.kinds.plots.arrays import function_of
from reams.judge.kinds.plots.scene import Flags, Mismatch, Rows, Scene, stack, unstack
from reams.judge.kinds.plots.spec import SlopeField, VectorField

# Angles as the view shows them, in radians. An arrow or a mark is computed from the formula;
# a curve is integrated, often from a coarse grid.
MARK_ERROR = 0.03
CURVE_ERROR = 0.12
# The share of a curve's steps, and of all marks or curves, that must follow the field.
MOST = 0.85
FEWEST_MARKS = 25
FEWEST_CURVES = 3
# Steps shorter than this share of the view have no direction left after rounding.
SHORTEST = 1e-4

Direction = Callable[[Rows], Rows]


def direction_of(formulas: Sequence[str]) -> Direction:
    functions = [function_of(formula, ["x", "y"]) for formula in formulas]
    return lambda points: np.column_stack(
        [np.broadcast_to(f(points[:, 0], points[:, 1]), len(points)) for f in functions]
    )


def match_field(field: VectorField, scene: Scene, others: int) -> None:
    points = _following(direction_of(field.field), scene, others, directed=True)
    if not len(points):
        raise Mismatch(f"no arrows or curves follow {field}")
    for place in np.array(field.around):
        offsets = (points - place) / scene.span
        quadrants = {tuple(s) for s in np.sign(offsets[(np.abs(offsets) > 0.01).all(axis=1)])}
        if len(quadrants) < 4:
            raise Mismatch(f"{field} is not shown all around ({place[0]:g}, {place[1]:g})")


def match_slopes(field: SlopeField, scene: Scene, others: int) -> None:
    direction = direction_of(("1", field.slope))
    points = _following(direction, scene, others, directed=False)
    if not len(points) and scene.dimensions == 2:
        # Time may run up the page.
        scene = _transposed(scene)
        points = _following(direction, scene, others, directed=False)
    if not len(points):
        raise Mismatch(f"no marks or curves follow {field}")
    levels, heights = np.sort(field.levels), points[:, 1]
    clear = (np.abs(heights[:, None] - levels) > 0.005 * scene.span[1]).all(axis=1)
    if len(set(np.searchsorted(levels, heights[clear]))) <= len(levels):
        raise Mismatch(f"{field} are not shown on both sides of each equilibrium")


def _transposed(scene: Scene) -> Scene:
    return replace(
        scene,
        view=scene.view[::-1],
        lines=tuple(line[:, ::-1] for line in scene.lines),
        arrows=tuple(arrows[:, [1, 0, 3, 2]] for arrows in scene.arrows),
    )


def _following(direction: Direction, scene: Scene, others: int, *, directed: bool) -> Rows:
    """The places in view at which the drawing follows the field."""
    if scene.dimensions != 2:
        return stack([], 2)

    def agree(start: Rows, step: Rows, error: float, shares: Sequence[float]) -> Flags:
        shown = (step / scene.span) @ (1, 1j)
        fields = [direction(start + share * step) / scene.span @ (1, 1j) for share in shares]
        angles = np.where(np.array(fields) == 0, np.nan, np.abs(np.angle(shown * np.conj(fields))))
        if not directed:
            angles = np.minimum(angles, np.pi - angles)
        return np.asarray((angles <= error).any(axis=0))

    found = []
    arrows = stack(scene.arrows, 4)
    arrows = arrows[arrows[:, 2:].any(axis=1)]
    marks = stack([np.hstack([p[0], p[1] - p[0]]) for p in scene.lines if len(p) == 2], 4)
    # An arrow gives the field at its foot; a mark may be centred on its place.
    for strokes, shares in ((arrows, (0,)), (marks, (0, 0.5))):
        right = agree(strokes[:, :2], strokes[:, 2:], MARK_ERROR, shares)
        if right.sum() >= FEWEST_MARKS and right.mean() >= MOST:
            found.append(strokes[right, :2])

    lines = [line for line in scene.lines if len(line) > 2]
    starts = [line[:-1] for line in lines]
    start, step = stack(starts, 2), stack([np.diff(line, axis=0) for line in lines], 2)
    seen = unstack(
        scene.in_view(start) & (np.abs(step) > SHORTEST * scene.span).any(axis=1), starts
    )
    follows = unstack(agree(start, step, CURVE_ERROR, (0, 0.5, 1)), starts)
    curves = [
        line
        for line, shown, along in zip(lines, seen, follows, strict=True)
        if shown.any() and along[shown].mean() >= MOST
    ]
    strays = sum(bool(shown.any()) for shown in seen) - len(curves)
    if len(curves) >= FEWEST_CURVES and strays <= max(others, (1 - MOST) * (len(curves) + strays)):
        found += curves
    points = stack(found, 2)
    return points[scene.in_view(points)]
