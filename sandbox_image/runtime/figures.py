"""Capture what a program draws with matplotlib, or with SymPy and seaborn through it.

Each figure becomes plain geometry, which the judge reads, and a PNG for people. docs/answers.md
gives the format.
"""

import functools
import io
import math
import warnings
from collections.abc import Callable, Iterator
from typing import Any

import matplotlib.pyplot as plt
import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection, PathCollection, PolyCollection
from matplotlib.contour import ContourSet
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.patches import FancyArrow, FancyArrowPatch, Patch
from matplotlib.quiver import Quiver
from matplotlib.text import Annotation
from mpl_toolkits.mplot3d import Axes3D
from numpy.typing import NDArray

FORMAT = 1
# These keep a figure's record to about a megabyte, and still draw any curve smoothly.
MAX_FIGURES = 8
MAX_AXES = 16
MAX_TRACES = 2_000
MAX_POINTS = 20_000
MAX_TRACE_POINTS = 2_500
PNG_PIXELS = 640
# SymPy's plot_implicit covers a curve with filled specks. Below this share of the view, a
# filled shape is a dot.
SPECK = 0.01

Rows = NDArray[np.float64]
Traces = Iterator[tuple[str, Any]]

_figures: list[Any] = []
_captured: list[tuple[dict[str, Any], bytes]] = []
_clearing = False


def install() -> None:
    """Hook matplotlib, so that a figure outlives `show`, `close` and `clf`."""
    _after(Figure, "__init__", lambda _, figure, *args, **options: _remember(figure))
    # A surface's polygons are private and projected in place, so keep what it was made from.
    _after(Axes3D, "plot_surface", _keep_mesh)
    _after(Axes3D, "plot_trisurf", _keep_mesh)
    _capture_before_clear(Figure)
    _capture_before_clear(Axes)
    plt.show = _show


def collect() -> list[tuple[dict[str, Any], bytes]]:
    """The data and the PNG of each figure on which something was drawn."""
    for figure in _figures:
        _capture(figure)
    found = list(_captured)
    _figures.clear()
    _captured.clear()
    return found


def _after(owner: Any, name: str, note: Callable[..., None]) -> None:
    method = getattr(owner, name)

    @functools.wraps(method)
    def noted(*args: Any, **options: Any) -> Any:
        result = method(*args, **options)
        note(result, *args, **options)
        return result

    setattr(owner, name, noted)


def _remember(figure: Any) -> None:
    # Room for blank ones too: `plt.figure()` before `plt.subplots()` leaves one.
    if len(_figures) < 4 * MAX_FIGURES:
        _figures.append(figure)


def _keep_mesh(surface: Any, _axes: Any, *args: Any, **options: Any) -> None:
    mesh = [*args, *(options[name] for name in "XYZ" if name in options)]
    if len(mesh) >= 2 and hasattr(mesh[0], "triangles"):
        mesh = [mesh[0].x, mesh[0].y, mesh[1]]
    surface.reams_mesh = mesh[:3]


def _capture_before_clear(owner: Any) -> None:
    clear = owner.clear

    @functools.wraps(clear)
    def capture_then_clear(self: Any, *args: Any, **options: Any) -> Any:
        global _clearing
        if _clearing:
            return clear(self, *args, **options)
        _clearing = True
        try:
            # Constructors call `clear` too, before there is anything to ask.
            is_figure = isinstance(self, Figure)
            if is_figure or (hasattr(self, "_children") and self.has_data()):
                figure = self if is_figure else self.figure
                if figure in _figures:
                    _capture(figure)
            return clear(self, *args, **options)
        finally:
            _clearing = False

    owner.clear = capture_then_clear


def _show(*_: Any, block: bool | None = None) -> None:
    """As on a desktop: the windows are closed, and the next plot starts a new figure."""
    if block is not False:
        plt.close("all")


def _capture(figure: Any) -> None:
    if len(_captured) >= MAX_FIGURES:
        return
    with warnings.catch_warnings(), np.errstate(all="ignore"):
        warnings.simplefilter("ignore")
        drawn = [axes for axes in figure.axes if _is_drawn(axes)][:MAX_AXES]
        if drawn:
            data = [_axes_data(axes, len(drawn)) for axes in drawn]
            _captured.append(({"format": FORMAT, "axes": data}, _png(figure)))


def _is_drawn(axes: Any) -> bool:
    is_colorbar = axes.get_label() == "<colorbar>"
    return bool(axes.get_visible() and not is_colorbar and (axes.has_data() or axes.texts))


def _png(figure: Any) -> bytes:
    picture = io.BytesIO()
    try:
        with plt.rc_context({"savefig.bbox": None}):
            figure.savefig(picture, format="png", dpi=PNG_PIXELS / max(figure.get_size_inches()))
    except Exception:
        # A label that cannot be typeset loses the picture, not the data.
        return b""
    return picture.getvalue()


def _axes_data(axes: Any, siblings: int) -> dict[str, Any]:
    """The axes of a figure share its limits equally."""
    most_traces, budget = MAX_TRACES // siblings, MAX_POINTS // siblings
    view = [sorted(axes.get_xlim()), sorted(axes.get_ylim())]
    data: dict[str, Any] = {}
    if axes.name == "3d":
        view.append(sorted(axes.get_zlim()))
    elif axes.name == "polar":
        data["pole"] = float(axes.get_rorigin())
        view = [[data["pole"] - view[1][1], view[1][1] - data["pole"]]] * 2
    data["view"] = [[float(low), float(high)] for low, high in view]

    traces: list[tuple[str, Rows]] = []
    for artist in (*axes.lines, *axes.collections, *axes.patches, *axes.texts):
        if len(traces) >= most_traces:
            break
        try:
            if artist.get_visible():
                traces += _tidy(_traces(artist, axes), axes, np.ptp(view, axis=1))
        except (ValueError, TypeError, AttributeError, IndexError):
            # Dates, symbols and the like have no place on a numeric plane.
            continue

    traces = traces[:most_traces]
    total = sum(min(len(rows), MAX_TRACE_POINTS) for _, rows in traces)
    for kind, rows in traces:
        keep = min(len(rows), MAX_TRACE_POINTS)
        keep = max(min(keep, 2), keep * budget // max(total, budget))
        rows = rows[np.linspace(0, len(rows) - 1, keep).round().astype(int)]
        rounded = [[float(f"{value:.6g}") for value in row] for row in rows.tolist()]
        data.setdefault(kind, []).append(rounded)
    return data


def _tidy(traces: Traces, axes: Any, span: Rows) -> Iterator[tuple[str, Rows]]:
    """Finite Cartesian rows, with lines broken at their gaps."""
    specks = []
    for kind, raw in traces:
        rows = _floats(raw)
        if not rows.size:
            continue
        if axes.name == "polar":
            if kind == "arrows":
                tails, tips = (_unroll(p, axes) for p in (rows[:, :2], rows[:, :2] + rows[:, 2:]))
                rows = np.hstack([tails, tips - tails])
            else:
                rows = np.hstack([_unroll(rows, axes), rows[:, 2:]])
        finite = np.asarray((np.abs(rows) < 1e300).all(axis=1))
        if kind in ("lines", "fills", "contours"):
            pieces = np.split(np.arange(len(rows)), np.flatnonzero(~finite)[: 10 * MAX_TRACES])
        else:
            pieces = [np.arange(len(rows))]
        for piece in pieces:
            part = rows[piece[finite[piece]]]
            if not len(part):
                continue
            if kind == "fills" and (np.ptp(part, axis=0) < SPECK * span).all():
                specks.append(part.mean(axis=0))
            else:
                yield kind, part
    if specks:
        yield "dots", np.array(specks)


def _unroll(rows: Rows, axes: Any) -> Rows:
    """Where polar axes show each point. They never draw a radius through the pole."""
    angle, radius = rows[:, 0], rows[:, 1]
    shown = np.where(radius >= min(axes.get_ylim()), radius - axes.get_rorigin(), math.nan)
    return np.column_stack([shown * np.cos(angle), shown * np.sin(angle)])


def _traces(artist: Any, axes: Any) -> Traces:
    if isinstance(artist, ContourSet):
        yield from _contours(artist)
    elif axes.name == "3d":
        yield from _in_space(artist)
    elif isinstance(artist, Line2D):
        yield from _line(artist, _in_data(artist.get_xydata(), artist.get_transform(), axes))
    elif isinstance(artist, Quiver):
        yield "arrows", _columns(artist.X, artist.Y, artist.U, artist.V)
    elif isinstance(artist, FancyArrow):
        yield "arrows", [[getattr(artist, name) for name in ("_x", "_y", "_dx", "_dy")]]
    elif isinstance(artist, Annotation):
        if artist.arrow_patch and artist.xycoords == artist.anncoords == "data":
            yield "arrows", [[*artist.xyann, *np.subtract(artist.xy, artist.xyann)]]
    elif isinstance(artist, PathCollection):
        yield "dots", artist.get_offsets()
    elif isinstance(artist, LineCollection):
        for path in artist.get_paths()[: 10 * MAX_TRACES]:
            yield "lines", _in_data(path.vertices, artist.get_transform(), axes)
    elif isinstance(artist, PolyCollection):
        for path in artist.get_paths()[:MAX_TRACES]:
            yield "fills", _in_data(path.vertices, artist.get_transform(), axes)
    elif isinstance(artist, Patch) and not isinstance(artist, FancyArrowPatch):
        path = artist.get_path()
        if hasattr(artist, "get_closed"):
            outlines = [_in_data(path.vertices, artist.get_transform(), axes)]
        else:
            # Circles and arcs are splines, flattened at the size at which they are shown.
            shown = artist.get_transform().transform_path(path).to_polygons(closed_only=False)
            outlines = [axes.transData.inverted().transform(outline) for outline in shown]
        for outline in outlines:
            yield "fills" if artist.get_fill() else "lines", outline


def _in_space(artist: Any) -> Traces:
    if hasattr(artist, "reams_mesh"):
        yield "surfaces", _columns(*artist.reams_mesh)
    elif hasattr(artist, "get_data_3d"):
        yield from _line(artist, _columns(*artist.get_data_3d()))
    elif hasattr(artist, "_offsets3d"):
        yield "dots", _columns(*artist._offsets3d)
    elif hasattr(artist, "_segments3d"):
        for segment in artist._segments3d[: 10 * MAX_TRACES]:
            yield "lines", segment


def _line(line: Any, rows: Rows) -> Traces:
    if line.get_linestyle() != "None" and len(rows) > 1:
        yield "lines", rows
    if line.get_marker() not in ("None", "none", "", " ", None):
        yield "dots", rows


def _contours(contours: Any) -> Traces:
    paths = [(path.vertices, path.codes) for path in contours.get_paths()]
    # Drawing a contour in space overwrites its paths with their projections.
    paths = getattr(contours, "_3dverts_and_codes", paths)
    for level, (vertices, codes) in zip(contours.levels, paths, strict=False):
        starts: Any = [] if codes is None else np.flatnonzero(codes == 1)[1:]
        for piece in np.split(vertices[:, :2], starts):
            if contours.filled:
                yield "fills", piece
            else:
                yield "contours", _columns(piece[:, 0], piece[:, 1], level)


def _columns(*values: Any) -> Rows:
    return np.column_stack([c.ravel() for c in np.broadcast_arrays(*map(_floats, values))])


def _floats(values: Any) -> Rows:
    return np.asarray(np.ma.filled(np.ma.asarray(values, dtype=float), np.nan))


def _in_data(points: Any, transform: Any, axes: Any) -> Any:
    """`axhline` and its kin place points by the frame of the axes, not by the data."""
    if transform == axes.transData or not len(points):
        return points
    return (transform - axes.transData).transform(points)
