"""Real programs draw right and wrong plots of each kind in the real sandbox."""

import pytest

from reams.judge.kinds.plots.matching import judge_plot

HEAD = """\
import matplotlib.pyplot as plt, numpy as np, sympy as sp
x, y = sp.symbols("x y")
t = np.linspace(-3, 3, 121)
turn = np.linspace(0, 2 * np.pi, 400)
X, Y = np.meshgrid(t[::6], t[::6])
def space(): return plt.axes(projection="3d")
"""


def plot(*draws, **fields):
    return {"kind": "plot", "draws": list(draws), **fields}


CUBIC = plot({"graph": "x**3 - x", "show": [-1, 1], "detail": True})
CORNER = plot({"graph": "Abs(x)", "show": [-0.5, 0.5]})
HALF = plot({"graph": "x**2", "domain": [0, 1e9], "show": [0.5, 1]})
SIDEWAYS = {"curve": ["t**2/4", "t"], "show": [-2, 2]}
LABELLED = plot(SIDEWAYS, {"point": [1, 0]}, {"curve": ["-1", "t"], "show": [-1, 1]})
CIRCLE = plot({"curve": ["2*cos(t)", "2*sin(t)"], "domain": [0, 6.3], "show": [0, 6.28]})
LOOP = plot({"polar": "1 + 2*cos(theta)", "domain": [0, 6.3], "show": [0, 6.28]})
HEART = plot({"polar": "1 + cos(theta)", "domain": [0, 6.3], "show": [0, 6.28]})
LENS = plot({"region": ["x**2", "2 - x**2"], "show": [-1, 1]})
VECTORS = plot({"point": [1, 2]}, {"point": [2, -1]}, others=0)
HELIX = plot({"curve": ["cos(3*t)", "sin(3*t)", "t"], "show": [0, 2]})
BOWL = plot({"surface": "x**2 + 2*y**2", "around": [[0, 0]]})
SINK = plot({"field": ["-x + y", "-2*y"], "around": [[0, 0]]})
LOGISTIC = plot({"slope": "y*(1 - y)", "levels": [0, 1]})
SOLUTIONS = "s = t[60:] / 5\nfor c in {}: plt.plot(s, 1 / (1 + (1 / c - 1) * np.exp(-s)))"
MARKS = "for a, b in zip(X.flat[::7], Y.flat[::7]): plt.plot([a - .1, a + .1], [b - {0}, b + {0}])"

# Each case: the answer, the program, and a part of the reason if the plot is wrong.
CASES = {
    "shown": (CUBIC, "plt.plot(t, t**3 - t); plt.axhline(0); plt.show()", None),
    "saved and cleared": (CUBIC, "plt.plot(t, t**3 - t); plt.savefig('a.svg'); plt.clf()", None),
    "closed": (CUBIC, "plt.plot(t, t**3 - t); plt.close()", None),
    "scattered": (CUBIC, "plt.scatter(t, t**3 - t)", None),
    "sympy": (CUBIC, "sp.plot(x**3 - x, (x, -2, 2))", None),
    "second axes": (CUBIC, "_, (a, b) = plt.subplots(2); a.plot(t); b.plot(t, t**3 - t)", None),
    "other formula": (CUBIC, "plt.plot(t, t**3 - 1.1 * t)", "nothing drawn follows"),
    "against the index": (CUBIC, "plt.plot(t**3 - t)", "nothing drawn follows"),
    "half of it": (CUBIC, "plt.plot(t[60:], (t**3 - t)[60:])", "only in part"),
    "out of view": (CUBIC, "plt.plot(t, t**3 - t); plt.xlim(0, 3)", "not all in view"),
    "flattened": (CUBIC, "sp.plot(x**3 - x)", "too small"),
    "coarse": (CUBIC, "plt.plot(t[::20], (t**3 - t)[::20]); plt.ylim(-1, 1)", "too few points"),
    "guesses": (CUBIC, "for k in range(6): plt.plot(t, t**3 - k * t)", "other curves"),
    "hidden": (CUBIC, "plt.plot(t, t**3 - t, visible=False)", "nothing drawn follows"),
    "blank": (CUBIC, "plt.figure(); plt.show()", "nothing was drawn"),
    "two pieces": (CORNER, "plt.plot([-50, 0], [50, 0]); plt.plot([0, 50], [0, 50])", None),
    "no corner": (CORNER, "plt.plot(30 * t[60:], 30 * t[60:])", "only in part"),
    "in its domain": (HALF, "plt.plot(np.exp(t), np.exp(2 * t))", None),
    "past its domain": (HALF, "plt.plot(t, t**2)", "nothing drawn follows"),
    "implicit": (plot(SIDEWAYS), "sp.plot_implicit(sp.Eq(y**2, 4 * x))", None),
    "contour": (plot(SIDEWAYS), "plt.contour(X, Y, Y**2 - 4 * X, [0])", None),
    "one branch": (plot(SIDEWAYS), "plt.plot(t[60:], np.sqrt(4 * t[60:]))", "only in part"),
    "labelled": (LABELLED, "plt.plot(t**2 / 4, t); plt.plot(1, 0, 'o'); plt.axvline(-1)", None),
    "misplaced": (LABELLED, "plt.plot(t**2 / 4, t); plt.plot(2, 0, 'o'); plt.axvline(-1)", "marks"),
    "parametric": (CIRCLE, "sp.plot_parametric(2 * sp.sin(x), 2 * sp.cos(x))", None),
    "patch": (CIRCLE, "plt.gca().add_patch(plt.Circle((0, 0), 2)); plt.axis('equal')", None),
    "ellipse": (CIRCLE, "plt.plot(2 * np.cos(turn), 2.2 * np.sin(turn))", "nothing drawn"),
    "polar axes": (HEART, "plt.polar(turn, 1 + np.cos(turn))", None),
    "polar unrolled": (HEART, "plt.plot(turn, 1 + np.cos(turn))", "nothing drawn follows"),
    "polar arc": (HEART, "plt.polar(turn / 2, 1 + np.cos(turn / 2))", "only in part"),
    "loop": (LOOP, "r = 1 + 2 * np.cos(turn); plt.polar(turn + np.pi * (r < 0), abs(r))", None),
    "negative radii": (LOOP, "plt.polar(turn, 1 + 2 * np.cos(turn))", "at the pole"),
    "shaded": (LENS, "plt.fill_between(t, t**2, 2 - t**2, where=abs(t) <= 1)", None),
    "outlined": (LENS, "plt.plot(t, t**2, t, 2 - t**2)", None),
    "shaded beyond": (LENS, "plt.fill_between(t, t**2, 2 - t**2)", "the shading"),
    "one edge": (LENS, "plt.plot(t, t**2)", "nothing drawn follows"),
    "arrows": (
        VECTORS,
        "plt.arrow(0, 0, 1, 2); plt.annotate('', (2, -1), (0, 0), arrowprops={})\n"
        "plt.axis([-3, 3, -3, 3])",
        None,
    ),
    "arrows out of view": (VECTORS, "plt.quiver([0, 0], [0, 0], [1, 2], [2, -1])", "in view"),
    "every point": (VECTORS, "plt.scatter(X.round(), Y.round())", "other points"),
    "space curve": (HELIX, "space().plot(np.cos(3 * t), np.sin(3 * t), t)", None),
    "mirrored": (HELIX, "space().plot(np.sin(3 * t), np.cos(3 * t), t)", "nothing drawn follows"),
    "from above": (HELIX, "plt.plot(np.cos(3 * t), np.sin(3 * t))", "needs 3 axes"),
    "mesh": (BOWL, "space().plot_surface(X, Y, X**2 + 2 * Y**2)", None),
    "wire frame": (BOWL, "space().plot_wireframe(X, Y, X**2 + 2 * Y**2)", None),
    "contour map": (BOWL, "plt.colorbar(plt.contour(X, Y, X**2 + 2 * Y**2, 12))", None),
    "plot3d": (BOWL, "sp.plotting.plot3d(x**2 + 2*y**2, (x, -2, 2), (y, -2, 2), n=9)", None),
    "other surface": (BOWL, "space().plot_surface(X, Y, 2 * X**2 + Y**2)", "no surface"),
    "far side": (BOWL, "space().plot_surface(X + 4, Y, (X + 4)**2 + 2 * Y**2)", "all around"),
    "quiver": (SINK, "plt.quiver(X, Y, Y - X, -2 * Y)", None),
    "streamlines": (SINK, "plt.streamplot(X, Y, Y - X, -2 * Y, density=0.4)", None),
    "reversed": (SINK, "plt.streamplot(X, Y, X - Y, 2 * Y, density=0.4)", "no arrows or curves"),
    "other field": (SINK, "plt.quiver(X, Y, Y - X, -3 * Y)", "no arrows or curves"),
    "off centre": (SINK, "plt.quiver(X + 4, Y, Y - X - 4, -2 * Y)", "all around"),
    "slope marks": (LOGISTIC, MARKS.format(".1 * b * (1 - b)"), None),
    "other slopes": (LOGISTIC, MARKS.format(".1 * b * (b - 1)"), "no marks or curves"),
    "time upward": (LOGISTIC, "plt.quiver(X, Y, X * (1 - X), 1 + 0 * X)", None),
    "solutions": (LOGISTIC, SOLUTIONS.format("(-0.5, 0.3, 0.6, 2)"), None),
    "one side": (LOGISTIC, SOLUTIONS.format("(0.3, 0.6, 2)"), "both sides"),
}


@pytest.fixture(scope="module")
def executions(sandbox):
    programs = [HEAD + program for _, program, _ in CASES.values()]
    return dict(zip(CASES, sandbox.run(programs), strict=True))


@pytest.mark.parametrize("name", CASES)
def test_a_plot_gets_its_verdict(name, executions):
    spec, _, fault = CASES[name]
    execution = executions[name]
    assert execution.status == "ok", execution.stderr
    right, reason = judge_plot(spec, [figure.data for figure in execution.figures])
    assert right == (fault is None), reason
    assert (fault or "the figure shows") in reason


@pytest.mark.parametrize("name", ["shown", "saved and cleared", "closed", "sympy", "mesh"])
def test_a_figure_is_kept_once_with_its_picture(name, executions):
    (figure,) = executions[name].figures
    assert figure.png.startswith(b"\x89PNG")


def test_show_starts_a_new_figure_and_figures_are_limited(sandbox):
    program = "for k in range(9): plt.figure(1, (1, 1)); plt.plot([0, k]); plt.show()"
    (execution,) = sandbox.run([HEAD + program])
    ends = [line[-1][1] for f in execution.figures for line in f.data["axes"][0]["lines"]]
    assert ends == list(range(8))


def test_a_huge_curve_is_thinned_and_still_right(sandbox):
    (execution,) = sandbox.run([HEAD + "s = np.linspace(-2, 2, 10**6); plt.plot(s, s**3 - s)"])
    (figure,) = execution.figures
    assert len(figure.data["axes"][0]["lines"][0]) == 2500
    assert judge_plot(CUBIC, [figure.data])[0]


def test_a_label_that_cannot_be_typeset_loses_only_the_picture(sandbox):
    (execution,) = sandbox.run([HEAD + r"plt.plot(t, t**3 - t); plt.title(r'$\nosuch$')"])
    (figure,) = execution.figures
    assert figure.png == b""
    assert judge_plot(CUBIC, [figure.data])[0]
