"""MATH, Intermediate Algebra, varied. Each cell runs after these first lines."""

import sympy as sp

x, y, k = sp.symbols("x y k", real=True)


# %% MATH_Intermediate_Algebra_Question_01
# By Cauchy-Schwarz the left side is at most 20, with equality where these ratios agree.
candidates = sp.solve(x**2 * x - (20 - x) * (20 - x**2), x)
side = x * sp.sqrt(20 - x) + sp.sqrt(20 * x - x**3)
print([c for c in candidates if 0 < c < sp.sqrt(20) and side.subs(x, c) >= 20])

# %% MATH_Intermediate_Algebra_Question_02
circle = x**2 + y**2 - 10 * x - 8 * y - 8
points = sp.solve([circle, 4 * circle.diff(x) - 3 * circle.diff(y)], dict=True)
print(max((3 * x + 4 * y).subs(point) for point in points))

# %% MATH_Intermediate_Algebra_Question_03
geometric = x / (1 - x)
total = (7 * x * geometric.diff(x) - geometric).subs(x, 1 / k)
print(*(root for root in sp.solve(total - sp.Rational(25, 9), k) if root > 1))

# %% MATH_Intermediate_Algebra_Question_05
print(sum((-1) ** i * term for i, term in enumerate(range(1, 74, 4))))

# %% MATH_Intermediate_Algebra_Question_06
print(sp.expand(sum(root**8 for root in sp.solve(x**2 - x * sp.sqrt(6) + 1, x))))

# %% MATH_Intermediate_Algebra_Question_07
print(sp.maximum(x * (72 - 3 * x) / 8, x, sp.Interval(0, sp.Rational(72, 3))))

# %% MATH_Intermediate_Algebra_Question_08
geometric = 1 / (1 - x)
print(*sp.solve((5 * geometric + k * x * geometric.diff(x)).subs(x, sp.Rational(1, 3)) - 12, k))
