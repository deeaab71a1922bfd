"""MATH, Algebra, varied. Each cell runs after these first lines."""

from math import dist

import sympy as sp

x, a, b = sp.symbols("x a b", real=True)


# %% MATH_Algebra_Question_01
print(sp.ceiling(sp.Rational(-27, 5)) - 1)

# %% MATH_Algebra_Question_02
print(sp.simplify(sp.log(625 * sp.sqrt(5), sp.sqrt(5))))

# %% MATH_Algebra_Question_03
print((x**3 + x**2 + x + 1).subs(x, 4))

# %% MATH_Algebra_Question_04
print(dist((-3, 5), (5, -10)))

# %% MATH_Algebra_Question_05
print(dist((0, 8), (6, 0)))

# %% MATH_Algebra_Question_06
print(sum(range(2, 74, 2)))

# %% MATH_Algebra_Question_07
f = a * x + b * x + 3
print(f.subs(x, 3).subs(sp.solve([f.subs(x, 1) - 7, f.subs(x, 2) - 11])))
