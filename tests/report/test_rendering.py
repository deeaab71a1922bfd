"""Explanations as Markdown, and the training curves."""

import html

import pytest
from matplotlib.figure import Figure

from reproduce.report.render.charts import curves
from reproduce.report.render.mathematics import with_markdown
from rl_codet5.arms import PPO


@pytest.mark.parametrize(
    "text",
    [
        *["a*b + c*d", "x**2 + y**2", "(1)*(2) - (3)*(4)", "__init__ and _x, y_", "+ 3x", "> 0"],
        *["<script>x</script>", "<math>x</math>", "[a](b.html)", "![a](b.png)", "[a]: b.html"],
        *["&lt;b&gt; &#xe000;", "\ue0007\ue000", r"\[ \{ 5"],
    ],
)
def test_markdown_leaves_arithmetic_and_markup_as_text(text):
    assert with_markdown(text) == f"<p>{html.escape(text)}</p>\n"


def test_markdown_does_not_reach_into_formulas_or_code():
    page = with_markdown("$$a\n- b\n$$\n```python\n# x ** 2\n```")
    assert "<mi>b</mi></mrow></math>" in page and "<li>" not in page
    assert "<pre><code># x ** 2\n</code></pre>" in page
    assert with_markdown("```$x$\ncut short") == "<pre><code>cut short</code></pre>\n"


def test_ppo_stands_out_and_no_arm_flattens_the_others():
    def lines(cold):
        return {PPO: [{1: 2.0, 2: 1.0}], "cold": [{1: cold, 2: cold}]}

    panels = {"Apart": lines(150.0), "Near": lines(3.0), "Zero": lines(0.0)}
    curves(canvas := Figure(), panels, ["cold", "other", PPO])
    assert [axes.get_yscale() for axes in canvas.axes] == ["log", "linear", "linear"]
    ppo, cold = canvas.axes[0].lines
    assert ppo.get_linestyle() == "-" != cold.get_linestyle()
    assert ppo.get_zorder() > cold.get_zorder()


def test_without_ppo_the_first_arm_is_solid_and_every_column_ends_on_its_axis():
    lines = {"first": [{1: 2.0, 2: 1.0}], "second": [{1: 1.0, 2: 2.0}]}
    curves(canvas := Figure(), dict.fromkeys("abcd", lines), list(lines))
    assert [line.get_linestyle() for line in canvas.axes[0].lines] == ["-", "--"]
    assert [axes.get_xlabel() for axes in canvas.axes[:4]] == ["", "Step", "Step", "Step"]
