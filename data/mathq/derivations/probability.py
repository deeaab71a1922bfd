"""18.05. Each cell, run after these first lines, is a program of its own."""

from fractions import Fraction
from itertools import count, product
from math import comb, sqrt
from statistics import NormalDist, pstdev

import sympy as sp

x, y, c = sp.symbols("x y c")

# %% 18.05_Question_01
print(Fraction(13 * comb(4, 3) * comb(12, 2) * 4**2, comb(52, 5)))

# %% 18.05_Question_02
print(Fraction(sum(a > b for a, b in product([2, 2, 2, 5, 5, 5], [1, 4, 4, 4, 4, 4])), 6**2))

# %% 18.05_Question_03
print(Fraction(sum(a > b for a, b in product([1, 4, 4, 4, 4, 4], [3, 3, 3, 3, 3, 6])), 6**2))

# %% 18.05_Question_04
families = [pair for pair in product("BG", repeat=2) if pair[0] == "G"]
print(Fraction(families.count(("G", "G")), len(families)))

# %% 18.05_Question_05
families = [pair for pair in product("BG", repeat=2) if "B" in pair]
print(Fraction(families.count(("B", "B")), len(families)))

# %% 18.05_Question_06
print(pstdev(range(1, 5)))

# %% 18.05_Question_07
print(pstdev(range(1, 7)))

# %% 18.05_Question_08
print(pstdev((a + b) / 2 for a, b in product(range(1, 5), range(1, 7))))

# %% 18.05_Question_09
gains = [2 * a if a > b else -1 for a, b in product(range(1, 5), range(1, 7))]
print(60 * Fraction(sum(gains), len(gains)))

# %% 18.05_Question_10
print(sp.integrate(40 - x, (x, 0, 30)))

# %% 18.05_Question_11
print(sp.integrate(40 - x, (x, 0, 30 // 3)) / sp.integrate(40 - x, (x, 0, 30)))

# %% 18.05_Question_12
survival = sp.prod(sp.exp(-x / sp.Rational(1, k)) for k in (2, 3, 5))
print(sp.integrate(survival, (x, 0, sp.oo)))

# %% 18.05_Question_13
print(1 - NormalDist(0.5, sqrt(0.5 * 0.5 / 400)).cdf(0.525))

# %% 18.05_Question_14
p = 1 - 0.5 - 0.2
print(NormalDist(p, sqrt(p * (1 - p) / 400)).cdf(0.25))

# %% 18.05_Question_15
print(sp.integrate(sp.Rational(1, 60), (x, 0, 30)))

# %% 18.05_Question_16
missed = 2 * sp.integrate(1, (y, 0, x - 15), (x, 15, 60))
print(1 - missed / 60**2)

# %% 18.05_Question_17
print(min([1.2, 2.1, 1.3, 10.5, 5]))

# %% 18.05_Question_18
print(max([1.2, 2.1, 1.3, 10.5, 5]))

# %% 18.05_Question_19
print(1 - (Fraction("1.9") - Fraction("0.1")) / 2)

# %% 18.05_Question_20
print((Fraction("1.9") - Fraction("0.1")) / Fraction("2.5"))

# %% 18.05_Question_21
print(Fraction(10, 50 - 10))

# %% 18.05_Question_22
print(Fraction(30, 50 - 30))

# %% 18.05_Question_23
z = NormalDist().inv_cdf(1 - (1 - 0.9) / 2)
print(next(size for size in count(1) if 2 * z * 3.77 / sqrt(size) <= 1))

# %% 18.05_Question_24
print(*sp.solve(sp.integrate(c * (x**2 + x * y), (x, 0, 1), (y, 0, 1)) - 1, c))

# %% 18.05_Question_25
print(Fraction(comb(13, 2) * comb(4, 2) ** 2 * 11 * 4, comb(52, 5)))
