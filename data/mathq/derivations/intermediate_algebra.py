"""MATH, Intermediate Algebra. Each cell, run after these first lines, is a program of its own."""

from itertools import permutations
from math import factorial, prod

import sympy as sp

x, y, k, b, p = sp.symbols("x y k b p", real=True)

# %% MATH_Intermediate_Algebra_Question_01
# By Cauchy-Schwarz the left side is at most 12, with equality where these ratios agree.
candidates = sp.solve(x**2 * x - (12 - x) * (12 - x**2), x)
side = x * sp.sqrt(12 - x) + sp.sqrt(12 * x - x**3)
print([c for c in candidates if 0 < c < sp.sqrt(12) and side.subs(x, c) >= 12])

# %% MATH_Intermediate_Algebra_Question_02
circle = x**2 + y**2 - 14 * x - 6 * y - 6
points = sp.solve([circle, 4 * circle.diff(x) - 3 * circle.diff(y)], dict=True)
print(max((3 * x + 4 * y).subs(point) for point in points))

# %% MATH_Intermediate_Algebra_Question_03
geometric = x / (1 - x)
total = (5 * x * geometric.diff(x) - geometric).subs(x, 1 / k)
print(*(root for root in sp.solve(total - sp.Rational(13, 4), k) if root > 1))

# %% MATH_Intermediate_Algebra_Question_04
products = (prod(a + i for i, a in enumerate(order, 1)) for order in permutations(range(1, 7)))
print(sum(value > 2**6 * factorial(6) for value in products))

# %% MATH_Intermediate_Algebra_Question_05
print(sum((-1) ** i * term for i, term in enumerate(range(1, 56, 3))))

# %% MATH_Intermediate_Algebra_Question_06
print(sp.expand(sum(root**8 for root in sp.solve(x**2 - x * sp.sqrt(5) + 1, x))))

# %% MATH_Intermediate_Algebra_Question_07
print(sp.maximum(x * (60 - 4 * x) / 9, x, sp.Interval(0, sp.Rational(60, 4))))

# %% MATH_Intermediate_Algebra_Question_08
geometric = 1 / (1 - x)
print(*sp.solve((3 * geometric + k * x * geometric.diff(x)).subs(x, sp.Rational(1, 4)) - 8, k))

# %% MATH_Intermediate_Algebra_Question_09
print(sp.rem(x**13 + 1, x - 1))

# %% MATH_Intermediate_Algebra_Question_10
# The logarithm is whole just where the square is a power of two.
print(sum(i for i in range(1, 1001) if (i * i).bit_count() != 1))

# %% MATH_Intermediate_Algebra_Question_11
print(sp.nsolve(sp.log(x - 2, 5) + sp.log(x**3 - 2, 5**0.5) + sp.log(x - 2, 1 / 5) - 4, 2.5))

# %% MATH_Intermediate_Algebra_Question_12
remainder = sp.rem(2 * x**3 + b * x + 7, x**2 + p * x + 1, x)
print(*(solution[b] for solution in sp.solve(sp.Poly(remainder, x).coeffs(), dict=True)))

# %% MATH_Intermediate_Algebra_Question_13
print(*{s[x] * s[y] for s in sp.solve([x + y - 7, x**3 + y**3 - 91], dict=True)})

# %% MATH_Intermediate_Algebra_Question_14
(first,) = sp.solve(2010 * x + sum(range(2010)) - 5307, x)
print(sum(first + i for i in range(0, 2010, 2)))

# %% MATH_Intermediate_Algebra_Question_15
print(len({abs(root) for root in sp.roots(x**2 - 8 * x + 37)}))
