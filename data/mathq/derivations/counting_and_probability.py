"""MATH, Counting and Probability. Each cell, run after these first lines, is one program."""

from fractions import Fraction
from itertools import combinations, permutations, product
from math import comb, factorial, isqrt, prod

import sympy as sp

# %% MATH_Counting_&_Probability_Question_01
print(sum(c * 9**k for k, c in enumerate([1, 3, 3, 1])))

# %% MATH_Counting_&_Probability_Question_02
products = [prod(roll) for roll in product(range(1, 7), repeat=4)]
chance = Fraction(sum(isqrt(p) ** 2 == p for p in products), len(products))
print(chance.numerator + chance.denominator)

# %% MATH_Counting_&_Probability_Question_03
plates = permutations("AEGIKOPRSTUV", 5)
print(sum(plate[0] in "GK" and plate[-1] == "T" and "S" not in plate for plate in plates))

# %% MATH_Counting_&_Probability_Question_04
print(sum(sp.isprime(k // 10) and sp.isprime(k % 10) for k in range(10, 100)))

# %% MATH_Counting_&_Probability_Question_05
print(comb(17, 9))

# %% MATH_Counting_&_Probability_Question_06
print(sum(not set("23").isdisjoint(str(k)) for k in range(1000, 10000)))

# %% MATH_Counting_&_Probability_Question_07
print(comb(7, 2))

# %% MATH_Counting_&_Probability_Question_08
print(comb(8, 4))

# %% MATH_Counting_&_Probability_Question_09
print(sum(k for k in range(25) if comb(24, k) == comb(23, 4) + comb(23, 5)))

# %% MATH_Counting_&_Probability_Question_10
print(sum(len(set(str(k))) == 3 for k in range(101, 1000, 2)))

# %% MATH_Counting_&_Probability_Question_11
print(comb(16, 15))

# %% MATH_Counting_&_Probability_Question_12
print(max(sp.primefactors(factorial(11) + factorial(12))))

# %% MATH_Counting_&_Probability_Question_13
# Turning the table fixes one party's block of seats; each block is then ordered freely.
print(factorial(5) * factorial(5))

# %% MATH_Counting_&_Probability_Question_14
print(comb(8, 6))

# %% MATH_Counting_&_Probability_Question_15
print(len(list(combinations(range(8), 4))))
