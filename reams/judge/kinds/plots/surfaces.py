"""A surface may be drawn as a mesh, a wire frame, a cloud of dots or a contour map."""

import numpy as np

from reams.judge.kinds.plots.arrays import function_of
from reams.judge.kinds.plots.scene import Mismatch, Rows, Scene, stack
from reams.judge.kinds.plots.spec import Surface

# The largest error in height, as a share of the heights drawn.
HEIGHT_ERROR = 0.02
MOST = 0.97
# Fewer lines or dots than these are a curve on the surface, not the surface.
FEWEST_LINES = 4
FEWEST_DOTS = 100
# Something must be drawn this near to each feature, as a share of the drawing's width.
NEAR = 0.2


def match_surface(surface: Surface, scene: Scene) -> None:
    height = function_of(surface.surface, ["x", "y"])
    ways = [(scene.surfaces, 1, 9), (scene.contours, FEWEST_LINES, 9)]
    if scene.dimensions == 3:
        ways += [(scene.lines, FEWEST_LINES, 9), (scene.dots, 1, FEWEST_DOTS)]
    fault = f"no surface that is drawn is {surface}"
    for traces, fewest_traces, fewest_points in ways:
        if not traces:
            continue
        allowed = HEIGHT_ERROR * np.ptp(stack(traces, 3)[:, 2])
        kept = [
            trace
            for trace in traces
            if (np.abs(height(trace[:, 0], trace[:, 1]) - trace[:, 2]) <= allowed).mean() >= MOST
        ]
        points = stack(kept, 3)
        # One contour of another surface can agree by chance.
        if len(kept) < fewest_traces or len(points) < fewest_points or 2 * len(kept) < len(traces):
            continue
        for x, y in surface.around:
            feature = np.array([[x, y, float(height(np.array(x), np.array(y)))]])
            in_view = scene.in_view(feature[:, :2]).all() and (
                # Contours and coarse meshes stop short of a peak, and so do their axes.
                scene.dimensions == 2
                or abs(feature[0, 2] - scene.view[2].mean()) <= (0.5 + NEAR) * scene.span[2]
            )
            if not (in_view and _surrounds(points[:, :2], feature[0, :2])):
                fault = f"{surface} is not shown all around ({x:g}, {y:g})"
                break
        else:
            return
    raise Mismatch(fault)


def _surrounds(points: Rows, place: Rows) -> bool:
    offsets = (points - place) / np.ptp(points, axis=0)
    distances = np.linalg.norm(offsets, axis=1)
    quadrants = {tuple(signs) for signs in np.sign(offsets[(np.abs(offsets) > 0.05).all(axis=1)])}
    return len(quadrants) == 4 and bool(distances.min() <= NEAR)
