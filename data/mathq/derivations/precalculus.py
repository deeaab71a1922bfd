"""MATH, Precalculus. Each cell, run after these first lines, is a program of its own."""

from math import atan, log10, pi, radians, tan

import numpy as np
import sympy as sp
from sympy import Matrix

x, t = sp.symbols("x t", real=True)

# %% MATH_Precalculus_Question_01
a, b = Matrix([3, 0]), 6 * Matrix([sp.cos(t), sp.sin(t)])
print(sp.simplify((a + b).dot(a - b)))

# %% MATH_Precalculus_Question_02
print(tan(atan(2) + pi / 4))

# %% MATH_Precalculus_Question_03
print(np.real_if_close(np.prod(2 - np.exp(2j * pi / 11) ** np.arange(1, 11)), tol=1e6))

# %% MATH_Precalculus_Question_04
print(sp.simplify((Matrix([[5, x], [0, 1]]) ** 3).det()))

# %% MATH_Precalculus_Question_05
print(10 * abs(Matrix([[2, 1], [7, -3]]).det()))

# %% MATH_Precalculus_Question_06
print(sp.simplify((Matrix([[2, x], [0, 1]]) * Matrix([[12, 0], [t, 1]])).det()))

# %% MATH_Precalculus_Question_07
print(sp.expand(sp.prod(root for root in sp.roots(x**6 + 64) if sp.re(root) > 0)))

# %% MATH_Precalculus_Question_08
tangent = sp.tan(sp.rad(75))
print(sp.simplify((tangent**3 + tangent**-3) / (tangent + 1 / tangent)))

# %% MATH_Precalculus_Question_09
print(round(abs(np.linalg.det(np.cos(np.arange(1, 10)).reshape(3, 3))), 12))

# %% MATH_Precalculus_Question_10
print(abs(sp.Triangle((-1, 4), (7, 0), (11, 5)).area))

# %% MATH_Precalculus_Question_11
print((1 + tan(radians(20))) * (1 + tan(radians(25))))

# %% MATH_Precalculus_Question_12
onto = Matrix([-3, 5, -1])
print(*sp.solve(Matrix([0, 3, x]).project(onto) - sp.Rational(12, 35) * onto).values())

# %% MATH_Precalculus_Question_13
p, q, r = (sp.diag(*sp.symbols("l m n")).col(i) for i in range(3))
a, b, c = q + r - p, p + r - q, p + q - r
sides = sum(side.dot(side) for side in (a - b, a - c, b - c))
print(sp.simplify(sides / sum(point.dot(point) for point in (p, q, r))))

# %% MATH_Precalculus_Question_14
print(round(abs(sum(log10(tan(radians(k))) for k in range(1, 90))), 10))

# %% MATH_Precalculus_Question_15
first, second = 16 / x, 8 / x
print(*(root for root in sp.solve((first + second) / (1 - first * second) - 3, x) if root > 0))
