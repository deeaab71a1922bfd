"""MATH, Algebra. Each cell, run after these first lines, is a program of its own."""

from math import dist

import sympy as sp

x, y, a, b = sp.symbols("x y a b", real=True)

# %% MATH_Algebra_Question_01
print(sp.ceiling(sp.Rational(-15, 4)) - 1)

# %% MATH_Algebra_Question_02
print(sp.simplify(sp.log(216 * sp.sqrt(6), sp.sqrt(6))))

# %% MATH_Algebra_Question_03
print((x**3 + x**2 + x + 1).subs(x, 3))

# %% MATH_Algebra_Question_04
print(dist((-2, 4), (3, -8)))

# %% MATH_Algebra_Question_05
print(dist((0, 4), (3, 0)))

# %% MATH_Algebra_Question_06
print(sum(range(2, 62, 2)))

# %% MATH_Algebra_Question_07
f = a * x + b * x + 2
print(f.subs(x, 3).subs(sp.solve([f.subs(x, 1) - 5, f.subs(x, 2) - 8])))

# %% MATH_Algebra_Question_08
slope = sp.solve(3 * x - 2 * y - 6, y)[0].diff(x)
print(*sp.solve(-x / slope + 2, x))

# %% MATH_Algebra_Question_09
print(sp.sqrt(3) * sp.sqrt(3) + sp.Rational(12, 3) * 2 - 4 ** sp.Rational(3, 2))

# %% MATH_Algebra_Question_10
print(((5 * x + 1) / (x - 1)).subs(x, 7))

# %% MATH_Algebra_Question_11
print(sp.simplify(8 * sp.log(27) / sp.log(9)))

# %% MATH_Algebra_Question_12
print(min(sp.solve([x + y - 12, x - y - 20]).values()))

# %% MATH_Algebra_Question_13
value = 3
for _ in range(3):
    value = 2 * sp.sqrt(value**2)
print(value)

# %% MATH_Algebra_Question_14
print((x ** ((x + 1) ** x)).subs(x, 2))

# %% MATH_Algebra_Question_15
print((y**2 - 3 * x * y + 8).subs({x: 3, y: 9}))
