"""MATH, Prealgebra. Each cell, run after these first lines, is a program of its own."""

from fractions import Fraction
from math import factorial, gcd, lcm, sqrt
from statistics import mean

import sympy as sp

# %% MATH_Prealgebra_Question_01
print(18 * Fraction(2, 3) * Fraction(4, 6))

# %% MATH_Prealgebra_Question_02
print(len(sp.primefactors(87 * 89 * 91 * 93)))

# %% MATH_Prealgebra_Question_03
print(gcd(84, 112, 210))

# %% MATH_Prealgebra_Question_04
print(lcm(4, 14))

# %% MATH_Prealgebra_Question_05
print(sum(k // 1000 == 2 for k in range(1000, 10000)))

# %% MATH_Prealgebra_Question_06
print(mean([-7, -4, -4, -5, 1, 3, 2]))

# %% MATH_Prealgebra_Question_07
print(sqrt(36 * sqrt(16)))

# %% MATH_Prealgebra_Question_08
print(8 / Fraction(1, 8))

# %% MATH_Prealgebra_Question_09
print(Fraction(5, 6) * 30)

# %% MATH_Prealgebra_Question_10
print(sum(sp.primerange(10, 20)))

# %% MATH_Prealgebra_Question_11
print(factorial(4))

# %% MATH_Prealgebra_Question_12
print(max(sp.primefactors(3328)))

# %% MATH_Prealgebra_Question_13
print(200 * Fraction(60, 100) * Fraction(10, 100))

# %% MATH_Prealgebra_Question_14
print(3 * 7 - sum([4, 7]))

# %% MATH_Prealgebra_Question_15
print(100 * Fraction(15 - 12, 12))
