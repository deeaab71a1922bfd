"""Curves and regions: what is drawn lies on the curve, and covers the stretch that matters."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from scipy.spatial import KDTree

from reams.judge.kinds.plots.arrays import function_of
from reams.judge.kinds.plots.scene import Flags, Mismatch, Rows, Scene, stack, unstack
from reams.judge.kinds.plots.spec import Graph, Parametric, Polar, Region, Span

# A vertex is on a curve within this share of the curve's own size, so that no choice of view
# can hide a wrong formula.
ON_CURVE = 0.01
# Contours and SymPy's implicit plots are found on a grid, to this share of the view.
GRID_ERROR = 0.003
# The share of a trace's vertices that must be on the curve. A pole or a jump may spoil a few.
MOST = 0.97
# Chords and scattered dots may leave the curve by this share of the view.
GAP = 0.025
# With `detail`: the least share of the view that the shown stretch fills, about four pixels,
# and the widest gap, as a share of the stretch.
LEGIBLE = 0.01
DETAIL_GAP = 0.15
# A drawing may stop short of either end, or shade past it, by this share of the range.
SLACK = 0.03


@dataclass(frozen=True)
class Curve:
    name: str
    at: Callable[[Rows], Rows]
    """The points at some values of the variable."""
    axis: int | None
    """The coordinate that is the variable itself, if one is."""
    show: Sequence[Span]
    domain: Span | None = None
    detail: bool = False

    def stretch(self, span: Span) -> Rows:
        return self.at(np.linspace(span[0], span[1], 200))

    @cached_property
    def centre(self) -> Rows:
        return np.asarray(self.stretch(self.show[0]).mean(axis=0))

    @cached_property
    def size(self) -> Rows:
        size = np.ptp(self.stretch(self.show[0]), axis=0)
        return np.asarray(np.where(size > 1e-9 * size.max(), size, size.max()))

    @cached_property
    def _samples(self) -> Any:
        assert self.domain is not None
        points = self.at(np.linspace(*self.domain, 60_000)) / self.size
        return KDTree(points[np.isfinite(points).all(axis=1)])

    def holds(self, points: Rows, blur: Rows) -> Flags:
        """Which points are on the curve, each to within its own blur."""
        away = np.abs(points - self.centre)
        if self.axis is None:
            distance = self._samples.query(np.clip(points / self.size, -1e100, 1e100))[0]
            allowed = ON_CURVE * (1 + np.linalg.norm(away / self.size, axis=1))
            return np.asarray(distance <= allowed + (blur / self.size).max(axis=1))
        # Where the curve is steep, a small error along the axis is a large one across it.
        values, step = points[:, self.axis], (ON_CURVE * self.size + blur)[:, self.axis]
        near = [values + step * share for share in (-1, -0.5, 0, 0.5, 1)]
        if self.domain is not None:
            near = [np.clip(shifted, *self.domain) for shifted in near]
        reached = np.array([self.at(shifted) for shifted in near])
        allowed = ON_CURVE * (self.size + away) + blur
        low, high = np.fmin.reduce(reached) - allowed, np.fmax.reduce(reached) + allowed
        return np.asarray(((low <= points) & (points <= high)).all(axis=1))


@dataclass(frozen=True)
class DrawnPath:
    kind: str
    points: Rows


def curves_of(shape: Graph | Parametric | Polar | Region) -> list[Curve]:
    if isinstance(shape, Region):
        return [Curve(f"y = {y}", _path(("x", y), "x"), 0, [shape.show]) for y in shape.region]
    axis: int | None
    if isinstance(shape, Graph):
        at, axis = _path(("x", shape.graph), "x"), 0
    elif isinstance(shape, Parametric):
        at, axis = _path(shape.curve, "t"), shape.curve.index("t") if "t" in shape.curve else None
    else:
        at, axis = _path([f"({shape.polar})*{f}(theta)" for f in ("cos", "sin")], "theta"), None
    return [Curve(str(shape), at, axis, shape.show, shape.domain, shape.detail)]


def _path(formulas: Sequence[str], variable: str) -> Callable[[Rows], Rows]:
    functions = [function_of(formula, [variable]) for formula in formulas]
    return lambda t: np.column_stack([np.broadcast_to(f(t), t.shape) for f in functions])


def sort_traces(curves: Sequence[Curve], scene: Scene) -> tuple[list[DrawnPath], list[DrawnPath]]:
    """The traces that keep to the curves, and those that do not.

    The curves are taken together, because a shaded region's outline follows two of them.
    """
    traces = [DrawnPath("line", points) for points in scene.lines]
    traces += [DrawnPath("fill", points) for points in scene.fills]
    traces += [DrawnPath("dots", points) for points in scene.dots]
    if scene.dimensions == 2:
        traces += [DrawnPath("contour", points[:, :2]) for points in scene.contours]
    curves = [curve for curve in curves if len(curve.size) == scene.dimensions]
    kept: list[DrawnPath] = []
    stray: list[DrawnPath] = []
    for trace, *on in zip(traces, *(_on(curve, traces, scene) for curve in curves), strict=True):
        (kept if on and np.any(on, axis=0).mean() >= MOST else stray).append(trace)
    return kept, stray


def _on(curve: Curve, traces: Sequence[DrawnPath], scene: Scene) -> list[Flags]:
    points = [trace.points for trace in traces]
    gridded = [trace.kind in ("contour", "dots") for trace in traces]
    blur = GRID_ERROR * np.outer(np.repeat(gridded, list(map(len, points))), scene.span)
    return unstack(curve.holds(stack(points, scene.dimensions), blur), points) if traces else []


def match_curve(curve: Curve, traces: Sequence[DrawnPath], scene: Scene) -> None:
    if len(curve.size) != scene.dimensions:
        raise Mismatch(f"{curve.name} needs {len(curve.size)} axes")
    starts, ends = [], []
    for trace, on in zip(traces, _on(curve, traces, scene), strict=True):
        if trace.kind == "dots":
            starts.append(trace.points[on])
            ends.append(trace.points[on])
        else:
            starts.append(trace.points[:-1][on[:-1] & on[1:]])
            ends.append(trace.points[1:][on[:-1] & on[1:]])
    start, end = stack(starts, scene.dimensions), stack(ends, scene.dimensions)
    if not len(start):
        fault = f"nothing drawn follows {curve.name}"
        if scene.pole:
            fault += f": the polar axes put r = {scene.pole:.3g} at the pole, which distorts it"
        raise Mismatch(fault)
    faults = [_uncovered(curve, span, start, end, scene) for span in curve.show]
    if all(faults):
        low, high = curve.show[0]
        raise Mismatch(f"{curve.name}, from {low:g} to {high:g}, {faults[0]}")


def _uncovered(curve: Curve, span: Span, start: Rows, end: Rows, scene: Scene) -> str | None:
    targets = curve.stretch(span)
    gap = GAP * scene.span
    if curve.detail or curve.axis is None:
        gap = np.minimum(gap, DETAIL_GAP * curve.size)
    if curve.axis is not None:
        values, slack = np.vstack([start, end])[:, curve.axis], SLACK * (span[1] - span[0])
        if values.min() > span[0] + slack or values.max() < span[1] - slack:
            return "is drawn only in part"
    if not scene.in_view(targets).all():
        return "is not all in view"
    if curve.detail and (curve.size < LEGIBLE * scene.span).any():
        return "is too small in this view for its features to be seen"
    start, step = start / gap, (end - start) / gap
    lengths = np.maximum((step**2).sum(axis=1), 1e-300)
    for target in targets / gap:
        along = np.clip(((target - start) * step).sum(axis=1) / lengths, 0, 1)
        if not (((start + along[:, None] * step - target) ** 2).sum(axis=1) <= 1).any():
            return "is drawn only in part, or through too few points"
    return None


def match_region(region: Region, traces: Sequence[DrawnPath], scene: Scene) -> None:
    """Both edges are drawn. Shading may be left out, but must be right if it is there."""
    for edge, formula in zip(curves_of(region), region.region, strict=True):
        if formula != "0":  # The x-axis needs no drawing.
            match_curve(edge, traces, scene)
    low, high = region.show
    shaded = stack([trace.points for trace in traces if trace.kind == "fill"], 2)[:, 0]
    if scene.fills and not (
        len(shaded)
        and abs(shaded.min() - low) <= 2 * SLACK * (high - low)
        and abs(shaded.max() - high) <= 2 * SLACK * (high - low)
    ):
        raise Mismatch(f"the shading is not {region}, from {low:g} to {high:g}")


def is_straight(points: Rows, scene: Scene) -> bool:
    """Axes, asymptotes and other guides are straight."""
    shown = np.clip((points - points[0]) / scene.span, -1e100, 1e100)
    return len(points) < 3 or bool(np.linalg.svd(shown, compute_uv=False)[1] < 1e-3)
