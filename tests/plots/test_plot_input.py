"""Plot answers come from users, and figure data from untrusted programs."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from reams.base.errors import InputError
from reams.judge import describe
from reams.judge.kinds.plots.matching import check_plot, judge_plot

LINE = {"kind": "plot", "draws": [{"graph": "2*x", "show": [0, 1]}]}
AXES = {"view": [[0, 1], [0, 2]], "lines": [[[0, 0], [1, 2]]]}
SHAPES = [
    {"graph": "2*x", "show": [0, 1]},
    {"curve": ["t", "t", "t"], "show": [0, 1]},
    {"polar": "theta", "domain": [0, 1], "show": [0, 1]},
    {"region": ["0", "x"], "show": [0, 1]},
    {"point": [1, 1]},
    {"surface": "x*y", "around": [[0, 0]]},
    {"field": ["x", "y"], "around": [[0, 0]]},
    {"slope": "y", "levels": [0]},
]


def figure(**changes):
    return {"format": 1, "axes": [AXES | changes]}


def test_sound_data_is_judged():
    assert judge_plot(LINE, [figure()]) == (True, "the figure shows y = 2*x")
    assert describe(LINE | {"kind": "plot"}) == "a plot of y = 2*x"


@pytest.mark.parametrize(
    "figures",
    [
        [None],
        [{}],
        [figure() | {"format": 2}],
        [figure() | {"axes": ["text"]}],
        [figure(view=[[0, 0], [0, 2]])],
        [figure(view=[[0, 1]])],
        [figure(lines=[[]])],
        [figure(lines=[[[0, 0], [1]]])],
        [figure(lines=[[[0, 0], ["1", "2"]]])],
        [figure(lines=[[[0, 0], [1, float("nan")]]])],
        [figure(lines=[[[0, 0], [1, 10**400]]])],
        [figure(lines=[[[0, 0]] * 40_000])],
        [figure(pole=[])],
        [figure()] * 9,
    ],
)
def test_unsound_data_is_a_wrong_plot(figures):
    assert judge_plot(LINE, figures) == (False, "the figure's data is malformed or too large")


def traces(width):
    number = st.sampled_from([0, 1, -1, 0.5, 1e-300, 1e299, -1e299])
    row = st.lists(number, min_size=width, max_size=width)
    return st.lists(st.lists(row, min_size=1, max_size=10), max_size=4)


@st.composite
def odd_axes(draw):
    size = draw(st.sampled_from([2, 3]))
    widths = {"lines": size, "dots": size, "fills": size, "contours": 3, "arrows": 4, "surfaces": 3}
    view = [draw(st.sampled_from([[0, 1], [0, 1e-300], [-1e299, 1e299]])) for _ in range(size)]
    return {"view": view} | {kind: draw(traces(width)) for kind, width in widths.items()}


@pytest.mark.filterwarnings("error")
@settings(max_examples=25, derandomize=True, deadline=None)
@given(odd_axes())
def test_extreme_numbers_give_a_reason_and_no_error(axes):
    right, reason = judge_plot({"draws": SHAPES}, [{"format": 1, "axes": [axes]}])
    assert not right
    assert "malformed" not in reason


@pytest.mark.parametrize(
    ("shape", "message"),
    [
        ({"bars": "x"}, "needs one of the fields"),
        ({"graph": "x"}, "show"),
        ({"graph": "x", "show": [1, 0]}, "low below high"),
        ({"graph": "x", "show": [0, 1], "colour": "red"}, "colour"),
        ({"graph": "q + 1", "show": [0, 1]}, "Cannot read"),
        ({"graph": "open('a')", "show": [0, 1]}, "Cannot read"),
        ({"graph": "sqrt(x)", "show": [-1, 1]}, "not a real curve"),
        ({"curve": ["cos(t)", "sin(t)"], "show": [0, 1]}, "needs a domain"),
        ({"field": ["x", "z"], "around": [[0, 0]]}, "Cannot read"),
    ],
)
def test_an_unreadable_answer_is_refused(shape, message):
    with pytest.raises(InputError, match=message):
        check_plot({"kind": "plot", "draws": [shape]})


@pytest.mark.parametrize("shape", SHAPES)
def test_empty_axes_show_nothing(shape):
    right, reason = judge_plot({"draws": [shape]}, [figure(lines=[])])
    assert not right
    assert "malformed" not in reason
