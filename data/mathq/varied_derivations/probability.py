"""18.05, varied. Each cell runs after these first lines."""

from fractions import Fraction
from itertools import product
from math import sqrt
from statistics import NormalDist, pstdev

import sympy as sp

x, y = sp.symbols("x y")


# %% 18.05_Question_02
print(Fraction(sum(a > b for a, b in product([2, 2, 5, 5, 5, 5], [1, 4, 4, 4, 4, 4])), 6**2))

# %% 18.05_Question_03
print(Fraction(sum(a > b for a, b in product([1, 4, 4, 4, 4, 4], [3, 3, 3, 3, 6, 6])), 6**2))

# %% 18.05_Question_06
print(pstdev(range(1, 9)))

# %% 18.05_Question_07
print(pstdev(range(1, 11)))

# %% 18.05_Question_08
print(pstdev((a + b) / 2 for a, b in product(range(1, 9), range(1, 11))))

# %% 18.05_Question_09
gains = [3 * a if a > b else -1 for a, b in product(range(1, 7), range(1, 11))]
print(60 * Fraction(sum(gains), len(gains)))

# %% 18.05_Question_10
print(sp.integrate(36 - x, (x, 0, 24)))

# %% 18.05_Question_11
print(sp.integrate(36 - x, (x, 0, 24 // 3)) / sp.integrate(36 - x, (x, 0, 24)))

# %% 18.05_Question_12
survival = sp.prod(sp.exp(-x / sp.Rational(1, k)) for k in (3, 4, 6))
print(sp.integrate(survival, (x, 0, sp.oo)))

# %% 18.05_Question_14
p = 1 - 0.45 - 0.3
print(NormalDist(p, sqrt(p * (1 - p) / 400)).cdf(0.2))

# %% 18.05_Question_15
print(sp.integrate(sp.Rational(1, 60), (x, 0, 20)))

# %% 18.05_Question_16
missed = 2 * sp.integrate(1, (y, 0, x - 20), (x, 20, 60))
print(1 - missed / 60**2)
