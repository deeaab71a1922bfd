"""MATH, Number Theory, varied. Each cell runs after these first lines."""

from decimal import Decimal
from itertools import count
from math import gcd, prod

import sympy as sp

# %% MATH_Number_Theory_Question_01
print(pow(2, -1, 217))

# %% MATH_Number_Theory_Question_03
print(next(k for k in count(1) if prod(sp.divisors(k)) == 1024))

# %% MATH_Number_Theory_Question_04
print(sum(digit * 8**place for place, digit in enumerate([3, 5])))

# %% MATH_Number_Theory_Question_05
print(sp.divisor_count(2730))

# %% MATH_Number_Theory_Question_06
print(*(k for k in range(100 // 10 + 1, 1000 // 10) if k % 3 == k % 4 == k % 7 == 1))

# %% MATH_Number_Theory_Question_07
print(Decimal(17) / Decimal(125))

# %% MATH_Number_Theory_Question_08
print(gcd(2**1990 - 1, 2**1980 - 1))
