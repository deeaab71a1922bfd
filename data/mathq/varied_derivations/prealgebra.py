"""MATH, Prealgebra, varied. Each cell runs after these first lines."""

from fractions import Fraction
from math import gcd, lcm, sqrt
from statistics import mean

import sympy as sp

# %% MATH_Prealgebra_Question_01
print(24 * Fraction(3, 4) * Fraction(5, 9))

# %% MATH_Prealgebra_Question_02
print(len(sp.primefactors(69 * 71 * 73 * 75)))

# %% MATH_Prealgebra_Question_03
print(gcd(72, 126, 198))

# %% MATH_Prealgebra_Question_04
print(lcm(6, 15))

# %% MATH_Prealgebra_Question_06
print(mean([-9, -6, -5, -8, 1, 4, 2]))

# %% MATH_Prealgebra_Question_07
print(sqrt(25 * sqrt(81)))

# %% MATH_Prealgebra_Question_08
print(7 / Fraction(1, 7))
