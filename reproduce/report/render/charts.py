"""The drawings. Colours are Okabe and Ito's, and no meaning rests on colour alone."""

import io
import re
import warnings
from collections.abc import Mapping, Sequence
from typing import Any

import matplotlib.style
import numpy as np
from matplotlib.figure import Figure as Canvas
from matplotlib.ticker import MaxNLocator

from reproduce.analysis.inference.estimates import Gain, Rate
from reproduce.analysis.measures.curves import Point
from reproduce.report.render.document import Chart
from rl_codet5.arms import PPO

BLUE, GREY = "#0072B2", "#555555"
_COLOURS = (BLUE, "#E69F00", "#009E73", "#D55E00", "#CC79A7", "#56B4E9", "black")
_MARKERS = "osD^vP<X>"
_CLIP = re.compile(rb'(?<=clip-path="url\(#)\w+|(?<=<clipPath id=")\w+')


# The PDF's text width, so that a figure's letters keep their size.
WIDTH_INCHES = 6.6
LONGEST_LABEL = 44

_STYLE = {
    "font.size": 8,
    "axes.titlesize": 8.5,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "legend.frameon": False,
    # A label may be a user's text, in which a dollar sign is a dollar sign.
    "text.parse_math": False,
    "svg.hashsalt": "reams",
    # Text stays text, which can be searched and read aloud.
    "svg.fonttype": "none",
}


def as_svg(figure: Chart) -> bytes:
    """It holds no date, and owes nothing to the user's own matplotlibrc."""
    with matplotlib.style.context(["default", _STYLE]), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing")
        canvas = Canvas(figsize=(WIDTH_INCHES, figure.height), layout="constrained")
        figure.draw(canvas)
        svg = io.BytesIO()
        canvas.savefig(svg, format="svg", metadata={"Date": None, "Creator": None})
    # A clip's name is a hash of its place, whose last bits the layout does not repeat.
    names: dict[bytes, int] = {}
    return _CLIP.sub(lambda name: b"clip%d" % names.setdefault(name[0], len(names)), svg.getvalue())


def _label(text: str, longest: int = LONGEST_LABEL) -> str:
    text = "".join(c if c.isprintable() else " " for c in text)
    return text if len(text) <= longest else f"{text[: longest - 1]}…"


def forest(canvas: Canvas, gains: Mapping[str, Gain], axis: str) -> None:
    """A row for each difference, with its interval."""
    axes = canvas.subplots()
    for y, gain in enumerate(gains.values()):
        axes.plot(100 * gain.value, y, "o", color=BLUE, markersize=4.5, clip_on=False)
        if gain.interval:
            axes.plot(100 * np.array(gain.interval), [y, y], color=BLUE, lw=1.3)
    axes.set_yticks(range(len(gains)), [_label(label) for label in gains])
    axes.set(xlabel=axis, ylim=(len(gains) - 0.4, -0.6))
    axes.axvline(0, color=GREY, lw=0.7, ls="--")
    axes.tick_params(axis="y", length=0)
    axes.spines["left"].set_visible(False)
    axes.grid(axis="x", color="#E8E8E8")


def against_cost(
    canvas: Canvas,
    systems: Mapping[str, Rate],
    lines: Mapping[str, Sequence[Point]],
    published: float | None,
) -> None:
    """The systems, and the same points twice: by tokens, and by looks at the key."""
    widths = [0.95 * len(systems)] * bool(systems) + [3, 1.7]
    *bars, by_tokens, by_looks = canvas.subplots(1, len(widths), sharey=True, width_ratios=widths)
    for place, rate in enumerate(systems.values()):
        low, high = 100 * np.array(rate.interval or (rate.value, rate.value))
        bars[0].bar(place, 100 * rate.value, 0.6, color="#B8C4CC")
        bars[0].plot([place, place], [low, high], color="black", lw=1)
        bars[0].text(place, high + 1, f"{rate.value:.0%}", ha="center", va="bottom", fontsize=7)
        bars[0].set_xticks(range(len(systems)), list(systems), fontsize=6)
    handles = {}
    for index, (label, points) in enumerate(lines.items()):
        style: dict[str, Any] = {"color": _COLOURS[index % len(_COLOURS)], "clip_on": False}
        solved = [100 * point.solved for point in points]
        for axes, cost in ((by_tokens, "tokens"), (by_looks, "looks")):
            spent = [getattr(point, cost) for point in points]
            axes.plot(spent, solved, ".-", lw=1, ms=2.5, **style)
            (handles[_label(label, 28)],) = axes.plot(
                spent[-1], solved[-1], _MARKERS[index % len(_MARKERS)], ms=5, zorder=3, **style
            )
    by_tokens.set(xlabel="Tokens written", xlim=(0, None))
    by_looks.set(xlabel="Looks at the key", xlim=(0, None))
    for axes in canvas.axes:
        axes.set_axisbelow(True)
        axes.grid(axis="y", color="#E8E8E8")
        if published:
            handles["the paper's REAMS"] = axes.axhline(published, color=GREY, lw=0.8, ls="--")
    canvas.axes[0].set_ylabel("Problems solved (%)")
    canvas.legend(
        handles.values(), handles.keys(), loc="outside right center", fontsize=7, labelspacing=0.1
    )


Curve = Mapping[int, float]


def smoothed(curve: Curve, most: int = 25) -> Curve:
    """At most `most` points, each the mean of a block of steps and placed at its last."""
    steps, size = list(curve), -(-len(curve) // most)
    blocks = (steps[start : start + size] for start in range(0, len(steps), size))
    return {block[-1]: float(np.mean([curve[step] for step in block])) for block in blocks}


def curves(
    canvas: Canvas,
    panels: Mapping[str, Mapping[str, Sequence[Curve]]],
    methods: Sequence[str],
    axis: str = "",
) -> None:
    """By panel and method, a line for each seed. With `axis`, the panels share one from zero.

    A line's style follows from its place in `methods`, so charts with the same list agree.
    PPO, the paper's arm, or else the first method, is the one solid line, and lies on top.
    """
    methods = sorted(dict.fromkeys(methods), key=lambda method: method != PPO)
    dashes = ((0, (5, 1, 1, 1, 1, 1)), "--", "-.", ":")
    handles = {}
    columns = min(len(panels), 3)
    grid = canvas.subplots(-(-len(panels) // columns), columns, sharey=bool(axis), squeeze=False)
    for axes, (title, lines) in zip(grid.flat, panels.items(), strict=False):
        for method, seeds in lines.items():
            index = methods.index(method)
            for curve in seeds:
                (handles[_label(method)],) = axes.plot(
                    list(curve),
                    list(curve.values()),
                    color=_COLOURS[index % len(_COLOURS)],
                    linestyle=dashes[index % len(dashes)] if index else "-",
                    linewidth=1 if index else 1.2,
                    zorder=2 if index else 3,
                    marker="." if len(curve) < 15 else "",
                    clip_on=False,
                )
        axes.set_title(title)
        axes.xaxis.set_major_locator(MaxNLocator(5, integer=True, steps=[1, 2, 5]))
        axes.yaxis.set_major_locator(MaxNLocator(4, steps=[1, 2, 5]))
        peaks = [max(max(curve.values()) for curve in seeds) for seeds in lines.values()]
        # An untrained policy's entropy is many times the others', and would flatten them.
        if not axis and axes.dataLim.ymin > 0 and max(peaks) > 10 * min(peaks):
            axes.set(yscale="log", title=f"{title}, log scale")
            axes.yaxis.set(major_formatter="{x:g}", minor_formatter="")
    for axes in grid.flat[len(panels) :]:
        axes.set_axis_off()
    for axes in grid.flat[len(panels) - columns : len(panels)]:
        axes.set_xlabel("Step")
    if axis:
        grid[0, 0].set(ylabel=axis, xlim=(0, None), ylim=(0, max(10, grid[0, 0].get_ylim()[1])))
    canvas.legend(handles.values(), handles.keys(), loc="outside upper center", ncols=5)
