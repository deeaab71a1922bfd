"""However a value is printed it keeps its verdict, and another value printed so loses it."""

import random
from fractions import Fraction

import numpy as np
import pytest
import sympy as sp

x = sp.Symbol("x")
ROUNDS = 20

FRAMES = (
    "{}",
    "{}\n",
    "Result: {}",
    "The answer is {}.",
    "value = {}\r\n",
    "Working with 12 and 30\nstep 2: 360\nSo we get {}",
    "**Final answer:** {}",
    "{}\nCheck: 7 * 3 = 21",
)
SYMPY = {
    "str": str,
    "latex": lambda value: rf"$\boxed{{{sp.latex(value)}}}$",
    "pretty": lambda value: sp.pretty(value, use_unicode=True, wrap_line=False),
    "caret": lambda value: str(value).replace("**", "^"),
}
WHOLE = {
    **SYMPY,
    "float": lambda n: repr(float(n)),
    "noise": lambda n: repr(float(n) * (1 + 2e-15)),
    "thousands": lambda n: f"{int(n):,}",
    "money": lambda n: f"${int(n):,.2f}",
    "unit": lambda n: f"{n} km/h",
    "numpy": lambda n: repr(np.int64(int(n))),
    "array": lambda n: repr(np.array([float(n)])) if abs(n) < 1e7 else str(n),
    "solve": lambda n: str([{x: n}]),
    "complex": lambda n: repr(complex(int(n))),
}
REAL = {
    **SYMPY,
    "float": lambda v: repr(float(v)),
    "float64": lambda v: repr(np.float64(float(v))),
    "scientific": lambda v: f"{float(v):.4e}",
    "percent": lambda v: f"{100 * float(v):.6f}%",
    "quad": lambda v: str((float(v), 1.1e-14)),
    "equation": lambda v: str(sp.Eq(x, v)),
    "both": lambda v: f"{v} ≈ {float(v):.4g}",
}
RATIONAL = {**REAL, "fraction": lambda q: repr(Fraction(q.p, q.q))}
FORMULA = {
    **SYMPY,
    "expanded": lambda f: str(sp.expand(f)),
    "together": lambda f: str(sp.together(f)),
    "floats": lambda f: str(f.evalf()),
    "equation": lambda f: str(sp.Eq(sp.Function("y")(x), f)),
    "pretty equation": lambda f: SYMPY["pretty"](sp.Eq(sp.Function("y")(x), f)),
    "wrapped": lambda f: sp.pretty(f, use_unicode=True, num_columns=24),
}
MATRIX = {
    **SYMPY,
    "repr": repr,
    "lists": lambda m: str(m.tolist()),
    "numpy": lambda m: str(np.array(m, dtype=float)),
    "array": lambda m: repr(np.array(m, dtype=float)),
    "complex": lambda m: str(np.array(m, dtype=complex)),
    "rows": lambda m: "\n".join(map(str, m.tolist())),
}
VECTOR = {
    **{name: printer for name, printer in MATRIX.items() if name != "rows"},
    "tuple": lambda v: str(tuple(v)),
    "flat": lambda v: str(np.array(v, dtype=float).ravel()),
    "angles": lambda v: "<" + ", ".join(map(str, v)) + ">",
    "unknowns": lambda v: "\n".join(f"x{i} = {entry}" for i, entry in enumerate(v)),
    "solve": lambda v: str(dict(zip(sp.symbols("a:z"), v, strict=False))),
}
SET = {
    **SYMPY,
    "list": lambda s: str(list(s)[::-1]),
    "pretty list": lambda s: SYMPY["pretty"](list(s)),
    "multiplicities": lambda s: str(dict.fromkeys(s, 1)),
    "or": lambda s: " or ".join(f"x = {member}" for member in s),
    "numpy": lambda s: str(np.array(list(s), dtype=float)),
}


def whole(draw):
    value = sp.Integer(draw.choice((-1, 1)) * draw.randint(1, 10 ** draw.randint(1, 10)))
    return value, value + draw.choice((-1, 1))


def fraction(draw):
    return sp.Rational(draw.choice((-1, 1)) * draw.randint(1, 60), draw.randint(2, 40))


def rational(draw):
    value = fraction(draw)
    return value, draw.choice((-value, 100 * value, value * sp.Rational(101, 100)))


def irrational(draw):
    seed = draw.choice((sp.pi, sp.E, sp.sqrt(draw.choice((2, 3, 7))), sp.log(5), sp.exp(3)))
    value = fraction(draw) * draw.choice((seed, 1 / seed, sp.sqrt(seed + 1), seed + 2))
    return value, draw.choice((-value, value * sp.Rational(101, 100)))


def formula(draw):
    def term():
        inner = draw.choice((x, 2 * x, x / 2, x**2, -x))
        outer = draw.choice((sp.sin, sp.cos, sp.exp, sp.atan, lambda u: u**3, lambda u: u))
        below = draw.choice((1, 1, x**2 + 1, sp.sqrt(x**2 + 4), (x + 5) ** 2))
        return fraction(draw) * draw.choice((1, x)) * outer(inner) / below

    value = term() + term() + draw.randint(0, 3)
    return value, draw.choice((value + 1, -value, value + x / 10))


def matrix(draw, columns=None):
    rows, columns = draw.randint(2, 4), columns or draw.randint(2, 4)
    entries = (lambda: draw.randint(-9, 9), lambda: fraction(draw), lambda: irrational(draw)[0])
    value = sp.Matrix(rows, columns, lambda *_: draw.choice(entries)())
    changed = value.copy()
    changed[draw.randrange(len(value))] += 1
    return value, changed


def members(draw):
    values = [sp.Rational(n, 3) for n in draw.sample(range(-20, 20), draw.randint(3, 5))]
    return sp.FiniteSet(*values[1:]), sp.FiniteSet(*draw.choice((values, values[:-1])))


KINDS = {
    whole: WHOLE,
    rational: RATIONAL,
    irrational: REAL,
    formula: FORMULA,
    matrix: MATRIX,
    lambda draw: matrix(draw, columns=1): VECTOR,
    members: SET,
}


@pytest.mark.parametrize("make", KINDS, ids=lambda make: make.__name__)
def test_printing_keeps_the_verdict_and_a_change_loses_it(verdict, make):
    draw = random.Random(0)
    faults = []
    for _ in range(ROUNDS):
        value, changed = make(draw)
        for name, printer in KINDS[make].items():
            frame = draw.choice(FRAMES)
            for printed, expected in ((printer(value), "correct"), (printer(changed), "wrong")):
                output = f"Working: 5\n\n{printed}\n" if "\n" in printed else frame.format(printed)
                if (found := verdict(str(value), output)) != expected:
                    faults.append(f"{name}: {found} for {value}\n{output}")
    assert not faults, f"{len(faults)} faults:\n" + "\n".join(faults[:8])


@pytest.mark.parametrize("make", KINDS, ids=lambda make: make.__name__)
def test_an_answer_may_be_written_in_latex(verdict, make):
    draw = random.Random(1)
    for _ in range(ROUNDS // 2):
        value, changed = make(draw)
        assert verdict(sp.latex(value), str(value)) == "correct", sp.latex(value)
        assert verdict(sp.latex(value), str(changed)) == "wrong", sp.latex(value)


@pytest.mark.parametrize("make", (whole, rational, irrational))
def test_a_value_that_is_not_the_conclusion_earns_nothing(verdict, make):
    draw = random.Random(2)
    for _ in range(ROUNDS):
        right, other = make(draw)
        for output in (
            f"{right}\n{other}",
            f"first try: {right}\nresult: {other}",
            f"[{other}, {right}]",
            f"x = {other} or x = {right}",
            f"x = {other}\nx = {right}" if abs(other / right - 1) > 0.005 else f"{other}",
            f"The answer is {other} when n = {right}",
            f"Answer: {other}\nn = {right}",
        ):
            assert verdict(str(right), output) == "wrong", output
