"""MATH, Precalculus, varied. Each cell runs after these first lines."""

from math import atan, pi, tan

import numpy as np
import sympy as sp
from sympy import Matrix

x, t = sp.symbols("x t", real=True)


# %% MATH_Precalculus_Question_01
a, b = Matrix([4, 0]), 7 * Matrix([sp.cos(t), sp.sin(t)])
print(sp.simplify((a + b).dot(a - b)))

# %% MATH_Precalculus_Question_02
print(tan(atan(3) + pi / 4))

# %% MATH_Precalculus_Question_03
print(np.real_if_close(np.prod(2 - np.exp(2j * pi / 13) ** np.arange(1, 13)), tol=1e6))

# %% MATH_Precalculus_Question_04
print(sp.simplify((Matrix([[6, x], [0, 1]]) ** 3).det()))

# %% MATH_Precalculus_Question_05
print(14 * abs(Matrix([[3, 1], [5, -2]]).det()))

# %% MATH_Precalculus_Question_06
print(sp.simplify((Matrix([[3, x], [0, 1]]) * Matrix([[14, 0], [t, 1]])).det()))

# %% MATH_Precalculus_Question_07
print(sp.expand(sp.prod(root for root in sp.roots(x**6 + 729) if sp.re(root) > 0)))
