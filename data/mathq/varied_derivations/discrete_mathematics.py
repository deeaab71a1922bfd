"""6.042, varied. Each cell runs after these first lines."""

from fractions import Fraction
from itertools import product
from math import comb, perm
from statistics import mean, pvariance

import sympy as sp

n = sp.Symbol("n")


# %% 6.042_Question_01
print(pow(23, -1, 84))

# %% 6.042_Question_02
print(pow(13, -1, 127))

# %% 6.042_Question_03
ill, well = Fraction(1, 50) * Fraction(7, 10), Fraction(49, 50) * Fraction(1, 20)
print(ill / (ill + well))

# %% 6.042_Question_04
print(Fraction(perm(8, 5), 8**5))

# %% 6.042_Question_05
print(5 * (1 * Fraction(3, 5) + 2 * Fraction(2, 5)))

# %% 6.042_Question_06
print(*sp.solve(n - sp.Rational(7, 8) * (1 + n), n))

# %% 6.042_Question_07
print(mean(Fraction(a * b) for a, b in product(range(1, 9), repeat=2)))

# %% 6.042_Question_09
print(mean(range(42, 97)))

# %% 6.042_Question_10
print(pvariance(range(42, 97)))

# %% 6.042_Question_11
print(Fraction(pvariance(range(42, 97)), 192))

# %% 6.042_Question_15
print(1 - Fraction(comb(48, 6), comb(51, 6)))

# %% 6.042_Question_18
print(sum(Fraction(chance, 6) * Fraction(armed, 8) for chance, armed in [(1, 1), (3, 4), (2, 3)]))
