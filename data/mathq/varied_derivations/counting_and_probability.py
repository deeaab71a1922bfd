"""MATH, Counting and Probability, varied. Each cell runs after these first lines."""

from math import comb, factorial

import sympy as sp

# %% MATH_Counting_&_Probability_Question_01
print(sum(c * 19**k for k, c in enumerate([1, 3, 3, 1])))

# %% MATH_Counting_&_Probability_Question_05
assert (comb(17, 7), comb(17, 9)) == (19448, 24310)
print(comb(19, 10))

# %% MATH_Counting_&_Probability_Question_08
print(comb(10, 5))

# %% MATH_Counting_&_Probability_Question_09
print(sum(k for k in range(29) if comb(28, k) == comb(27, 6) + comb(27, 7)))

# %% MATH_Counting_&_Probability_Question_11
print(comb(19, 18))

# %% MATH_Counting_&_Probability_Question_12
print(max(sp.primefactors(factorial(15) + factorial(16))))

# %% MATH_Counting_&_Probability_Question_13
# Turning the table fixes one party's block of seats; each block is then ordered freely.
print(factorial(6) * factorial(4))
